/* ponder annotate */
#include <math.h>

#include "base/environment.h"
#include "base/error.h"
#include "base/usage.h"
#include "cli/dataset_flags.h"
#include "cli/model_flags.h"
#include "cli/search_flags.h"
#include "cli/source_flags.h"

#define COUNT "%7" G_GUINT64_FORMAT

/* One run of the command: its flags, and what it has opened. */
typedef struct {
    struct cli *cli;
    dataset_flags data;
    source_flags sources;
    search_flags search;
    model_flags model;
    char *out_path;
    gboolean no_teacher;
    double wrong_turns, unanswerable; /* NAN unless given */
    int parallel;                     /* G_MININT unless given */

    ponder_dataset *dataset;
    ponder_source *source;
    ponder_model *teacher;
} annotation;

static void annotation_clear(annotation *run)
{
    ponder_model_close(run->teacher);
    ponder_source_close(run->source);
    ponder_dataset_free(run->dataset);
    dataset_flags_clear(&run->data);
    source_flags_clear(&run->sources);
    search_flags_clear(&run->search);
    model_flags_clear(&run->model);
    g_free(run->out_path);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(annotation, annotation_clear)

static bool parse_flags(annotation *run, int *argc, char **argv, ponder_error *err)
{
    const GOptionEntry flags[] = {
        {"out", 'o', 0, G_OPTION_ARG_FILENAME, &run->out_path,
         "Keep the trajectories in FILE, and resume from it", "FILE"},
        {"no-teacher", 0, 0, G_OPTION_ARG_NONE, &run->no_teacher,
         "Use the gold evidence, though the environment names a model", NULL},
        {"wrong-turns", 0, 0, G_OPTION_ARG_DOUBLE, &run->wrong_turns,
         "With no teacher, the share of questions that back out of a wrong page (0.25)", "SHARE"},
        {"unanswerable", 0, 0, G_OPTION_ARG_DOUBLE, &run->unanswerable,
         "With no teacher, the share asked again with their evidence hidden (0.1)", "SHARE"},
        {"parallel", 0, 0, G_OPTION_ARG_INT, &run->parallel,
         "Give a teacher N questions at once (8 or --concurrency; 1 with --timeout)", "N"},
        {0},
    };
    const struct syntax syntax = {
        .usage = "annotate QUESTIONS... --kb FILE --out TRACES",
        .summary = "Makes searches to train a small model on, from questions with known answers.\n"
                   "A teacher, named by -m or --url, has --samples tries at each. With none, they\n"
                   "are built from the pages that hold the answers.",
        .min_operands = 1,
        .max_operands = G_MAXINT,
        .flags = flags,
        .groups =
            (GOptionGroup *[]){dataset_flags_group(&run->data), source_flags_group(&run->sources),
                               search_flags_group(&run->search, SEARCH_ASK),
                               model_flags_group(&run->model), NULL},
    };
    return cli_parse(run->cli, &syntax, argc, argv, err) &&
           (run->out_path ||
            error_set(err, PONDER_ERROR_INPUT, "name a file for the trajectories with --out FILE"));
}

static bool flags_name_teacher(const annotation *run)
{
    return run->model.name || run->model.urls || run->model.adapter;
}

static bool has_teacher(const annotation *run)
{
    return !run->no_teacher && (flags_name_teacher(run) || environment_get("PONDER_MODEL") ||
                                environment_get("PONDER_URL"));
}

static bool read_options(const annotation *run, ponder_annotate_options *options, ponder_error *err)
{
    if (run->no_teacher && flags_name_teacher(run))
        return error_set(err, PONDER_ERROR_INPUT,
                         "-m, --url and --adapter name a teacher; drop --no-teacher");
    if (has_teacher(run) && !(isnan(run->wrong_turns) && isnan(run->unanswerable)))
        return error_set(err, PONDER_ERROR_INPUT,
                         "a teacher makes its own wrong turns; --wrong-turns and --unanswerable "
                         "go with --no-teacher");
    *options = ponder_annotate_options_default();
    options->out_path = run->out_path;
    options->wrong_turns = isnan(run->wrong_turns) ? options->wrong_turns : run->wrong_turns;
    options->unanswerable = isnan(run->unanswerable) ? options->unanswerable : run->unanswerable;
    options->parallel =
        run->parallel != G_MININT
            ? run->parallel
            : dataset_default_parallel(run->search.timeout_seconds, run->model.concurrency);
    options->progress = cli_progress(run->cli);
    options->cancel = run->cli->cancel;
    return search_flags_ask(&run->search, &options->ask, err) &&
           cli_check_range("--wrong-turns", options->wrong_turns, 0, 1, err) &&
           cli_check_range("--unanswerable", options->unanswerable, 0, 1, err) &&
           cli_check_range("--parallel", options->parallel, 1, PONDER_MAX_PARALLEL, err);
}

/* The cheap steps come first, so that a slip is found before a model is downloaded. */
static bool open_inputs(annotation *run, char *const *paths, ponder_error *err)
{
    ponder_dataset_options options = ponder_dataset_options_default(PONDER_EVAL_ASK);
    options.own_paragraphs = !source_flags_given(&run->sources);
    run->dataset = dataset_flags_read(&run->data, paths, options, run->cli, err);
    run->source =
        run->dataset ? dataset_open_source(run->dataset, &run->sources, run->cli, err) : NULL;
    if (!run->source || !has_teacher(run))
        return run->source != NULL;
    run->teacher = model_flags_open(&run->model, run->cli, err);
    return run->teacher != NULL;
}

static void print_json(const char *teacher, const ponder_annotate_counts *counts)
{
    const struct {
        const char *name;
        uint64_t value;
    } fields[] = {
        {"searches", counts->searches},
        {"resumed", counts->resumed},
        {"kept", counts->kept},
        {"backtracked", counts->backtracked},
        {"declined", counts->declined},
        {"rounds", counts->rounds},
        {"no_evidence", counts->no_evidence},
        {"missed", counts->missed},
        {"no_rounds", counts->no_rounds},
        {"failed", counts->failed},
    };
    g_autoptr(json_t) object =
        json_pack("{ss? so}", "teacher", teacher, "usage", json_from_usage(&counts->usage));
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        json_object_set_new(object, fields[i].name, json_integer((json_int_t)fields[i].value));
    if (counts->failed > 0)
        json_object_set_new(object, "first_failure", json_string(counts->first_failure.message));
    cli_print_json(object);
}

static void print_count(uint64_t count, const char *what)
{
    if (count > 0)
        cli_print(COUNT "  %s\n", count, what);
}

static void print_text(const char *teacher, const ponder_annotate_counts *counts)
{
    cli_print("Kept %" G_GUINT64_FORMAT " of %" G_GUINT64_FORMAT " searches by %s.\n", counts->kept,
              counts->searches, teacher ? teacher : "the gold evidence");
    print_count(counts->rounds, "rounds to learn from");
    print_count(counts->backtracked, "back out of a dead end, and then answer");
    print_count(counts->declined, "rightly end with no answer");
    if (counts->kept < counts->searches)
        cli_print("Not kept:\n");
    print_count(counts->no_evidence, "no page was found with the answer (no_evidence)");
    print_count(counts->missed, "did not reach the answer (missed)");
    print_count(counts->no_rounds, "were answered without a model (no_rounds)");
    if (counts->failed > 0)
        cli_print(COUNT "  failed, first %s\n", counts->failed, counts->first_failure.message);
    if (teacher)
        cli_print("The teacher read or wrote %" G_GUINT64_FORMAT " uncached tokens.\n",
                  usage_uncached(&counts->usage));
}

int command_annotate(struct cli *cli, int argc, char **argv)
{
    g_auto(annotation)
        run = {.cli = cli, .wrong_turns = NAN, .unanswerable = NAN, .parallel = G_MININT};
    ponder_error err;
    ponder_annotate_options options;
    if (!parse_flags(&run, &argc, argv, &err) || !read_options(&run, &options, &err) ||
        !open_inputs(&run, argv + 1, &err))
        return cli_fail(cli, &err);

    g_autofree char *identity = source_flags_identity(&run.sources);
    options.source_identity = identity;
    ponder_annotate_counts counts;
    if (!ponder_annotate(run.teacher, run.source, run.dataset, &options, &counts, &err))
        return cli_fail(cli, &err);
    g_autofree char *teacher =
        run.teacher ? g_utf8_make_valid(ponder_model_name(run.teacher), -1) : NULL;
    (cli->json ? print_json : print_text)(teacher, &counts);
    return counts.kept > 0 ? EXIT_DONE : EXIT_NO_ANSWER;
}
