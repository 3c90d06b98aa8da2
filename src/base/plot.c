#include "base/plot.h"

#include <math.h>

#include "base/text.h"
#include "ponder.h"

/* An axis ends here, whatever a damaged file asks for. */
#define MOST_PARTS 1e15

enum { WIDTH = 760, HEIGHT = 460, LEFT = 70, RIGHT = 560, TOP = 70, BOTTOM = 400 };
enum { MARK_RADIUS = 9, LEGEND_X = RIGHT + 36, LEGEND_STEP = 22 };

/* From Okabe and Ito's palette. Marks are numbered too, so colour is never the only clue. */
static const char *const COLOURS[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#555555"};

struct plot_axis plot_axis(double most, long parts, const char *suffix)
{
    most = fmin(most * (double)parts, MOST_PARTS);
    long step = 1;
    for (int i = 0; (double)step * 5 < most; i++)
        step = i % 3 == 1 ? step / 2 * 5 : step * 2;
    return (struct plot_axis){step, MAX(1, lround(ceil(most / (double)step))), parts, suffix};
}

static long place(struct plot_axis axis, double value, int from, int to)
{
    return from +
           lround((to - from) * value * (double)axis.parts / (double)(axis.step * axis.steps));
}

long plot_x(const struct plot *plot, double value)
{
    return place(plot->x, value, LEFT, RIGHT);
}

long plot_y(const struct plot *plot, double value)
{
    return place(plot->y, value, BOTTOM, TOP);
}

const char *plot_colour(size_t index)
{
    return COLOURS[index % G_N_ELEMENTS(COLOURS)];
}

static void draw_text(GString *svg, long x, long y, const char *attributes, const char *text)
{
    g_autofree char *line = text_one_line(text, 90);
    g_autofree char *escaped = g_markup_escape_text(line, -1);
    g_string_append_printf(svg, "<text x='%ld' y='%ld' %s>%s</text>\n", x, y, attributes, escaped);
}

static double tick(struct plot_axis axis, long index)
{
    return (double)(index * axis.step) / (double)axis.parts;
}

static char *tick_label(struct plot_axis axis, long index)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(number, sizeof number, "%.15g", tick(axis, index));
    return g_strconcat(number, axis.suffix, NULL);
}

static void draw_axes(const struct plot *plot)
{
    for (long i = 0; i <= plot->x.steps; i++) {
        long x = plot_x(plot, tick(plot->x, i));
        g_string_append_printf(plot->svg, "<path d='M%ld %dV%d' stroke='%s'/>\n", x, TOP, BOTTOM,
                               i ? "#e4e4e4" : "#444");
        g_autofree char *label = tick_label(plot->x, i);
        draw_text(plot->svg, x, BOTTOM + 22, "text-anchor='middle'", label);
    }
    for (long i = 0; i <= plot->y.steps; i++) {
        long y = plot_y(plot, tick(plot->y, i));
        g_string_append_printf(plot->svg, "<path d='M%d %ldH%d' stroke='%s'/>\n", LEFT, y, RIGHT,
                               i ? "#e4e4e4" : "#444");
        g_autofree char *label = tick_label(plot->y, i);
        draw_text(plot->svg, LEFT - 12, y + 4, "text-anchor='end'", label);
    }
}

struct plot plot_begin(const char *title, const char *subtitle, struct plot_axis x,
                       const char *x_label, struct plot_axis y)
{
    struct plot plot = {g_string_new(NULL), x, y};
    g_string_append_printf(plot.svg,
                           PONDER_SVG_START
                           " xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' "
                           "viewBox='0 0 %d %d' font-family='sans-serif' font-size='13' "
                           "fill='#222'>\n<rect width='100%%' height='100%%' fill='white'/>\n",
                           WIDTH, HEIGHT, WIDTH, HEIGHT);
    draw_text(plot.svg, LEFT, 28, "font-size='17' font-weight='bold'", title);
    draw_text(plot.svg, LEFT, 49, "fill='#555'", subtitle);
    draw_axes(&plot);
    draw_text(plot.svg, (LEFT + RIGHT) / 2, BOTTOM + 46, "text-anchor='middle'", x_label);
    return plot;
}

char *plot_end(const struct plot *plot)
{
    return g_string_free(g_string_append(plot->svg, "</svg>\n"), FALSE);
}

static void draw_mark(GString *svg, long x, long y, size_t index)
{
    g_string_append_printf(svg, "<circle cx='%ld' cy='%ld' r='%d' fill='%s' stroke='white'/>\n", x,
                           y, MARK_RADIUS, plot_colour(index));
    g_autofree char *number = g_strdup_printf("%zu", index + 1);
    draw_text(svg, x, y + 4, "text-anchor='middle' font-size='11' fill='white'", number);
}

void plot_series(const struct plot *plot, size_t index, long x, long y, const char *label)
{
    long line = TOP + MARK_RADIUS + LEGEND_STEP * (long)index;
    draw_mark(plot->svg, x, y, index);
    draw_mark(plot->svg, LEGEND_X, line, index);
    draw_text(plot->svg, LEGEND_X + 2 * MARK_RADIUS, line + 4, "", label);
}
