/* One file of the hub: asking what it is, and bringing it to disk. Only hub.c uses it. */
#pragma once

#include "base/http.h"

struct hub_link {
    http_client *client;
    const char *token; /* or NULL */
    const ponder_progress *progress;
    const ponder_cancel *cancel;
};

#define COMMIT_DIGITS 40
#define SHA256_DIGITS 64

struct hub_file {
    bool exists;
    char commit[COMMIT_DIGITS + 1]; /* may be empty if the file does not exist */
    char hash[SHA256_DIGITS + 1];   /* SHA-256 of the bytes, or git's SHA-1 of the blob */
    uint64_t size;
};

bool hub_is_hex(const char *text, size_t digits);

/* A missing file is no error; a missing or gated repository is. */
bool hub_describe(const struct hub_link *link, const char *url, int retries, struct hub_file *file,
                  ponder_error *err);

/* Makes `blob_path` hold the file, checked against its hash. Bytes that arrive before a failure
 * are kept, and the next call goes on from them. The caller holds the blob's lock. */
bool hub_download(const struct hub_link *link, const char *url, const struct hub_file *file,
                  const char *blob_path, const char *task, ponder_error *err);

/* Fills `err` for a failure with the given errno in the cache, and returns false. */
bool hub_cannot_write(const char *path, int code, ponder_error *err);
