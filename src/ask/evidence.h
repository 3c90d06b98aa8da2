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
    ponder_kind kind;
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

/* How many words before the name of `title` in `text` a key word of `cue` stands, in any form, as
 * "directed" does for "director". SIZE_MAX if none is near. */
size_t evidence_link(analyzer *words, const char *text, const char *title, const char *cue);

/* Whether the stored question of `pair` asks about something else than `question` does: it has a
 * name or number that neither that nor another of `pages` has, or just one of the two is negated.
 */
bool evidence_differs(analyzer *words, const struct page *pair, const GPtrArray *pages,
                      const char *question);

/* Whether the pages are about the question. */
bool evidence_covers(analyzer *words, const GPtrArray *pages, const char *question);

/* Whether a stored question is a part of `question`: each of its key words is in that, or in
 * `text`, and most are in the question itself. */
bool evidence_is_part(analyzer *words, const char *stored, const char *question, const char *text);

/* Whether the answer is yes, no, or made of the pages' words. */
bool evidence_supports(analyzer *words, const GPtrArray *pages, const char *answer);

/* Appends the sentences that an answer rests on, as ponder_citation that borrow from the pages.
 * With no `answer`, the best sentence of each page that bears on the question. */
void evidence_cite(analyzer *words, const GPtrArray *pages, const char *question,
                   const char *answer, GArray *citations);
