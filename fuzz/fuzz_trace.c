/* Any bytes as stored searches: a trace that is accepted must go into a page as data alone, and the
 * rows that are exported must be whole. */
#include "fuzz.h"

#include "server/page.h"
#include "server/page_trace.h"

static void view(const uint8_t *data, size_t size)
{
    const struct input_options options = {.name = "trace.json"};
    g_autoptr(input) in = input_open_memory(data, size, &options, NULL);
    g_autoptr(json_t) trace = in ? page_trace_read(in, NULL) : NULL;
    if (!trace)
        return;
    page_mark_trace(trace);
    g_autofree char *json = json_dumps(trace, JSON_COMPACT);
    /* To make a page is to hash all its scripts, and only a "<" could break out of it. */
    if (!strchr(json, '<'))
        return;
    g_autofree char *html = page_html(trace);
    const char *stored = strstr(html, "id=\"trace\">");
    g_assert_true(stored && g_str_has_prefix(strchr(stored, '<'), "</script>\n<script>"));
}

static bool check_row(void *data, const char *line)
{
    (void)data;
    g_autoptr(json_t) row = json_loads(line, JSON_ALLOW_NUL, NULL);
    g_assert_true(!strchr(line, '\n') && json_array_size(json_object_get(row, "prompt")) > 0);
    return true;
}

static void export_rows(const uint8_t *data, size_t size)
{
    g_autofree char *path = fuzz_write("results.jsonl", data, size);
    const char *const paths[] = {path, NULL};
    const ponder_export_options options = {.line = check_row};
    ponder_export_counts counts;
    bool has_rounds = memmem(data, size, "rounds", strlen("rounds")) != NULL;
    (has_rounds ? ponder_export_sft : ponder_export_dpo)(paths, &options, &counts, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    view(data, size);
    export_rows(data, size);
    return 0;
}
