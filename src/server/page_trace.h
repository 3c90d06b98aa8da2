/* Reading a stored trace for the page. */
#pragma once

#include "base/input.h"
#include "base/json.h"

#define PAGE_TRACE_MAX_STEPS 20000

/* Reads the one trace that `in` holds, alone or as the "trace" of a result. Whatever the page
 * relies on is checked, so a file that is damaged, foreign or newer fails here. */
json_t *page_trace_read(input *in, ponder_error *err);
