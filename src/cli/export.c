/* `ponder export sft|dpo|summaries` */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "cli/cli.h"
#include "cli/output_file.h"

/* How every file of rows begins, which tells an old one from a file that must not be replaced. */
#define ROWS_START "{\"group\": \""

enum own_flag { NO_FLAG, TURNS_FLAG, PAIRS_FLAG };

struct exporter {
    const char *usage;
    const char *summary;
    const char *records; /* what it calls those of its input */
    const char *if_none; /* why there may be no rows */
    enum own_flag flag;
    bool (*run)(const char *const *paths, const ponder_export_options *options,
                ponder_export_counts *counts, ponder_error *err);
};

/* Rows on standard output leave the summary to standard error. */
static void summarise(const struct cli *cli, const struct exporter *exporter,
                      const ponder_export_counts *counts, bool to_file)
{
    g_autofree char *line = g_strdup_printf("%" G_GUINT64_FORMAT " row%s from %" G_GUINT64_FORMAT
                                            " of %" G_GUINT64_FORMAT " %s.\n",
                                            counts->rows, counts->rows == 1 ? "" : "s",
                                            counts->used, counts->records, exporter->records);
    g_autoptr(json_t) json =
        json_pack("{sI sI sI}", "rows", (json_int_t)counts->rows, "used", (json_int_t)counts->used,
                  "records", (json_int_t)counts->records);
    if (to_file && cli->json)
        cli_print_json(json);
    else if (to_file)
        cli_print("%s", line);
    else if (!cli->quiet)
        fputs(line, stderr);
    if (counts->rows == 0)
        fprintf(stderr, "ponder: nothing was written: %s\n", exporter->if_none);
}

static int run_export(struct cli *cli, const struct exporter *exporter, int argc, char **argv)
{
    g_autofree char *out = NULL;
    g_autofree char *encoding = NULL;
    int limit = G_MAXINT;
    int turns = G_MAXINT;
    int pairs = PONDER_DEFAULT_PAIRS;
    const GOptionEntry own[] = {
        [NO_FLAG] = {0},
        [TURNS_FLAG] = {"turns", 0, 0, G_OPTION_ARG_INT, &turns,
                        "After N trajectories, take only the readings", "N"},
        [PAIRS_FLAG] = {"pairs", 0, 0, G_OPTION_ARG_INT, &pairs, "Most pairs from one search (4)",
                        "N"},
    };
    const GOptionEntry flags[] = {
        {"out", 'o', 0, G_OPTION_ARG_FILENAME, (void *)&out,
         "Write the rows to FILE (standard output)", "FILE"},
        {"limit", 0, 0, G_OPTION_ARG_INT, &limit, "Take the first N records that give rows", "N"},
        {"encoding", 0, 0, G_OPTION_ARG_FILENAME, (void *)&encoding,
         "The files' encoding, if not UTF-8", "NAME"},
        own[exporter->flag],
        {0},
    };
    const struct syntax syntax = {exporter->usage, exporter->summary, 1, G_MAXINT, flags, NULL};
    ponder_error err;
    if (!cli_parse(cli, &syntax, &argc, argv, &err) ||
        !cli_check_range("--limit", limit, 1, G_MAXINT, &err) ||
        !cli_check_range("--turns", turns, 1, G_MAXINT, &err) ||
        !cli_check_range("--pairs", pairs, 1, G_MAXINT, &err))
        return cli_fail(cli, &err);

    bool to_file = out && strcmp(out, "-") != 0;
    g_auto(output_file) file = {0};
    if (to_file && !output_file_open(&file, out, ROWS_START, "an export of ponder's", &err))
        return cli_fail(cli, &err);
    const ponder_export_options options = {
        .line = cli_write_line,
        .data = to_file ? file.stream : stdout,
        .limit = (size_t)limit,
        .turns = (size_t)turns,
        .pairs = (size_t)pairs,
        .encoding = encoding,
        .cancel = cli->cancel,
    };
    ponder_export_counts counts;
    bool ok = exporter->run((const char *const *)argv + 1, &options, &counts, &err);
    if (ferror(stdout))
        return EXIT_FAILED; /* main() reports it */
    /* Finishing a file that could not be written names the cause. */
    bool finishes = to_file && (ok ? counts.rows > 0 : ferror(file.stream));
    if ((finishes && !output_file_finish(&file, &err)) || !ok)
        return cli_fail(cli, &err);
    summarise(cli, exporter, &counts, to_file);
    return counts.rows > 0 ? EXIT_DONE : EXIT_NO_ANSWER;
}

static int export_sft(struct cli *cli, int argc, char **argv)
{
    static const struct exporter SFT = {
        .usage = "export sft TRACES... [--out FILE]",
        .summary = "Writes the rounds that `ponder annotate` kept, as prompts and completions for\n"
                   "`ponder train adapter` or TRL.",
        .records = "trajectories",
        .if_none = "no trajectory was kept",
        .flag = TURNS_FLAG,
        .run = ponder_export_sft,
    };
    return run_export(cli, &SFT, argc, argv);
}

static int export_dpo(struct cli *cli, int argc, char **argv)
{
    static const struct exporter DPO = {
        .usage = "export dpo TRACES... [--out FILE]",
        .summary = "Writes pairs of a better and a worse solution for TRL, from the results of\n"
                   "`ponder eval solve --out` or the traces of `ponder solve`.",
        .records = "searches",
        .if_none = "a pair needs two solutions with different answers, told apart by a gold answer "
                   "(`eval solve --out`) or by rewards (--method tree or paper)",
        .flag = PAIRS_FLAG,
        .run = ponder_export_dpo,
    };
    return run_export(cli, &DPO, argc, argv);
}

static int export_summaries(struct cli *cli, int argc, char **argv)
{
    static const struct exporter SUMMARIES = {
        .usage = "export summaries RESULTS... [--out FILE]",
        .summary =
            "Writes the summaries of opinions in the --out of `ponder curate`, as prompts and\n"
            "completions on which to train an aggregator.",
        .records = "questions of opinion",
        .if_none = "no model wrote a summary that covers most of its viewpoints",
        .run = ponder_export_summaries,
    };
    return run_export(cli, &SUMMARIES, argc, argv);
}

int command_export(struct cli *cli, int argc, char **argv)
{
    static const struct cli_action actions[] = {
        {"sft", export_sft, "Write the rounds of trajectories, to tune a model on"},
        {"dpo", export_dpo, "Write pairs of a better and a worse solution"},
        {"summaries", export_summaries, "Write summaries of opinions, to tune an aggregator on"},
        {0},
    };
    return cli_run_action(cli, actions, argc, argv);
}
