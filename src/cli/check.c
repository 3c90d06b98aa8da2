#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/records.h"
#include "base/text.h"
#include "cli/cli.h"
#include "front/results.h"

enum { SHOWN_BYTES = 200 };

static int check_pairs(struct cli *cli, const char *path, struct records_options options,
                       bool with_steps)
{
    enum { GOLD, PREDICTION };
    static const char *const columns[] = {"gold", "prediction|response", NULL};
    options.columns = columns;
    options.headerless_columns = 2;
    options.cancel = cli->cancel;

    ponder_error err;
    g_autoptr(records) reader = records_open(path, &options, &err);
    if (!reader)
        return cli_fail(cli, &err);
    while (!ferror(stdout) && records_next(reader)) {
        const char *gold = records_text(reader, GOLD), *text = records_text(reader, PREDICTION);
        /* A null prediction is a model that gave no answer. */
        if (!gold || (!text && (records_value(reader, PREDICTION) ||
                                !records_has_column(reader, PREDICTION)))) {
            records_fail(reader, &err, "\"%s\" is missing, or is neither text nor a number",
                         gold ? "prediction" : "gold");
            return cli_fail(cli, &err);
        }
        g_autoptr(json_t) result = result_check_json(gold, text ? text : "", with_steps);
        cli_print_json(result);
    }
    return records_finish(reader, &err) ? EXIT_DONE : cli_fail(cli, &err);
}

static void print_result(const json_t *result)
{
    const json_t *steps = json_object_get(result, "false_steps"),
                 *equal = json_object_get(result, "equal");
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        g_autofree char *shown = text_one_line(json_get_string(step, "step"), SHOWN_BYTES);
        cli_print("false step: %s (should be %s)\n", shown, json_get_string(step, "value"));
    }
    if (json_is_array(steps) && json_array_size(steps) == 0)
        cli_print("no false step\n");

    const char *answer = json_get_string(result, "answer"),
               *refused = json_get_string(result, "refused");
    g_autofree char *shown = answer ? text_one_line(answer, SHOWN_BYTES) : NULL;
    if (json_is_true(equal))
        cli_print("equal\n");
    else if (equal && refused)
        cli_print("not shown to be equal: %s\n", refused);
    else if (equal && shown)
        cli_print("not equal: the text answers %s\n", shown);
    else if (equal)
        cli_print("not equal\n");
}

static int check_one(struct cli *cli, const char *gold, const char *text, bool with_steps)
{
    g_autoptr(json_t) result = result_check_json(gold, text, with_steps);
    const json_t *steps = json_object_get(result, "false_steps");
    if (json_is_null(steps)) {
        ponder_error err;
        error_set(&err, PONDER_ERROR_INPUT, "%s", json_get_string(result, "refused"));
        return cli_fail(cli, &err);
    }
    result_check_add_answer(result, text);
    if (cli->json)
        cli_print_json(result);
    else
        print_result(result);
    bool passed =
        gold ? json_is_true(json_object_get(result, "equal")) : json_array_size(steps) == 0;
    return passed ? EXIT_DONE : EXIT_NO_ANSWER;
}

/* Answers often start with a minus, which would pass for a flag. A space hides it while the flags
 * are read; operand() takes the space off again. */
static void hide_minus_signs(int argc, char **argv, GPtrArray *hidden)
{
    for (int i = 1; i < argc; i++) {
        const char *arg = argv[i];
        if (arg[0] != '-' || !arg[1] || arg[1] == '-' || (strchr("qh?", arg[1]) && !arg[2]))
            continue;
        argv[i] = g_strconcat(" ", arg, NULL);
        g_ptr_array_add(hidden, argv[i]);
    }
}

static const char *operand(const char *arg, GPtrArray *hidden)
{
    return arg + g_ptr_array_find(hidden, arg, NULL);
}

static bool check_operands(int count, bool has_pairs, bool with_steps, const char *first,
                           ponder_error *err)
{
    if (has_pairs)
        return count == 0 || error_set(err, PONDER_ERROR_INPUT, "--pairs takes no GOLD or TEXT");
    if (count < (with_steps ? 1 : 2))
        return error_set(
            err, PONDER_ERROR_INPUT,
            "an argument is missing; give GOLD and TEXT, --steps TEXT, or --pairs FILE");
    if (count == 2 && !first[strspn(first, " \t\r\n")])
        return error_set(err, PONDER_ERROR_INPUT,
                         "the gold answer is empty; put single quotes round text that has a $");
    return true;
}

int command_check(struct cli *cli, int argc, char **argv)
{
    g_autofree char *pairs = NULL;
    g_autofree char *columns = NULL;
    g_autofree char *encoding = NULL;
    gboolean with_steps = FALSE;
    const GOptionEntry flags[] = {
        {"steps", 0, 0, G_OPTION_ARG_NONE, &with_steps,
         "List the text's false arithmetic; GOLD may then be left out", NULL},
        {"pairs", 0, 0, G_OPTION_ARG_FILENAME, &pairs,
         "Check each gold and prediction in a JSON Lines or CSV file", "FILE"},
        {"columns", 0, 0, G_OPTION_ARG_FILENAME, &columns, "Name the file's columns",
         "gold=A,prediction=B"},
        {"encoding", 0, 0, G_OPTION_ARG_FILENAME, &encoding,
         "The encoding of the input, if it is not UTF-8", "NAME"},
        {0},
    };
    const struct syntax syntax = {
        .usage = "check GOLD TEXT|- | --steps TEXT|- | --pairs FILE",
        .summary = "Tell whether a text's final answer equals the gold answer.",
        .max_operands = 2,
        .flags = flags,
    };
    g_autoptr(GPtrArray) hidden = g_ptr_array_new_with_free_func(g_free);
    hide_minus_signs(argc, argv, hidden);
    ponder_error err;
    if (!cli_parse(cli, &syntax, &argc, argv, &err) ||
        !check_operands(argc - 1, pairs != NULL, with_steps, argv[argc > 1], &err))
        return cli_fail(cli, &err);
    if (pairs)
        return check_pairs(
            cli, pairs,
            (struct records_options){.mapping = columns ? columns : "", .encoding = encoding},
            with_steps);

    const char *text = operand(argv[argc - 1], hidden);
    g_autofree char *piped = NULL;
    const struct input_options options = {.encoding = encoding, .cancel = cli->cancel};
    if (strcmp(text, "-") == 0 &&
        !(text = piped = input_read_start("-", &options, PONDER_CHECK_MAX_BYTES, &err)))
        return cli_fail(cli, &err);
    return check_one(cli, argc == 3 ? operand(argv[1], hidden) : NULL, text, with_steps);
}
