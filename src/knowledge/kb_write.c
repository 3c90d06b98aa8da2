/* Changing a base: each add or remove is one transaction. */
#include <string.h>

#include "base/error.h"
#include "knowledge/curated.h"
#include "knowledge/indexer.h"
#include "knowledge/kb.h"

struct writer {
    struct sink sink;
    db *base;
    indexer *index;
    bool is_adding;
    ponder_embed embed;
    struct encoder_request encoder;
    char *path; /* the file being read */
    int64_t origin;
    GHashTable *carried; /* if it is an export: the origins that it names, to their rows */
};

typedef struct writer writer;

static void writer_close(writer *self)
{
    indexer_free(self->index);
    db_close(self->base);
    g_free(self->path);
    g_hash_table_unref(self->carried);
    g_free(self);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(writer, writer_close)

static bool remove_origins(writer *self, const GArray *origins, ponder_error *err)
{
    for (size_t i = 0; i < origins->len; i++) {
        int64_t origin = g_array_index(origins, int64_t, i);
        if (self->is_adding)
            vectors_set_aside(self->base, origin);
        if (!indexer_remove(self->index, origin, err))
            return false;
        db_run(self->base, "DELETE FROM origins WHERE origin = ?", "i", origin);
    }
    return db_check(self->base, err);
}

static bool remove_selected(writer *self, sqlite3_stmt *query, uint64_t *removed, ponder_error *err)
{
    g_autoptr(GArray) origins = g_array_new(FALSE, FALSE, sizeof(int64_t));
    while (db_row(self->base, query))
        g_array_append_vals(origins, &(int64_t){sqlite3_column_int64(query, 0)}, 1);
    if (removed)
        *removed = origins->len;
    return remove_origins(self, origins, err);
}

static bool replace_origin(writer *self, const char *path, const char *digest, const char *via,
                           int64_t *origin, ponder_error *err)
{
    sqlite3_stmt *query =
        db_query(self->base, "SELECT origin FROM origins WHERE path = ?1 OR via = ?1", "s", path);
    if (!remove_selected(self, query, NULL, err))
        return false;
    db_run(self->base, "INSERT INTO origins VALUES (NULL, ?, ?, ?)", "sss", path, digest, via);
    *origin = db_last_row_id(self->base);
    return db_check(self->base, err);
}

static bool writer_begin(struct sink *sink, const char *origin, const char *digest, bool *unchanged,
                         ponder_error *err)
{
    writer *self = (writer *)sink;
    *unchanged = db_run(self->base, "SELECT 1 FROM origins WHERE path = ? AND digest = ?", "ss",
                        origin, digest);
    g_free(self->path);
    self->path = g_strdup(origin);
    g_hash_table_remove_all(self->carried);
    return *unchanged || replace_origin(self, origin, digest, NULL, &self->origin, err);
}

/* The rows of an export go back under the files that they came from, and replace those. The
 * export loses its digest, since any of those files may be replaced again without it. */
static bool find_carried(writer *self, const char *path, int64_t *origin, ponder_error *err)
{
    const int64_t *known = g_hash_table_lookup(self->carried, path);
    if (known) {
        *origin = *known;
        return true;
    }
    if (!indexer_wait(self->index, err) ||
        !replace_origin(self, path, NULL, self->path, origin, err))
        return false;
    db_run(self->base, "UPDATE origins SET digest = NULL WHERE origin = ?", "i", self->origin);
    g_hash_table_insert(self->carried, g_strdup(path), g_memdup2(origin, sizeof *origin));
    return true;
}

static bool writer_put(struct sink *sink, const struct entry *entry, ponder_error *err)
{
    writer *self = (writer *)sink;
    int64_t origin = self->origin;
    if (entry->origin && strcmp(entry->origin, self->path) != 0 &&
        !find_carried(self, entry->origin, &origin, err))
        return false;
    return indexer_add(self->index, origin, entry, err);
}

static bool writer_end(struct sink *sink, ponder_error *err)
{
    return indexer_wait(((writer *)sink)->index, err);
}

static bool writer_prune(struct sink *sink, const char *folder, GHashTable *kept, uint64_t *removed,
                         ponder_error *err)
{
    writer *self = (writer *)sink;
    g_autoptr(GArray) gone = g_array_new(FALSE, FALSE, sizeof(int64_t));
    sqlite3_stmt *query = db_query(self->base,
                                   "SELECT origin, ifnull(via, path) FROM origins "
                                   "WHERE instr(ifnull(via, path), ?) = 1",
                                   "s", folder);
    while (db_row(self->base, query))
        if (origin_is_gone(db_text(query, 1), kept))
            g_array_append_vals(gone, &(int64_t){sqlite3_column_int64(query, 0)}, 1);
    *removed += gone->len;
    return remove_origins(self, gone, err);
}

static bool writer_commit(struct sink *sink, ponder_error *err)
{
    writer *self = (writer *)sink;
    return curated_give_way(sink, err) && indexer_flush(self->index, err) &&
           vectors_update(self->base, self->embed, &self->encoder, err) &&
           db_commit(self->base, err);
}

static void writer_close_sink(struct sink *sink)
{
    writer_close((writer *)sink);
}

static writer *writer_open(const char *path, enum db_mode mode, const ponder_cancel *cancel,
                           ponder_error *err)
{
    static const struct sink_methods methods = {writer_begin, writer_put,    writer_end,
                                                writer_prune, writer_commit, writer_close_sink};
    g_autoptr(writer) self = g_new0(writer, 1);
    self->sink.methods = &methods;
    self->carried = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    self->base = db_open(path, mode, cancel, err);
    self->index = self->base ? indexer_new(self->base, cancel, err) : NULL;
    return self->index ? g_steal_pointer(&self) : NULL;
}

struct sink *kb_sink_open(const char *path, const ponder_kb_add_options *options,
                          encoder_opener open, ponder_error *err)
{
    writer *self = writer_open(path, DB_CREATE, options->cancel, err);
    if (!self)
        return NULL;
    self->is_adding = true;
    self->embed = options->embed;
    self->encoder =
        (struct encoder_request){open, options->encoder, options->progress, options->cancel};
    return &self->sink;
}

db *kb_sink_base(struct sink *sink)
{
    return ((writer *)sink)->base;
}

bool kb_remove(const char *path, const char *source, uint64_t *removed, const ponder_cancel *cancel,
               ponder_error *err)
{
    g_autoptr(writer) self = writer_open(path, DB_WRITE, cancel, err);
    if (!self)
        return false;
    g_autofree char *folder = g_strconcat(source, g_str_has_suffix(source, "/") ? "" : "/", NULL);
    sqlite3_stmt *query = db_query(self->base,
                                   "SELECT origin FROM origins WHERE path = ?1 OR via = ?1 "
                                   "OR instr(path, ?2) = 1 OR instr(via, ?2) = 1",
                                   "ss", source, folder);
    return remove_selected(self, query, removed, err) && indexer_flush(self->index, err) &&
           db_commit(self->base, err);
}
