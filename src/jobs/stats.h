/* Means with 95% intervals, and the comparison of two methods on the same items. */
#pragma once

#include <stddef.h>

#include "ponder.h"

/* The share that `count` is of `n`, with Wilson's interval. */
ponder_estimate stats_rate(size_t count, size_t n);

/* The mean of `n` scores from 0 to 1. Where all are 0 or 1, the interval is Wilson's. */
ponder_estimate stats_mean(const double *scores, size_t n);

struct paired {
    ponder_estimate difference; /* the mean of b - a */
    double p_value;             /* two-sided, for "neither is better" */
    size_t wins, losses;        /* the items on which b is above a, and below it */
};

/* Compares two rows of scores from 0 to 1, item by item. The test flips the sign of each
 * difference in every way, which for scores of 0 and 1 is McNemar's exact test. */
struct paired stats_paired(const double *a, const double *b, size_t n);
