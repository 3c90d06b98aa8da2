/* The web page that shows a search. docs/page.md describes it; its sources are in page/. */
#pragma once

#include "base/json.h"

/* How every page begins. */
#define PAGE_START "<!doctype html>\n<!-- Written by ponder."

/* The whole page as one HTML document that loads nothing else. With a `trace` it shows that search
 * and connects nowhere. With NULL it runs searches on the server that served it. The document
 * carries its own Content-Security-Policy, so a header need only add "frame-ancestors 'none'". */
char *page_html(const json_t *trace);

/* Gives the JSON of a solution's step its "false_steps", as `ponder check` lists them, or null if
 * the text is past a limit. Any other step, and one with no wrong sum, is left without the field.
 */
void page_mark_step(json_t *step);

/* The same for every step in the JSON of a trace. */
void page_mark_trace(json_t *trace);
