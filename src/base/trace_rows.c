#include "base/trace_rows.h"

#include <string.h>

#include "base/text.h"

#define DESCRIPTION_BYTES 400
#define ANSWER_BYTES 60

static void describe_solution(GString *line, const struct step *step)
{
    g_autofree char *answer = step->answer ? text_one_line(step->answer, ANSWER_BYTES) : NULL;
    g_string_append_printf(line, "#%zu ", step->index);
    if (step->kind == STEP_DUMMY)
        g_string_append(line, "gives up");
    else if (step->state == STEP_RUNNING && step->parent->kind == STEP_TASK)
        g_string_append(line, "solving");
    else if (step->state == STEP_RUNNING)
        g_string_append(line, step->critique ? "rewriting" : "criticising");
    else if (answer)
        g_string_append_printf(line, "= %s", answer);
    else
        g_string_append(line, step->state == STEP_CUT_OFF ? "cut off" : "no answer");

    if (step->rewards->len > 0)
        g_string_append_printf(line, " · Q %.0f", step->q);
    if (step->kind == STEP_SOLUTION && step->text)
        g_string_append_printf(line, " · %s", step->text);
}

static void describe_call(GString *line, const struct step *step)
{
    if (!step->tool) {
        g_string_append(line, "thinking");
        return;
    }
    g_string_append_printf(line, "%s: %s", step->tool, step->param);
    if (step->result)
        g_string_append_printf(line, " → %s", step->result);
}

static void describe_reading(GString *line, const struct step *step)
{
    if (step->state == STEP_RUNNING)
        g_string_append(line, "reading");
    else if (step->state == STEP_CUT_OFF)
        g_string_append(line, "Reading → cut off");
    else
        g_string_append_printf(line, "Reading → %s", step->answer);
}

char *trace_describe(const struct step *step)
{
    g_autoptr(GString) line = g_string_new(NULL);
    if (step->state == STEP_DEAD_END || step->state == STEP_REJECTED)
        g_string_append(line, "✗ ");
    else if (step->chosen && step->answer && step->kind != STEP_TASK)
        g_string_append(line, "✓ ");

    if (step->kind == STEP_TASK)
        g_string_append(line, step->text);
    else if (step->kind == STEP_CALL)
        describe_call(line, step);
    else if (step->kind == STEP_READING)
        describe_reading(line, step);
    else
        describe_solution(line, step);
    return text_one_line(line->str, DESCRIPTION_BYTES);
}

static bool is_last_child(const struct step *step)
{
    const GPtrArray *siblings = step->parent->children;
    return siblings->pdata[siblings->len - 1] == step;
}

/* Draws the innermost `levels` of the branches that lead to a step. */
static char *draw_branches(const struct step *step, size_t levels)
{
    GString *branches = g_string_new(NULL);
    if (step->parent)
        g_string_append(branches, is_last_child(step) ? "└ " : "├ ");
    for (step = step->parent; step && step->parent; step = step->parent) {
        if (levels-- == 0) {
            g_string_prepend(branches, "…");
            break;
        }
        g_string_prepend(branches, is_last_child(step) ? "  " : "│ ");
    }
    return g_string_free(branches, FALSE);
}

char *trace_row(const struct step *step, size_t columns)
{
    /* A level takes two columns, and the branches may have a quarter of the row. */
    g_autofree char *branches = draw_branches(step, columns / 8);
    g_autofree char *description = trace_describe(step);
    return g_strconcat(branches, description, NULL);
}

static void add_steps(GPtrArray *order, struct step *step)
{
    g_ptr_array_add(order, step);
    for (size_t i = 0; i < step->children->len; i++)
        add_steps(order, step->children->pdata[i]);
}

GPtrArray *trace_row_order(const ponder_trace *trace)
{
    GPtrArray *order = g_ptr_array_sized_new(trace->steps->len);
    add_steps(order, trace_step(trace, 0));
    return order;
}

char *trace_fit_row(const char *text, size_t columns)
{
    const char *cut = text;
    size_t used = 0;
    for (const char *p = text; *p; p = g_utf8_next_char(p)) {
        used += text_char_columns(p);
        if (used > columns)
            return g_strdup_printf("%.*s…", (int)(cut - text), text);
        if (used < columns)
            cut = g_utf8_next_char(p);
    }
    return g_strdup(text);
}
