/* The search's thread turns the trace into rows, and a thread of our own paints them, so that the
 * clock runs while the search waits for the model.
 *
 * Between frames the cursor rests at the top of the tree. A frame then needs no memory of the
 * last one, and survives a resize or an echoed ^C. */
#include "cli/live_tree.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/environment.h"
#include "base/trace_rows.h"

#define FRAME_MS 125
#define LOG_COLUMNS 120

#define ERASE_BELOW "\033[J"
#define ERASE_RIGHT "\033[K"
#define WRAP_OFF "\033[?7l" /* in case the terminal draws a character wider than we reckon */
#define WRAP_ON "\033[?7h"
#define PLAIN "\033[0m"
#define BOLD "\033[1m"
#define DIM "\033[2m"
#define GREEN "\033[32m"
#define CYAN "\033[36m"

struct live_tree {
    bool quiet;
    bool on_terminal;
    bool colour;
    double started;
    double timeout_seconds; /* or 0 */
    GPtrArray *logged;      /* off a terminal: the last line written for each step */

    GThread *painter;
    GMutex lock; /* guards the rest */
    GCond wake;
    bool ending;
    GPtrArray *rows; /* those around the focus; all of them at the end */
    GPtrArray *styles;
    size_t focus;   /* the row that changed last */
    size_t n_steps; /* in the whole tree */
    double progress;
    double longest_seconds; /* that the search may take in all, at its pace; 0 if unknown */
};

static struct winsize terminal_size(void)
{
    struct winsize size = {0};
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0 || size.ws_row == 0)
        return (struct winsize){.ws_row = 24, .ws_col = 80};
    return size;
}

static const char *style_of(const struct step *step)
{
    if (step->kind == STEP_TASK)
        return BOLD;
    if (step->chosen)
        return GREEN;
    if (step->state == STEP_RUNNING)
        return CYAN;
    return step->state == STEP_DONE && step->kind != STEP_DUMMY ? PLAIN : DIM;
}

/* The last column stays empty: terminals differ in what erasing does once it is filled. */
static void add_line(const live_tree *tree, GString *frame, const char *style, const char *text)
{
    g_autofree char *fitted = trace_fit_row(text, MAX(terminal_size().ws_col, 2) - 1);
    g_string_append_printf(frame, "%s%s%s" ERASE_RIGHT, tree->colour ? style : "", fitted,
                           tree->colour ? PLAIN : "");
}

static void add_rows(const live_tree *tree, GString *frame, size_t first, size_t count)
{
    for (size_t i = first; i < first + count; i++) {
        add_line(tree, frame, tree->styles->pdata[i], tree->rows->pdata[i]);
        g_string_append_c(frame, '\n');
    }
}

/* Paints as many rows around the focus as fit above a line of status. */
static void paint(const live_tree *tree)
{
    size_t total = tree->rows->len;
    size_t count = MIN(total, (size_t)terminal_size().ws_row - 1);
    size_t first = MIN(tree->focus - MIN(tree->focus, count / 2), total - count);

    g_autoptr(GString) status = g_string_new(NULL);
    double elapsed = clock_seconds() - tree->started;
    g_string_printf(status, "%.0f s", elapsed);
    if (tree->longest_seconds > elapsed)
        g_string_append_printf(status, " · up to %.0f s left",
                               ceil(tree->longest_seconds - elapsed));
    if (count < tree->n_steps)
        g_string_append_printf(status, " · %zu more rows", tree->n_steps - count);
    g_string_append(status, " · Ctrl-C gives the best so far");

    g_autoptr(GString) frame = g_string_new("\r" WRAP_OFF);
    add_rows(tree, frame, first, count);
    add_line(tree, frame, DIM, status->str);
    g_string_append(frame, ERASE_BELOW WRAP_ON "\r");
    if (count > 0)
        g_string_append_printf(frame, "\033[%zuA", count);
    fputs(frame->str, stderr);
}

static void *keep_painting(void *data)
{
    live_tree *tree = data;
    g_mutex_lock(&tree->lock);
    while (!tree->ending) {
        paint(tree);
        g_cond_wait_until(&tree->wake, &tree->lock,
                          g_get_monotonic_time() + FRAME_MS * G_TIME_SPAN_MILLISECOND);
    }
    g_mutex_unlock(&tree->lock);
    return NULL;
}

