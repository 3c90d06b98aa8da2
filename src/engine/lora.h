/* An adapter in training: a pair of factors for every linear map, and their gradients. */
#pragma once

#include "base/json.h"
#include "engine/adapter.h"
#include "engine/pool.h"

/* For each layer and each of its maps, the values are A as [rank][columns] and then the transpose
 * of B as [rank][rows]. Checkpoints store them so. */
typedef struct lora {
    const struct config *config;
    size_t rank;
    double scale;
    struct linear_map linears[N_LINEARS];
    size_t offsets[N_LINEARS]; /* within a layer */
    size_t per_layer;
    size_t n;
    float *values;
    float *gradients;
} engine_lora;

/* Starts as PEFT does: A is uniform within 1 / sqrt(columns) of zero, and B is zero. */
struct lora *lora_new(const struct config *config, size_t rank, double scale, uint64_t seed);
void lora_free(struct lora *lora);

/* Takes the factors that a checked adapter of the same rank has. */
bool lora_load(struct lora *lora, const struct adapter *adapter, ponder_error *err);

/* Writes the values or the gradients under PEFT's names. */
bool lora_save(const struct lora *lora, const float *values, const char *path, json_t *metadata,
               ponder_error *err);

/* One product of one layer, for some rows. */
struct lora_pass {
    size_t layer;
    enum product product;
    size_t n;
    const float *in;
    size_t in_stride;
    float *out; /* on the way back, its gradient */
    size_t out_stride;
    float *low;   /* [n][N_LINEARS][rank]: scale * A * in */
    float *d_low; /* likewise: scale * B' * the gradient of `out` */
    float *d_in;  /* [n][columns] */
};

/* A task of the next two functions should have this many rows. */
#define LORA_TASK_ROWS 16

/* For the rows from `first` to `end`: sets `low`, and adds to `out`. */
void lora_forward(const struct lora *lora, const struct kernel *kernel,
                  const struct lora_pass *pass, size_t first, size_t end);

/* Likewise: sets `d_low`, and adds to `d_in`. */
void lora_backward(const struct lora *lora, const struct kernel *kernel,
                   const struct lora_pass *pass, size_t first, size_t end);

/* Once every row has its `d_low`, adds to the gradients. */
void lora_add_gradients(struct lora *lora, struct pool *pool, const struct lora_pass *pass);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(engine_lora, lora_free)
