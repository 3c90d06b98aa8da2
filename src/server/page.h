/* The web page that shows a search. docs/page.md describes it; its sources are in page/. */
#pragma once

#include "base/json.h"

/* The whole page as one HTML document that loads nothing else. With a `trace` it shows that search
 * and connects nowhere. With NULL it runs searches on the server that served it. The document
 * carries its own Content-Security-Policy, so a header need only add "frame-ancestors 'none'". */
char *page_html(const json_t *trace);

/* Adds "false_steps" to the JSON of one step, if it is a solution with a wrong sum: a list of
 * {start, result_start, end, value} as in ponder_false_step, with offsets in bytes of its text. */
void page_mark_step(json_t *step);

/* The same for every step in the JSON of a trace. */
void page_mark_trace(json_t *trace);
