#include "teach/train_plot.h"

#include <math.h>

#include "base/plot.h"

/* A longer run is drawn as the means of this many stretches. */
#define MOST_POINTS 250

enum { TRAINING, VALIDATION, N_CURVES };

struct point {
    double step;
    double loss;
};

static GArray *training_curve(const json_t *losses)
{
    GArray *curve = g_array_new(FALSE, FALSE, sizeof(struct point));
    size_t n = json_array_size(losses), stretch = n / MOST_POINTS + 1;
    for (size_t first = 0; first < n; first += stretch) {
        size_t end = MIN(first + stretch, n);
        struct point point = {(double)(first + end - 1) / 2, 0};
        for (size_t i = first; i < end; i++)
            point.loss += json_number_value(json_array_get(losses, i)) / (double)(end - first);
        g_array_append_val(curve, point);
    }
    return curve;
}

static GArray *validation_curve(const json_t *pairs)
{
    GArray *curve = g_array_new(FALSE, FALSE, sizeof(struct point));
    size_t i;
    const json_t *pair;
    json_array_foreach (pairs, i, pair) {
        struct point point = {json_number_value(json_array_get(pair, 0)),
                              json_number_value(json_array_get(pair, 1))};
        g_array_append_val(curve, point);
    }
    return curve;
}

static void draw_curve(const struct plot *plot, const GArray *curve, size_t index, const char *name)
{
    if (curve->len == 0)
        return;
    long x = 0, y = 0;
    g_string_append(plot->svg, "<polyline points='");
    for (guint i = 0; i < curve->len; i++) {
        x = plot_x(plot, g_array_index(curve, struct point, i).step);
        y = plot_y(plot, g_array_index(curve, struct point, i).loss);
        g_string_append_printf(plot->svg, "%ld,%ld ", x, y);
    }
    g_string_append_printf(plot->svg, "' fill='none' stroke='%s' stroke-width='2'/>\n",
                           plot_colour(index));
    plot_series(plot, index, x, y, name);
}

char *train_plot(const json_t *record, size_t steps)
{
    g_autoptr(GArray) training = training_curve(json_object_get(record, "losses"));
    g_autoptr(GArray) validation = validation_curve(json_object_get(record, "validation"));
    const GArray *curves[N_CURVES] = {training, validation};
    double highest = 0;
    for (size_t c = 0; c < N_CURVES; c++)
        for (guint i = 0; i < curves[c]->len; i++)
            highest = fmax(highest, g_array_index(curves[c], struct point, i).loss);

    struct plot plot =
        plot_begin("Loss in training", "nats for each token of the replies",
                   plot_axis((double)steps, 1, ""), "steps", plot_axis(highest, 1000, ""));
    draw_curve(&plot, training, TRAINING, "training");
    draw_curve(&plot, validation, VALIDATION, "validation");
    return plot_end(&plot);
}
