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

/* If the question asks for an age or a difference, the values that it could be worked out from,
 * each spelling once. NULL if it does not, or if the pages state an age or a span themselves. */
GArray *compute_operands(const struct reading *reading);

/* Answers with the distance between two of those. Returns false if they are not of one kind. */
bool compute_difference(const struct reading *reading, const struct value *a,
                        const struct value *b);
