#include "model/hub_download.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/progress.h"

#define DOWNLOAD_RETRIES 3
/* A mirror may fetch a file for itself before it says anything about it. */
#define HUB_SILENCE_SECONDS 120

bool hub_is_hex(const char *text, size_t digits)
{
    return text && strlen(text) == digits && strspn(text, "0123456789abcdef") == digits;
}

static bool explain_refusal(const struct http_request *request, const http_response *response,
                            ponder_error *err)
{
    const char *code = http_header(response, "x-error-code");
    if (g_strcmp0(code, "GatedRepo") == 0)
        return error_set(err, PONDER_ERROR_MODEL,
                         "the model is gated: accept its terms on its Hugging Face page, and set "
                         "HF_TOKEN to a token of that account");
    if (g_strcmp0(code, "RevisionNotFound") == 0)
        return error_set(err, PONDER_ERROR_MODEL, "the model has no such revision");
    if (g_strcmp0(code, "RepoNotFound") == 0 || response->status == 401 || response->status == 403)
        return error_set(err, PONDER_ERROR_MODEL,
                         "there is no such folder, and no such model on Hugging Face (status %ld); "
                         "check the name, and for a private model %s HF_TOKEN",
                         response->status, request->bearer ? "check" : "set");
    return http_refusal(request, response, PONDER_ERROR_NETWORK, err);
}

/* These values become paths, so nothing but hexadecimal digits is let through. */
static bool read_description(const http_response *response, struct hub_file *file)
{
    const char *etag = http_header(response, "x-linked-etag");
    etag = etag ? etag : http_header(response, "etag");
    const char *size = http_header(response, "x-linked-size");
    size = size || response->location ? size : http_header(response, "content-length");
    if (!etag || !size || !*file->commit)
        return false;

    g_autofree char *hash = g_strdup(g_str_has_prefix(etag, "W/") ? etag + 2 : etag);
    g_strstrip(g_strdelimit(hash, "\"", ' '));
    g_strlcpy(file->hash, hash, sizeof file->hash);
    guint64 bytes = 0;
    file->exists = (hub_is_hex(hash, COMMIT_DIGITS) || hub_is_hex(hash, SHA256_DIGITS)) &&
                   g_ascii_string_to_unsigned(size, 10, 0, G_MAXINT64, &bytes, NULL);
    file->size = bytes;
    return file->exists;
}

bool hub_describe(const struct hub_link *link, const char *url, int retries, struct hub_file *file,
                  ponder_error *err)
{
    /* A large file redirects to a storage host, but it is the hub that knows its hash. */
    struct http_request request = {.url = url,
                                   .method = "HEAD",
                                   .bearer = link->token,
                                   .stay_on_host = true,
                                   .uncompressed = true,
                                   .silence_seconds = HUB_SILENCE_SECONDS,
                                   .retries = retries};
    g_auto(http_response) response = {0};
    if (!http_send(link->client, &request, &response, link->cancel, err))
        return false;

    *file = (struct hub_file){0};
    const char *commit = http_header(&response, "x-repo-commit");
    if (hub_is_hex(commit, COMMIT_DIGITS))
        g_strlcpy(file->commit, commit, sizeof file->commit);
    const char *code = http_header(&response, "x-error-code");
    if (response.status == 404 && (!code || g_str_equal(code, "EntryNotFound")))
        return true;
    if (response.status >= 400)
        return explain_refusal(&request, &response, err);

    g_autofree char *shown = http_url_display(url);
    return read_description(&response, file) ||
           error_set(err, PONDER_ERROR_NETWORK,
                     "%s gave no valid commit, hash and size, as a Hugging Face hub does; check "
                     "HF_ENDPOINT and any proxy",
                     shown);
}

struct download {
    const struct hub_link *link;
    const struct hub_file *file;
    const char *task;
    const char *path; /* of the partial file */
    FILE *stream;
    GChecksum *checksum;
    uint64_t done;
    bool mid_response;
    bool too_long;
    int write_errno;
};

static void restart_checksum(struct download *download)
{
    download->done = 0;
    g_checksum_reset(download->checksum);
    if (strlen(download->file->hash) == COMMIT_DIGITS) {
        g_autofree char *header = g_strdup_printf("blob %" PRIu64, download->file->size);
        g_checksum_update(download->checksum, (const guchar *)header, (gssize)strlen(header) + 1);
    }
}

static bool start_over(struct download *download)
{
    restart_checksum(download);
    rewind(download->stream);
    return ftruncate(fileno(download->stream), 0) == 0;
}

