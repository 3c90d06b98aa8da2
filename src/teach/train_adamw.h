/* AdamW (Loshchilov and Hutter, arXiv 1711.05101) with clipping, as PyTorch computes them. */
#pragma once

#include "engine/lora.h"

/* The running means of the gradients and of their squares, laid out as the adapter's values. */
struct moments {
    float *first;
    float *second;
};

struct adamw_step {
    size_t number; /* from 1 */
    double rate;
    double weight_decay;
    double clip;           /* 0 for none */
    double gradient_scale; /* from the gradients as they stand to those of the mean loss */
};

/* Updates the values and zeroes the gradients. If one of those is not finite, it does nothing and
 * returns false. */
bool adamw_update(struct lora *lora, struct moments moments, struct adamw_step step,
                  struct pool *pool);
