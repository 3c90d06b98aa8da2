/* Whether pages bear on a question, and bear out an answer. All of this is decided by the words
 * themselves, folded and stemmed, and never by the model. */
#pragma once

#include "ask/excerpt.h"

/* Whether `text` has the words of `title` in a row, leaving aside a qualifier in parentheses. */
bool evidence_names(analyzer *words, const char *text, const char *title);

/* How many words before the name of `title` in `text`, a part of `page`, a key word of `cue` stands
 * in any form, as "directed" does for "director". The words of the page's own title do not count.
 * SIZE_MAX if none is near. */
size_t evidence_link(analyzer *words, const struct page *page, const char *text, const char *title,
                     const char *cue);

bool evidence_is_negated(const char *text);

/* Whether the stored question of `pair` asks about something else than `question` does: it has a
 * name or number that neither that nor another of `pages` has, or just one of the two is negated.
 */
bool evidence_differs(analyzer *words, const struct page *pair, const GPtrArray *pages,
                      const char *question);

/* Removes the passages that no chain of names leads to from the question, provided that those which
 * remain are about it. */
void evidence_drop_strays(analyzer *words, GPtrArray *pages, const char *question);

/* One word of a name, as a regular expression. */
#define NAME_WORD "\\b\\p{Lu}(?:\\.|[\\w'’-]+)?"

/* Whether the words of `name` stand together in the title or the text. Of three or more, one may
 * be lacking. */
bool evidence_mentions(analyzer *words, const char *title, const char *text, const char *name);

/* The first run of capitalised words in the question that no page mentions, or NULL. */
char *evidence_missing_name(analyzer *words, const GPtrArray *pages, const char *question);

/* Whether the pages are about the question: they have its names, and half of its key words. */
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
