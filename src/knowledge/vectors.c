#include "knowledge/vectors.h"

#include <string.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/progress.h"

#define BLOCK_VECTORS 256

/* An origin's entries get their vectors in order, so those without one come after its last. */
#define WITHOUT_VECTOR                                                                             \
    "origin = ?1 AND kind = ?2 AND entry > (SELECT ifnull(max(last_entry), 0) FROM vectors "       \
    "WHERE origin = ?1 AND kind = ?2)"

/* A pair stands for its question alone: the answer would pull it away from its paraphrases. */
#define EMBEDDED_TEXT "iif(kind = 2, title, title || char(10) || text)"

bool vectors_exist(db *base)
{
    return db_run(base, "SELECT 1 FROM vectors LIMIT 1", "");
}

bool vectors_made_by(db *base, const encoder *model)
{
    g_autofree char *identity = db_setting(base, "encoder_identity");
    return g_strcmp0(identity, encoder_identity(model)) == 0;
}

encoder *vectors_open_encoder(db *base, const struct encoder_request *request, ponder_error *err)
{
    ponder_encoder_options options = request->options;
    g_autofree char *name = db_setting(base, "encoder");
    g_autofree char *place = db_setting(base, "encoder_place");
    bool was_on_server = g_strcmp0(place, "server") == 0;
    if (!options.name && name) {
        options.name = name;
        options.url = was_on_server ? options.url : NULL;
        if (was_on_server && !options.url) {
            error_set(err, PONDER_ERROR_INPUT,
                      "%s has its vectors from %s on a server; name that with --encoder-url, or "
                      "search with --no-meaning",
                      db_name(base), name);
            return NULL;
        }
    }
    g_autoptr(encoder) model = request->open(&options, &request->progress, request->cancel, err);
    if (model && vectors_exist(base) && !vectors_made_by(base, model)) {
        error_set(err, PONDER_ERROR_INPUT,
                  "%s has its vectors from %s, and %s is not that encoder; to change it, export "
                  "the base and add that to a new one",
                  db_name(base), name, encoder_name(model));
        return NULL;
    }
    return db_check(base, err) ? g_steal_pointer(&model) : NULL;
}

/* ---- Making vectors ---- */

struct work {
    int64_t origin, kind, count;
};

static GArray *find_work(db *base, ponder_kind kinds, uint64_t *total)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct work));
    sqlite3_stmt *query = db_query(base, "SELECT origin FROM origins ORDER BY origin", "");
    while (db_row(base, query)) {
        for (int64_t kind = PONDER_PASSAGES; kind <= PONDER_PAIRS; kind++) {
            struct work work = {sqlite3_column_int64(query, 0), kind, 0};
            if (kinds & kind)
                work.count = db_run(base, "SELECT count(*) FROM entries WHERE " WITHOUT_VECTOR,
                                    "ii", work.origin, kind);
            if (work.count > 0)
                g_array_append_val(list, work);
            *total += work.count;
        }
    }
    return list;
}

static void create_spares(db *base)
{
    db_run(base, "CREATE TEMP TABLE IF NOT EXISTS spares (text TEXT PRIMARY KEY, vector BLOB)", "");
}

void vectors_set_aside(db *base, int64_t origin)
{
    if (!db_run(base, "SELECT 1 FROM vectors WHERE origin = ? LIMIT 1", "i", origin))
        return;
    create_spares(base);
    sqlite3_stmt *blocks =
        db_query(base, "SELECT entries, data FROM vectors WHERE origin = ?", "i", origin);
    while (db_row(base, blocks)) {
        const char *entries = sqlite3_column_blob(blocks, 0),
                   *data = sqlite3_column_blob(blocks, 1);
        size_t count = sqlite3_column_bytes(blocks, 0) / sizeof(int64_t);
        size_t size = count ? sqlite3_column_bytes(blocks, 1) / count : 0;
        for (size_t i = 0; i < count; i++) {
            int64_t entry = 0;
            memcpy(&entry, entries + i * sizeof entry, sizeof entry);
            db_run(base,
                   "INSERT OR IGNORE INTO spares SELECT " EMBEDDED_TEXT ", ? FROM entries "
                   "WHERE entry = ?",
                   "bi", data + i * size, size, GINT64_FROM_LE(entry));
        }
    }
}

struct block {
    size_t count;
    int64_t entries[BLOCK_VECTORS];
    char *stored;
    GPtrArray *texts;             /* those that have no spare vector */
    size_t places[BLOCK_VECTORS]; /* of each of those in the block */
};

static void read_block(db *base, const struct work *work, size_t size, struct block *block)
{
    sqlite3_stmt *row =
        db_query(base,
                 "SELECT entry, " EMBEDDED_TEXT " FROM entries "
                 "WHERE " WITHOUT_VECTOR " ORDER BY entry LIMIT " G_STRINGIFY(BLOCK_VECTORS),
                 "ii", work->origin, work->kind);
    for (; db_row(base, row); block->count++) {
        block->entries[block->count] = GINT64_TO_LE(sqlite3_column_int64(row, 0));
        sqlite3_stmt *spare =
            db_query(base, "SELECT vector FROM spares WHERE text = ?", "s", db_text(row, 1));
        if (db_row(base, spare) && (size_t)sqlite3_column_bytes(spare, 0) == size) {
            memcpy(block->stored + block->count * size, sqlite3_column_blob(spare, 0), size);
        } else {
            block->places[block->texts->len] = block->count;
            g_ptr_array_add(block->texts, g_utf8_make_valid(db_text(row, 1), -1));
        }
    }
}

