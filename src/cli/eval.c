/* `ponder eval solve|ask|search` */
#include <string.h>

#include "base/error.h"
#include "cli/dataset_flags.h"
#include "cli/output_file.h"
#include "cli/search_flags.h"
#include "cli/solve_flags.h"
#include "cli/source_flags.h"

#define DEFAULT_K 5
#define PLOT "a plot of ponder's"

static const struct {
    const char *name;
    const char *usage;
    const char *summary;
} TASKS[] = {
    [PONDER_EVAL_SOLVE] = {"solve", "eval solve DATASET...",
                           "Scores methods on maths problems. --method takes a list, in which a "
                           "number sets\nthe samples or rollouts: single,vote:8,tree."},
    [PONDER_EVAL_ASK] = {"ask", "eval ask DATASET...",
                         "Scores methods on questions about a source, or about the data's own "
                         "paragraphs.\n--method takes a list, in which a number sets the most "
                         "steps: one-shot,dq:8."},
    [PONDER_EVAL_SEARCH] = {"search", "eval search DATASET...",
                            "Scores how well one query finds each question's gold passages."},
};

/* One run of the command: its flags, and what it has opened. */
typedef struct {
    struct cli *cli;
    ponder_eval_task task;
    dataset_flags data;
    model_flags model_flags;
    search_flags search;
    solve_flags solving;
    source_flags sources;
    char *out_path, *plot_path;
    int parallel, k;

    GArray *methods; /* of ponder_solve_options or ponder_ask_options */
    ponder_dataset *dataset;
    ponder_source *source;
    ponder_model *model;
    ponder_report *report;
} evaluation;

