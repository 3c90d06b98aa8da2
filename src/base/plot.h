/* What the SVG plots share: the frame, the axes and the legend. */
#pragma once

#include <glib.h>

/* Runs from 0 to `steps` times `step`, which counts in parts of a unit. */
struct plot_axis {
    long step;
    long steps;
    long parts;
    const char *suffix; /* of each number, such as "%" */
};

struct plot {
    GString *svg; /* the caller draws on it too */
    struct plot_axis x, y;
};

/* An axis that reaches `most` in at most five steps of 1, 2 or 5 times a power of ten. `parts` is
 * such a power too, and no step is below 1 / parts. */
struct plot_axis plot_axis(double most, long parts, const char *suffix);

struct plot plot_begin(const char *title, const char *subtitle, struct plot_axis x,
                       const char *x_label, struct plot_axis y);
char *plot_end(const struct plot *plot);

/* Coordinates are whole numbers, which no locale spells differently. */
long plot_x(const struct plot *plot, double value);
long plot_y(const struct plot *plot, double value);

const char *plot_colour(size_t index);

/* Puts the numbered mark of a series at a point, and again in the legend with its label. */
void plot_series(const struct plot *plot, size_t index, long x, long y, const char *label);
