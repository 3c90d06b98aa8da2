/* Reading stored traces: JSON values one after another, each a trace or a result that holds one.
 * The reader of records will not do for them, since it makes strings of numbers. */
#pragma once

#include "base/input.h"
#include "base/json.h"

#define TRACE_FILE_MAX_MIB 64 /* for one value */
#define HOW_TO_GET_A_TRACE "`ponder solve` and `ponder ask` write one with --trace FILE"

/* Moves to the next value of the current member, or sets `*found` to false. */
bool trace_file_seek(input *in, bool *found, ponder_error *err);

/* Parses the value that was found. A failure leaves it in the window. */
json_t *trace_file_read(input *in, ponder_error *err);

/* The "trace" of a result, or else the record itself. It is borrowed. */
json_t *trace_file_unwrap(json_t *record);

/* Fails for a trace that is damaged, foreign or newer, and calls it `name`. One that passes has the
 * types of docs/trace.md, and its steps form a tree. */
bool trace_check(const json_t *trace, const char *name, ponder_error *err);
