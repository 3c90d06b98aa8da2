/* ponder bench */
#include "cli/model_flags.h"

#define MAX_TOKENS (1 << 24)

static void print_result(const struct cli *cli, const ponder_bench_result *result)
{
    if (cli->json) {
        g_autoptr(json_t) json =
            json_pack("{sf sf ss si}", "prompt_tokens_per_s", result->prompt_tokens_per_s,
                      "generated_tokens_per_s", result->generated_tokens_per_s, "kernel",
                      result->kernel, "threads", result->threads);
        cli_print_json(json);
        return;
    }
    cli_print("Reading     %8.1f tokens/s\nGenerating  %8.1f tokens/s, over all branches\n"
              "Kernel      %s, on %d thread%s\n",
              result->prompt_tokens_per_s, result->generated_tokens_per_s, result->kernel,
              result->threads, result->threads == 1 ? "" : "s");
}

int command_bench(struct cli *cli, int argc, char **argv)
{
    ponder_bench_options options = ponder_bench_options_default();
    int prompt = (int)options.prompt_tokens, generate = (int)options.generated_tokens;
    int branches = (int)options.branches;
    gboolean unrelated = FALSE;
    const GOptionEntry flags[] = {
        {"prompt", 0, 0, G_OPTION_ARG_INT, &prompt, "Tokens in the prompt (256)", "N"},
        {"generate", 0, 0, G_OPTION_ARG_INT, &generate, "Tokens that each branch writes (32)", "N"},
        {"branches", 0, 0, G_OPTION_ARG_INT, &branches, "Replies written at once (8)", "N"},
        {"unrelated", 0, 0, G_OPTION_ARG_NONE, &unrelated, "Give each branch its own prompt", NULL},
        {0},
    };
    g_auto(model_flags) chosen = {0};
    const struct syntax syntax = {
        .usage = "bench",
        .summary = "Times the built-in engine: it reads a prompt, and branches go on from it.",
        .flags = flags,
        .groups = (GOptionGroup *[]){model_flags_group(&chosen), NULL},
    };
    ponder_error err;
    if (!cli_parse(cli, &syntax, &argc, argv, &err) ||
        !cli_check_range("--prompt", prompt, 1, MAX_TOKENS, &err) ||
        !cli_check_range("--generate", generate, 1, MAX_TOKENS, &err) ||
        !cli_check_range("--branches", branches, 1, PONDER_BENCH_MAX_BRANCHES, &err))
        return cli_fail(cli, &err);
    options = (ponder_bench_options){prompt, generate, branches, unrelated, cli->cancel};

    g_autoptr(ponder_model) model = model_flags_open(&chosen, cli, &err);
    ponder_bench_result result;
    if (!model || !ponder_bench(model, &options, &result, &err))
        return cli_fail(cli, &err);
    print_result(cli, &result);
    return EXIT_DONE;
}