static void stop_painting(live_tree *tree)
{
    if (!tree->painter)
        return;
    g_mutex_lock(&tree->lock);
    tree->ending = true;
    g_cond_signal(&tree->wake);
    g_mutex_unlock(&tree->lock);
    g_thread_join(g_steal_pointer(&tree->painter));
    /* Erasing from the screen's very corner makes some terminals keep it in their history. */
    fputs("\r " ERASE_BELOW "\r", stderr);
}

static void take_progress(live_tree *tree, double progress)
{
    if (progress <= tree->progress)
        return;
    double longest = (clock_seconds() - tree->started) / progress;
    tree->progress = progress;
    tree->longest_seconds =
        tree->timeout_seconds > 0 ? fmin(longest, tree->timeout_seconds) : longest;
}

/* While the search runs, rows that are more than a screen from the focus cannot be seen. */
static void take_rows(live_tree *tree, const ponder_trace *trace, size_t changed)
{
    g_autoptr(GPtrArray) order = trace_row_order(trace);
    guint focus = 0;
    g_ptr_array_find(order, trace_step(trace, changed), &focus);
    struct winsize size = terminal_size();
    size_t reach = trace->finished ? order->len : size.ws_row;
    size_t first = focus - MIN(focus, reach), end = MIN(focus + reach, order->len);

    g_mutex_lock(&tree->lock);
    take_progress(tree, trace->progress);
    g_ptr_array_set_size(tree->rows, 0);
    g_ptr_array_set_size(tree->styles, 0);
    tree->focus = focus - first;
    tree->n_steps = order->len;
    for (size_t i = first; i < end; i++) {
        const struct step *step = order->pdata[i];
        if (trace->finished && step->state == STEP_RUNNING && !step->tool)
            continue;
        g_ptr_array_add(tree->rows, trace_row(step, size.ws_col));
        g_ptr_array_add(tree->styles, (void *)style_of(step));
    }
    g_mutex_unlock(&tree->lock);
}

static void redraw(live_tree *tree, const ponder_trace *trace, size_t changed)
{
    take_rows(tree, trace, changed);
    if (trace->finished) {
        stop_painting(tree);
        g_autoptr(GString) frame = g_string_new(NULL);
        add_rows(tree, frame, 0, tree->rows->len);
        fputs(frame->str, stderr);
    } else if (!tree->painter) {
        tree->painter = g_thread_new("live tree", keep_painting, tree);
    }
}

/* Writes a step when it is finished, and again whenever its line changes. */
static void log_step(live_tree *tree, const struct step *step)
{
    if (step->kind == STEP_TASK || step->state == STEP_RUNNING)
        return;
    g_autofree char *description = trace_describe(step);
    g_autofree char *line = trace_fit_row(description, LOG_COLUMNS);
    g_ptr_array_set_size(tree->logged, (int)MAX(tree->logged->len, step->index + 1));
    char **logged = (char **)&tree->logged->pdata[step->index];
    if (g_strcmp0(*logged, line) == 0)
        return;
    fprintf(stderr, "%s\n", line);
    g_free(*logged);
    *logged = g_steal_pointer(&line);
}

static void changed(void *data, const ponder_trace *trace, size_t step)
{
    live_tree *tree = data;
    if (tree->on_terminal)
        redraw(tree, trace, step);
    else
        log_step(tree, trace_step(trace, step));
}

live_tree *live_tree_new(const struct cli *cli, double timeout_seconds)
{
    live_tree *tree = g_new(live_tree, 1);
    *tree = (live_tree){
        .quiet = cli->quiet,
        .on_terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
        .colour = !environment_get("NO_COLOR"),
        .started = clock_seconds(),
        .timeout_seconds = timeout_seconds,
        .longest_seconds = timeout_seconds,
        .logged = g_ptr_array_new_with_free_func(g_free),
        .rows = g_ptr_array_new_with_free_func(g_free),
        .styles = g_ptr_array_new(),
    };
    g_mutex_init(&tree->lock);
    g_cond_init(&tree->wake);
    return tree;
}

ponder_listener live_tree_listener(live_tree *tree)
{
    return (ponder_listener){.changed = tree->quiet ? NULL : changed, .data = tree};
}

void live_tree_free(live_tree *tree)
{
    stop_painting(tree);
    g_mutex_clear(&tree->lock);
    g_cond_clear(&tree->wake);
    g_ptr_array_unref(tree->logged);
    g_ptr_array_unref(tree->rows);
    g_ptr_array_unref(tree->styles);
    g_free(tree);
}
