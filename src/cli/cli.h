/* What the commands share: flags, exit statuses and output. */
#pragma once

#include <stdio.h>

#include "base/json.h"

enum {
    EXIT_DONE = 0,
    EXIT_NO_ANSWER = 1, /* no answer found, or not equal */
    EXIT_BAD_INPUT = 2,
    EXIT_FAILED = 3, /* a model, store or network failure */
    EXIT_INTERRUPTED = 130,
};

struct bar;
struct synopsis;

/* One run of the command. */
struct cli {
    const ponder_cancel *cancel; /* fires on Ctrl-C and SIGTERM */
    gboolean json;
    gboolean quiet;
    struct bar *bar;
    struct synopsis *synopsis; /* if set, a command only describes itself there; see synopsis.h */
};

/* A command gets its own name as argv[0], and returns the exit status. It calls cli_parse() or
 * cli_run_action() before it does anything else: that is how the manual learns of its flags. */
int command_annotate(struct cli *cli, int argc, char **argv);
int command_ask(struct cli *cli, int argc, char **argv);
int command_bench(struct cli *cli, int argc, char **argv);
int command_check(struct cli *cli, int argc, char **argv);
int command_compare(struct cli *cli, int argc, char **argv);
int command_curate(struct cli *cli, int argc, char **argv);
int command_doctor(struct cli *cli, int argc, char **argv);
int command_eval(struct cli *cli, int argc, char **argv);
int command_export(struct cli *cli, int argc, char **argv);
int command_kb(struct cli *cli, int argc, char **argv);
int command_manual(struct cli *cli, int argc, char **argv);
int command_mcp(struct cli *cli, int argc, char **argv);
int command_serve(struct cli *cli, int argc, char **argv);
int command_solve(struct cli *cli, int argc, char **argv);
int command_train(struct cli *cli, int argc, char **argv);
int command_train_adapter(struct cli *cli, int argc, char **argv);
int command_train_verifier(struct cli *cli, int argc, char **argv);
int command_view(struct cli *cli, int argc, char **argv);

/* One of the things that a command can do, such as the `add` of `ponder kb add`. */
struct cli_action {
    const char *name;
    int (*run)(struct cli *cli, int argc, char **argv); /* gets `name` as argv[0] */
    const char *summary;                                /* a few words, for a list */
};

/* The commands of ponder itself. The table ends with {0}. */
extern const struct cli_action CLI_COMMANDS[];

#define CLI_SUMMARY "Makes a small language model search before it answers."

/* Prints a line for each action. */
void cli_list_actions(FILE *stream, const struct cli_action *actions);

/* Runs the action that argv[1] names, or lists them all for --help. argv[0] is the command's name,
 * and the table ends with {0}. Returns the exit status. */
int cli_run_action(struct cli *cli, const struct cli_action *actions, int argc, char **argv);

struct syntax {
    const char *usage; /* what follows "ponder", such as "kb search FILE QUERY" */
    const char *summary;
    int min_operands;
    int max_operands;
    /* Either may be NULL. Take text as G_OPTION_ARG_FILENAME, which leaves its bytes alone in
     * any locale. The list of groups ends with NULL, and cli_parse() takes them over. */
    const GOptionEntry *flags;
    GOptionGroup **groups;
};

/* Reads the flags, --json and --quiet among them, and leaves the operands in argv[1] onwards. */
bool cli_parse(struct cli *cli, const struct syntax *syntax, int *argc, char **argv,
               ponder_error *err);

/* Fails unless the value of `flag` lies from `min` to `max`. */
bool cli_check_range(const char *flag, double value, double min, double max, ponder_error *err);

/* Prints the error as one line and returns its exit status. */
int cli_fail(struct cli *cli, const ponder_error *err);

/* Prints to standard output, without anything that a terminal would obey. */
void cli_print(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Prints a value to standard output as one line of JSON. */
void cli_print_json(const json_t *value);

/* Writes a line to the FILE `stream`, for the exports of the library. */
bool cli_write_line(void *stream, const char *line);

/* Fails, once, if anything that was printed could not be written. */
bool cli_flush(ponder_error *err);

/* Has `print` print a result that took long and is stored nowhere. If standard output does not take
 * it, it is printed on standard error, and the call fails. */
bool cli_deliver(void (*print)(const void *data), const void *data, ponder_error *err);

/* Draws progress on standard error: a bar on a terminal, a line now and then elsewhere, nothing
 * under --quiet. */
ponder_progress cli_progress(struct cli *cli);

/* Takes an unfinished bar off the terminal, and releases it. */
void cli_progress_end(struct cli *cli);

/* Where a long run keeps its results until it is complete. The caller frees it. */
char *cli_resume_folder(void);
