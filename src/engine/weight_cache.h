/* A model's weights, converted once into a cache file and then mapped.
 *
 * The caller names what it wants and where to put it, and then loads it all:
 *
 *     struct weight_cache *weights = weight_cache_new(folder, err);
 *     weight_cache_want_matrix(weights, &layer->qkv, 8, width, parts, 3);
 *     weight_cache_want_floats(weights, &layer->norm, width, &part, 1);
 *     weight_cache_load(weights, pool, progress, cancel, err);
 */
#pragma once

#include "engine/adapter.h"
#include "engine/matrix.h"

/* Raise it with any change to the layout or the rounding: older files are then made again. */
#define WEIGHT_CACHE_FORMAT "ponder weights 1"

typedef struct weight_cache engine_weight_cache;

/* One tensor of the files, with the number of rows that it must have (1 for a vector). */
struct weight_part {
    const char *name;
    size_t rows;
};

struct weight_cache *weight_cache_new(const char *folder, ponder_error *err);

/* Other weights than the files', kept in a cache file of their own. At most one may be set. */
struct weight_variant {
    const struct adapter *adapter; /* checked; it is added to each matrix before the rounding */
    bool transposed;               /* every matrix is, for the backward pass */
};

/* Call it before asking for anything. The adapter is needed until the weights are loaded. */
void weight_cache_vary(struct weight_cache *weights, struct weight_variant variant);

/* Unmaps the weights. */
void weight_cache_free(struct weight_cache *weights);

/* The files, for a look at which tensors they have. */
const struct safetensors *weight_cache_files(const struct weight_cache *weights);

/* Asks for the parts, one above the other, as a matrix of 4, 8 or 16 bits or as floats. The names
 * are copied. A part that is missing or of another shape makes weight_cache_load() fail. */
void weight_cache_want_matrix(struct weight_cache *weights, struct matrix *matrix, int bits,
                              size_t columns, const struct weight_part *parts, size_t n_parts);
void weight_cache_want_floats(struct weight_cache *weights, const float **floats, size_t columns,
                              const struct weight_part *parts, size_t n_parts);

/* Fails as weight_cache_load() would if a part is missing or of another shape. */
bool weight_cache_check(const struct weight_cache *weights, ponder_error *err);

/* Whether any part asked for has that name. */
bool weight_cache_wants(const struct weight_cache *weights, const char *name);

/* Converts the weights unless the cache has them, maps them, and fills in all that was wanted. */
bool weight_cache_load(struct weight_cache *weights, struct pool *pool,
                       const ponder_progress *progress, const ponder_cancel *cancel,
                       ponder_error *err);

/* After loading: a hash of the files' sizes and dates, of what was wanted and of the format. */
const char *weight_cache_key(const struct weight_cache *weights);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(engine_weight_cache, weight_cache_free)
