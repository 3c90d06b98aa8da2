#include "jobs/stats.h"

#include <glib.h>
#include <math.h>

#define Z95 1.959963984540054

/* Up to this many items that differ, the test is exact. Beyond, the normal curve is as good. */
#define MAX_EXACT 2000
/* Differences are counted in units of 1 / FINEST_GRID, which every number up to 10 divides, or in
 * coarser ones where the exact test would otherwise take more than EXACT_STEPS additions. */
#define FINEST_GRID 2520
#define EXACT_STEPS 5e7

static ponder_estimate wilson(double rate, double n)
{
    double pseudo = Z95 * Z95;
    double centre = (rate * n + pseudo / 2) / (n + pseudo);
    double half = Z95 * sqrt(rate * (1 - rate) * n + pseudo / 4) / (n + pseudo);
    return (ponder_estimate){rate, rate == 0 ? 0 : centre - half, rate == 1 ? 1 : centre + half};
}

ponder_estimate stats_rate(size_t count, size_t n)
{
    return n ? wilson((double)count / (double)n, (double)n) : (ponder_estimate){0, 0, 1};
}

/* The normal interval after `pseudo` made-up values are added at each end of the range, so that a
 * few equal values never pass for certainty. On scores of 0 and 1 this is the interval of Agresti
 * and Coull, and on their differences that of Bonett and Price. */
static ponder_estimate padded(const double *values, size_t n, double least, double pseudo)
{
    double sum = 0;
    double squares = pseudo * (least * least + 1);
    for (size_t i = 0; i < n; i++) {
        sum += values[i];
        squares += values[i] * values[i];
    }
    double count = (double)n + 2 * pseudo;
    double centre = (sum + pseudo * (least + 1)) / count;
    double half = Z95 * sqrt((squares / count - centre * centre) / count);
    return (ponder_estimate){n ? sum / (double)n : 0, fmax(least, centre - half),
                             fmin(1, centre + half)};
}

ponder_estimate stats_mean(const double *scores, size_t n)
{
    ponder_estimate estimate = padded(scores, n, 0, Z95 * Z95 / 2);
    for (size_t i = 0; i < n; i++)
        if (scores[i] != 0 && scores[i] != 1)
            return estimate;
    return n ? wilson(estimate.value, (double)n) : estimate;
}

/* Builds, one item at a time, the distribution of the weight that falls on one side when each
 * difference picks its side by a fair coin. Only the tail up to the side observed is needed. */
static double exact_p_value(const double *differences, size_t n, size_t n_differing)
{
    double grid = fmin(FINEST_GRID, floor(EXACT_STEPS / pow((double)n_differing, 2)));
    size_t sides[2] = {0, 0};
    for (size_t i = 0; i < n; i++)
        sides[differences[i] > 0] += lround(fabs(differences[i]) * grid);

    size_t tail = MIN(sides[0], sides[1]);
    g_autofree double *chance = g_new0(double, tail + 1);
    chance[0] = 1;
    for (size_t i = 0; i < n; i++) {
        size_t weight = lround(fabs(differences[i]) * grid);
        for (size_t sum = tail + 1; weight > 0 && sum-- > 0;)
            chance[sum] = (chance[sum] + (sum >= weight ? chance[sum - weight] : 0)) / 2;
    }
    double total = 0;
    for (size_t sum = 0; sum <= tail; sum++)
        total += chance[sum];
    return fmin(1, 2 * total);
}

static double normal_p_value(const double *differences, size_t n)
{
    double sum = 0;
    double squares = 0;
    for (size_t i = 0; i < n; i++) {
        sum += differences[i];
        squares += differences[i] * differences[i];
    }
    /* One flip moves the sum by up to 2; half of that is the correction for continuity. */
    return erfc(fmax(0, fabs(sum) - 1) / sqrt(2 * squares));
}

struct paired stats_paired(const double *a, const double *b, size_t n)
{
    struct paired result = {.p_value = 1};
    g_autofree double *differences = g_new(double, n);
    for (size_t i = 0; i < n; i++) {
        differences[i] = b[i] - a[i];
        result.wins += b[i] > a[i];
        result.losses += b[i] < a[i];
    }
    result.difference = padded(differences, n, -1, 1);

    size_t n_differing = result.wins + result.losses;
    if (n_differing > MAX_EXACT)
        result.p_value = normal_p_value(differences, n);
    else if (n_differing > 0)
        result.p_value = exact_p_value(differences, n, n_differing);
    return result;
}
