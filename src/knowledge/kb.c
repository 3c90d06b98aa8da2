/* A base as a source of facts. Each search borrows a connection, so threads search in parallel. */
#include "knowledge/kb.h"

#include <string.h>

#include "base/cancel.h"
#include "base/error.h"
#include "knowledge/ranking.h"
#include "knowledge/source.h"

/* A connection forgets its terms when it holds more, at about 100 bytes each. */
#define TERMS_REMEMBERED 100000

struct kb {
    ponder_source source;
    char *path;
    bool follow_links, use_meaning;
    encoder_opener open_encoder;
    ponder_encoder_options encoder_options; /* its strings are in `strings` */
    GStringChunk *strings;
    GAsyncQueue *idle; /* of struct searcher */

    GMutex encoder_lock;
    GPtrArray *encoders; /* the last is current; a base that was emptied may have changed its own */
};

static void searcher_free(void *data)
{
    struct searcher *searcher = data;
    db_close(searcher->base);
    analyzer_free(searcher->words);
    g_free(searcher);
}

static struct searcher *borrow(struct kb *kb, ponder_error *err)
{
    struct searcher *searcher = g_async_queue_try_pop(kb->idle);
    if (!searcher) {
        db *base = db_open(kb->path, DB_READ, NULL, err);
        if (!base)
            return NULL;
        searcher = g_new0(struct searcher, 1);
        searcher->base = base;
        searcher->words = analyzer_new(sizeof(struct term_notes));
    }
    db_begin_read(searcher->base);
    int64_t version = db_run(searcher->base, "PRAGMA data_version", "");
    size_t terms = analyzer_terms(searcher->words)->len;
    if (terms > (version == searcher->version ? TERMS_REMEMBERED : 0))
        analyzer_forget(searcher->words);
    searcher->version = version;
    return searcher;
}

static bool give_back(struct kb *kb, struct searcher *searcher, ponder_error *err)
{
    if (!db_end_read(searcher->base, err)) {
        searcher_free(searcher);
        return false;
    }
    g_async_queue_push_front(kb->idle, searcher);
    return true;
}

static ponder_kind kb_kinds(ponder_source *source)
{
    struct kb *kb = (struct kb *)source;
    struct searcher *searcher = borrow(kb, NULL);
    ponder_kind kinds =
        searcher ? db_run(searcher->base, "SELECT sum(kind) FROM totals WHERE entries > 0", "") : 0;
    /* A base that cannot be read must not pass for an empty one: let the search report it. */
    return searcher && give_back(kb, searcher, NULL) ? kinds & PONDER_ANY_KIND : PONDER_ANY_KIND;
}

static encoder *current_encoder(struct kb *kb, db *base, const ponder_progress *progress,
                                const ponder_cancel *cancel, ponder_error *err)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&kb->encoder_lock);
    encoder *model = kb->encoders->len ? kb->encoders->pdata[kb->encoders->len - 1] : NULL;
    if (model && vectors_made_by(base, model))
        return model;
    struct encoder_request request = {kb->open_encoder, kb->encoder_options, *progress, cancel};
    model = vectors_open_encoder(base, &request, err);
    if (model)
        g_ptr_array_add(kb->encoders, model);
    else if (err && (err->status == PONDER_ERROR_MODEL || err->status == PONDER_ERROR_NETWORK))
        error_prefix(err, "no encoder (--no-meaning searches without one)");
    return model;
}

static void add_hit(db *base, int64_t entry, double score, ponder_hits *hits)
{
    sqlite3_stmt *row = db_query(base,
                                 "SELECT kind, id, title, text, ifnull(url, path) FROM entries "
                                 "JOIN origins USING (origin) WHERE entry = ?",
                                 "i", entry);
    while (db_row(base, row))
        hits_add(hits, &(ponder_hit){sqlite3_column_int(row, 0), db_text(row, 1), db_text(row, 2),
                                     db_text(row, 3), db_text(row, 4), score});
}

/* ---- Searching ---- */

struct query {
    const char *text;
    size_t limit;
    void *vector; /* in stored form, or NULL */
    size_t width;
};

struct result {
    int64_t entry;
    double score;
};

static bool embed_query(struct kb *kb, db *base, ponder_kind kinds, struct query *query,
                        const ponder_cancel *cancel, ponder_error *err)
{
    if (!kb->use_meaning || !query->text[strspn(query->text, " \t\n")] ||
        !db_run(base, "SELECT 1 FROM vectors WHERE kind & ? LIMIT 1", "i", (int64_t)kinds))
        return true;
    encoder *model = current_encoder(kb, base, &(ponder_progress){0}, cancel, err);
    if (!model)
        return false;
    query->width = encoder_width(model);
    g_autofree float *vector = g_new(float, query->width);
    if (!encoder_embed(model, &query->text, 1, vector, cancel, err))
        return false;
    query->vector = g_malloc(vector_bytes(query->width));
    vector_store(vector, query->width, query->vector);
    return true;
}

static void rank(const struct kb *kb, struct searcher *searcher, const struct query *query,
                 ponder_kind kind, GArray *results)
{
    g_autoptr(ranking) ranked = ranking_new(searcher, query->text, kind, query->limit);
    if (kind == PONDER_PASSAGES && kb->follow_links)
        ranking_follow_links(ranked);
    g_auto(similarities) found = {0};
    if (query->vector)
        found = vectors_scan(searcher->base, kind, query->vector, query->width);
    ranking_finish(ranked, query->vector ? &found : NULL, query->limit);
    for (size_t i = 0; i < MIN(ranked->candidates->len, query->limit); i++) {
        const struct candidate *candidate = ranked->candidates->pdata[i];
        if (candidate->score > 0)
            g_array_append_vals(results, &(struct result){candidate->entry, candidate->score}, 1);
    }
}

