/* A last step of comparison or arithmetic, which a small model would guess. Every operand stands in
 * a page, and its sentence is cited. A question that is not plainly of a known form is left to be
 * read in the usual way. */
#pragma once

#include "ask/reader.h"
#include "ask/values.h"

/* Answers "which came first, A or B?" and its kin from the dates in the pages of A and B. Returns
 * false, having changed nothing, if the question is another or the dates do not decide it. */
bool compute_order(const struct reading *reading);

/* For a question that asks when, the one date in the pages of which `answer` is the year; or NULL.
 */
char *compute_whole_date(const struct reading *reading, const char *answer);

/* The question without the words that ask for a subtraction, which no page need have. */
char *compute_topic(const char *question);

/* If the question asks for an age or a difference, gives the values that each of its two operands
 * may be. Returns false if it does not, or if the pages state an age or a span themselves. */
bool compute_operands(const struct reading *reading, GArray **firsts, GArray **seconds);

/* Answers with the distance between two of those. Returns false if they are the same, or of two
 * units. */
bool compute_difference(const struct reading *reading, const struct value *a,
                        const struct value *b);
