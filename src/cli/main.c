/* The `ponder` command: picks a subcommand, and owns the signals and the exit status. */
#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/error.h"
#include "cli/cli.h"

const struct cli_action CLI_COMMANDS[] = {
    {"solve", command_solve, "Solve a maths problem"},
    {"ask", command_ask, "Answer a question from a trusted base"},
    {"kb", command_kb, "Build and search a base"},
    {"check", command_check, "Compare a maths answer with the right one"},
    {"curate", command_curate, "Build a base of reliable answers from a dialogue log"},
    {"annotate", command_annotate, "Write example searches to train on"},
    {"export", command_export, "Turn traces into training data"},
    {"train", command_train, "Train an adapter or a verifier"},
    {"compare", command_compare, "Judge two files of answers side by side"},
    {"eval", command_eval, "Score methods on a data set"},
    {"serve", command_serve, "Serve the searches to OpenAI clients and a web page"},
    {"mcp", command_mcp, "Offer the searches as MCP tools"},
    {"view", command_view, "Write a trace as a web page"},
    {"bench", command_bench, "Time the built-in engine"},
    {"doctor", command_doctor, "Report what a model's back end can do"},
    {"manual", command_manual, "Print the man page, or a shell's completions"},
    {0},
};

/* A signal handler takes no argument of ours, so this is the one global. */
static ponder_cancel *interrupt;

static void on_signal(int number)
{
    (void)number;
    ponder_cancel_request(interrupt);
}

/* The first signal asks the command to wind up; a second one ends it at once. */
static void catch_signals(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    /* A file past `ulimit -f` is then reported as a full disk is. */
    signal(SIGXFSZ, SIG_IGN);
}

/* A file that took the number of a closed stream would have messages written into it. */
static void hold_standard_streams(void)
{
    int descriptor = 0;
    while ((descriptor = open("/dev/null", O_RDONLY)) >= 0 && descriptor <= STDERR_FILENO)
        continue;
    if (descriptor >= 0)
        close(descriptor);
}

static void print_help(FILE *stream)
{
    fputs("Usage: ponder COMMAND [OPTION...]\n\n" CLI_SUMMARY "\n\n", stream);
    cli_list_actions(stream, CLI_COMMANDS);
    fputs("\n`ponder COMMAND --help` lists a command's options.\n", stream);
}

static int dispatch(struct cli *cli, int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_BAD_INPUT;
    }
    if (g_strv_contains((const char *[]){"help", "--help", "-h", NULL}, argv[1])) {
        print_help(stdout);
        return EXIT_DONE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        cli_print("ponder %s\n", ponder_version());
        return EXIT_DONE;
    }
    for (const struct cli_action *command = CLI_COMMANDS; command->name; command++)
        if (strcmp(argv[1], command->name) == 0)
            return command->run(cli, argc - 1, argv + 1);

    ponder_error err;
    error_set(&err, PONDER_ERROR_INPUT, "there is no command \"%s\"; see ponder --help", argv[1]);
    return cli_fail(cli, &err);
}

int main(int argc, char **argv)
{
    /* Only the character set follows the locale: numbers keep their decimal point. */
    setlocale(LC_CTYPE, "");
    hold_standard_streams();
    interrupt = ponder_cancel_new();
    catch_signals();

    struct cli cli = {.cancel = interrupt};
    int status = dispatch(&cli, argc, argv);
    cli_progress_end(&cli);

    ponder_error err;
    return cli_flush(&err) ? status : cli_fail(&cli, &err);
}
