#include "cli/dataset_flags.h"

#include "base/error.h"

GOptionGroup *dataset_flags_group(dataset_flags *flags)
{
    *flags = (dataset_flags){0};
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        {"limit", 0, 0, text, &flags->limit, "Take N questions of each file (or N,M,... by file)",
         "N"},
        {"skip", 0, 0, text, &flags->skip, "Pass over the first N", "N"},
        {"last", 0, 0, text, &flags->last, "Take from the last N only", "N"},
        {"columns", 0, 0, text, &flags->columns,
         "Name the columns: question=NAME,answer=NAME,gold_titles=NAME", "LIST"},
        {"by", 0, 0, text, &flags->group_column, "Also score each value of this column", "NAME"},
        {"encoding", 0, 0, text, &flags->encoding, "The files' encoding, if not UTF-8", "NAME"},
        {0},
    };
    GOptionGroup *group =
        g_option_group_new("data", "Questions:", "Show the data flags", NULL, NULL);
    g_option_group_add_entries(group, entries);
    return group;
}

/* Reads what a flag says of the file at `index`. */
static bool parse_count(const char *flag, const char *value, guint64 least, size_t index,
                        size_t n_files, size_t *count, ponder_error *err)
{
    if (!value)
        return true;
    g_auto(GStrv) numbers = g_strsplit(value, ",", -1);
    size_t n = g_strv_length(numbers);
    guint64 number;
    if ((n != 1 && n != n_files) ||
        !g_ascii_string_to_unsigned(g_strstrip(numbers[n == 1 ? 0 : index]), 10, least, G_MAXSIZE,
                                    &number, NULL))
        return error_set(err, PONDER_ERROR_INPUT,
                         "%s takes a whole number from %d, or one for each file, not \"%s\"", flag,
                         (int)least, value);
    *count = number;
    return true;
}

ponder_dataset *dataset_flags_read(const dataset_flags *flags, char *const *paths,
                                   ponder_dataset_options options, struct cli *cli,
                                   ponder_error *err)
{
    size_t n = g_strv_length((char **)paths);
    g_autofree ponder_dataset_file *files = g_new0(ponder_dataset_file, n);
    for (size_t i = 0; i < n; i++) {
        files[i].path = paths[i];
        if (!parse_count("--limit", flags->limit, 1, i, n, &files[i].limit, err) ||
            !parse_count("--skip", flags->skip, 0, i, n, &files[i].skip, err) ||
            !parse_count("--last", flags->last, 1, i, n, &files[i].last, err))
            return NULL;
    }
    options.columns = flags->columns;
    options.group_column = flags->group_column;
    options.encoding = flags->encoding;
    options.progress = cli_progress(cli);
    options.cancel = cli->cancel;
    return ponder_dataset_read(files, n, &options, err);
}

ponder_source *dataset_open_source(const ponder_dataset *dataset, const source_flags *sources,
                                   struct cli *cli, ponder_error *err)
{
    if (source_flags_given(sources))
        return source_flags_open(sources, cli, err);
    ponder_kb_options base = ponder_kb_options_default();
    base.follow_links = !sources->no_links;
    base.progress = cli_progress(cli);
    base.cancel = cli->cancel;
    return ponder_dataset_source(dataset, &base, err);
}

int dataset_default_parallel(double timeout_seconds, int concurrency)
{
    /* A search that shared its time limit with others would score below what it does alone. */
    if (timeout_seconds > 0)
        return 1;
    return CLAMP(concurrency, ponder_eval_options_default().parallel, PONDER_MAX_PARALLEL);
}

void dataset_flags_clear(dataset_flags *flags)
{
    g_free(flags->limit);
    g_free(flags->skip);
    g_free(flags->last);
    g_free(flags->columns);
    g_free(flags->group_column);
    g_free(flags->encoding);
}
