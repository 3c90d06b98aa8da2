/* The report as tables for people. */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "eval/report.h"

#define MAX_FAILURES_SHOWN 20

static const struct metric SPEED = {.name = "queries_per_s", .title = "queries/s"};
static const struct metric TOKENS = {.name = "tokens_per_item", .title = "tokens"};
static const struct metric WRITTEN = {.name = "written_per_item", .title = "written"};
static const struct metric SECONDS = {.name = "seconds_per_item", .title = "seconds"};

/* ---- Tables: an array of rows, each an array of strings ---- */

static size_t display_width(const char *text)
{
    size_t width = 0;
    for (const char *p = text; *p; p = g_utf8_next_char(p))
        width += text_char_columns(p);
    return width;
}

static const char *cell_at(const json_t *table, size_t row, size_t column)
{
    return json_string_value(json_array_get(json_array_get(table, row), column));
}

/* The first column is set to the left, and the others to the right. */
static void print_table(GString *out, const json_t *table)
{
    size_t n_columns = json_array_size(json_array_get(table, 0));
    g_autofree size_t *widths = g_new0(size_t, n_columns);
    for (size_t row = 0; row < json_array_size(table); row++)
        for (size_t i = 0; i < n_columns; i++)
            widths[i] = MAX(widths[i], display_width(cell_at(table, row, i)));

    for (size_t row = 0; row < json_array_size(table); row++) {
        for (size_t i = 0; i < n_columns; i++) {
            const char *cell = cell_at(table, row, i);
            int gap = (int)(widths[i] - display_width(cell));
            g_string_append_printf(out, "%*s%s%*s", i ? gap + 2 : 0, "", cell, i ? 0 : gap, "");
        }
        g_string_append_c(out, '\n');
    }
}

static json_t *add_row(json_t *table, const char *first_cell)
{
    json_t *row = json_pack("[s]", first_cell);
    json_array_append_new(table, row);
    return row;
}

static json_t *number_cell(double value, int decimals, const char *unit)
{
    return isnan(value) ? json_string("-") : json_sprintf("%.*f%s", decimals, value, unit);
}

static json_t *score_cell(const ponder_report *report, const json_t *scores)
{
    ponder_estimate score = report_estimate(scores, report->metrics[0].name);
    if (isnan(score.value))
        return json_string("-");
    return json_sprintf("%.1f%% (%.1f-%.1f)", 100 * score.value, 100 * score.low, 100 * score.high);
}

/* ---- The parts of the report ---- */

static void add_column(json_t *table, const json_t *methods, const struct metric *metric,
                       int decimals)
{
    json_array_append_new(json_array_get(table, 0), json_string(metric->title));
    for (size_t i = 0; i < json_array_size(methods); i++) {
        double value = report_number(json_array_get(methods, i), metric->name);
        json_array_append_new(json_array_get(table, i + 1),
                              metric->is_rate ? number_cell(100 * value, decimals, "%")
                                              : number_cell(value, decimals, ""));
    }
}

static void print_scores(GString *out, const ponder_report *report, const json_t *methods)
{
    g_autoptr(json_t) table = json_array();
    json_array_append_new(add_row(table, "method"),
                          json_sprintf("%s (95%%)", report->metrics[0].title));
    for (size_t i = 0; i < json_array_size(methods); i++) {
        const json_t *method = json_array_get(methods, i);
        json_array_append_new(add_row(table, json_get_string(method, "label")),
                              score_cell(report, method));
    }
    for (size_t i = 1; i < report->n_metrics; i++)
        add_column(table, methods, &report->metrics[i], 1);
    if (report->task == PONDER_EVAL_SEARCH) {
        add_column(table, methods, &SPEED, 1);
    } else {
        add_column(table, methods, &TOKENS, 0);
        add_column(table, methods, &WRITTEN, 0);
        add_column(table, methods, &SECONDS, 1);
    }
    print_table(out, table);
}

static void print_comparisons(GString *out, const ponder_report *report)
{
    const json_t *comparisons = json_object_get(report->json, "comparisons");
    for (size_t i = 0; i < json_array_size(comparisons); i++) {
        const json_t *pair = json_array_get(comparisons, i);
        ponder_estimate gain = report_estimate(pair, "difference");
        g_string_append_printf(
            out, "%s%s against %s: %+.1f points (%+.1f to %+.1f), won %.0f, lost %.0f, p = %.2g\n",
            i ? "" : "\n", json_get_string(pair, "method"), json_get_string(pair, "against"),
            100 * gain.value, 100 * gain.low, 100 * gain.high, report_number(pair, "wins"),
            report_number(pair, "losses"), report_number(pair, "p_value"));
    }
}

