/* What `solve` and `ask` do alike, before and after their search. */
#pragma once

#include "cli/cli.h"

/* The problem or question, which `what` names: the operand, or standard input for "-". */
char *search_read_task(const struct cli *cli, const char *operand, const char *what,
                       ponder_error *err);

/* The --trace flag, as a GOptionEntry. */
#define TRACE_FLAG(path)                                                                           \
    {                                                                                              \
        "trace", 0, 0, G_OPTION_ARG_FILENAME, path, "Write the search's trace to FILE", "FILE"     \
    }

/* Fails if a trace could not be written to `path`, or would replace a file that is not a trace.
 * It changes nothing. `path` may be NULL. */
bool search_check_trace_path(const char *path, ponder_error *err);

/* Writes the trace if `trace_path` is set, prints whichever form of the result was asked for, and
 * says what the search cost and why it ended. Takes over both forms, and returns the exit status.
 */
int search_conclude(struct cli *cli, const ponder_trace *trace, const char *trace_path,
                    json_t *json, char *text);