static int highest_first(const void *a, const void *b)
{
    const struct result *first = a, *second = b;
    return (first->score < second->score) - (first->score > second->score);
}

static ponder_hits *kb_search(ponder_source *source, const char *text, ponder_kind kinds,
                              size_t limit, const ponder_cancel *cancel, ponder_error *err)
{
    struct kb *kb = (struct kb *)source;
    struct searcher *searcher = borrow(kb, err);
    if (!searcher)
        return NULL;
    struct query query = {.text = text, .limit = limit};
    bool ok = embed_query(kb, searcher->base, kinds, &query, cancel, err);
    g_autoptr(GArray) results = g_array_new(FALSE, FALSE, sizeof(struct result));
    for (ponder_kind kind = PONDER_PAIRS; ok && kind >= PONDER_PASSAGES; kind--)
        if ((kinds & kind) && (ok = cancel_check(cancel, err)))
            rank(kb, searcher, &query, kind, results);
    g_free(query.vector);

    g_array_sort(results, highest_first);
    g_autoptr(ponder_hits) hits = hits_new();
    for (size_t i = 0; i < MIN(results->len, limit); i++) {
        const struct result *result = &g_array_index(results, struct result, i);
        add_hit(searcher->base, result->entry, result->score, hits);
    }
    return give_back(kb, searcher, err) && ok ? g_steal_pointer(&hits) : NULL;
}

/* ---- Pages ---- */

static ponder_hits *kb_page(ponder_source *source, const char *title, const char *near_id,
                            const ponder_cancel *cancel, ponder_error *err)
{
    struct kb *kb = (struct kb *)source;
    struct searcher *searcher = cancel_check(cancel, err) ? borrow(kb, err) : NULL;
    if (!searcher)
        return NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    title_names(searcher->words, title, names);

    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(int64_t));
    size_t near = SIZE_MAX;
    sqlite3_stmt *row = db_query(searcher->base,
                                 "SELECT entry, id = ?3 FROM names JOIN entries USING (entry) "
                                 "WHERE name = ?1 AND title = ?2 ORDER BY entry",
                                 "sss", names->pdata[0], title, near_id);
    while (db_row(searcher->base, row)) {
        if (near == SIZE_MAX && (!near_id || sqlite3_column_int(row, 1)))
            near = entries->len;
        g_array_append_vals(entries, &(int64_t){sqlite3_column_int64(row, 0)}, 1);
        if (near != SIZE_MAX && entries->len >= near + SOURCE_PAGE_PASSAGES)
            break;
    }

    size_t count = MIN(entries->len, SOURCE_PAGE_PASSAGES);
    size_t first = near == SIZE_MAX || near < count / 2 ? 0 : near - count / 2;
    first = MIN(first, entries->len - count);
    g_autoptr(ponder_hits) hits = hits_new();
    for (size_t i = first; i < first + count; i++)
        add_hit(searcher->base, g_array_index(entries, int64_t, i), 0, hits);
    return give_back(kb, searcher, err) ? g_steal_pointer(&hits) : NULL;
}

/* ---- Opening ---- */

static void kb_close(ponder_source *source)
{
    struct kb *kb = (struct kb *)source;
    g_async_queue_unref(kb->idle);
    g_ptr_array_unref(kb->encoders);
    g_mutex_clear(&kb->encoder_lock);
    g_string_chunk_free(kb->strings);
    g_free(kb->path);
    g_free(kb);
}

static const char *keep(struct kb *kb, const char *text)
{
    return text ? g_string_chunk_insert(kb->strings, text) : NULL;
}

ponder_source *kb_open(const char *path, const ponder_kb_options *options, encoder_opener open,
                       ponder_error *err)
{
    static const struct source_methods methods = {kb_kinds, kb_search, kb_page, kb_close};
    struct kb *kb = g_new0(struct kb, 1);
    g_autoptr(ponder_source) source = &kb->source;
    kb->source.methods = &methods;
    kb->path = g_strdup(path);
    kb->follow_links = options->follow_links;
    kb->use_meaning = options->use_meaning;
    kb->open_encoder = open;
    kb->strings = g_string_chunk_new(256);
    kb->encoder_options = options->encoder;
    kb->encoder_options.name = keep(kb, options->encoder.name);
    kb->encoder_options.url = keep(kb, options->encoder.url);
    kb->encoder_options.api_key = keep(kb, options->encoder.api_key);
    kb->idle = g_async_queue_new_full(searcher_free);
    kb->encoders = g_ptr_array_new_with_free_func((GDestroyNotify)encoder_close);
    g_mutex_init(&kb->encoder_lock);

    struct searcher *searcher = borrow(kb, err);
    if (!searcher)
        return NULL;
    /* Later connections must find the file even if the program changes its working folder. */
    g_autofree char *folder = g_get_current_dir();
    g_free(kb->path);
    kb->path = g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(folder, path, NULL);
    bool ok = !kb->use_meaning || !vectors_exist(searcher->base) ||
              current_encoder(kb, searcher->base, &options->progress, options->cancel, err);
    return give_back(kb, searcher, err) && ok ? g_steal_pointer(&source) : NULL;
}

ponder_kb_options ponder_kb_options_default(void)
{
    return (ponder_kb_options){.follow_links = true, .use_meaning = true};
}

ponder_source *ponder_kb_open(const char *path, const ponder_kb_options *options, ponder_error *err)
{
    ponder_kb_options defaults = ponder_kb_options_default();
    return kb_open(path, options ? options : &defaults, encoder_open, err);
}
