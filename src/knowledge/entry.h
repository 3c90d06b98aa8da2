/* What `kb add` reads from files, and the interface of a place that stores it. */
#pragma once

#include "base/json.h"

/* A passage or a QA pair. Its strings are valid UTF-8. */
struct entry {
    ponder_kind kind;
    const char *id;     /* as the input gave it, or else made from the file's name */
    const char *title;  /* for a pair, its question */
    const char *text;   /* for a pair, its answer */
    const char *url;    /* what to cite instead of the file, or NULL */
    const char *origin; /* in an export, the file that it first came from; otherwise NULL */
    unsigned part;      /* a passage's place in its document, from 0 */
    json_t *details;    /* an object with what else is known of a pair, or NULL */
};

/* `kept` has the origins that were just read. A file that is hidden or excluded, but is still
 * there, was once added by name and stays. */
static inline bool origin_is_gone(const char *origin, GHashTable *kept)
{
    return !g_hash_table_contains(kept, origin) && !g_file_test(origin, G_FILE_TEST_IS_REGULAR);
}

struct sink;

/* An origin is the absolute path of an input file. For each one the calls are `begin`, `put` for
 * each entry, and `end`. After all of them comes `commit`, unless something failed. */
struct sink_methods {
    /* Starts to replace whatever came from `origin`. A sink that already holds it with the same
     * `digest` (NULL if unknown) may set `*unchanged`; `put` and `end` are then not called. */
    bool (*begin)(struct sink *sink, const char *origin, const char *digest, bool *unchanged,
                  ponder_error *err);
    bool (*put)(struct sink *sink, const struct entry *entry, ponder_error *err);
    bool (*end)(struct sink *sink, ponder_error *err);
    /* Removes the origins that start with `folder` (which ends with '/') and that origin_is_gone(),
     * and adds their number to `*removed`. */
    bool (*prune)(struct sink *sink, const char *folder, GHashTable *kept, uint64_t *removed,
                  ponder_error *err);
    bool (*commit)(struct sink *sink, ponder_error *err);
    void (*close)(struct sink *sink);
};

/* The first member of each implementation's own struct. */
struct sink {
    const struct sink_methods *methods;
};
