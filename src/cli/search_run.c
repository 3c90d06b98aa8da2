#include "cli/search_run.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file_start.h"
#include "base/input.h"
#include "base/task.h"
#include "base/trace.h"

/* How every trace that we write begins. */
#define TRACE_START "{\"format\": \"" TRACE_FORMAT "\""

char *search_read_task(const struct cli *cli, const char *operand, const char *what,
                       ponder_error *err)
{
    if (strcmp(operand, "-") != 0)
        return task_clean(operand, what, err);

    const struct input_options options = {.name = "standard input", .cancel = cli->cancel};
    g_autoptr(input) in = input_open("-", &options, err);
    bool found = false;
    if (!in || !input_next(in, &found, err) || (found && !input_fill(in, TASK_MAX_BYTES + 1, err)))
        return NULL;
    return task_clean(found ? input_window(in)->text : "", what, err);
}

static bool cannot_write(const char *path, int number, ponder_status status, ponder_error *err)
{
    return error_set(err, status, "cannot write the trace to %s: %s", path, g_strerror(number));
}

bool search_check_trace_path(const char *path, ponder_error *err)
{
    if (!path)
        return true;

    struct stat info;
    if (stat(path, &info) != 0) {
        FILE *probe = fopen(path, "wx");
        if (!probe)
            return cannot_write(path, errno, PONDER_ERROR_INPUT, err);
        fclose(probe);
        remove(path);
        return true;
    }
    if (S_ISDIR(info.st_mode))
        return cannot_write(path, EISDIR, PONDER_ERROR_INPUT, err);
    if (access(path, W_OK) != 0)
        return cannot_write(path, errno, PONDER_ERROR_INPUT, err);
    if (S_ISREG(info.st_mode) && info.st_size > 0 && !file_starts_with(path, TRACE_START))
        return error_set(err, PONDER_ERROR_INPUT,
                         "%s exists and is not a trace; remove it, or give --trace another name",
                         path);
    return true;
}

static bool write_trace(const ponder_trace *trace, const char *path, ponder_error *err)
{
    FILE *file = fopen(path, "w");
    if (!file)
        return cannot_write(path, errno, PONDER_ERROR_STORE, err);
    char *json = ponder_trace_json(trace);
    bool written = fprintf(file, "%s\n", json) >= 0;
    ponder_string_free(json);
    return (fclose(file) == 0 && written) || cannot_write(path, errno, PONDER_ERROR_STORE, err);
}

void search_print(const struct cli *cli, json_t *json, char *text)
{
    if (cli->json)
        cli_print_json(json);
    else
        cli_print("%s\n", text);
    json_decref(json);
    g_free(text);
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

int search_conclude(struct cli *cli, const ponder_trace *trace, const char *trace_path)
{
    fflush(stdout);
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

    ponder_error err;
    if (trace_path && !write_trace(trace, trace_path, &err))
        return cli_fail(cli, &err);
    if (trace->stop == PONDER_STOP_CANCELLED)
        return EXIT_INTERRUPTED;
    return answered ? EXIT_DONE : EXIT_NO_ANSWER;
}
