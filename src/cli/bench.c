#include "cli/cli.h"

int command_bench(struct cli *cli, int argc, char **argv)
{
    (void)argc, (void)argv;
    return cli_fail(cli, &(ponder_error){PONDER_ERROR_INPUT, "bench is not written yet"});
}
