/* Reading and analysing an entry takes about as long as SQLite takes to store it, so a second
 * thread stores one batch while the caller's prepares the next. */
#include "knowledge/indexer.h"

#include <stdlib.h>
#include <string.h>

#include "base/cancel.h"
#include "base/error.h"
#include "knowledge/weights.h"

/* Large enough to ride out the pauses in which FTS5 writes a segment. */
#define BATCH_BYTES (8 << 20)
/* About 90 bytes each. */
#define TERMS_IN_MEMORY 700000

struct notes {
    uint32_t count;            /* in the entry at hand */
    int32_t change[2][LEVELS]; /* not yet in the `terms` table */
};

struct totals {
    int64_t entries, documents, words;
};

/* An entry as it is stored. */
struct row {
    int64_t origin, kind, part, usual_words;
    const char *id, *url, *details, *title, *text;
    const char *tokens;
    const char *names; /* each ends with a line feed */
};

struct batch {
    db *base;
    GArray *rows;
    GStringChunk *strings;
    size_t bytes;
};

struct indexer {
    db *base;
    const ponder_cancel *cancel;
    analyzer *words;
    struct entry_tokens entry;
    GString *tokens, *names;
    struct totals totals[2];
    struct batch filling, storing;
    GThread *storer; /* or NULL */
};

/* ---- What is derived from a row ---- */

static struct notes *notes_of(const struct term *term)
{
    return (struct notes *)term->notes;
}

static void list_tokens(indexer *self, const struct row *row, int sign)
{
    const struct token *tokens = (const struct token *)self->entry.tokens->data;
    size_t count = self->entry.tokens->len, bytes = 0;
    for (size_t i = 0; i < count; i++) {
        notes_of(tokens[i].term)->count += i < self->entry.in_title ? TITLE_WEIGHT : 1;
        bytes += tokens[i].term->length + 2;
    }
    char *out = g_string_set_size(self->tokens, bytes)->str;
    for (size_t i = 0; i < count; i++) {
        const struct term *term = tokens[i].term;
        struct notes *notes = notes_of(term);
        if (notes->count == 0)
            continue;
        int level = level_of(weight_of(notes->count, self->entry.words, row->usual_words));
        notes->count = 0;
        notes->change[kind_index(row->kind)][level] += sign;
        memcpy(out, term->text, term->length);
        out += term->length;
        *out++ = list_letter(row->kind, level);
        *out++ = ' ';
    }
    g_string_truncate(self->tokens, out - self->tokens->str);
}

/* Fills the row's tokens and names, and counts it in (`sign` is 1) or out (-1). A new row is
 * weighed against the mean length so far, and keeps that, so that it can be taken out again. */
static void analyse(indexer *self, struct row *row, int sign)
{
    entry_tokens_fill(&self->entry, self->words, row->title, row->details, row->text);
    struct totals *totals = &self->totals[kind_index(row->kind)];
    totals->entries += sign;
    totals->documents += row->part == 0 ? sign : 0;
    totals->words += sign * (int64_t)self->entry.words;
    if (row->usual_words <= 0)
        row->usual_words = MAX(totals->words / MAX(totals->entries, 1), 1);
    list_tokens(self, row, sign);

    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (row->kind == PONDER_PASSAGES)
        title_names(self->words, row->title, names);
    g_string_truncate(self->names, 0);
    for (size_t i = 0; i < names->len; i++)
        g_string_append_c(g_string_append(self->names, names->pdata[i]), '\n');
    row->tokens = self->tokens->str;
    row->names = self->names->str;
}

static void write_derived(db *base, int64_t entry, const struct row *row, int sign)
{
    db_run(base,
           sign > 0 ? "INSERT INTO postings (rowid, tokens) VALUES (?, ?)"
                    : "INSERT INTO postings (postings, rowid, tokens) VALUES ('delete', ?, ?)",
           "is", entry, row->tokens);
    for (const char *name = row->names, *end; (end = strchr(name, '\n')); name = end + 1)
        db_run(base,
               sign > 0 ? "INSERT OR IGNORE INTO names VALUES (CAST(? AS TEXT), ?)"
                        : "DELETE FROM names WHERE name = CAST(? AS TEXT) AND entry = ?",
               "bi", name, (size_t)(end - name), entry);
}

/* A term's first bytes as a number, which settles most comparisons without a trip to memory. */
struct sort_key {
    uint64_t start;
    const struct term *term;
};

