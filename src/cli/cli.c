#include "cli/cli.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/synopsis.h"

static bool is_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

void cli_list_actions(FILE *stream, const struct cli_action *actions)
{
    for (const struct cli_action *action = actions; action->name; action++)
        fprintf(stream, "  %-11s%s\n", action->name, action->summary);
}

int cli_run_action(struct cli *cli, const struct cli_action *actions, int argc, char **argv)
{
    if (cli->synopsis) {
        synopsis_add_actions(cli->synopsis, actions);
        return EXIT_DONE;
    }
    const char *name = argc > 1 ? argv[1] : "";
    if (is_help(name)) {
        cli_print("Usage: ponder %s ACTION [OPTION...]\n\n", argv[0]);
        cli_list_actions(stdout, actions);
        cli_print("\n`ponder %s ACTION --help` lists an action's options.\n", argv[0]);
        return EXIT_DONE;
    }
    g_autoptr(GString) names = g_string_new(NULL);
    for (const struct cli_action *action = actions; action->name; action++) {
        if (strcmp(name, action->name) == 0)
            return action->run(cli, argc - 1, argv + 1);
        if (action != actions)
            g_string_append(names, action[1].name ? ", " : " or ");
        g_string_append(names, action->name);
    }
    ponder_error err;
    error_set(&err, PONDER_ERROR_INPUT, "%s takes %s first; see `ponder %s --help`", argv[0],
              names->str, argv[0]);
    return cli_fail(cli, &err);
}

/* GLib leaves the "--" that ends the flags in place when an operand starts with a dash. */
static void drop_separator(int *argc, char **argv)
{
    for (int i = 1; i < *argc; i++) {
        if (strcmp(argv[i], "--") == 0) {
            memmove(argv + i, argv + i + 1, (*argc - i - 1) * sizeof *argv);
            argv[--*argc] = NULL;
            return;
        }
    }
}

bool cli_parse(struct cli *cli, const struct syntax *syntax, int *argc, char **argv,
               ponder_error *err)
{
    const GOptionEntry common[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &cli->json, "Print the result as JSON", NULL},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &cli->quiet, "Show no progress", NULL},
        {0},
    };
    g_autofree char *usage = g_strconcat("ponder ", syntax->usage, NULL);
    g_set_prgname(usage);
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, syntax->summary);
    if (syntax->flags)
        g_option_context_add_main_entries(context, syntax->flags, NULL);
    g_option_context_add_main_entries(context, common, NULL);
    for (GOptionGroup **group = syntax->groups; group && *group; group++)
        g_option_context_add_group(context, *group);

    if (cli->synopsis) {
        synopsis_add_syntax(cli->synopsis, syntax, context);
        return error_set(err, PONDER_ERROR_CANCELLED, "the command was only described");
    }

    /* --help shows every group; GLib's own shows only the first. */
    for (int i = 1; i < *argc && strcmp(argv[i], "--") != 0; i++)
        if (syntax->groups && is_help(argv[i]))
            argv[i] = "--help-all";

    g_autoptr(GError) problem = NULL;
    if (!g_option_context_parse(context, argc, &argv, &problem))
        return error_set(err, PONDER_ERROR_INPUT,
                         "%s; see --help, and put -- before text that starts with a dash",
                         problem->message);
    drop_separator(argc, argv);
    if (*argc - 1 < syntax->min_operands)
        return error_set(err, PONDER_ERROR_INPUT, "an argument is missing; usage: %s", usage);
    if (*argc - 1 > syntax->max_operands)
        return error_set(err, PONDER_ERROR_INPUT,
                         "too many arguments (quote text that has spaces); usage: %s", usage);
    return true;
}

bool cli_check_range(const char *flag, double value, double min, double max, ponder_error *err)
{
    if (value >= min && value <= max)
        return true;
    return error_set(err, PONDER_ERROR_INPUT, "%s must be from %.15g to %.15g, not %.15g", flag,
                     min, max, value);
}

int cli_fail(struct cli *cli, const ponder_error *err)
{
    cli_progress_end(cli);
    if (!cli->synopsis)
        fprintf(stderr, "ponder: %s\n", err->message);
    if (err->status == PONDER_ERROR_CANCELLED)
        return EXIT_INTERRUPTED;
    bool is_input = err->status == PONDER_ERROR_INPUT || err->status == PONDER_ERROR_CONTEXT;
    return is_input ? EXIT_BAD_INPUT : EXIT_FAILED;
}

void cli_print(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);

    g_autofree char *printable = text_printable(text);
    fputs(printable, stdout);
}

void cli_print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_REAL_PRECISION(10));
    putchar('\n');
}

bool cli_write_line(void *stream, const char *line)
{
    return fputs(line, stream) >= 0 && fputc('\n', stream) >= 0;
}

bool cli_flush(ponder_error *err)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return true;
    error_set(err, PONDER_ERROR_STORE, "cannot write the result: %s", g_strerror(errno));
    clearerr(stdout);
    return false;
}

bool cli_deliver(void (*print)(const void *data), const void *data, ponder_error *err)
{
    signal(SIGPIPE, SIG_IGN);
    print(data);
    if (cli_flush(err))
        return true;
    dup2(STDERR_FILENO, STDOUT_FILENO);
    print(data);
    cli_flush(NULL);
    return false;
}

char *cli_resume_folder(void)
{
    return g_build_filename(g_get_user_cache_dir(), "ponder", "runs", NULL);
}
