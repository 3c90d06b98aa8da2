#include "cli/cli.h"

int command_ask(struct cli *cli, int argc, char **argv)
{
    (void)argc, (void)argv;
    return cli_fail(cli, &(ponder_error){PONDER_ERROR_INPUT, "ask is not written yet"});
}