static int compare_terms(const void *a, const void *b)
{
    const struct sort_key *first = a, *second = b;
    if (first->start != second->start)
        return first->start < second->start ? -1 : 1;
    return strcmp(first->term->text, second->term->text);
}

static void write_term(db *base, const struct term *term, int64_t kind)
{
    static const int32_t none[LEVELS];
    const int32_t *change = notes_of(term)->change[kind_index(kind)];
    if (memcmp(change, none, sizeof none) == 0)
        return;
    db_run(base,
           "INSERT INTO terms VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE "
           "SET n0 = n0 + ?3, n1 = n1 + ?4, n2 = n2 + ?5, n3 = n3 + ?6",
           "siiiii", term->text, kind, (int64_t)change[0], (int64_t)change[1], (int64_t)change[2],
           (int64_t)change[3]);
    if (change[0] + change[1] + change[2] + change[3] < 0)
        db_run(base, "DELETE FROM terms WHERE term = ? AND kind = ? AND n0 + n1 + n2 + n3 <= 0",
               "si", term->text, kind);
}

static void write_terms(indexer *self)
{
    const GPtrArray *all = analyzer_terms(self->words);
    g_autofree struct sort_key *sorted = g_new0(struct sort_key, all->len + 1);
    for (size_t i = 0; i < all->len; i++) {
        const struct term *term = sorted[i].term = all->pdata[i];
        memcpy(&sorted[i].start, term->text, MIN(term->length, sizeof sorted[i].start));
        sorted[i].start = GUINT64_FROM_BE(sorted[i].start);
    }
    qsort(sorted, all->len, sizeof *sorted, compare_terms);
    for (size_t i = 0; i < all->len; i++) {
        __builtin_prefetch(sorted[i + 1].term);
        write_term(self->base, sorted[i].term, PONDER_PASSAGES);
        write_term(self->base, sorted[i].term, PONDER_PAIRS);
    }
    analyzer_forget(self->words);
}

static bool holds_many_terms(const indexer *self)
{
    return analyzer_terms(self->words)->len > TERMS_IN_MEMORY;
}

/* ---- Adding ---- */

static void *store_batch(void *data)
{
    struct batch *batch = data;
    for (size_t i = 0; i < batch->rows->len; i++) {
        const struct row *row = &g_array_index(batch->rows, struct row, i);
        db_run(batch->base, "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
               "iiiisssss", row->origin, row->kind, row->part, row->usual_words, row->id, row->url,
               row->details, row->title, row->text);
        write_derived(batch->base, db_last_row_id(batch->base), row, 1);
    }
    g_array_set_size(batch->rows, 0);
    g_string_chunk_clear(batch->strings);
    batch->bytes = 0;
    return NULL;
}

static void join_storer(indexer *self)
{
    if (self->storer)
        g_thread_join(g_steal_pointer(&self->storer));
}

bool indexer_wait(indexer *self, ponder_error *err)
{
    join_storer(self);
    store_batch(&self->filling);
    return db_check(self->base, err) && cancel_check(self->cancel, err);
}

static bool hand_over(indexer *self, ponder_error *err)
{
    join_storer(self);
    if (holds_many_terms(self))
        write_terms(self);
    if (!db_check(self->base, err) || !cancel_check(self->cancel, err))
        return false;
    struct batch full = self->filling;
    self->filling = self->storing;
    self->storing = full;
    self->storer = g_thread_try_new("ponder-store", store_batch, &self->storing, NULL);
    if (!self->storer)
        store_batch(&self->storing);
    return true;
}

bool indexer_add(indexer *self, int64_t origin, const struct entry *entry, ponder_error *err)
{
    g_autofree char *details = entry->details ? json_dumps(entry->details, JSON_COMPACT) : NULL;
    struct row row = {.origin = origin,
                      .kind = entry->kind,
                      .part = entry->part,
                      .id = entry->id,
                      .url = entry->url,
                      .details = details,
                      .title = entry->title,
                      .text = entry->text};
    analyse(self, &row, 1);

    const char **strings[] = {&row.id,   &row.url,    &row.details, &row.title,
                              &row.text, &row.tokens, &row.names};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++) {
        size_t length = *strings[i] ? strlen(*strings[i]) : 0;
        if (*strings[i])
            *strings[i] = g_string_chunk_insert_len(self->filling.strings, *strings[i], length);
        self->filling.bytes += length + sizeof *strings;
    }
    g_array_append_val(self->filling.rows, row);
    return self->filling.bytes < BATCH_BYTES || hand_over(self, err);
}

