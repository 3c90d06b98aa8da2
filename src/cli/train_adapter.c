/* ponder train adapter */
#include <math.h>

#include "base/error.h"
#include "cli/model_flags.h"

static json_t *result_json(const ponder_train_result *r, const char *out)
{
    return json_pack(
        "{so sI sI sI sI sI sI so? so? so? sI sI sf}", "adapter", json_from_text(out), "examples",
        (json_int_t)r->examples, "dialogues", (json_int_t)r->dialogues, "validation_dialogues",
        (json_int_t)r->validation_dialogues, "too_long", (json_int_t)r->too_long, "steps",
        (json_int_t)r->steps, "resumed_steps", (json_int_t)r->resumed_steps, "loss",
        json_real(r->loss), "validation_loss_before", json_real(r->validation_loss_before),
        "validation_loss", json_real(r->validation_loss), "tokens", (json_int_t)r->tokens,
        "passed_tokens", (json_int_t)r->passed_tokens, "seconds", r->seconds);
}

static void print_result(const ponder_train_result *r, const char *out)
{
    cli_print("Examples    %zu, in %zu dialogue%s\n", r->examples, r->dialogues,
              r->dialogues == 1 ? "" : "s");
    if (r->too_long)
        cli_print("Left out    %zu too long, the first on line %zu\n", r->too_long,
                  r->first_too_long);
    cli_print("Steps       %zu", r->steps);
    if (r->resumed_steps)
        cli_print(", %zu of them in an earlier run", r->resumed_steps);
    if (r->passed_tokens)
        cli_print(", at %.0f tokens/s", (double)r->passed_tokens / r->seconds);
    cli_print("\nLoss        %.3f at the end\n", r->loss);
    if (!isnan(r->validation_loss))
        cli_print("Validation  from %.3f to %.3f, on %zu of the dialogues\n",
                  r->validation_loss_before, r->validation_loss, r->validation_dialogues);
    cli_print("Use it with --adapter %s; loss.svg there is the plot.\n", out);
}

static int run(struct cli *cli, const model_flags *chosen, const char *data, const char *out,
               const ponder_train_options *options)
{
    ponder_error err;
    g_auto(model_source) source = {0};
    ponder_train_result result;
    if (!model_flags_read(chosen, cli, &source, &err) ||
        !ponder_train_adapter(&source.options, data, out, options, &result, &err))
        return cli_fail(cli, &err);
    if (cli->json) {
        g_autoptr(json_t) json = result_json(&result, out);
        cli_print_json(json);
    } else {
        print_result(&result, out);
    }
    return EXIT_DONE;
}

int command_train_adapter(struct cli *cli, int argc, char **argv)
{
    const ponder_train_options defaults = ponder_train_options_default();
    ponder_train_options o = defaults;
    g_autofree char *out = NULL, *encoding = NULL;
    gboolean skip_long = FALSE;
    gint64 seed = 0;
    o.rank = INT_MIN; /* these two mean that the flag was not given */
    o.alpha = NAN;
    const GOptionEntry flags[] = {
        {"out", 'o', 0, G_OPTION_ARG_FILENAME, &out, "The folder for the adapter", "DIR"},
        {"rank", 0, 0, G_OPTION_ARG_INT, &o.rank, "Rank of the adapter (16)", "N"},
        {"alpha", 0, 0, G_OPTION_ARG_DOUBLE, &o.alpha, "Its scale times its rank (32)", "X"},
        {"epochs", 0, 0, G_OPTION_ARG_INT, &o.epochs, "Passes over the data (1)", "N"},
        {"batch", 0, 0, G_OPTION_ARG_INT, &o.batch, "Dialogues in a step (4)", "N"},
        {"learning-rate", 0, 0, G_OPTION_ARG_DOUBLE, &o.learning_rate, "At its peak (0.0005)", "X"},
        {"warmup", 0, 0, G_OPTION_ARG_DOUBLE, &o.warmup,
         "Share of the steps over which it rises (0.05)", "X"},
        {"weight-decay", 0, 0, G_OPTION_ARG_DOUBLE, &o.weight_decay, "Of AdamW (0.01)", "X"},
        {"clip", 0, 0, G_OPTION_ARG_DOUBLE, &o.clip, "Largest norm of a gradient; 0 for any (1)",
         "X"},
        {"validation", 0, 0, G_OPTION_ARG_DOUBLE, &o.validation,
         "Share of the dialogues to keep back (0.05)", "X"},
        {"seed", 0, 0, G_OPTION_ARG_INT64, &seed, "The same seed gives the same adapter (0)", "N"},
        {"max-tokens", 0, 0, G_OPTION_ARG_INT, &o.max_tokens, "Longest example (8192)", "N"},
        {"skip-long", 0, 0, G_OPTION_ARG_NONE, &skip_long, "Leave out rows that are longer", NULL},
        {"save-every", 0, 0, G_OPTION_ARG_DOUBLE, &o.save_seconds, "Time between checkpoints (60)",
         "SECONDS"},
        {"encoding", 0, 0, G_OPTION_ARG_FILENAME, &encoding, "Of the data (UTF-8)", "NAME"},
        {0},
    };
    g_auto(model_flags) chosen = {0};
    const struct syntax syntax = {
        .usage = "train adapter DATA --out DIR",
        .summary = "Tunes a LoRA adapter on example dialogues. The same command resumes a run that "
                   "was stopped.",
        .min_operands = 1,
        .max_operands = 1,
        .flags = flags,
        .groups = (GOptionGroup *[]){model_flags_engine_group(&chosen), NULL},
    };
    ponder_error err;
    if (!cli_parse(cli, &syntax, &argc, argv, &err))
        return cli_fail(cli, &err);
    if (!out || (chosen.adapter && (o.rank != INT_MIN || !isnan(o.alpha)))) {
        error_set(&err, PONDER_ERROR_INPUT, "%s",
                  out ? "a run that goes on from --adapter keeps its rank and alpha"
                      : "name a folder for the adapter with --out");
        return cli_fail(cli, &err);
    }
    o.rank = o.rank == INT_MIN ? defaults.rank : o.rank;
    o.alpha = isnan(o.alpha) ? defaults.alpha : o.alpha;
    o.seed = (uint64_t)seed;
    o.skip_long = skip_long;
    o.encoding = encoding;
    return run(cli, &chosen, argv[1], out, &o);
}
