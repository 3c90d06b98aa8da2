#include "cli/search_run.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"
#include "base/input.h"
#include "base/task.h"
#include "base/trace.h"
#include "cli/output_file.h"

/* How every trace that we write begins. */
#define TRACE_START "{\"format\": \"" TRACE_FORMAT "\""
#define TRACE_NOUN "a trace"

char *search_read_task(const struct cli *cli, const char *operand, const char *what,
                       ponder_error *err)
{
    if (strcmp(operand, "-") != 0)
        return task_clean(operand, what, err);

    const struct input_options options = {.cancel = cli->cancel};
    g_autofree char *text = input_read_start("-", &options, TASK_MAX_BYTES, err);
    return text ? task_clean(text, what, err) : NULL;
}

bool search_check_trace_path(const char *path, ponder_error *err)
{
    return !path || output_file_check(path, TRACE_START, TRACE_NOUN, err);
}

static bool write_trace(const ponder_trace *trace, const char *path, ponder_error *err)
{
    g_autofree char *json = ponder_trace_json(trace);
    g_autofree char *line = g_strconcat(json, "\n", NULL);
    return output_file_write(path, TRACE_START, TRACE_NOUN, line, err);
}

static bool print_result(const struct cli *cli, json_t *json, char *text, ponder_error *err)
{
    if (cli->json)
        cli_print_json(json);
    else
        cli_print("%s\n", text);
    json_decref(json);
    g_free(text);
    return cli_flush(err);
}

static const char *why_stopped(ponder_stop stop)
{
    static const char *const REASONS[] = {
        [PONDER_STOP_DONE] = NULL,
        [PONDER_STOP_STEPS] = "stopped at --max-steps",
        [PONDER_STOP_BUDGET] = "stopped: --budget does not cover another request",
        [PONDER_STOP_TIMEOUT] = "stopped at --timeout",
        [PONDER_STOP_CANCELLED] = "interrupted",
        [PONDER_STOP_CONTEXT] = "stopped: the model's context is full",
        [PONDER_STOP_FAILED] = NULL,
    };
    return REASONS[stop];
}

int search_conclude(struct cli *cli, const ponder_trace *trace, const char *trace_path,
                    json_t *json, char *text)
{
    /* The trace comes first, since printing to a closed pipe ends the process. */
    ponder_error err;
    bool stored = !trace_path || write_trace(trace, trace_path, &err);
    bool printed = print_result(cli, json, text, stored ? &err : NULL);

    const ponder_usage *usage = &trace->usage;
    bool answered = trace_step(trace, 0)->answer || trace->is_open;
    if (!cli->quiet)
        fprintf(stderr,
                "%.1f s · calls %" G_GUINT64_FORMAT " · tokens read %" G_GUINT64_FORMAT
                " (%" G_GUINT64_FORMAT " cached), written %" G_GUINT64_FORMAT "\n",
                usage->seconds, usage->calls, usage->prompt_tokens, usage->cached_tokens,
                usage->completion_tokens);
    if (why_stopped(trace->stop))
        fprintf(stderr, "ponder: %s%s\n", why_stopped(trace->stop),
                answered ? "; this is the best answer so far" : "");

    if (!stored || !printed)
        return cli_fail(cli, &err);
    if (trace->stop == PONDER_STOP_CANCELLED)
        return EXIT_INTERRUPTED;
    return answered ? EXIT_DONE : EXIT_NO_ANSWER;
}
