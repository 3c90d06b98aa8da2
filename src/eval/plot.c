/* The report as an SVG plot: each method's main score, with its interval, against its cost.
 * Coordinates are printed as whole numbers, which no locale spells differently. */
#include <math.h>

#include "base/text.h"
#include "eval/report.h"

enum { WIDTH = 760, HEIGHT = 460, LEFT = 70, RIGHT = 560, TOP = 70, BOTTOM = 400 };
enum { MARK_RADIUS = 9, LEGEND_X = RIGHT + 36, LEGEND_STEP = 22 };

/* From Okabe and Ito's palette. Marks are numbered too, so colour is never the only clue. */
static const char *const COLOURS[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#555555"};

/* Runs from 0 to `steps` times `step`. */
struct axis {
    long step;
    long steps;
};

/* An axis that reaches `most` in at most five steps of 1, 2 or 5 times a power of ten. */
static struct axis axis_to(double most)
{
    long step = 1;
    for (int i = 0; (double)step * 5 < most && step < G_MAXLONG / 50; i++)
        step = i % 3 == 1 ? step / 2 * 5 : step * 2;
    return (struct axis){step, MAX(1, lround(ceil(most / (double)step)))};
}

static long place(struct axis axis, double value, int from, int to)
{
    return from + lround((to - from) * value / (double)(axis.step * axis.steps));
}

static void draw_text(GString *svg, long x, long y, const char *attributes, const char *text)
{
    g_autofree char *line = text_one_line(text, 90);
    g_autofree char *escaped = g_markup_escape_text(line, -1);
    g_string_append_printf(svg, "<text x='%ld' y='%ld' %s>%s</text>\n", x, y, attributes, escaped);
}

static void draw_axes(GString *svg, struct axis x_axis, struct axis y_axis)
{
    for (long i = 0; i <= x_axis.steps; i++) {
        long x = place(x_axis, (double)(i * x_axis.step), LEFT, RIGHT);
        g_string_append_printf(svg, "<path d='M%ld %dV%d' stroke='%s'/>\n", x, TOP, BOTTOM,
                               i ? "#e4e4e4" : "#444");
        g_autofree char *label = g_strdup_printf("%ld", i * x_axis.step);
        draw_text(svg, x, BOTTOM + 22, "text-anchor='middle'", label);
    }
    for (long i = 0; i <= y_axis.steps; i++) {
        long y = place(y_axis, (double)(i * y_axis.step), BOTTOM, TOP);
        g_string_append_printf(svg, "<path d='M%d %ldH%d' stroke='%s'/>\n", LEFT, y, RIGHT,
                               i ? "#e4e4e4" : "#444");
        g_autofree char *label = g_strdup_printf("%ld%%", i * y_axis.step);
        draw_text(svg, LEFT - 12, y + 4, "text-anchor='end'", label);
    }
    draw_text(svg, (LEFT + RIGHT) / 2, BOTTOM + 46, "text-anchor='middle'",
              "uncached tokens per question, read or written");
}

static void draw_mark(GString *svg, long x, long y, size_t index)
{
    g_string_append_printf(svg, "<circle cx='%ld' cy='%ld' r='%d' fill='%s' stroke='white'/>\n", x,
                           y, MARK_RADIUS, COLOURS[index % G_N_ELEMENTS(COLOURS)]);
    g_autofree char *number = g_strdup_printf("%zu", index + 1);
    draw_text(svg, x, y + 4, "text-anchor='middle' font-size='11' fill='white'", number);
}

static ponder_estimate percent_score(const ponder_report *report, size_t method)
{
    ponder_estimate score = ponder_report_score(report, method);
    return (ponder_estimate){fmax(0, 100 * score.value), 100 * score.low, 100 * score.high};
}

static double cost(const json_t *methods, size_t index)
{
    return fmax(0, report_number(json_array_get(methods, index), "tokens_per_item"));
}

static void draw_methods(GString *svg, const ponder_report *report)
{
    const json_t *methods = json_object_get(report->json, "methods");
    double most_tokens = 0;
    double highest = 0;
    for (size_t i = 0; i < json_array_size(methods); i++) {
        most_tokens = fmax(most_tokens, cost(methods, i));
        highest = fmax(highest, percent_score(report, i).high);
    }
    struct axis x_axis = axis_to(most_tokens * 1.05);
    struct axis y_axis = axis_to(highest);
    draw_axes(svg, x_axis, y_axis);

    for (size_t i = 0; i < json_array_size(methods); i++) {
        ponder_estimate score = percent_score(report, i);
        long x = place(x_axis, cost(methods, i), LEFT, RIGHT);
        g_string_append_printf(
            svg, "<path d='M%ld %ldh10h-5V%ldh-5h10' fill='none' stroke='%s' stroke-width='2'/>\n",
            x - 5, place(y_axis, score.low, BOTTOM, TOP), place(y_axis, score.high, BOTTOM, TOP),
            COLOURS[i % G_N_ELEMENTS(COLOURS)]);
        draw_mark(svg, x, place(y_axis, score.value, BOTTOM, TOP), i);

        long y = TOP + MARK_RADIUS + LEGEND_STEP * (long)i;
        g_autofree char *label = g_strdup_printf(
            "%s, %.1f%%", json_get_string(json_array_get(methods, i), "label"), score.value);
        draw_mark(svg, LEGEND_X, y, i);
        draw_text(svg, LEGEND_X + 2 * MARK_RADIUS, y + 4, "", label);
    }
}

char *ponder_report_svg(const ponder_report *report)
{
    GString *svg = g_string_new(NULL);
    g_string_append_printf(svg,
                           PONDER_SVG_START
                           " xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' "
                           "viewBox='0 0 %d %d' font-family='sans-serif' font-size='13' "
                           "fill='#222'>\n<rect width='100%%' height='100%%' fill='white'/>\n",
                           WIDTH, HEIGHT, WIDTH, HEIGHT);

    g_autofree char *title = g_strconcat(report->metrics[0].title, " against tokens", NULL);
    title[0] = g_ascii_toupper(title[0]);
    draw_text(svg, LEFT, 28, "font-size='17' font-weight='bold'", title);
    const char *model = json_get_string(report->json, "model");
    g_autofree char *subtitle =
        g_strdup_printf("n = %.0f, 95%% intervals%s%s", report_number(report->json, "count"),
                        model ? ", " : "", model ? model : "");
    draw_text(svg, LEFT, 49, "fill='#555'", subtitle);

    draw_methods(svg, report);
    return g_string_free(g_string_append(svg, "</svg>\n"), FALSE);
}
