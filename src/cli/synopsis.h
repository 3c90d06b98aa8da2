/* Every command, action and flag, as the commands themselves declare them.
 *
 * Each command is run with `synopsis` set in its struct cli. cli_parse() and cli_run_action() then
 * note what they were given, and the command ends there. So the man page and the completions have
 * no list of their own to keep up. */
#pragma once

#include "cli/cli.h"

struct synopsis_flag {
    char *name;   /* without its dashes */
    char letter;  /* or 0 */
    char *value;  /* what it takes, such as "FILE"; or NULL */
    char **words; /* all that the value may be; or NULL */
    char *group;  /* such as "Model"; NULL for the command's own */
    char *description;
};

struct synopsis {
    char *path;          /* such as "kb add"; "" for ponder itself */
    const char *name;    /* its last word */
    const char *summary; /* a few words */
    GPtrArray *actions;  /* of struct synopsis */

    /* These are for one that has no actions. */
    char *usage;
    char *description;
    GPtrArray *flags; /* of struct synopsis_flag; the command's own come first */
};

/* The synopsis of ponder itself. */
struct synopsis *synopsis_new(void);
void synopsis_free(struct synopsis *synopsis);

void synopsis_add_actions(struct synopsis *synopsis, const struct cli_action *actions);
void synopsis_add_syntax(struct synopsis *synopsis, const struct syntax *syntax,
                         GOptionContext *context);

/* Lists `synopsis` and all below it, parents first. The array borrows them. */
GPtrArray *synopsis_flatten(const struct synopsis *synopsis);

/* These take such a list, and print to standard output. */
void print_man_page(const GPtrArray *synopses);
void print_bash_completion(const GPtrArray *synopses);
void print_zsh_completion(const GPtrArray *synopses);
void print_fish_completion(const GPtrArray *synopses);
