/* ponder ask */
#include "cli/live_tree.h"
#include "cli/model_flags.h"
#include "cli/search_flags.h"
#include "cli/search_run.h"
#include "cli/source_flags.h"

#include "base/text.h"

static void print_json(const ponder_ask_result *result)
{
    json_t *sources = json_array();
    for (size_t i = 0; i < result->n_sources; i++) {
        const ponder_citation *source = &result->sources[i];
        json_array_append_new(sources, json_pack("{ss ss ss}", "id", source->id, "title",
                                                 source->title, "quote", source->quote));
    }
    g_autoptr(json_t) object = json_pack("{ss? ss so sb si si}", "answer", result->answer,
                                         "explanation", result->explanation, "sources", sources,
                                         "partial", result->stop != PONDER_STOP_DONE, "steps",
                                         result->steps, "backtracks", result->backtracks);
    search_print_json(object, result->trace);
}

static void print_text(const ponder_ask_result *result)
{
    if (result->answer)
        cli_print("Answer: %s%s\n", result->answer,
                  result->stop == PONDER_STOP_DONE ? "" : " (partial)");
    cli_print("%s\n", result->explanation);
    for (size_t i = 0; i < result->n_sources; i++) {
        g_autofree char *title = text_one_line(result->sources[i].title, SIZE_MAX);
        g_autofree char *quote = text_one_line(result->sources[i].quote, SIZE_MAX);
        cli_print("%s[%zu] %s: \"%s\"\n", i == 0 ? "\n" : "", i + 1, title, quote);
    }
}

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

    live_tree *tree = live_tree_new(cli);
    options.search.cancel = cli->cancel;
    options.search.listener = live_tree_listener(tree);
    g_autoptr(ponder_ask_result) result = ponder_ask(model, source, question, &options, &err);
    live_tree_free(tree);
    if (!result)
        return cli_fail(cli, &err);

    if (cli->json)
        print_json(result);
    else
        print_text(result);
    return search_conclude(cli, result->trace, trace_path);
}
