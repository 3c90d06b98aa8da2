/* Times searches of a base, for bench/kb_*.py.
 *
 *     kb_queries BASE K [no-links] [no-meaning] < questions.jsonl
 *
 * For each {"question": ...} it prints {"seconds", "ids", "titles"}. */
#include <stdio.h>

#include "base/cancel.h"
#include "base/records.h"
#include "knowledge/source.h"

static bool search(ponder_source *source, const char *query, size_t limit, ponder_error *err)
{
    double started = clock_seconds();
    g_autoptr(ponder_hits) hits =
        ponder_source_search(source, query, PONDER_ANY_KIND, limit, NULL, err);
    double seconds = clock_seconds() - started;
    if (!hits)
        return false;
    json_t *ids = json_array(), *titles = json_array();
    for (size_t i = 0; i < ponder_hits_count(hits); i++) {
        json_array_append_new(ids, json_string(ponder_hits_get(hits, i)->id));
        json_array_append_new(titles, json_string(ponder_hits_get(hits, i)->title));
    }
    g_autoptr(json_t) line =
        json_pack("{sf so so}", "seconds", seconds, "ids", ids, "titles", titles);
    json_dumpf(line, stdout, 0);
    putchar('\n');
    return true;
}

static bool run(const char *const *argv, ponder_error *err)
{
    ponder_kb_options options = ponder_kb_options_default();
    options.follow_links = !g_strv_contains(argv, "no-links");
    options.use_meaning = !g_strv_contains(argv, "no-meaning");
    g_autoptr(ponder_source) source = ponder_kb_open(argv[1], &options, err);
    struct records_options format = {.columns = (const char *const[]){"question", NULL}};
    g_autoptr(records) reader = source ? records_open("-", &format, err) : NULL;
    while (reader && records_next(reader)) {
        if (!records_text(reader, 0))
            return records_fail(reader, err, "there is no question");
        if (!search(source, records_text(reader, 0), g_ascii_strtoull(argv[2], NULL, 10), err))
            return false;
    }
    return reader && records_finish(reader, err);
}

int main(int argc, char **argv)
{
    ponder_error err = {.message = "usage: kb_queries BASE K [no-links] [no-meaning] < QUESTIONS"};
    if (argc >= 3 && run((const char *const *)argv, &err))
        return 0;
    fprintf(stderr, "%s\n", err.message);
    return 1;
}
