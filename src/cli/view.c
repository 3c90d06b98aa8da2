/* ponder view */
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "cli/cli.h"
#include "cli/output_file.h"
#include "server/page.h"
#include "server/page_trace.h"

/* "run.json" gives "run.html", and standard input gives standard output. */
static char *default_output(const char *trace_path)
{
    if (strcmp(trace_path, "-") == 0)
        return g_strdup("-");
    size_t length = strlen(trace_path);
    if (g_str_has_suffix(trace_path, ".json"))
        length -= strlen(".json");
    return g_strdup_printf("%.*s.html", (int)length, trace_path);
}

int command_view(struct cli *cli, int argc, char **argv)
{
    g_autofree char *out = NULL;
    g_autofree char *encoding = NULL;
    const struct syntax syntax = {
        .usage = "view TRACE|- [--out PAGE.html]",
        .summary = "Writes a trace as one web page that needs no server and no network.",
        .min_operands = 1,
        .max_operands = 1,
        .flags =
            (const GOptionEntry[]){
                {"out", 0, 0, G_OPTION_ARG_FILENAME, (void *)&out,
                 "Where to write the page, or - for standard output (default: beside the trace)",
                 "FILE"},
                {"encoding", 0, 0, G_OPTION_ARG_FILENAME, (void *)&encoding,
                 "Encoding of the trace (default: UTF-8)", "NAME"},
                {0}},
    };
    ponder_error err;
    if (!cli_parse(cli, &syntax, &argc, argv, &err))
        return cli_fail(cli, &err);
    const struct input_options options = {.encoding = encoding, .cancel = cli->cancel};
    g_autoptr(input) in = input_open(argv[1], &options, &err);
    g_autoptr(json_t) trace = in ? page_trace_read(in, &err) : NULL;
    if (!trace)
        return cli_fail(cli, &err);

    page_mark_trace(trace);
    g_autofree char *html = page_html(trace);
    g_autofree char *path = out ? g_strdup(out) : default_output(argv[1]);
    if (strcmp(path, "-") == 0) {
        fputs(html, stdout);
        return EXIT_DONE;
    }
    if (!output_file_write(path, PAGE_START, "a page of ponder's", html, &err))
        return cli_fail(cli, &err);

    g_autofree char *shown = g_utf8_make_valid(path, -1);
    g_autoptr(json_t) report = json_pack("{ss}", "page", shown);
    if (cli->json)
        cli_print_json(report);
    else if (!cli->quiet)
        cli_print("%s\n", shown);
    return EXIT_DONE;
}
