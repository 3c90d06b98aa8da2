/* `ponder compare A B` */
#include "cli/compare.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/list.h"
#include "cli/dataset_flags.h"
#include "cli/model_flags.h"
#include "cli/search_flags.h"
#include "cli/source_flags.h"

/* One run of the command: its flags, and what it has opened. */
typedef struct {
    struct cli *cli;
    char **columns, **encodings, **picks; /* one for both files, or one for each */
    char *out_path, *questions_path;
    gboolean by_person, by_position, hide_reference;
    int parallel;
    model_flags model_flags;
    search_flags search;
    source_flags sources;

    ponder_answer_file files[2];
    char *names[2];
    ponder_model *model;
    ponder_comparison *comparison;
    ponder_comparison_score score;
} compare_run;

static void compare_run_clear(compare_run *run)
{
    ponder_comparison_free(run->comparison);
    ponder_model_close(run->model);
    model_flags_clear(&run->model_flags);
    search_flags_clear(&run->search);
    source_flags_clear(&run->sources);
    g_strfreev(run->columns);
    g_strfreev(run->encodings);
    g_strfreev(run->picks);
    g_free(run->out_path);
    g_free(run->questions_path);
    g_free(run->names[0]);
    g_free(run->names[1]);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(compare_run, compare_run_clear)

static bool parse_flags(compare_run *run, int *argc, char **argv, ponder_error *err)
{
    const GOptionEntry flags[] = {
        {"person", 0, 0, G_OPTION_ARG_NONE, &run->by_person,
         "Judge the pairs yourself, blind; stop and go on at any time", NULL},
        {"out", 'o', 0, G_OPTION_ARG_FILENAME, &run->out_path,
         "Keep each verdict in FILE, and resume from it", "FILE"},
        {"ask", 0, 0, G_OPTION_ARG_FILENAME, &run->questions_path,
         "First answer the questions in FILE: from the source into A, and bare into B", "FILE"},
        {"pick", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &run->picks,
         "The method to take from results of eval; twice for A and B", "METHOD"},
        {"columns", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &run->columns,
         "Which column is the question, answer or reference; twice for A and B", "ROLE=NAME,..."},
        {"encoding", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &run->encodings,
         "The files' encoding (UTF-8); twice for A and B", "NAME"},
        {"by-position", 0, 0, G_OPTION_ARG_NONE, &run->by_position,
         "Pair the rows in order, not by their questions", NULL},
        {"no-reference", 0, 0, G_OPTION_ARG_NONE, &run->hide_reference,
         "Show the judge no reference answers", NULL},
        {"parallel", 0, 0, G_OPTION_ARG_INT, &run->parallel,
         "Take N questions at once (8 or --concurrency)", "N"},
        {0},
    };
    const struct syntax syntax = {
        .usage = "compare A B",
        .summary = "Counts how often the answers in file A win, tie and lose against those in B.\n"
                   "A model judges each pair in both orders, or you do. The flags of sources and\n"
                   "of the search are for --ask.",
        .min_operands = 2,
        .max_operands = 2,
        .flags = flags,
        .groups = (GOptionGroup *[]){model_flags_group(&run->model_flags),
                                     source_flags_group(&run->sources),
                                     search_flags_group(&run->search, SEARCH_ASK), NULL},
    };
    if (!cli_parse(run->cli, &syntax, argc, argv, err))
        return false;
    if (run->parallel == G_MININT)
        run->parallel = dataset_default_parallel(0, run->model_flags.concurrency);
    return cli_check_range("--parallel", run->parallel, 1, PONDER_MAX_PARALLEL, err);
}

static bool check_flags(const compare_run *run, char *const *paths, ponder_error *err)
{
    size_t most = MAX(list_length((const char *const *)run->columns),
                      MAX(list_length((const char *const *)run->encodings),
                          list_length((const char *const *)run->picks)));
    size_t n_piped = (strcmp(paths[0], "-") == 0) + (strcmp(paths[1], "-") == 0);
    bool asks = run->questions_path != NULL;
    const char *problem = NULL;
    if (most > 2)
        problem = "give --columns, --encoding or --pick once for both files, or once for each";
    else if (n_piped + run->by_person + (g_strcmp0(run->questions_path, "-") == 0) > 1)
        problem = "standard input can give only one thing: a file, or the verdicts of --person";
    else if (asks && (n_piped > 0 || strcmp(paths[0], paths[1]) == 0))
        problem = "--ask writes A and B, so name two files";
    else if (asks && (most > 1 || run->picks || run->by_position))
        problem = "--ask takes --columns and --encoding once, for its questions, and neither "
                  "--pick nor --by-position";
    else if (asks && run->out_path &&
             (g_str_equal(run->out_path, paths[0]) || g_str_equal(run->out_path, paths[1])))
        problem = "--out takes the verdicts, so it cannot be A or B";
    else if (!asks && source_flags_given(&run->sources))
        problem = "a source is used only with --ask QUESTIONS";
    else if (!asks && run->search.method)
        problem = "--method is for --ask; --pick chooses among the methods in a file";
    return !problem || error_set(err, PONDER_ERROR_INPUT, "%s", problem);
}

static const char *value_for(char *const *values, size_t side)
{
    return values ? values[values[1] ? side : 0] : NULL;
}

static ponder_answer_file file_for(const compare_run *run, const char *path, size_t side)
{
    return (ponder_answer_file){path, value_for(run->columns, side),
                                value_for(run->encodings, side), value_for(run->picks, side)};
}

static ponder_eval_options job_options(const compare_run *run, const char *out_path)
{
    ponder_eval_options options = ponder_eval_options_default();
    options.out_path = out_path;
    options.parallel = run->parallel;
    options.progress = cli_progress(run->cli);
    options.cancel = run->cli->cancel;
    return options;
}

static bool open_model(compare_run *run, ponder_error *err)
{
    if (!run->model)
        run->model = model_flags_open(&run->model_flags, run->cli, err);
    return run->model != NULL;
}

/* The questions are read once, as they may come down a pipe: B's are those that A has. */
static bool write_answers(compare_run *run, char *const *paths, ponder_error *err)
{
    ponder_ask_options method;
    if (!search_flags_ask(&run->search, &method, err))
        return false;
    /* A slip is better found before a model is downloaded. */
    if (strcmp(run->questions_path, "-") != 0 && access(run->questions_path, R_OK) != 0)
        return error_set(err, PONDER_ERROR_INPUT, "cannot read %s: %s", run->questions_path,
                         g_strerror(errno));
    g_autoptr(ponder_source) source = source_flags_open(&run->sources, run->cli, err);
    if (!source || !open_model(run, err))
        return false;

    g_autofree char *identity = source_flags_identity(&run->sources);
    ponder_eval_options of_a = job_options(run, paths[0]), of_b = job_options(run, paths[1]);
    of_a.source_identity = identity;
    /* A search that shared its time limit with others would do worse than it does alone. */
    of_a.parallel = method.search.timeout_seconds > 0 ? 1 : of_a.parallel;
    const ponder_answer_file questions = file_for(run, run->questions_path, 0);
    return ponder_answers_write(run->model, source, &questions, &method, &of_a, err) &&
           ponder_answers_write(run->model, NULL, &run->files[0], NULL, &of_b, err);
}

static void show_note(void *cli, const char *message)
{
    cli_progress_end(cli);
    fprintf(stderr, "ponder: %s\n", message);
}

static bool read_pairs(compare_run *run, char *const *paths, ponder_error *err)
{
    for (size_t side = 0; side < 2; side++) {
        ponder_answer_file *file = &run->files[side];
        *file = run->questions_path ? (ponder_answer_file){.path = paths[side]}
                                    : file_for(run, paths[side], side);
        const char *part = file->method                      ? file->method
                           : g_str_equal(paths[0], paths[1]) ? file->columns
                                                             : NULL;
        run->names[side] =
            part ? g_strdup_printf("%s (%s)", file->path, part) : g_strdup(file->path);
    }
    if (run->questions_path && !write_answers(run, paths, err))
        return false;
    const ponder_comparison_options options = {.by_position = run->by_position,
                                               .hide_reference = run->hide_reference,
                                               .note = show_note,
                                               .note_data = run->cli,
                                               .cancel = run->cli->cancel};
    run->comparison = ponder_comparison_read(&run->files[0], &run->files[1], &options, err);
    return run->comparison != NULL;
}

static size_t n_unjudged(const ponder_comparison_score *score)
{
    return score->pairs - score->wins - score->ties - score->losses;
}

static void print_model_score(const void *data)
{
    const compare_run *run = data;
    compare_print(run->cli, &run->score, run->names, ponder_model_name(run->model));
}

static bool judge_by_model(compare_run *run, ponder_error *err)
{
    g_autofree char *folder = cli_resume_folder();
    ponder_eval_options options = job_options(run, run->out_path);
    options.resume_folder = folder;
    ponder_comparison_score *score = &run->score;
    if (!open_model(run, err) ||
        !ponder_compare_by_model(run->comparison, run->model, &options, score, err))
        return false;
    if (score->failure.status != PONDER_OK)
        fprintf(stderr, "ponder: %zu of %zu pairs could not be judged, such as %s\n",
                n_unjudged(score), score->pairs, score->failure.message);
    return cli_deliver(print_model_score, run, err);
}

/* A person's verdicts cannot be made again, so they are data and not cache. */
static char *usual_verdicts_path(ponder_error *err)
{
    g_autofree char *folder = g_build_filename(g_get_user_data_dir(), "ponder", NULL);
    if (g_mkdir_with_parents(folder, 0700) == 0)
        return g_build_filename(folder, "verdicts.jsonl", NULL);
    error_set(err, PONDER_ERROR_STORE, "cannot make %s: %s; name a file with --out", folder,
              g_strerror(errno));
    return NULL;
}

static bool judge_by_person(compare_run *run, ponder_error *err)
{
    /* A sitting may take hours, and the model of --ask holds gigabytes. */
    g_clear_pointer(&run->model, ponder_model_close);
    g_autofree char *path = run->out_path ? g_strdup(run->out_path) : usual_verdicts_path(err);
    if (!path || !ponder_compare_by_person(run->comparison, path, compare_ask_person, run->cli,
                                           &run->score, err))
        return false;
    g_autofree char *shown = g_filename_display_name(path);
    fprintf(stderr, "\nponder: your verdicts are in %s%s\n", shown,
            n_unjudged(&run->score) ? "; the same command goes on from here" : "");
    if (!cancel_check(run->cli->cancel, err))
        return false;
    compare_print(run->cli, &run->score, run->names, NULL);
    return true;
}

int command_compare(struct cli *cli, int argc, char **argv)
{
    g_auto(compare_run) run = {.cli = cli, .parallel = G_MININT};
    ponder_error err;
    bool ok = parse_flags(&run, &argc, argv, &err) && check_flags(&run, argv + 1, &err) &&
              read_pairs(&run, argv + 1, &err) &&
              (run.by_person ? judge_by_person : judge_by_model)(&run, &err);
    return ok ? EXIT_DONE : cli_fail(cli, &err);
}
