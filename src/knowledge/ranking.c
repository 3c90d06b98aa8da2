#include "knowledge/ranking.h"

#include <string.h>

/* The most entries that are read from FTS5's lists for one query. */
#define POSTINGS_BUDGET 30000
/* How many candidates beyond the limit are scored exactly. */
#define SPARE_CANDIDATES 25
/* Of a longer query, the rarest terms count. */
#define QUERY_MAX_TERMS 128

/* Cosines below the floor are those of unrelated texts. */
#define COSINE_FLOOR 0.25
#define MEANING_SHARE_OF_PAIRS 0.6
#define MEANING_SHARE_OF_PASSAGES 0.3

static const int32_t *entries_by_level(ranking *self, const struct term *term)
{
    struct term_notes *notes = term_notes(term);
    int k = kind_index(self->kind);
    if (!notes->has_entries[k]) {
        db *base = self->searcher->base;
        sqlite3_stmt *row =
            db_query(base, "SELECT n0, n1, n2, n3 FROM terms WHERE term = ? AND kind = ?", "si",
                     term->text, (int64_t)self->kind);
        while (db_row(base, row))
            for (int level = 0; level < LEVELS; level++)
                notes->entries[k][level] = MAX(sqlite3_column_int(row, level), 0);
        notes->has_entries[k] = true;
    }
    return notes->entries[k];
}

static double entries_with(ranking *self, const struct term *term)
{
    const int32_t *entries = entries_by_level(self, term);
    double sum = 0;
    for (int level = 0; level < LEVELS; level++)
        sum += entries[level];
    return sum;
}

double ranking_idf(ranking *self, const struct term *term)
{
    return idf_of(entries_with(self, term), self->entries);
}

/* ---- The query ---- */

static int rarest_first(const void *a, const void *b, void *data)
{
    double first = entries_with(data, *(struct term *const *)a);
    double second = entries_with(data, *(struct term *const *)b);
    if ((first == 0) != (second == 0))
        return first == 0 ? 1 : -1;
    return (first > second) - (first < second);
}

/* Stop words count only in a query that has nothing else. */
static void choose_terms(ranking *self)
{
    for (int with_stops = 0; with_stops <= 1 && self->terms->len == 0; with_stops++) {
        for (size_t i = 0; i < self->query->len; i++) {
            const struct token *token = &g_array_index(self->query, struct token, i);
            if ((with_stops || !(token->flags & TOKEN_STOP)) && !term_notes(token->term)->place) {
                term_notes(token->term)->place = 1;
                g_ptr_array_add(self->terms, token->term);
            }
        }
    }
    g_ptr_array_sort_with_data(self->terms, rarest_first, self);
    for (size_t i = 0; i < self->terms->len; i++)
        term_notes(self->terms->pdata[i])->place = i < QUERY_MAX_TERMS ? i + 1 : 0;
    g_ptr_array_set_size(self->terms, MIN(self->terms->len, QUERY_MAX_TERMS));
    for (size_t i = 0; i < self->terms->len; i++)
        g_array_append_vals(self->idfs, &(double){ranking_idf(self, self->terms->pdata[i])}, 1);
}

/* ---- Finding candidates ---- */

struct list {
    const struct term *term;
    int level;
    int64_t entries;
    float impact;
};

static int heaviest_first(const void *a, const void *b)
{
    const struct list *first = a, *second = b;
    return (first->impact < second->impact) - (first->impact > second->impact);
}

/* The lists to read, and the sum of their lengths. The first is read even if it must be cut. */
static GArray *plan_lists(ranking *self, size_t *postings)
{
    GArray *lists = g_array_new(FALSE, FALSE, sizeof(struct list));
    for (size_t i = 0; i < self->terms->len; i++) {
        const struct term *term = self->terms->pdata[i];
        for (int level = 0; level < LEVELS; level++) {
            struct list list = {term, level, entries_by_level(self, term)[level],
                                g_array_index(self->idfs, double, i) * level_weight(level)};
            if (list.entries > 0)
                g_array_append_val(lists, list);
        }
    }
    g_array_sort(lists, heaviest_first);

    size_t kept = 0;
    int64_t left = POSTINGS_BUDGET;
    for (size_t i = 0; i < lists->len; i++) {
        struct list list = g_array_index(lists, struct list, i);
        if (list.entries > left && left < POSTINGS_BUDGET * 9 / 10)
            continue;
        list.entries = MIN(list.entries, left);
        left -= list.entries;
        g_array_index(lists, struct list, kept++) = list;
    }
    *postings = POSTINGS_BUDGET - left;
    return g_array_set_size(lists, kept);
}

