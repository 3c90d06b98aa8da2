/* The progress bar. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/text.h"
#include "cli/cli.h"

#define BAR_CELLS 16
#define TASK_BYTES 28

struct bar {
    char *task;
    uint64_t first_done; /* a resumed task does not start from zero */
    double started;
    double drawn;
    bool visible;
};

static char *format_amount(uint64_t amount, ponder_unit unit)
{
    if (unit == PONDER_UNIT_BYTES)
        return g_format_size(amount);
    return g_strdup_printf("%" G_GUINT64_FORMAT, amount);
}

static char *describe(const struct bar *bar, uint64_t done, uint64_t total, ponder_unit unit)
{
    g_autofree char *task = text_one_line(bar->task, TASK_BYTES);
    g_autofree char *so_far = format_amount(done, unit);
    if (total == 0)
        return g_strdup_printf("%s %s", task, so_far);

    GString *line = g_string_new(task);
    g_string_append(line, " [");
    for (uint64_t cell = 0; cell < BAR_CELLS; cell++)
        g_string_append_c(line, cell < done * BAR_CELLS / total ? '#' : '-');
    g_autofree char *in_all = format_amount(total, unit);
    g_string_append_printf(line, "] %s/%s", so_far, in_all);
    if (done > bar->first_done && done < total) {
        double rate = (double)(done - bar->first_done) / (bar->drawn - bar->started);
        long left = (long)((double)(total - done) / rate);
        g_string_append_printf(line, " %ld:%02ld left", left / 60, left % 60);
    }
    return g_string_free(line, FALSE);
}

/* What follows a colon in a task's name is news, such as the loss, and not another task. */
static bool is_same_task(const char *a, const char *b)
{
    size_t length = strcspn(a, ":");
    return length == strcspn(b, ":") && strncmp(a, b, length) == 0;
}

static void report(void *data, const char *task, uint64_t done, uint64_t total, ponder_unit unit)
{
    struct cli *cli = data;
    double now = clock_seconds();
    if (!cli->bar || !is_same_task(cli->bar->task, task)) {
        cli_progress_end(cli);
        cli->bar = g_new(struct bar, 1);
        *cli->bar = (struct bar){g_strdup(task), done, now, now, false};
    }

    struct bar *bar = cli->bar;
    g_free(bar->task);
    bar->task = g_strdup(task);
    bool on_terminal = isatty(STDERR_FILENO);
    if (done == total) {
        cli_progress_end(cli);
    } else if (now - bar->drawn >= (on_terminal ? 0.1 : 10)) {
        bar->drawn = now;
        bar->visible = on_terminal;
        g_autofree char *line = describe(bar, done, total, unit);
        fprintf(stderr, on_terminal ? "\r%s\033[K" : "%s\n", line);
    }
}

ponder_progress cli_progress(struct cli *cli)
{
    return (ponder_progress){.report = cli->quiet ? NULL : report, .data = cli};
}

void cli_progress_end(struct cli *cli)
{
    if (!cli->bar)
        return;
    if (cli->bar->visible)
        fputs("\r\033[K", stderr);
    g_free(cli->bar->task);
    g_clear_pointer(&cli->bar, g_free);
}
