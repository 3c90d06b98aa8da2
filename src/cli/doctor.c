/* ponder doctor: what the chosen model, or each of its servers, can do. */
#include "base/text.h"
#include "cli/model_flags.h"

#define SAMPLE_BYTES 60

static void print_json(const ponder_diagnosis *found)
{
    g_autoptr(json_t) value = json_pack(
        "{ss ss ss? sb sb sb sb sI sb si sf ss}", "backend", found->backend, "model", found->model,
        "url", found->url, "prefill", found->prefill, "logprobs", found->logprobs, "forced_choices",
        found->forced_choices, "thinks", found->thinks, "context_tokens",
        (json_int_t)found->context_tokens, "context_assumed", found->context_assumed, "concurrency",
        found->concurrency, "tokens_per_s", found->tokens_per_s, "sample", found->sample);
    cli_print_json(value);
}

static void print_text(const ponder_diagnosis *found)
{
    g_autofree char *sample = text_one_line(found->sample, SAMPLE_BYTES);
    cli_print("model           %s\n", found->model);
    cli_print("back end        %s%s%s\n", found->backend, found->url ? " at " : "",
              found->url ? found->url : "");
    cli_print("prefill         %s\n",
              found->prefill ? "yes" : "no: the form of a reply is asked for in words");
    cli_print("logprobs        %s\n",
              found->logprobs ? "yes" : "no: a score is only the label that the model names");
    cli_print("forced choices  %s\n",
              found->forced_choices ? "yes" : "no: a reply is matched to the nearest choice");
    if (found->thinks)
        cli_print("reasoning       always on: each request may spend 4,096 tokens more\n");
    cli_print("context         %zu tokens%s\n", found->context_tokens,
              found->context_assumed ? ", assumed: give the true size with --context" : "");
    if (found->concurrency)
        cli_print("concurrency     %d\n", found->concurrency);
    cli_print("speed           %.1f tokens/s\n", found->tokens_per_s);
    cli_print("sample          %s\n", sample);
}

static int examine(struct cli *cli, const ponder_model_options *options)
{
    ponder_error err = {0};
    ponder_diagnosis *found = ponder_diagnose(options, &err);
    if (!found)
        return cli_fail(cli, &err);
    cli_progress_end(cli);
    (cli->json ? print_json : print_text)(found);
    ponder_diagnosis_free(found);
    return EXIT_DONE;
}

int command_doctor(struct cli *cli, int argc, char **argv)
{
    g_auto(model_flags) flags = {0};
    const struct syntax syntax = {
        .usage = "doctor",
        .summary = "Tries the model, or each of its servers, and reports what it can do.",
        .groups = (GOptionGroup *[]){model_flags_group(&flags), NULL},
    };
    g_auto(model_source) source = {0};
    ponder_error err = {0};
    if (!cli_parse(cli, &syntax, &argc, argv, &err) ||
        !model_flags_read(&flags, cli, &source, &err))
        return cli_fail(cli, &err);
    if (!source.urls || !*source.urls)
        return examine(cli, &source.options);

    int worst = EXIT_DONE;
    for (char **url = source.urls; *url && worst != EXIT_INTERRUPTED; url++) {
        if (url > source.urls && !cli->json)
            cli_print("\n");
        ponder_model_options one = source.options;
        one.urls = (const char *[]){*url, NULL};
        int status = examine(cli, &one);
        worst = MAX(worst, status);
    }
    return worst;
}
