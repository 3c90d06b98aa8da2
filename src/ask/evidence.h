/* What the model is given to read, and whether it bears out an answer. All of this is decided by
 * the words themselves, folded and stemmed, and never by the model. */
#pragma once

#include "knowledge/source.h"
#include "knowledge/terms.h"

/* About 220 tokens in any script. */
#define PAGE_BYTES 900

struct sentence {
    char *id;   /* of its passage or pair */
    char *text; /* exactly as it stands there */
};

/* A page or a stored answer, cut down for reading. */
struct page {
    char *title;
    GArray *sentences; /* of struct sentence, in reading order */
    char *text;        /* the sentences joined */
};

/* Keeps up to PAGE_BYTES of the sentences that bear most on `topic`. `listed` is the entry that a
 * search found; `passages` is its whole page, or NULL to read only that entry. */
struct page *page_new(analyzer *words, const ponder_hit *listed, const ponder_hits *passages,
                      const char *topic);

void page_free(struct page *page);

/* Whether `text` has the words of `title` in a row, leaving aside a qualifier in parentheses. */
bool evidence_names(analyzer *words, const char *text, const char *title);

/* Whether a stored question is a part of `question`: each of its key words is in that, or in
 * `text`, and most are in the question itself. */
bool evidence_is_part(analyzer *words, const char *stored, const char *question, const char *text);

/* Whether the pages are about the question, and the answer is yes, no, or made of their words. */
bool evidence_supports(analyzer *words, const GPtrArray *pages, const char *question,
                       const char *answer);

/* The sentences that an answer rests on, as an array of ponder_citation that borrow from the
 * pages. With no `answer`, the best sentence of each page that bears on the question. */
GArray *evidence_cite(analyzer *words, const GPtrArray *pages, const char *question,
                      const char *answer);
