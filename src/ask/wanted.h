/* The kind of answer that an English question wants. */
#pragma once

#include "ask/evidence.h"

/* False if the answer is plainly of another kind: words of the question itself, a date for a
 * birthplace, a page's subject for a time, or a yes for a name. */
bool wanted_fits(analyzer *words, const GPtrArray *pages, const char *question, const char *answer);

/* For a question that wants a person, a place or a time, the names or dates in the pages that could
 * be its answer. Otherwise none. */
GStrv wanted_candidates(analyzer *words, const GPtrArray *pages, const char *question);
