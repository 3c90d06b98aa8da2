/* Ranking the entries of one kind for one query: by words, then by links, then by meaning. */
#pragma once

#include "knowledge/vectors.h"
#include "knowledge/weights.h"

/* A connection, with what it remembers of terms between queries. For one thread at a time. */
struct searcher {
    db *base;
    analyzer *words;
    int64_t version; /* of the base that the terms' notes describe */
};

struct term_notes {
    int32_t entries[2][LEVELS]; /* how many have the term, by kind and level */
    bool has_entries[2];        /* whether those were looked up */
    enum { NAME_UNKNOWN, NAME_BEGINS, NAME_BEGINS_NONE } name;
    uint32_t place; /* among the terms of the query at hand, from 1; or 0 */
};

static inline struct term_notes *term_notes(const struct term *term)
{
    return (struct term_notes *)term->notes;
}

struct candidate {
    int64_t entry;
    char *title;
    struct entry_tokens text;
    double words; /* BM25, scaled so that the best candidate's is 1 */
    double named; /* what it gains because the query names it */
    double score;
    float by_term[]; /* BM25's summands, for each term of the query */
};

struct ranking {
    struct searcher *searcher;
    ponder_kind kind;
    double entries, usual_words;
    GArray *query;    /* of struct token */
    GPtrArray *terms; /* the different ones that count */
    GArray *idfs;     /* of double, for each of those */
    double best_bm25;
    GPtrArray *candidates;
    GHashTable *by_entry;
};

typedef struct ranking ranking;

/* Finds candidates by their words, enough for `limit` hits, and sorts them. */
ranking *ranking_new(struct searcher *searcher, const char *query, ponder_kind kind, size_t limit);

/* Raises the passages whose titles the query or the best passages name. */
void ranking_follow_links(ranking *self);

/* Brings in the nearest vectors, puts the scores on a scale that both kinds share, and sorts.
 * `found` is NULL if there are no vectors. */
void ranking_finish(ranking *self, const struct similarities *found, size_t limit);

void ranking_free(ranking *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ranking, ranking_free)

/* ---- For the stages ---- */

/* The candidate for an entry, read and scored if it is new; NULL if there is no such entry. */
struct candidate *ranking_candidate(ranking *self, int64_t entry);

double ranking_idf(ranking *self, const struct term *term);

void ranking_sort(ranking *self);