static void evaluation_clear(evaluation *eval)
{
    ponder_report_free(eval->report);
    ponder_model_close(eval->model);
    ponder_source_close(eval->source);
    ponder_dataset_free(eval->dataset);
    g_clear_pointer(&eval->methods, g_array_unref);
    dataset_flags_clear(&eval->data);
    model_flags_clear(&eval->model_flags);
    search_flags_clear(&eval->search);
    solve_flags_clear(&eval->solving);
    source_flags_clear(&eval->sources);
    g_free(eval->out_path);
    g_free(eval->plot_path);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(evaluation, evaluation_clear)

static bool parse_flags(evaluation *eval, int *argc, char **argv, ponder_error *err)
{
    const GOptionEntry out = {"out",
                              'o',
                              0,
                              G_OPTION_ARG_FILENAME,
                              &eval->out_path,
                              "Keep each item's result in FILE, and resume from it",
                              "FILE"};
    const GOptionEntry with_model[] = {
        out,
        {"plot", 0, 0, G_OPTION_ARG_FILENAME, &eval->plot_path,
         "Draw the score against tokens, as SVG", "FILE"},
        {"parallel", 0, 0, G_OPTION_ARG_INT, &eval->parallel,
         "Run N questions at once (8 or --concurrency; 1 with --timeout)", "N"},
        {0},
    };
    const GOptionEntry without_model[] = {
        out,
        {"top", 'k', 0, G_OPTION_ARG_INT, &eval->k, "Take N hits a query (5)", "N"},
        {0},
    };
    GOptionGroup *groups[5] = {dataset_flags_group(&eval->data)};
    GOptionGroup **next = groups + 1;
    *next++ = eval->task == PONDER_EVAL_SOLVE ? solve_flags_group(&eval->solving, true)
                                              : source_flags_group(&eval->sources);
    if (eval->task != PONDER_EVAL_SEARCH) {
        *next++ = search_flags_group(&eval->search,
                                     eval->task == PONDER_EVAL_SOLVE ? SEARCH_SOLVE : SEARCH_ASK);
        *next = model_flags_group(&eval->model_flags);
    }
    struct syntax syntax = {
        .usage = TASKS[eval->task].usage,
        .summary = TASKS[eval->task].summary,
        .min_operands = 1,
        .max_operands = G_MAXINT,
        .flags = eval->task == PONDER_EVAL_SEARCH ? without_model : with_model,
        .groups = groups,
    };
    if (!cli_parse(eval->cli, &syntax, argc, argv, err))
        return false;
    if (eval->parallel == G_MININT)
        eval->parallel =
            dataset_default_parallel(eval->search.timeout_seconds, eval->model_flags.concurrency);
    return cli_check_range("--parallel", eval->parallel, 1, PONDER_MAX_PARALLEL, err) &&
           cli_check_range("-k", eval->k, 1, PONDER_EVAL_MAX_HITS, err);
}

/* Adds one member of --method's list, "name" or "name:number"; or the default for NULL. */
static bool add_method(evaluation *eval, char *name, ponder_error *err)
{
    search_flags flags = eval->search;
    flags.method = name;
    char *colon = name ? strchr(name, ':') : NULL;
    if (colon) {
        guint64 size;
        if (!g_ascii_string_to_unsigned(colon + 1, 10, 1, G_MAXINT, &size, NULL))
            return error_set(err, PONDER_ERROR_INPUT,
                             "--method %s needs a number from 1 after its colon", name);
        *colon = '\0';
        if (strcmp(name, "single") == 0 || strcmp(name, "one-shot") == 0)
            return error_set(err, PONDER_ERROR_INPUT, "--method %s takes no number", name);
        *(eval->task == PONDER_EVAL_ASK ? &flags.max_steps
          : strcmp(name, "paper") == 0  ? &flags.rollouts
                                        : &flags.samples) = (int)size;
    }
    size_t last = eval->methods->len;
    g_array_set_size(eval->methods, last + 1);
    if (eval->task == PONDER_EVAL_ASK)
        return search_flags_ask(&flags, &g_array_index(eval->methods, ponder_ask_options, last),
                                err);
    return search_flags_solve(&flags, &g_array_index(eval->methods, ponder_solve_options, last),
                              err);
}

static bool parse_methods(evaluation *eval, ponder_error *err)
{
    if (eval->task == PONDER_EVAL_SEARCH)
        return true;
    eval->methods = g_array_new(FALSE, TRUE,
                                eval->task == PONDER_EVAL_ASK ? sizeof(ponder_ask_options)
                                                              : sizeof(ponder_solve_options));
    if (!eval->search.method)
        return add_method(eval, NULL, err);
    g_auto(GStrv) names = g_strsplit(eval->search.method, ",", -1);
    for (char **name = names; *name; name++)
        if (!add_method(eval, g_strstrip(*name), err))
            return false;
    return *names || error_set(err, PONDER_ERROR_INPUT, "--method names no method");
}

static bool write_plot(const evaluation *eval, ponder_error *err)
{
    g_autofree char *svg = ponder_report_svg(eval->report);
    return output_file_write(eval->plot_path, PONDER_SVG_START, PLOT, svg, err);
}

/* The cheap steps come first, so that a slip is found before a model is downloaded. */
static bool open_inputs(evaluation *eval, char *const *paths, ponder_error *err)
{
    bool needs_source = eval->task != PONDER_EVAL_SOLVE;
    ponder_dataset_options options = ponder_dataset_options_default(eval->task);
    options.own_paragraphs = needs_source && !source_flags_given(&eval->sources);
    eval->dataset = dataset_flags_read(&eval->data, paths, options, eval->cli, err);
    if (!eval->dataset)
        return false;

    if (needs_source)
        eval->source = dataset_open_source(eval->dataset, &eval->sources, eval->cli, err);
    if (needs_source && !eval->source)
        return false;

    if (eval->task == PONDER_EVAL_SEARCH)
        return true;
    eval->model = model_flags_open(&eval->model_flags, eval->cli, err);
    return eval->model &&
           solve_flags_open_judge(&eval->solving, &eval->model_flags, eval->cli, err);
}

static ponder_report *evaluate(const evaluation *eval, ponder_error *err)
{
    g_autofree char *folder = cli_resume_folder();
    g_autofree char *identity = eval->source ? source_flags_identity(&eval->sources) : NULL;
    ponder_eval_options options = {
        .out_path = eval->out_path,
        .resume_folder = folder,
        .source_identity = identity,
        .parallel = eval->parallel,
        .progress = cli_progress(eval->cli),
        .cancel = eval->cli->cancel,
    };
    if (eval->task == PONDER_EVAL_SEARCH)
        return ponder_eval_search(eval->source, eval->dataset, eval->k, &options, err);
    const void *methods = eval->methods->data;
    if (eval->task == PONDER_EVAL_ASK)
        return ponder_eval_ask(eval->model, eval->source, eval->dataset, methods,
                               eval->methods->len, &options, err);
    for (size_t i = 0; i < eval->methods->len; i++)
        solve_flags_apply(&eval->solving, &g_array_index(eval->methods, ponder_solve_options, i));
    return ponder_eval_solve(eval->model, eval->dataset, methods, eval->methods->len, &options,
                             err);
}

static void print_report(const void *data)
{
    const evaluation *eval = data;
    bool as_json = eval->cli->json;
    g_autofree char *text =
        as_json ? ponder_report_json(eval->report) : ponder_report_text(eval->report);
    cli_print("%s%s", text, as_json ? "\n" : "");
    if (!as_json && eval->model_flags.cache_path)
        cli_print("Replies from the cache count their tokens, but not their seconds.\n");
}

static bool run_task(struct cli *cli, ponder_eval_task task, int argc, char **argv,
                     ponder_error *err)
{
    g_auto(evaluation) eval = {.cli = cli, .task = task, .parallel = G_MININT, .k = DEFAULT_K};
    if (!parse_flags(&eval, &argc, argv, err) || !parse_methods(&eval, err) ||
        (eval.plot_path && !output_file_check(eval.plot_path, PONDER_SVG_START, PLOT, err)) ||
        !solve_flags_read(&eval.solving, err) || !open_inputs(&eval, argv + 1, err))
        return false;
    eval.report = evaluate(&eval, err);
    if (!eval.report)
        return false;

    bool printed = cli_deliver(print_report, &eval, err);
    return (!eval.plot_path || write_plot(&eval, err)) && printed;
}

static int eval_task(struct cli *cli, int argc, char **argv)
{
    ponder_eval_task task = 0;
    while (strcmp(argv[0], TASKS[task].name) != 0)
        task++;
    ponder_error err;
    return run_task(cli, task, argc, argv, &err) ? EXIT_DONE : cli_fail(cli, &err);
}

int command_eval(struct cli *cli, int argc, char **argv)
{
    static const struct cli_action actions[] = {
        {"solve", eval_task, "Score methods on maths problems"},
        {"ask", eval_task, "Score methods on questions about a source"},
        {"search", eval_task, "Score retrieval alone"},
        {0},
    };
    return cli_run_action(cli, actions, argc, argv);
}
