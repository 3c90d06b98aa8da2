/* ponder ask */
#include "cli/live_tree.h"
#include "cli/model_flags.h"
#include "cli/search_flags.h"
#include "cli/search_run.h"
#include "cli/source_flags.h"

#include "front/results.h"

int command_ask(struct cli *cli, int argc, char **argv)
{
    g_autofree char *trace_path = NULL;
    g_auto(source_flags) source_choice = {0};
    g_auto(search_flags) search_choice = {0};
    g_auto(model_flags) model_choice = {0};
    const struct syntax syntax = {
        .usage = "ask QUESTION|- --kb FILE",
        .summary =
            "Answers a question from a trusted base. With -, it is read from standard input.",
        .min_operands = 1,
        .max_operands = 1,
        .flags = (const GOptionEntry[]){TRACE_FLAG(&trace_path), {0}},
        .groups = (GOptionGroup *[]){source_flags_group(&source_choice),
                                     search_flags_group(&search_choice, SEARCH_ASK),
                                     model_flags_group(&model_choice), NULL},
    };
    ponder_error err;
    ponder_ask_options options;
    if (!cli_parse(cli, &syntax, &argc, argv, &err) ||
        !search_flags_ask(&search_choice, &options, &err) ||
        !search_check_trace_path(trace_path, &err))
        return cli_fail(cli, &err);
    g_autofree char *question = search_read_task(cli, argv[1], "question", &err);
    g_autoptr(ponder_source) source =
        question ? source_flags_open(&source_choice, cli, &err) : NULL;
    g_autoptr(ponder_model) model = source ? model_flags_open(&model_choice, cli, &err) : NULL;
    if (!model)
        return cli_fail(cli, &err);

    live_tree *tree = live_tree_new(cli, options.search.timeout_seconds);
    options.search.cancel = cli->cancel;
    options.search.listener = live_tree_listener(tree);
    g_autoptr(ponder_ask_result) result = ponder_ask(model, source, question, &options, &err);
    live_tree_free(tree);
    if (!result)
        return cli_fail(cli, &err);

    return search_conclude(cli, result->trace, trace_path, result_ask_json(result),
                           result_ask_text(result));
}
