/* A trace as rows of text, for a terminal or a log. */
#pragma once

#include "base/trace.h"

/* What a step is doing or came to, as one printable line. */
char *trace_describe(const struct step *step);

/* One row of the drawn tree. */
struct trace_row {
    char *text; /* the branches that lead to the step, then its description */
    const struct step *step;
};

/* The steps depth first, as an array of struct trace_row, drawn for a terminal of `columns`: the
 * branches of a deep tree are folded so that they leave room for the descriptions. */
GArray *trace_rows(const ponder_trace *trace, size_t columns);

/* Cuts a printable line to `columns` of a terminal, where a wide character takes two. */
char *trace_fit_row(const char *text, size_t columns);
