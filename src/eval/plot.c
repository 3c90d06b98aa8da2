/* The report as an SVG plot: each method's main score, with its interval, against its cost. */
#include <math.h>

#include "base/plot.h"
#include "eval/report.h"

static ponder_estimate percent_score(const ponder_report *report, size_t method)
{
    ponder_estimate score = ponder_report_score(report, method);
    return (ponder_estimate){fmax(0, 100 * score.value), 100 * score.low, 100 * score.high};
}

static double cost(const json_t *methods, size_t index)
{
    return fmax(0, report_number(json_array_get(methods, index), "tokens_per_item"));
}

static void draw_method(const struct plot *plot, const ponder_report *report, size_t index)
{
    const json_t *methods = json_object_get(report->json, "methods");
    ponder_estimate score = percent_score(report, index);
    long x = plot_x(plot, cost(methods, index));
    g_string_append_printf(
        plot->svg,
        "<path d='M%ld %ldh10h-5V%ldh-5h10' fill='none' stroke='%s' stroke-width='2'/>\n", x - 5,
        plot_y(plot, score.low), plot_y(plot, score.high), plot_colour(index));
    g_autofree char *label = g_strdup_printf(
        "%s, %.1f%%", json_get_string(json_array_get(methods, index), "label"), score.value);
    plot_series(plot, index, x, plot_y(plot, score.value), label);
}

char *ponder_report_svg(const ponder_report *report)
{
    const json_t *methods = json_object_get(report->json, "methods");
    double most_tokens = 0;
    double highest = 0;
    for (size_t i = 0; i < json_array_size(methods); i++) {
        most_tokens = fmax(most_tokens, cost(methods, i));
        highest = fmax(highest, percent_score(report, i).high);
    }

    g_autofree char *title = g_strconcat(report->metrics[0].title, " against tokens", NULL);
    title[0] = g_ascii_toupper(title[0]);
    const char *model = json_get_string(report->json, "model");
    g_autofree char *subtitle =
        g_strdup_printf("n = %.0f, 95%% intervals%s%s", report_number(report->json, "count"),
                        model ? ", " : "", model ? model : "");
    struct plot plot =
        plot_begin(title, subtitle, plot_axis(most_tokens * 1.05, 1, ""),
                   "uncached tokens per question, read or written", plot_axis(highest, 1, "%"));
    for (size_t i = 0; i < json_array_size(methods); i++)
        draw_method(&plot, report, i);
    return plot_end(&plot);
}