static void count_bytes(struct download *download, const char *bytes, size_t n)
{
    g_checksum_update(download->checksum, (const guchar *)bytes, (gssize)n);
    download->done += n;
}

static bool take_bytes(void *data, const http_response *response, const char *bytes, size_t n)
{
    struct download *download = data;
    /* A server that ignores the range sends the whole file. */
    bool from_start = !download->mid_response && response->status != 206;
    download->mid_response = true;
    if ((from_start && !start_over(download)) || fwrite(bytes, 1, n, download->stream) != n) {
        download->write_errno = errno;
        return false;
    }
    count_bytes(download, bytes, n);
    download->too_long = download->done > download->file->size;
    if (!download->too_long)
        progress_report(download->link->progress, download->task, download->done,
                        download->file->size, PONDER_UNIT_BYTES);
    return !download->too_long;
}

bool hub_cannot_write(const char *path, int code, ponder_error *err)
{
    return error_set(err, PONDER_ERROR_STORE,
                     "cannot write %s: %s; HF_HOME chooses where models are kept", path,
                     g_strerror(code));
}

/* Goes on for as long as each broken connection has brought something new. */
static bool fetch_rest(struct download *download, const char *url, ponder_error *err)
{
    const struct hub_link *link = download->link;
    while (download->done < download->file->size) {
        uint64_t before = download->done;
        g_autofree char *range = g_strdup_printf("Range: bytes=%" PRIu64 "-", before);
        struct http_request request = {.url = url,
                                       .headers = (const char *[]){before ? range : NULL, NULL},
                                       .bearer = link->token,
                                       .uncompressed = true,
                                       .silence_seconds = HUB_SILENCE_SECONDS,
                                       .retries = DOWNLOAD_RETRIES,
                                       .sink = take_bytes,
                                       .sink_data = download};
        g_auto(http_response) response = {0};
        ponder_error failure = {PONDER_ERROR_NETWORK, "the download ends early"};
        download->mid_response = false;
        bool sent = http_send(link->client, &request, &response, link->cancel, &failure);
        if (download->write_errno)
            return hub_cannot_write(download->path, download->write_errno, err);
        if (sent && response.status / 100 != 2)
            return explain_refusal(&request, &response, err);
        if (failure.status != PONDER_ERROR_NETWORK)
            return error_copy(err, &failure);
        if (download->done <= before)
            return error_set(err, failure.status, "%s; run again to resume", failure.message);
    }
    return true;
}

static bool is_intact(const struct download *download)
{
    return g_str_equal(g_checksum_get_string(download->checksum), download->file->hash);
}

static bool fill(struct download *download, const char *url, ponder_error *err)
{
    restart_checksum(download);
    rewind(download->stream);
    char buffer[1 << 16];
    for (size_t n; (n = fread(buffer, 1, sizeof buffer, download->stream));)
        count_bytes(download, buffer, n);

    bool resumed = download->done > 0;
    if (!fetch_rest(download, url, err))
        return false;
    /* The fault may lie in what an earlier run left, which is no reason to fail this one. */
    if (resumed && !is_intact(download) && start_over(download) && !fetch_rest(download, url, err))
        return false;
    if (!is_intact(download)) {
        unlink(download->path);
        return error_set(err, PONDER_ERROR_MODEL,
                         "%s arrived damaged: its hash is not the hub's; try again",
                         download->task);
    }
    return fsync(fileno(download->stream)) == 0 || hub_cannot_write(download->path, errno, err);
}

bool hub_download(const struct hub_link *link, const char *url, const struct hub_file *file,
                  const char *blob_path, const char *task, ponder_error *err)
{
    g_autofree char *path = g_strconcat(blob_path, ".incomplete", NULL);
    FILE *stream = fopen(path, "a+e");
    if (!stream)
        return hub_cannot_write(path, errno, err);
    setvbuf(stream, NULL, _IONBF, 0);

    g_autoptr(GChecksum) checksum =
        g_checksum_new(strlen(file->hash) == COMMIT_DIGITS ? G_CHECKSUM_SHA1 : G_CHECKSUM_SHA256);
    struct download download = {.link = link,
                                .file = file,
                                .task = task,
                                .path = path,
                                .stream = stream,
                                .checksum = checksum};
    bool filled = fill(&download, url, err);
    fclose(stream);
    return filled && (rename(path, blob_path) == 0 || hub_cannot_write(blob_path, errno, err));
}
