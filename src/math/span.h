/* Picking the answer out of prose: the runs of tokens that are mathematics, and the best of them.
 */
#pragma once

#include "math/token.h"

/* Each returns the answer without its dollar signs, or NULL. */

/* The answer that follows a phrase such as "the answer is", in the first sentence of `text`. If it
 * had to be picked out of that sentence, rather than coming at once, sets `sentence_length`. */
char *span_after_phrase(const char *text, size_t length, unsigned readings,
                        size_t *sentence_length);

/* Whether the text works something out or draws a conclusion, other than in a check. */
bool span_has_working(const char *text, size_t length, unsigned readings);

/* The result of the last sentence that has one. It is `weak` if it is only a letter or a name, or
 * comes from a check of the answer. */
char *span_last(const char *text, size_t length, unsigned readings, bool *weak);

/* The unit with which `text` starts, as after a box. */
char *span_leading_unit(const char *text, size_t length, unsigned readings);

/* Whether the tokens are an answer and nothing more, such as "5 apples" or "x = 1 or x = 2". */
bool span_is_bare(const token_list *tokens);
