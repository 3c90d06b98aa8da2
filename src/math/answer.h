/* Finding and comparing the answers to maths problems.
 *
 * Every function here is thread-safe, accepts any bytes, and does a bounded amount of work. */
#pragma once

#include <stdbool.h>

/* The final answer of a worked solution, as the solution writes it and without its box or dollar
 * signs, or NULL if there is none. Text inside a think block never counts. `stated`, which may be
 * NULL, tells whether the text names it as the answer (a box, "the answer is", "####"), or whether
 * it is merely the last formula or number. The caller releases the result with g_free(). */
char *answer_find(const char *text, bool *stated);

/* Whether two results of answer_find() are the same answer, for grouping votes. The order of the
 * two does not matter, and an answer is always the same as itself. NULL is the same as nothing. */
bool answer_same(const char *a, const char *b);

/* Whether `prediction` gives the answer that `gold` does. Each may be a bare answer or a whole
 * solution, and a NULL prediction is wrong. Unlike answer_same(), this allows for long roundings
 * and is one-sided: a prediction may restate what was asked, as in "a + b = 7". */
bool answer_grade(const char *gold, const char *prediction);
