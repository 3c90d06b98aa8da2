#include "cli/cli.h"

int command_kb(struct cli *cli, int argc, char **argv)
{
    (void)argc, (void)argv;
    return cli_fail(cli, &(ponder_error){PONDER_ERROR_INPUT, "kb is not written yet"});
}