static bool embed_block(db *base, const struct work *work, encoder *model,
                        const ponder_cancel *cancel, ponder_error *err)
{
    size_t width = encoder_width(model), size = vector_bytes(width);
    g_autofree char *stored = g_malloc(BLOCK_VECTORS * size);
    g_autofree float *vectors = g_new(float, BLOCK_VECTORS *width);
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    struct block block = {.stored = stored, .texts = texts};
    read_block(base, work, size, &block);
    if (block.count == 0)
        db_damaged(base);
    if (!db_check(base, err) || !cancel_check(cancel, err) ||
        (texts->len > 0 && !encoder_embed(model, (const char *const *)texts->pdata, texts->len,
                                          vectors, cancel, err)))
        return false;
    for (size_t i = 0; i < texts->len; i++)
        vector_store(vectors + i * width, width, stored + block.places[i] * size);
    db_run(base, "INSERT INTO vectors VALUES (NULL, ?, ?, ?, ?, ?)", "iiibb", work->origin,
           work->kind, GINT64_FROM_LE(block.entries[block.count - 1]), block.entries,
           block.count * sizeof *block.entries, stored, block.count * size);
    return db_check(base, err);
}

static ponder_kind kinds_to_embed(db *base, ponder_embed embed)
{
    static const char *const names[] = {
        [PONDER_EMBED_NONE] = "none", [PONDER_EMBED_PAIRS] = "pairs", [PONDER_EMBED_ALL] = "all"};
    if (embed != PONDER_EMBED_AS_BEFORE)
        db_set_setting(base, "embed", names[embed]);
    g_autofree char *setting = db_setting(base, "embed");
    if (g_strcmp0(setting, "none") == 0)
        return 0;
    return g_strcmp0(setting, "all") == 0 ? PONDER_ANY_KIND : PONDER_PAIRS;
}

bool vectors_update(db *base, ponder_embed embed, const struct encoder_request *request,
                    ponder_error *err)
{
    uint64_t total = 0, done = 0;
    g_autoptr(GArray) list = find_work(base, kinds_to_embed(base, embed), &total);
    if (total == 0 && !request->options.name)
        return db_check(base, err);
    g_autoptr(encoder) model = vectors_open_encoder(base, request, err);
    if (!model)
        return error_prefix(err, "no encoder (--embed none adds without one)");

    create_spares(base);
    if (!vectors_made_by(base, model))
        db_run(base, "DELETE FROM spares", "");
    if (request->options.name || !vectors_made_by(base, model)) {
        db_set_setting(base, "encoder", encoder_name(model));
        db_set_setting(base, "encoder_identity", encoder_identity(model));
        db_set_setting(base, "encoder_place", request->options.url ? "server" : "engine");
    }
    for (size_t i = 0; i < list->len; i++) {
        const struct work *work = &g_array_index(list, struct work, i);
        for (int64_t left = work->count; left > 0; left -= BLOCK_VECTORS) {
            progress_report(&request->progress, "embedding", done, total, PONDER_UNIT_ITEMS);
            if (!embed_block(base, work, model, request->cancel, err))
                return false;
            done += MIN(left, BLOCK_VECTORS);
        }
    }
    progress_report(&request->progress, "embedding", total, total, PONDER_UNIT_ITEMS);
    return db_check(base, err);
}

/* ---- Scanning ---- */

struct similarities vectors_scan(db *base, ponder_kind kind, const void *query, size_t width)
{
    struct similarities found = {g_array_new(FALSE, FALSE, sizeof(int64_t)),
                                 g_array_new(FALSE, FALSE, sizeof(float))};
    sqlite3_stmt *blocks =
        db_query(base, "SELECT entries, data FROM vectors WHERE kind = ?", "i", (int64_t)kind);
    while (db_row(base, blocks)) {
        const void *entries = sqlite3_column_blob(blocks, 0),
                   *data = sqlite3_column_blob(blocks, 1);
        size_t count = sqlite3_column_bytes(blocks, 0) / sizeof(int64_t);
        if ((size_t)sqlite3_column_bytes(blocks, 1) != count * vector_bytes(width)) {
            db_damaged(base);
            break;
        }
        size_t first = found.entries->len;
        g_array_append_vals(found.entries, entries, count);
        g_array_set_size(found.cosines, first + count);
        vector_similarities(query, data, count, width, (float *)found.cosines->data + first);
    }
    for (size_t i = 0; i < found.entries->len; i++)
        g_array_index(found.entries, int64_t, i) =
            GINT64_FROM_LE(g_array_index(found.entries, int64_t, i));
    return found;
}

void similarities_clear(struct similarities *found)
{
    g_clear_pointer(&found->entries, g_array_unref);
    g_clear_pointer(&found->cosines, g_array_unref);
}
