/* Causal attention over pages of keys and values. */
#pragma once

#include "engine/kv.h"
#include "engine/pool.h"

/* One token on its way through the transformer. */
struct row {
    int32_t token;
    size_t position;
    uint16_t *const *pages; /* of its sequence, up to and including its own */
    bool wants_logits;
    const int32_t *candidates; /* if set, no other token's logit will be read */
    size_t n_candidates;
};

struct attention;

struct attention *attention_new(const struct config *config, struct pool *pool);
void attention_free(struct attention *attention);

/* Writes the keys and values of `n` rows into their pages. `qk` is [n][queries, keys]. */
void attention_store(struct attention *attention, size_t layer, const struct row *rows, size_t n,
                     const float *qk, const float *values);

/* out[n][n_heads * head_size] = what each row's queries find in the tokens up to its own. */
void attention_attend(struct attention *attention, size_t layer, const struct row *rows, size_t n,
                      const float *qk, float *out);
