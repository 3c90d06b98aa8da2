/* ponder solve */
#include "cli/live_tree.h"
#include "cli/model_flags.h"
#include "cli/search_flags.h"
#include "cli/search_run.h"

#include "base/trace.h"

static void print_json(const ponder_solve_result *result)
{
    json_t *candidates = json_array();
    for (size_t i = 0; i < result->n_candidates; i++)
        json_array_append_new(candidates, json_pack("s?", result->candidates[i].answer));
    g_autoptr(json_t) object =
        json_pack("{ss? ss? sf so}", "answer", result->answer, "solution", result->solution,
                  "confidence", result->confidence, "candidates", candidates);
    search_print_json(object, result->trace);
}

static void print_text(const ponder_solve_result *result)
{
    if (result->answer && result->n_candidates > 1) {
        cli_print("%s\n\nAnswer: %s (%.0f of %zu solutions)\n", result->solution, result->answer,
                  result->confidence * (double)result->n_candidates, result->n_candidates);
        return;
    }
    if (result->answer) {
        cli_print("%s\n\nAnswer: %s\n", result->solution, result->answer);
        return;
    }
    size_t cut_off = 0;
    for (size_t i = 0; i < result->trace->steps->len; i++)
        cut_off += trace_step(result->trace, i)->state == STEP_CUT_OFF;
    cli_print("No solution reached an answer.\n");
    if (cut_off > 0)
        cli_print("%zu ran into --max-tokens or the model's context.\n", cut_off);
}

int command_solve(struct cli *cli, int argc, char **argv)
{
    g_autofree char *trace_path = NULL;
    g_auto(search_flags) search_choice = {0};
    g_auto(model_flags) model_choice = {0};
    const struct syntax syntax = {
        .usage = "solve PROBLEM|-",
        .summary = "Solves a maths problem. With -, it is read from standard input.",
        .min_operands = 1,
        .max_operands = 1,
        .flags = (const GOptionEntry[]){TRACE_FLAG(&trace_path), {0}},
        .groups = (GOptionGroup *[]){search_flags_group(&search_choice, SEARCH_SOLVE),
                                     model_flags_group(&model_choice), NULL},
    };
    ponder_error err;
    ponder_solve_options options;
    if (!cli_parse(cli, &syntax, &argc, argv, &err) ||
        !search_flags_solve(&search_choice, &options, &err) ||
        !search_check_trace_path(trace_path, &err))
        return cli_fail(cli, &err);
    g_autofree char *problem = search_read_task(cli, argv[1], "problem", &err);
    g_autoptr(ponder_model) model = problem ? model_flags_open(&model_choice, cli, &err) : NULL;
    if (!model)
        return cli_fail(cli, &err);

    live_tree *tree = live_tree_new(cli);
    options.search.cancel = cli->cancel;
    options.search.listener = live_tree_listener(tree);
    g_autoptr(ponder_solve_result) result = ponder_solve(model, problem, &options, &err);
    live_tree_free(tree);
    if (!result)
        return cli_fail(cli, &err);

    if (cli->json)
        print_json(result);
    else
        print_text(result);
    int status = search_conclude(cli, result->trace, trace_path);
    return result->stop == PONDER_STOP_FAILED ? cli_fail(cli, &err) : status;
}