static json_t *groups_of(const json_t *method, const char *grouping)
{
    return json_object_get(json_object_get(method, "by"), grouping);
}

static void print_groups(GString *out, const ponder_report *report, const json_t *methods,
                         const char *grouping)
{
    g_autoptr(json_t) table = json_array();
    json_t *header = add_row(table, grouping);
    json_array_append_new(header, json_string("count"));
    for (size_t i = 0; i < json_array_size(methods); i++)
        json_array_append(header, json_object_get(json_array_get(methods, i), "label"));

    json_t *groups = groups_of(report->json, grouping);
    for (void *at = json_object_iter(groups); at; at = json_object_iter_next(groups, at)) {
        const char *value = json_object_iter_key(at);
        json_t *row = add_row(table, value);
        json_array_append_new(
            row, number_cell(report_number(json_object_iter_value(at), "count"), 0, ""));
        for (size_t i = 0; i < json_array_size(methods); i++) {
            const json_t *scores = groups_of(json_array_get(methods, i), grouping);
            json_array_append_new(row, score_cell(report, json_object_get(scores, value)));
        }
    }
    if (json_object_size(groups) > 1)
        print_table(g_string_append_c(out, '\n'), table);
}

static void print_failures(GString *out, const json_t *method)
{
    const json_t *failures = json_object_get(method, "failures");
    size_t n = json_array_size(failures);
    if (n > 0)
        g_string_append_printf(out, "\nFailed under %s, and counted as wrong: %zu\n",
                               json_get_string(method, "label"), n);
    for (size_t i = 0; i < MIN(n, MAX_FAILURES_SHOWN); i++) {
        const json_t *failure = json_array_get(failures, i);
        bool retry = json_is_true(json_object_get(failure, "retry"));
        g_string_append_printf(out, "  %s: %s%s\n", json_get_string(failure, "item"),
                               json_get_string(failure, "error"),
                               retry ? " (the same command tries it again)" : "");
    }
    if (n > MAX_FAILURES_SHOWN)
        g_string_append_printf(out, "  and %zu more, which --json lists\n", n - MAX_FAILURES_SHOWN);
}

static void print_note(GString *out, const json_t *object, const char *field, const char *what)
{
    if (report_number(object, field) > 0)
        g_string_append_printf(out, "%s: %.0f\n", what, report_number(object, field));
}

static void print_notes(GString *out, const ponder_report *report, const json_t *methods)
{
    g_autoptr(GString) notes = g_string_new(NULL);
    if (report->task != PONDER_EVAL_SEARCH)
        g_string_append(notes,
                        "Tokens (uncached, read or written) and seconds are per question.\n");
    for (size_t i = 0; i < json_array_size(methods); i++) {
        const json_t *method = json_array_get(methods, i);
        g_autofree char *what = g_strconcat("Searches that ran into a limit under ",
                                            json_get_string(method, "label"), NULL);
        print_note(notes, method, "cut_short", what);
    }
    print_note(notes, report->json, "own_paragraphs",
               "Paragraphs pooled from the data and searched");
    print_note(notes, report->json, "without_gold_passages",
               report->task == PONDER_EVAL_SEARCH
                   ? "Questions with no gold passages, scored by whether a hit holds the answer"
                   : "Questions with no gold passages, left out of recall");
    print_note(notes, report->json, "repeated_questions",
               "Questions that repeat an earlier one, and so make the intervals too narrow");
    print_note(notes, report->json, "resumed", "Results taken from an earlier run");
    if (notes->len)
        g_string_append_printf(out, "\n%s", notes->str);
}

char *ponder_report_text(const ponder_report *report)
{
    g_autoptr(GString) out = g_string_new(NULL);
    const char *model = json_get_string(report->json, "model");
    double count = report_number(report->json, "count");
    g_string_append_printf(out, "%.0f question%s%s%s\n\n", count, count == 1 ? "" : "s",
                           model ? ", " : "", model ? model : "");

    const json_t *methods = json_object_get(report->json, "methods");
    print_scores(out, report, methods);
    print_comparisons(out, report);
    json_t *by = json_object_get(report->json, "by");
    for (void *at = json_object_iter(by); at; at = json_object_iter_next(by, at))
        print_groups(out, report, methods, json_object_iter_key(at));
    print_notes(out, report, methods);
    for (size_t i = 0; i < json_array_size(methods); i++)
        print_failures(out, json_array_get(methods, i));
    return text_printable(out->str);
}
