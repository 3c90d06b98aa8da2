/* The backward pass of attention, along one sequence. */
#pragma once

#include "engine/kv.h"
#include "engine/pool.h"

struct attention_backward;

/* For passes of up to `most_rows` in sequences of up to `most_tokens`. NULL if memory is short. */
struct attention_backward *attention_backward_new(const struct config *config, struct pool *pool,
                                                  size_t most_rows, size_t most_tokens);
void attention_backward_free(struct attention_backward *backward);

/* `n` neighbouring tokens, from `position` on. */
struct attention_pass {
    size_t layer;
    uint16_t *const *pages;
    size_t position;
    size_t n;
    const float *qk;    /* [n][queries, keys] */
    const float *d_out; /* [n][queries] */
    float *d_qk;
    float *d_values;
};

/* Sets `d_qk` and `d_values`. What these tokens owe to the keys and values before them is kept, and
 * goes into the result for those. So every token that attends to them must have passed already, in
 * this sequence or in any other that they are the start of. */
void attention_backward(struct attention_backward *backward, const struct attention_pass *pass);
