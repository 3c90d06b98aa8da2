/* BM25, as both the index and the search reckon it.
 *
 * FTS5 holds only lists of entries, with no counts or positions, which makes it small and quick.
 * A term has one list for each of a few levels of weight, under the term with a letter after it.
 * A search reads the heaviest lists first, stops when it has read enough, and then scores the best
 * candidates exactly from their text. */
#pragma once

#include <math.h>

#include "knowledge/terms.h"
#include "ponder.h"

#define BM25_K1 0.9
#define BM25_B 0.6
/* How many times a word counts when it stands in a title or a question. */
#define TITLE_WEIGHT 2
#define LEVELS 4

static inline double weight_of(double count, double words, double usual_words)
{
    return count * (BM25_K1 + 1) / (count + BM25_K1 * (1 - BM25_B + BM25_B * words / usual_words));
}

static inline double idf_of(double entries_with_term, double entries)
{
    return log(1 + (fmax(entries - entries_with_term, 0) + 0.5) / (entries_with_term + 0.5));
}

static inline int level_of(double weight)
{
    return (weight >= 0.92) + (weight >= 1.12) + (weight >= 1.39);
}

static inline double level_weight(int level)
{
    return (const double[LEVELS]){0.82, 1.02, 1.25, 1.52}[level];
}

/* 0 for passages, 1 for pairs. */
static inline int kind_index(ponder_kind kind)
{
    return kind == PONDER_PAIRS;
}

static inline char list_letter(ponder_kind kind, int level)
{
    return (char)('a' + kind_index(kind) * LEVELS + level);
}

/* An entry's text as tokens. */
struct entry_tokens {
    GArray *tokens;  /* of struct token: the title's, then the text's */
    size_t in_title; /* a pair's other spellings count as title */
    size_t words;    /* the length that BM25 sees: without stop words */
};

/* `details` is the entry's JSON, or NULL or "". */
void entry_tokens_fill(struct entry_tokens *out, analyzer *words, const char *title,
                       const char *details, const char *text);

/* Appends to `names` the different names by which a text may mention the passage with this title,
 * the whole title first: terms with spaces between them. */
void title_names(analyzer *words, const char *title, GPtrArray *names);

/* No name is longer, in terms. */
#define NAME_MAX_TERMS 24
