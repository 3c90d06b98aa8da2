/* Drawing one of several logits. */
#pragma once

#include "engine/kernels.h"

struct draw {
    double temperature; /* 0 takes the largest */
    double top_p;
    uint64_t seed;
};

/* Returns an index below `n`, and spoils the logits. One that is -INFINITY is never drawn. */
size_t sampler_draw(const struct kernel *kernel, float *logits, size_t n, struct draw draw);
