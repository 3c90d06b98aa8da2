/* The weights of a decoder of the Llama family. */
#pragma once

#include "engine/linears.h"
#include "engine/weight_cache.h"

struct layer {
    struct matrix products[N_PRODUCTS];
    const float *attention_norm, *feed_norm;
    const float *q_bias, *k_bias, *v_bias;
    const float *q_norm, *k_norm;
};

typedef struct decoder {
    struct matrix embeddings;
    struct layer *layers;
    const float *final_norm;
    struct matrix head;
    struct weight_cache *cache;
} engine_decoder;

/* Of the options it reads bits, progress and cancel. */
struct decoder *decoder_open(const char *folder, const struct config *config,
                             struct weight_variant variant, struct pool *pool,
                             const ponder_model_options *options, ponder_error *err);
void decoder_close(struct decoder *decoder);

/* A hash of the model's shape and of a sample of each of its matrices. It is the same on any
 * machine and in any folder, and takes under a millisecond. */
char *decoder_fingerprint(const char *folder, const struct config *config, ponder_error *err);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(engine_decoder, decoder_close)
