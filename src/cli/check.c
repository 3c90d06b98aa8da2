#include "cli/cli.h"

int command_check(struct cli *cli, int argc, char **argv)
{
    (void)argc, (void)argv;
    return cli_fail(cli, &(ponder_error){PONDER_ERROR_INPUT, "check is not written yet"});
}
