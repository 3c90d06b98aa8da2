/* Attention's keys and values, in pages that form a prefix tree.
 *
 * Sequences that start alike share their full pages; a last, partly filled page has one owner, so
 * a fork copies at most one page. Pages stay in the tree after their last user has gone, until the
 * memory is needed. Only one thread may use a cache. */
#pragma once

#include "engine/config.h"
#include "engine/kernels.h"

#define PAGE_TOKENS MIX_WIDTH

/* A page holds, in float16, for each layer and head: the keys as [head_size][PAGE_TOKENS], then
 * the values as strips of [PAGE_TOKENS][MIX_WIDTH]. Both are what kernel->mix() reads. */
static inline size_t kv_value_strips(const struct config *config)
{
    return (config->head_size + MIX_WIDTH - 1) / MIX_WIDTH;
}

/* Offsets are in float16 values. */
static inline size_t kv_keys_offset(const struct config *config, size_t layer, size_t head)
{
    size_t per_token = config->head_size + kv_value_strips(config) * MIX_WIDTH;
    return (layer * config->n_kv_heads + head) * per_token * PAGE_TOKENS;
}

static inline size_t kv_values_offset(const struct config *config, size_t layer, size_t head,
                                      size_t strip)
{
    return kv_keys_offset(config, layer, head) +
           (config->head_size + strip * MIX_WIDTH) * PAGE_TOKENS;
}

static inline size_t kv_page_bytes(const struct config *config)
{
    return kv_keys_offset(config, config->n_layers, 0) * sizeof(uint16_t);
}

typedef struct kv_cache engine_kv_cache;

/* A path through the tree. It starts zeroed, and ends with kv_release(). */
struct kv_sequence {
    size_t length;     /* the tokens whose keys and values are there */
    size_t n_pages;    /* those held, which may reach past `length` */
    uint16_t **memory; /* of each page */
};

struct kv_cache *kv_cache_new(size_t page_bytes, size_t n_pages, ponder_error *err);
void kv_cache_free(struct kv_cache *cache);

/* The pages that no sequence holds. */
size_t kv_pages_left(const struct kv_cache *cache);

/* How many of these tokens, from the first on, the tree has. */
size_t kv_known(const struct kv_cache *cache, const int32_t *tokens, size_t n);

/* How many of kv_pages_left() a new sequence would take to hold all of these tokens. */
size_t kv_pages_needed(const struct kv_cache *cache, const int32_t *tokens, size_t n);

/* Starts an empty sequence with as many of these tokens as the tree has. */
void kv_attach(struct kv_cache *cache, struct kv_sequence *sequence, const int32_t *tokens,
               size_t n);

/* Makes room for the sequence to reach `length`. Returns false if every page is held. */
bool kv_reserve(struct kv_cache *cache, struct kv_sequence *sequence, size_t length);

/* Records that the keys and values of `n` more tokens have been written. */
void kv_commit(struct kv_cache *cache, struct kv_sequence *sequence, const int32_t *tokens,
               size_t n);

/* Lets go of the pages and leaves the sequence empty. */
void kv_release(struct kv_cache *cache, struct kv_sequence *sequence);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(engine_kv_cache, kv_cache_free)
