#include "base/error.h"
#include "cli/cli.h"

int command_curate(struct cli *cli, int argc, char **argv)
{
    (void)argc;
    ponder_error err;
    error_set(&err, PONDER_ERROR_INPUT, "%s is not built yet", argv[0]);
    return cli_fail(cli, &err);
}
