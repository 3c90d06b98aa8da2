/* The forward pass of a decoder of the Llama family. Only one thread may use it. */
#pragma once

#include "engine/attention.h"
#include "engine/decoder.h"

#define TRANSFORMER_MAX_ROWS 128
#define TRANSFORMER_MAX_OUTPUTS 64

typedef struct transformer engine_transformer;

/* `config` and `pool` must outlive it. `adapter`, which may be NULL, is merged into the weights.
 * Of the options it reads bits, progress and cancel. */
struct transformer *transformer_open(const char *folder, const struct config *config,
                                     const struct adapter *adapter, struct pool *pool,
                                     const ponder_model_options *options, ponder_error *err);
void transformer_close(struct transformer *transformer);

/* A hash of all that decides its results: the weights, the adapter, the configuration and the
 * kernel. */
const char *transformer_identity(const struct transformer *transformer);

/* Writes the rows' keys and values into their pages, and returns [vocabulary] logits for each row
 * that wants them, in order. They are the caller's to overwrite until the next pass. A row may
 * follow others of its own sequence. `watch`, which may be NULL, sees the residual stream,
 * [n][width], before each layer; if it returns false, the pass ends there and returns NULL. */
float *transformer_forward(struct transformer *transformer, const struct row *rows, size_t n,
                           bool (*watch)(void *data, size_t layer, const float *stream),
                           void *data);

/* ---- The same pass in pieces, for training ---- */

/* A product that has just been computed. */
struct tapped {
    size_t layer;
    enum product product;
    struct operand in;
    float *out; /* the tap may add to it */
    size_t out_stride;
    const float *stream;
};

struct tap {
    void (*after)(void *data, const struct tapped *tapped);
    void *data;
};

/* Returns the residual stream after the last layer, of the rows that want logits. */
const float *transformer_run_layers(struct transformer *transformer, const struct row *rows,
                                    size_t n, const struct tap *tap);

/* Returns the logits of up to TRANSFORMER_MAX_OUTPUTS rows of that stream. */
float *transformer_run_head(struct transformer *transformer, const float *streams, size_t n);

/* The cosines and then the sines that turn a head at this position. */
void transformer_angles(const struct config *config, size_t position, float *angles);

/* Gives one token's queries and keys their position, after Qwen's bias or norm. */
void transformer_position(const struct kernel *kernel, const struct config *config,
                          const struct layer *layer, const float *angles, float *qk);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(engine_transformer, transformer_close)
