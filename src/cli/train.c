/* `ponder train adapter|verifier` */
#include "cli/cli.h"

int command_train(struct cli *cli, int argc, char **argv)
{
    static const struct cli_action actions[] = {
        {"adapter", command_train_adapter, "Tune a LoRA adapter on example dialogues"},
        {"verifier", command_train_verifier, "Train a verifier of solutions"},
        {0},
    };
    return cli_run_action(cli, actions, argc, argv);
}
