/* Every command, action and flag, as the commands themselves declare them.
 *
 * Each command is run with `outline` set in its struct cli. cli_parse() and cli_run_action() then
 * note what they were given, and the command ends there. So the man page and the completions have
 * no list of their own to keep up. */
#pragma once

#include "cli/cli.h"

struct outline_flag {
    char *name;   /* without its dashes */
    char letter;  /* or 0 */
    char *value;  /* what it takes, such as "FILE"; or NULL */
    char **words; /* all that the value may be; or NULL */
    char *group;  /* such as "Model"; NULL for the command's own */
    char *description;
};

struct outline {
    char *path;          /* such as "kb add"; "" for ponder itself */
    const char *name;    /* its last word */
    const char *summary; /* a few words */
    GPtrArray *actions;  /* of struct outline */

    /* These are for one that has no actions. */
    char *usage;
    char *description;
    GPtrArray *flags; /* of struct outline_flag; the command's own come first */
};

/* The outline of ponder itself. */
struct outline *outline_new(void);
void outline_free(struct outline *outline);

void outline_add_actions(struct outline *outline, const struct cli_action *actions);
void outline_add_syntax(struct outline *outline, const struct syntax *syntax,
                        GOptionContext *context);

/* Lists `outline` and all below it, parents first. The array borrows them. */
GPtrArray *outline_flatten(const struct outline *outline);

/* These take such a list, and print to standard output. */
void print_man_page(const GPtrArray *outlines);
void print_bash_completion(const GPtrArray *outlines);
void print_zsh_completion(const GPtrArray *outlines);
void print_fish_completion(const GPtrArray *outlines);
