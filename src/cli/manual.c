/* `ponder manual man|bash|zsh|fish` */
#include "cli/synopsis.h"

static int print_with(void (*print)(const GPtrArray *synopses), const char *summary,
                      struct cli *cli, int argc, char **argv)
{
    g_autofree char *usage = g_strconcat("manual ", argv[0], NULL);
    const struct syntax syntax = {.usage = usage, .summary = summary};
    ponder_error err;
    if (!cli_parse(cli, &syntax, &argc, argv, &err))
        return cli_fail(cli, &err);
    struct synopsis *root = synopsis_new();
    g_autoptr(GPtrArray) synopses = synopsis_flatten(root);
    print(synopses);
    synopsis_free(root);
    return EXIT_DONE;
}

static int manual_man(struct cli *cli, int argc, char **argv)
{
    return print_with(print_man_page, "Prints the man page; `man -l -` shows it.", cli, argc, argv);
}

static int manual_bash(struct cli *cli, int argc, char **argv)
{
    return print_with(print_bash_completion, "Prints a script for bash to source.", cli, argc,
                      argv);
}

static int manual_zsh(struct cli *cli, int argc, char **argv)
{
    return print_with(print_zsh_completion, "Prints a function to keep as _ponder on zsh's fpath.",
                      cli, argc, argv);
}

static int manual_fish(struct cli *cli, int argc, char **argv)
{
    return print_with(print_fish_completion, "Prints a script for fish to source.", cli, argc,
                      argv);
}

int command_manual(struct cli *cli, int argc, char **argv)
{
    static const struct cli_action actions[] = {
        {"man", manual_man, "Print the man page"},
        {"bash", manual_bash, "Print the completions for bash"},
        {"zsh", manual_zsh, "Print the completions for zsh"},
        {"fish", manual_fish, "Print the completions for fish"},
        {0},
    };
    return cli_run_action(cli, actions, argc, argv);
}
