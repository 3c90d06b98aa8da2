/* ponder train verifier */
#include "base/error.h"
#include "base/usage.h"
#include "cli/dataset_flags.h"
#include "cli/output_file.h"
#include "cli/search_flags.h"
#include "cli/solve_flags.h"

#define VERIFIER "a verifier"
#define VERIFIER_START "{\"format\": \"ponder-verifier\""

/* One run of the command: its flags, and what it has opened. */
typedef struct {
    dataset_flags data;
    model_flags model;
    solve_flags solve;
    char *out_path;
    ponder_verifier_options options;
} training;

static void training_clear(training *run)
{
    dataset_flags_clear(&run->data);
    model_flags_clear(&run->model);
    solve_flags_clear(&run->solve);
    g_free(run->out_path);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(training, training_clear)

static bool parse_flags(struct cli *cli, training *run, int *argc, char **argv, ponder_error *err)
{
    ponder_solve_options *solve = &run->options.solve;
    gint64 seed = 0;
    const GOptionEntry flags[] = {
        {"out", 'o', 0, G_OPTION_ARG_FILENAME, &run->out_path, "Write the verifier to FILE",
         "FILE"},
        {"samples", 0, 0, G_OPTION_ARG_INT, &solve->samples, "Solutions of each problem (4)", "N"},
        {"max-tokens", 0, 0, G_OPTION_ARG_INT, &solve->max_tokens, "Longest solution (1024)", "N"},
        {"seed", 0, 0, G_OPTION_ARG_INT64, &seed, "Seed of the sampling (0)", "N"},
        {"parallel", 0, 0, G_OPTION_ARG_INT, &run->options.parallel,
         "Solve N problems at once (12)", "N"},
        {0},
    };
    const struct syntax syntax = {
        .usage = "train verifier PROBLEMS... --out FILE",
        .summary = "Teaches `solve` to tell a model's right solutions from its wrong ones, from\n"
                   "problems with known answers.",
        .min_operands = 1,
        .max_operands = G_MAXINT,
        .flags = flags,
        .groups = (GOptionGroup *[]){dataset_flags_group(&run->data),
                                     solve_flags_group(&run->solve, false),
                                     model_flags_group(&run->model), NULL},
    };
    if (!cli_parse(cli, &syntax, argc, argv, err))
        return false;
    solve->search.seed = (uint64_t)seed;
    if (!run->out_path)
        return error_set(err, PONDER_ERROR_INPUT, "name a file for the verifier with --out FILE");
    return cli_check_range("--samples", solve->samples, 2, PONDER_MAX_SAMPLES, err) &&
           cli_check_range("--max-tokens", solve->max_tokens, 1, MAX_TOKENS_LIMIT, err) &&
           cli_check_range("--parallel", run->options.parallel, 1, PONDER_MAX_PARALLEL, err);
}

static void print_report(const struct cli *cli, const ponder_verifier_report *report)
{
    const ponder_estimate *auroc = &report->auroc_within;
    if (cli->json) {
        g_autoptr(json_t) object =
            json_pack("{sI sI sI sI sI sf s[ff] sf so}", "problems", (json_int_t)report->problems,
                      "failed_problems", (json_int_t)report->failed_problems, "mixed_problems",
                      (json_int_t)report->mixed_problems, "solutions",
                      (json_int_t)report->solutions, "right", (json_int_t)report->right, "auroc",
                      auroc->value, "interval", auroc->low, auroc->high, "auroc_across_problems",
                      report->auroc_across, "usage", json_from_usage(&report->usage));
        cli_print_json(object);
        return;
    }
    cli_print("%zu of %zu solutions of %zu problems were right, for %" G_GUINT64_FORMAT
              " uncached tokens.\n",
              report->right, report->solutions, report->problems, usage_uncached(&report->usage));
    if (report->failed_problems > 0)
        cli_print("%zu problems were too long for the model, and were left out.\n",
                  report->failed_problems);
    cli_print("On problems held out, the AUROC among solutions of one problem is %.2f (%.2f to "
              "%.2f, %zu problems), and %.2f across all.\n",
              auroc->value, auroc->low, auroc->high, report->mixed_problems, report->auroc_across);
    if (auroc->low <= 0.5)
        cli_print("That may be no better than chance: give it more problems.\n");
}

static bool train(struct cli *cli, training *run, char *const *paths, ponder_error *err)
{
    if (!solve_flags_read(&run->solve, err) ||
        !output_file_check(run->out_path, VERIFIER_START, VERIFIER, err))
        return false;
    g_autoptr(ponder_dataset) dataset = dataset_flags_read(
        &run->data, paths, ponder_dataset_options_default(PONDER_EVAL_SOLVE), cli, err);
    g_autoptr(ponder_model) model = dataset ? model_flags_open(&run->model, cli, err) : NULL;
    if (!model)
        return false;

    g_autofree char *folder = cli_resume_folder();
    solve_flags_apply(&run->solve, &run->options.solve);
    run->options.resume_folder = folder;
    run->options.progress = cli_progress(cli);
    run->options.cancel = cli->cancel;
    ponder_verifier_report report;
    g_autoptr(ponder_verifier) verifier =
        ponder_verifier_train(model, dataset, &run->options, &report, err);
    if (!verifier)
        return false;
    g_autofree char *text = ponder_verifier_json(verifier);
    if (!output_file_write(run->out_path, VERIFIER_START, VERIFIER, text, err))
        return false;
    print_report(cli, &report);
    return true;
}

int command_train_verifier(struct cli *cli, int argc, char **argv)
{
    g_auto(training) run = {.options = ponder_verifier_options_default()};
    ponder_error err;
    if (!parse_flags(cli, &run, &argc, argv, &err) || !train(cli, &run, argv + 1, &err))
        return cli_fail(cli, &err);
    return EXIT_DONE;
}
