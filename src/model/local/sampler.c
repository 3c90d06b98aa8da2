#include "model/local/sampler.h"

#include "base/random.h"

/* Below this the inverse would overflow a float, and the draw is greedy in all but name. */
#define MIN_TEMPERATURE 1e-6

static size_t largest(const float *x, size_t n)
{
    size_t best = 0;
    float peak = x[0];
    for (size_t i = 1; i < n; i++) {
        if (x[i] > peak) {
            peak = x[i];
            best = i;
        }
    }
    return best;
}

static double mass_above(const float *weights, size_t n, float floor)
{
    double mass = 0;
    for (size_t i = 0; i < n; i++)
        mass += weights[i] > floor ? weights[i] : 0;
    return mass;
}

/* The index at which the weights above `floor` add up to more than `target`. */
static size_t reach(const float *weights, size_t n, float floor, double target)
{
    size_t last = 0;
    for (size_t i = 0; i < n && target >= 0; i++) {
        if (weights[i] > floor) {
            target -= weights[i];
            last = i;
        }
    }
    return last;
}

/* The nucleus needs no sort. A token is in it if the likelier ones hold less than top_p, so one
 * that was drawn can be checked in a single pass; if it fails, so does every token no likelier. */
size_t sampler_draw(const struct kernel *kernel, float *logits, size_t n, struct draw draw)
{
    if (draw.temperature < MIN_TEMPERATURE)
        return largest(logits, n);

    double total = kernel->softmax(logits, n, (float)(1 / draw.temperature)), mass = total;
    float floor = 0;
    for (uint64_t attempt = 0;; attempt++) {
        size_t drawn = reach(logits, n, floor, mass * random_uniform(draw.seed, attempt));
        if (draw.top_p <= 0 || draw.top_p >= 1)
            return drawn;
        floor = logits[drawn];
        mass = mass_above(logits, n, floor);
        if (mass == 0 || mass < draw.top_p * total)
            return drawn;
    }
}