/* ---- Removing and indexing again ---- */

#define STORED_ROWS "SELECT entry, kind, part, usual_words, details, title, text FROM entries "

static bool count_stored(indexer *self, sqlite3_stmt *query, int sign, ponder_error *err)
{
    while (db_row(self->base, query)) {
        struct row row = {.kind = sqlite3_column_int64(query, 1),
                          .part = sqlite3_column_int64(query, 2),
                          .usual_words = sqlite3_column_int64(query, 3),
                          .details = db_text(query, 4),
                          .title = db_text(query, 5),
                          .text = db_text(query, 6)};
        analyse(self, &row, sign);
        write_derived(self->base, sqlite3_column_int64(query, 0), &row, sign);
        if (holds_many_terms(self))
            write_terms(self);
        if (!cancel_check(self->cancel, err))
            return false;
    }
    return db_check(self->base, err);
}

bool indexer_remove(indexer *self, int64_t origin, ponder_error *err)
{
    if (!indexer_wait(self, err))
        return false;
    sqlite3_stmt *query = db_query(self->base, STORED_ROWS "WHERE origin = ?", "i", origin);
    if (!count_stored(self, query, -1, err))
        return false;
    db_run(self->base, "DELETE FROM entries WHERE origin = ?", "i", origin);
    db_run(self->base, "DELETE FROM vectors WHERE origin = ?", "i", origin);
    return db_check(self->base, err);
}

static bool index_again(indexer *self, ponder_error *err)
{
    db_run(self->base, "INSERT INTO postings (postings) VALUES ('delete-all')", "");
    db_run(self->base, "DELETE FROM terms", "");
    db_run(self->base, "DELETE FROM names", "");
    db_set_setting(self->base, "analyzer", analyzer_version());
    return count_stored(self, db_query(self->base, STORED_ROWS, ""), 1, err);
}

static void read_totals(indexer *self)
{
    sqlite3_stmt *query =
        db_query(self->base, "SELECT kind, entries, documents, words FROM totals", "");
    while (db_row(self->base, query))
        self->totals[kind_index(sqlite3_column_int(query, 0))] =
            (struct totals){sqlite3_column_int64(query, 1), sqlite3_column_int64(query, 2),
                            sqlite3_column_int64(query, 3)};
}

static struct batch batch_new(db *base)
{
    return (struct batch){base, g_array_new(FALSE, FALSE, sizeof(struct row)),
                          g_string_chunk_new(1 << 16), 0};
}

indexer *indexer_new(db *base, const ponder_cancel *cancel, ponder_error *err)
{
    g_autoptr(indexer) self = g_new0(indexer, 1);
    self->base = base;
    self->cancel = cancel;
    self->words = analyzer_new(sizeof(struct notes));
    self->entry.tokens = g_array_new(FALSE, FALSE, sizeof(struct token));
    self->tokens = g_string_new(NULL);
    self->names = g_string_new(NULL);
    self->filling = batch_new(base);
    self->storing = batch_new(base);

    g_autofree char *version = db_setting(base, "analyzer");
    if (g_strcmp0(version, analyzer_version()) == 0)
        read_totals(self);
    else if (!index_again(self, err))
        return NULL;
    return db_check(base, err) ? g_steal_pointer(&self) : NULL;
}

bool indexer_flush(indexer *self, ponder_error *err)
{
    if (!indexer_wait(self, err))
        return false;
    write_terms(self);
    for (int64_t kind = PONDER_PASSAGES; kind <= PONDER_PAIRS; kind++) {
        const struct totals *totals = &self->totals[kind_index(kind)];
        db_run(self->base, "UPDATE totals SET entries = ?, documents = ?, words = ? WHERE kind = ?",
               "iiii", totals->entries, totals->documents, totals->words, kind);
    }
    return db_check(self->base, err);
}

static void batch_clear(struct batch *batch)
{
    g_array_unref(batch->rows);
    g_string_chunk_free(batch->strings);
}

void indexer_free(indexer *self)
{
    if (!self)
        return;
    join_storer(self);
    analyzer_free(self->words);
    g_array_unref(self->entry.tokens);
    g_string_free(self->tokens, TRUE);
    g_string_free(self->names, TRUE);
    batch_clear(&self->filling);
    batch_clear(&self->storing);
    g_free(self);
}
