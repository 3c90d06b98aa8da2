/* Ridge regression of "right" on standardised states, by conjugate gradients, and then a logistic
 * scale fitted to held-out scores (Platt, 1999).
 *
 * Much of what predicts a right solution is that its problem is easy, which does not help to pick
 * among that problem's solutions. So each problem has a random effect that takes up part of it. */
#include "teach/verifier_fit.h"

#include <math.h>
#include <string.h>

#include "base/cancel.h"
#include "jobs/stats.h"

#define RIDGE 1.0          /* for states scaled to unit length */
#define PROBLEM_EFFECT 0.5 /* its variance, beside that of one solution's noise */
#define MAX_ITERATIONS 200
#define TOLERANCE 1e-10 /* of the squared residual, beside the first */
#define NEWTON_STEPS 25

typedef struct {
    const struct graded *solutions;
    size_t n;
    size_t size;
    double *mean, *scale; /* [size] */
    float *x;             /* [n][size], standardised */
    size_t held_out;      /* the fold that is left out, or VERIFIER_FOLDS for none */
} table;

static void table_clear(table *t)
{
    g_free(t->mean);
    g_free(t->scale);
    g_free(t->x);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(table, table_clear)

static table table_new(const struct graded *solutions, size_t n, size_t size)
{
    table t = {
        solutions, n, size, g_new0(double, size), g_new0(double, size), g_new(float, n *size), 0};
    for (size_t i = 0; i < n; i++)
        for (size_t k = 0; k < size; k++)
            t.mean[k] += solutions[i].state[k] / (double)n;
    for (size_t i = 0; i < n; i++)
        for (size_t k = 0; k < size; k++)
            t.scale[k] += pow(solutions[i].state[k] - t.mean[k], 2) / (double)n;
    for (size_t k = 0; k < size; k++)
        t.scale[k] = t.scale[k] > 1e-12 ? 1 / sqrt(t.scale[k] * (double)size) : 0;
    for (size_t i = 0; i < n; i++)
        for (size_t k = 0; k < size; k++)
            t.x[i * size + k] = (float)((solutions[i].state[k] - t.mean[k]) * t.scale[k]);
    return t;
}

static size_t end_of_problem(const struct graded *solutions, size_t n, size_t first)
{
    size_t end = first;
    while (end < n && solutions[end].problem == solutions[first].problem)
        end++;
    return end;
}

static bool is_held_out(const table *t, size_t i)
{
    return t->solutions[i].problem % VERIFIER_FOLDS == t->held_out;
}

static double predict(const table *t, size_t i, const double *weights)
{
    double sum = 0;
    for (size_t k = 0; k < t->size; k++)
        sum += t->x[i * t->size + k] * weights[k];
    return sum;
}

/* out = X' V^-1 values, where V is the covariance that the random effects give. */
static void gather(const table *t, const double *values, double *out)
{
    memset(out, 0, t->size * sizeof *out);
    for (size_t first = 0, end; first < t->n; first = end) {
        end = end_of_problem(t->solutions, t->n, first);
        double total = 0;
        for (size_t i = first; i < end; i++)
            total += values[i];
        double effect = total * PROBLEM_EFFECT / (1 + PROBLEM_EFFECT * (double)(end - first));
        for (size_t i = first; i < end && !is_held_out(t, i); i++)
            for (size_t k = 0; k < t->size; k++)
                out[k] += t->x[i * t->size + k] * (values[i] - effect);
    }
}

static double dot(const double *a, const double *b, size_t n)
{
    double sum = 0;
    for (size_t k = 0; k < n; k++)
        sum += a[k] * b[k];
    return sum;
}

static double share_right(const table *t)
{
    double right = 0;
    for (size_t i = 0; i < t->n; i++)
        right += t->solutions[i].right;
    return right / (double)t->n;
}

/* Solves (X' V^-1 X + RIDGE) weights = X' V^-1 y. */
static bool solve_ridge(const table *t, double *weights, const ponder_cancel *cancel,
                        ponder_error *err)
{
    g_autofree double *values = g_new(double, t->n);
    g_autofree double *residual = g_new(double, t->size);
    g_autofree double *image = g_new(double, t->size);
    double usual = share_right(t);
    for (size_t i = 0; i < t->n; i++)
        values[i] = t->solutions[i].right - usual;
    gather(t, values, residual);
    g_autofree double *direction = g_memdup2(residual, t->size * sizeof *residual);
    memset(weights, 0, t->size * sizeof *weights);

    double left = dot(residual, residual, t->size), enough = left * TOLERANCE;
    for (int iteration = 0; iteration < MAX_ITERATIONS && left > enough; iteration++) {
        if (!cancel_check(cancel, err))
            return false;
        for (size_t i = 0; i < t->n; i++)
            values[i] = predict(t, i, direction);
        gather(t, values, image);
        for (size_t k = 0; k < t->size; k++)
            image[k] += RIDGE * direction[k];
        double stride = left / dot(direction, image, t->size), before = left;
        for (size_t k = 0; k < t->size; k++) {
            weights[k] += stride * direction[k];
            residual[k] -= stride * image[k];
        }
        left = dot(residual, residual, t->size);
        for (size_t k = 0; k < t->size; k++)
            direction[k] = residual[k] + left / before * direction[k];
    }
    return true;
}

struct straight_line {
    double slope, offset;
};

/* From scores to log-odds. A weak prior keeps it finite where the scores part the classes. */
static struct straight_line calibrate(const table *t, const double *scores)
{
    const double prior = 0.01;
    struct straight_line line = {0};
    for (int step = 0; step < NEWTON_STEPS; step++) {
        double ds = -prior * line.slope, dc = -prior * line.offset, ss = prior, sc = 0, cc = prior;
        for (size_t i = 0; i < t->n; i++) {
            double p = 1 / (1 + exp(-(line.slope * scores[i] + line.offset)));
            ds += (t->solutions[i].right - p) * scores[i];
            dc += t->solutions[i].right - p;
            ss += p * (1 - p) * scores[i] * scores[i];
            sc += p * (1 - p) * scores[i];
            cc += p * (1 - p);
        }
        line.slope += (cc * ds - sc * dc) / (ss * cc - sc * sc);
        line.offset += (ss * dc - sc * ds) / (ss * cc - sc * sc);
    }
    return line;
}

/* The chance that a right solution outscores a wrong one; NAN unless there are both. */
static double auroc(const struct graded *solutions, const double *scores, size_t n)
{
    double wins = 0, pairs = 0;
    for (size_t a = 0; a < n; a++) {
        for (size_t b = 0; solutions[a].right && b < n; b++) {
            pairs += !solutions[b].right;
            wins += solutions[b].right ? 0 : scores[a] == scores[b] ? 0.5 : scores[a] > scores[b];
        }
    }
    return pairs > 0 ? wins / pairs : NAN;
}

static void report_scores(const table *t, const double *scores, ponder_verifier_report *report)
{
    g_autofree double *each = g_new(double, t->n);
    size_t mixed = 0;
    for (size_t first = 0, end; first < t->n; first = end) {
        end = end_of_problem(t->solutions, t->n, first);
        each[mixed] = auroc(t->solutions + first, scores + first, end - first);
        mixed += !isnan(each[mixed]);
    }
    report->mixed_problems = mixed;
    report->auroc_within = stats_mean(each, mixed);
    report->auroc_across = auroc(t->solutions, scores, t->n);
}

bool verifier_fit(ponder_verifier *verifier, const struct graded *solutions, size_t n,
                  const ponder_cancel *cancel, ponder_verifier_report *report, ponder_error *err)
{
    g_auto(table) t = table_new(solutions, n, verifier->size);
    g_autofree double *scores = g_new0(double, n);
    for (t.held_out = 0; t.held_out <= VERIFIER_FOLDS; t.held_out++) {
        if (!solve_ridge(&t, verifier->weights, cancel, err))
            return false;
        for (size_t i = 0; i < n; i++)
            if (is_held_out(&t, i))
                scores[i] = predict(&t, i, verifier->weights);
    }
    report_scores(&t, scores, report);

    /* A head that does worse than chance knows nothing: it is not to be trusted upside down. */
    struct straight_line line = calibrate(&t, scores);
    if (line.slope < 0)
        line = (struct straight_line){0, log(share_right(&t) / (1 - share_right(&t)))};
    for (size_t k = 0; k < t.size; k++)
        verifier->weights[k] *= line.slope * t.scale[k];
    verifier->bias = line.offset - dot(verifier->weights, t.mean, t.size);
    return true;
}
