/* ponder mcp */
#include "server/mcp.h"

#include <signal.h>
#include <unistd.h>

#include "cli/limit_flags.h"
#include "cli/solve_flags.h"
#include "cli/source_flags.h"

struct opening {
    const struct cli *cli;
    model_flags flags;
};

static ponder_model *open_model(void *data, const ponder_cancel *cancel, ponder_error *err)
{
    const struct opening *opening = data;
    struct cli cli = {.cancel = cancel, .quiet = opening->cli->quiet};
    ponder_model *model = model_flags_open(&opening->flags, &cli, err);
    cli_progress_end(&cli);
    return model;
}

int command_mcp(struct cli *cli, int argc, char **argv)
{
    g_auto(source_flags) sources = {0};
    g_auto(solve_flags) solving = {0};
    g_auto(model_flags) model_choice = {0};
    struct limits limits;
    const struct syntax syntax = {
        .usage = "mcp",
        .summary = "Offers solve, ask, search and check as MCP tools on standard input and output.",
        .groups =
            (GOptionGroup *[]){source_flags_group(&sources), solve_flags_group(&solving, true),
                               model_flags_group(&model_choice), limit_flags_group(&limits), NULL},
    };
    ponder_error err;
    if (!cli_parse(cli, &syntax, &argc, argv, &err) || !limit_flags_check(&limits, &err) ||
        !solve_flags_read(&solving, &err) ||
        !solve_flags_open_judge(&solving, &model_choice, cli, &err))
        return cli_fail(cli, &err);
    g_autoptr(ponder_source) source = NULL;
    if (source_flags_given(&sources) && !(source = source_flags_open(&sources, cli, &err)))
        return cli_fail(cli, &err);

    const struct mcp_options options = {
        .service = {NULL, source, limits, solve_flags_scoring(&solving),
                    solve_flags_prompts(&solving)},
        .open_model = open_model,
        .data = &(struct opening){cli, model_choice},
    };
    signal(SIGPIPE, SIG_IGN);
    mcp_serve(&options, STDIN_FILENO, STDOUT_FILENO, cli->cancel);
    return EXIT_DONE;
}
