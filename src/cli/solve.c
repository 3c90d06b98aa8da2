/* ponder solve */
#include "cli/live_tree.h"

#include "cli/search_flags.h"
#include "cli/search_run.h"
#include "cli/solve_flags.h"

#include "front/results.h"

int command_solve(struct cli *cli, int argc, char **argv)
{
    g_autofree char *trace_path = NULL;
    g_auto(search_flags) search_choice = {0};
    g_auto(solve_flags) solving = {0};
    g_auto(model_flags) model_choice = {0};
    const struct syntax syntax = {
        .usage = "solve PROBLEM|-",
        .summary = "Solves a maths problem. With -, it is read from standard input.",
        .min_operands = 1,
        .max_operands = 1,
        .flags = (const GOptionEntry[]){TRACE_FLAG(&trace_path), {0}},
        .groups = (GOptionGroup *[]){search_flags_group(&search_choice, SEARCH_SOLVE),
                                     solve_flags_group(&solving, true),
                                     model_flags_group(&model_choice), NULL},
    };
    ponder_error err;
    ponder_solve_options options;
    if (!cli_parse(cli, &syntax, &argc, argv, &err) ||
        !search_flags_solve(&search_choice, &options, &err) ||
        !search_check_trace_path(trace_path, &err) || !solve_flags_read(&solving, &err))
        return cli_fail(cli, &err);
    g_autofree char *problem = search_read_task(cli, argv[1], "problem", &err);
    g_autoptr(ponder_model) model = problem ? model_flags_open(&model_choice, cli, &err) : NULL;
    if (!model || !solve_flags_open_judge(&solving, &model_choice, cli, &err))
        return cli_fail(cli, &err);

    live_tree *tree = live_tree_new(cli, options.search.timeout_seconds);
    solve_flags_apply(&solving, &options);
    options.search.cancel = cli->cancel;
    options.search.listener = live_tree_listener(tree);
    g_autoptr(ponder_solve_result) result = ponder_solve(model, problem, &options, &err);
    live_tree_free(tree);
    if (!result)
        return cli_fail(cli, &err);

    int status = search_conclude(cli, result->trace, trace_path, result_solve_json(result),
                                 result_solve_text(result));
    return result->stop == PONDER_STOP_FAILED ? cli_fail(cli, &err) : status;
}
