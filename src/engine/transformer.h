/* The decoder of the Llama family: its weights and its forward pass. Only one thread may use it. */
#pragma once

#include "engine/attention.h"

#define TRANSFORMER_MAX_ROWS 128
#define TRANSFORMER_MAX_OUTPUTS 64

typedef struct transformer engine_transformer;

/* `config` and `pool` must outlive it. Of the options it reads bits, progress and cancel. */
struct transformer *transformer_open(const char *folder, const struct config *config,
                                     struct pool *pool, const ponder_model_options *options,
                                     ponder_error *err);
void transformer_close(struct transformer *transformer);

/* A hash of all that decides its results: the weights, the configuration and the kernel. */
const char *transformer_identity(const struct transformer *transformer);

/* Writes the rows' keys and values into their pages, and returns [vocabulary] logits for each row
 * that wants them, in order. They are the caller's to overwrite until the next pass. A row may
 * follow others of its own sequence. `watch`, which may be NULL, sees the residual stream,
 * [n][width], before each layer; if it returns false, the pass ends there and returns NULL. */
float *transformer_forward(struct transformer *transformer, const struct row *rows, size_t n,
                           bool (*watch)(void *data, size_t layer, const float *stream),
                           void *data);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(engine_transformer, transformer_close)
