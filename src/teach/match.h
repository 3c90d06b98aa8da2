/* Finding a question's gold answer in other text. Users write theirs as they would say it, often as
 * a sentence, so what counts of an answer is its news: the key words that the question lacks. */
#pragma once

#include "jobs/dataset.h"
#include "knowledge/terms.h"

/* Whether `answer`, which may be NULL, is a right one. */
bool match_reaches(analyzer *words, const struct question *question, const char *answer);

/* Whether a right answer stands in `text`, in nearly its own words. A yes or no never does. */
bool match_holds(analyzer *words, const struct question *question, const char *text);

/* The piece of `text` that is a right answer, or NULL. */
char *match_copy(analyzer *words, const struct question *question, const char *text);

/* The "yes" or "no" that the gold answer starts with, in the words of a reading; or NULL. */
const char *match_verdict(const struct question *question);

/* Whether the answer is a verdict, or one of the question's own words, as in "A or B?". Finding it
 * in a page then shows nothing. */
bool match_is_choice(analyzer *words, const struct question *question);