/* Sums of impacts, by entry: an open hash table that points into two dense arrays. */
struct sums {
    uint32_t *slots; /* an index plus 1, or 0 */
    size_t mask, count;
    int64_t *entries;
    float *values;
};

static void add_impact(struct sums *sums, int64_t entry, float impact)
{
    size_t slot = ((uint64_t)entry * 0x9E3779B97F4A7C15U >> 40) & sums->mask;
    while (sums->slots[slot] && sums->entries[sums->slots[slot] - 1] != entry)
        slot = (slot + 1) & sums->mask;
    if (!sums->slots[slot]) {
        sums->entries[sums->count] = entry;
        sums->values[sums->count] = 0;
        sums->slots[slot] = ++sums->count;
    }
    sums->values[sums->slots[slot] - 1] += impact;
}

/* A term holds no quote, so between quotes it is never FTS5 syntax. */
static void read_list(ranking *self, const struct list *list, struct sums *sums)
{
    db *base = self->searcher->base;
    g_autofree char *token =
        g_strdup_printf("\"%s%c\"", list->term->text, list_letter(self->kind, list->level));
    sqlite3_stmt *row =
        db_query(base, "SELECT rowid FROM postings WHERE postings MATCH ?", "s", token);
    for (int64_t i = 0; i < list->entries && db_row(base, row); i++)
        add_impact(sums, sqlite3_column_int64(row, 0), list->impact);
    sqlite3_reset(row);
}

static void add_best(ranking *self, const int64_t *entries, const float *values, size_t count,
                     size_t wanted, float floor)
{
    g_autofree size_t *best = g_new(size_t, MIN(wanted, count));
    size_t found = vector_top(values, count, MIN(wanted, count), best);
    for (size_t i = 0; i < found && values[best[i]] > floor; i++)
        ranking_candidate(self, entries[best[i]]);
}

static void find_candidates(ranking *self, size_t wanted)
{
    size_t postings = 0;
    g_autoptr(GArray) lists = plan_lists(self, &postings);
    size_t slot_count = (size_t)2 << g_bit_storage(postings);
    g_autofree uint32_t *slots = g_new0(uint32_t, slot_count);
    g_autofree int64_t *entries = g_new(int64_t, postings);
    g_autofree float *values = g_new(float, postings);
    struct sums sums = {slots, slot_count - 1, 0, entries, values};
    for (size_t i = 0; i < lists->len; i++)
        read_list(self, &g_array_index(lists, struct list, i), &sums);
    add_best(self, entries, values, sums.count, wanted, 0);
}

/* ---- Scoring candidates ---- */

static void candidate_free(void *data)
{
    struct candidate *candidate = data;
    g_free(candidate->title);
    g_array_unref(candidate->text.tokens);
    g_free(candidate);
}

static void score_words(const ranking *self, struct candidate *candidate)
{
    const struct entry_tokens *text = &candidate->text;
    for (size_t i = 0; i < text->tokens->len; i++) {
        uint32_t place = term_notes(g_array_index(text->tokens, struct token, i).term)->place;
        if (place)
            candidate->by_term[place - 1] += i < text->in_title ? TITLE_WEIGHT : 1;
    }
    for (size_t i = 0; i < self->terms->len; i++) {
        candidate->by_term[i] = g_array_index(self->idfs, double, i) *
                                weight_of(candidate->by_term[i], text->words, self->usual_words);
        candidate->words += candidate->by_term[i] / self->best_bm25;
    }
    candidate->score = candidate->words;
}

struct candidate *ranking_candidate(ranking *self, int64_t entry)
{
    struct candidate *candidate = g_hash_table_lookup(self->by_entry, &entry);
    if (candidate)
        return candidate;
    db *base = self->searcher->base;
    sqlite3_stmt *row =
        db_query(base, "SELECT title, details, text FROM entries WHERE entry = ?", "i", entry);
    if (!db_row(base, row))
        return NULL;
    candidate = g_malloc0(sizeof *candidate + self->terms->len * sizeof(float));
    candidate->entry = entry;
    candidate->title = g_strdup(db_text(row, 0));
    candidate->text.tokens = g_array_sized_new(FALSE, FALSE, sizeof(struct token), 256);
    entry_tokens_fill(&candidate->text, self->searcher->words, candidate->title, db_text(row, 1),
                      db_text(row, 2));
    score_words(self, candidate);
    g_ptr_array_add(self->candidates, candidate);
    g_hash_table_insert(self->by_entry, &candidate->entry, candidate);
    return candidate;
}

