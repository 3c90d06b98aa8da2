/* A trace as rows of text, for a terminal or a log. */
#pragma once

#include "base/trace.h"

/* What a step is doing or came to, as one printable line. */
char *trace_describe(const struct step *step);

/* The steps in the order that they are drawn: depth first. */
GPtrArray *trace_row_order(const ponder_trace *trace);

/* The branches that lead to a step, then its description, for a terminal of `columns`: the branches
 * of a deep tree are folded so that they leave room for the descriptions. */
char *trace_row(const struct step *step, size_t columns);

/* Cuts a printable line to `columns` of a terminal, where a wide character takes two. */
char *trace_fit_row(const char *text, size_t columns);
