/* Whether pages bear on a question, and bear out an answer. All of this is decided by the words
 * themselves, folded and stemmed, and never by the model. */
#pragma once

#include "ask/excerpt.h"

static inline bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_CASELESS, 0);
}

/* Each stretch of `text` that `pattern` matches, minding case. */
GStrv evidence_matches(const char *pattern, const char *text);

/* What other text calls a page: the last heading in its title, less a qualifier in parentheses. */
char *evidence_name_of(const char *title);

/* Whether `text` has the words of that name in a row. */
bool evidence_names(analyzer *words, const char *text, const char *title);

/* How many words before the name of `title` in `text`, a part of a page, a key word of `cue` stands
 * in any form, as "directed" does for "director". The words of the page's `own_title` do not count.
 * SIZE_MAX if none is near. */
size_t evidence_link(analyzer *words, const char *own_title, const char *text, const char *title,
                     const char *cue);

bool evidence_is_negated(const char *text);

/* Whether the stored question of `pair` asks about something else than `question` does: it has a
 * name or number that neither that nor another of `pages` has, or just one of the two is negated.
 */
bool evidence_differs(analyzer *words, const struct page *pair, const GPtrArray *pages,
                      const char *question);

/* Whether `page` has a key word of the question that `pages` lack, is about the question by itself,
 * or is linked by a name to either. */
bool evidence_adds(analyzer *words, const struct page *page, const GPtrArray *pages,
                   const char *question);

/* Removes the passages that are not about the question by themselves, and that no chain of names
 * leads to from it or from the first `n_kept`, provided that those which remain are about it. */
void evidence_drop_strays(analyzer *words, GPtrArray *pages, size_t n_kept, const char *question);

/* One word of a name, as a regular expression. */
#define NAME_WORD "\\b\\p{Lu}(?:(?:\\.\\p{Lu})*\\.|[\\w'’-]+)?"

/* A run of capitalised words, with the particles that names have. */
#define FULL_NAME NAME_WORD "(?: (?:(?:of|the|de|del|di|da|van|von|la|le) )*" NAME_WORD ")*"

/* Whether the words of `name` stand together in the title or the text. Of three or more, one may
 * be lacking. */
bool evidence_mentions(analyzer *words, const char *title, const char *text, const char *name);

/* The runs of capitalised words in a question. */
GStrv evidence_names_in(const char *question);

/* Whether the pages are about the question: they have its names and years, and half of its key
 * words. */
bool evidence_covers(analyzer *words, const GPtrArray *pages, const char *question);

/* The share of the question's key words that a page has. */
double evidence_share(analyzer *words, const struct page *page, const char *question);

bool evidence_covers_alone(analyzer *words, const struct page *page, const char *question);

/* Whether a stored question is a part of `question`: each of its key words is in that, or in
 * `text`, and most are in the question itself. */
bool evidence_is_part(analyzer *words, const char *stored, const char *question, const char *text);

bool evidence_is_yes_or_no(const char *answer);

/* Whether the answer is yes, no, or made of the pages' words. */
bool evidence_supports(analyzer *words, const GPtrArray *pages, const char *answer);

/* Appends a sentence to an array of ponder_citation, unless it is there. */
void evidence_quote(GArray *citations, const struct page *page, const struct sentence *sentence);

/* Appends the sentences that an answer rests on, as ponder_citation that borrow from the pages.
 * With no `answer`, the best sentence of each page that bears on the question. */
void evidence_cite(analyzer *words, const GPtrArray *pages, const char *question,
                   const char *answer, GArray *citations);