static int best_first(const void *a, const void *b)
{
    const struct candidate *first = *(struct candidate *const *)a;
    const struct candidate *second = *(struct candidate *const *)b;
    if (first->score != second->score)
        return first->score < second->score ? 1 : -1;
    return (first->entry > second->entry) - (first->entry < second->entry);
}

void ranking_sort(ranking *self)
{
    g_ptr_array_sort(self->candidates, best_first);
}

static void scale_to_best(ranking *self)
{
    const struct candidate *best = self->candidates->len ? self->candidates->pdata[0] : NULL;
    self->best_bm25 = best && best->words > 0 ? best->words : 1;
    for (size_t i = 0; i < self->candidates->len; i++) {
        struct candidate *candidate = self->candidates->pdata[i];
        candidate->score = candidate->words /= self->best_bm25;
    }
}

ranking *ranking_new(struct searcher *searcher, const char *query, ponder_kind kind, size_t limit)
{
    ranking *self = g_new0(ranking, 1);
    self->searcher = searcher;
    self->kind = kind;
    self->query = g_array_new(FALSE, FALSE, sizeof(struct token));
    self->terms = g_ptr_array_new();
    self->idfs = g_array_new(FALSE, FALSE, sizeof(double));
    self->best_bm25 = 1;
    self->candidates = g_ptr_array_new_with_free_func(candidate_free);
    self->by_entry = g_hash_table_new(g_int64_hash, g_int64_equal);

    sqlite3_stmt *row = db_query(searcher->base, "SELECT entries, words FROM totals WHERE kind = ?",
                                 "i", (int64_t)kind);
    while (db_row(searcher->base, row)) {
        self->entries = fmax(sqlite3_column_double(row, 0), 1);
        self->usual_words = fmax(sqlite3_column_double(row, 1) / self->entries, 1);
    }
    analyzer_split(searcher->words, query, strlen(query), self->query);
    choose_terms(self);
    find_candidates(self, MIN(limit, POSTINGS_BUDGET) + SPARE_CANDIDATES);
    ranking_sort(self);
    scale_to_best(self);
    return self;
}

/* ---- The final score ---- */

/* The best candidate's BM25 as a share of what an entry with each term of the query would get. */
static double coverage(const ranking *self)
{
    double whole = 0;
    for (size_t i = 0; i < self->idfs->len; i++)
        whole += g_array_index(self->idfs, double, i) * level_weight(LEVELS - 2);
    return whole > 0 ? self->best_bm25 / whole : 0;
}

/* Both kinds of evidence are squared, since a weak match is mostly chance: among thousands of
 * entries some share a word or two with any query, and some have a middling cosine. */
static double evidence_of_words(double share)
{
    return share * share / (1 + share * share);
}

static double evidence_of_meaning(double cosine)
{
    double above = fmax(cosine - COSINE_FLOOR, 0) / (1 - COSINE_FLOOR);
    return above * above;
}

/* An entry without a vector is taken to mean what its words say. */
static void mix_in_meaning(ranking *self, const struct similarities *found)
{
    double share = self->kind == PONDER_PAIRS ? MEANING_SHARE_OF_PAIRS : MEANING_SHARE_OF_PASSAGES;
    for (size_t i = 0; i < found->entries->len; i++) {
        struct candidate *candidate =
            g_hash_table_lookup(self->by_entry, &g_array_index(found->entries, int64_t, i));
        if (candidate)
            candidate->score = (1 - share) * candidate->score +
                               share * evidence_of_meaning(g_array_index(found->cosines, float, i));
    }
}

void ranking_finish(ranking *self, const struct similarities *found, size_t limit)
{
    if (found)
        add_best(self, (const int64_t *)found->entries->data, (const float *)found->cosines->data,
                 found->entries->len, MIN(limit, POSTINGS_BUDGET) + SPARE_CANDIDATES, COSINE_FLOOR);
    double scale = coverage(self);
    for (size_t i = 0; i < self->candidates->len; i++) {
        struct candidate *candidate = self->candidates->pdata[i];
        candidate->score = evidence_of_words(candidate->score * scale);
    }
    if (found)
        mix_in_meaning(self, found);
    ranking_sort(self);
}

void ranking_free(ranking *self)
{
    for (size_t i = 0; i < self->terms->len; i++)
        term_notes(self->terms->pdata[i])->place = 0;
    g_array_unref(self->query);
    g_ptr_array_unref(self->terms);
    g_array_unref(self->idfs);
    g_hash_table_unref(self->by_entry);
    g_ptr_array_unref(self->candidates);
    g_free(self);
}
