/* Any bytes as a stored trace: one that is accepted must go into a page as data alone. */
#include <stdlib.h>
#include <string.h>

#include "server/page.h"
#include "server/page_trace.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct input_options options = {.name = "trace.json"};
    g_autoptr(input) in = input_open_memory(data, size, &options, NULL);
    g_autoptr(json_t) trace = in ? page_trace_read(in, NULL) : NULL;
    if (!trace)
        return 0;
    page_mark_trace(trace);
    g_autofree char *html = page_html(trace);
    const char *stored = strstr(html, "id=\"trace\">");
    if (!stored || !g_str_has_prefix(strchr(stored, '<'), "</script>\n<script>"))
        abort();
    return 0;
}
