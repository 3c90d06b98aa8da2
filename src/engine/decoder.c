#include "engine/decoder.h"

#include <string.h>

#include "engine/outliers.h"

struct wish {
    struct weight_cache *cache;
    const struct config *config;
    struct layer *layer;
    size_t index;
};

static void want_vector(const struct wish *wish, const float **vector, const char *name, size_t n)
{
    g_autofree char *full = g_strdup_printf("model.layers.%zu.%s", wish->index, name);
    weight_cache_want_floats(wish->cache, vector, n, &(struct weight_part){full, 1}, 1);
}

static void want_product(const struct wish *wish, enum product product, int bits)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    struct weight_part parts[N_LINEARS];
    size_t n = 0, columns = 0;
    for (size_t i = 0; i < N_LINEARS; i++) {
        struct linear_map linear = linear_at(wish->config, i);
        if (linear.product != product)
            continue;
        g_ptr_array_add(names, linear_tensor_name(wish->index, &linear));
        parts[n] = (struct weight_part){names->pdata[n], linear.rows};
        columns = linear.columns;
        n++;
    }
    weight_cache_want_matrix(wish->cache, &wish->layer->products[product], bits, columns, parts, n);
}

static void want_layer(const struct wish *wish, int bits, int down_bits)
{
    const struct config *c = wish->config;
    struct layer *layer = wish->layer;
    size_t queries = c->n_heads * c->head_size, keys = c->n_kv_heads * c->head_size;
    want_vector(wish, &layer->attention_norm, "input_layernorm.weight", c->width);
    want_product(wish, PRODUCT_QK, bits);
    want_product(wish, PRODUCT_V, MAX(bits, 8));
    if (c->qkv_bias) {
        want_vector(wish, &layer->q_bias, "self_attn.q_proj.bias", queries);
        want_vector(wish, &layer->k_bias, "self_attn.k_proj.bias", keys);
        want_vector(wish, &layer->v_bias, "self_attn.v_proj.bias", keys);
    }
    if (c->qk_norm) {
        want_vector(wish, &layer->q_norm, "self_attn.q_norm.weight", c->head_size);
        want_vector(wish, &layer->k_norm, "self_attn.k_norm.weight", c->head_size);
    }
    want_product(wish, PRODUCT_OUT, bits);
    want_vector(wish, &layer->feed_norm, "post_attention_layernorm.weight", c->width);
    want_product(wish, PRODUCT_GATE_UP, bits);
    want_product(wish, PRODUCT_DOWN, down_bits);
}

/* The embeddings, the output layer and the values never go below 8 bits: they lose most for their
 * size. */
static void want_weights(struct decoder *d, const struct config *c, int bits,
                         const uint8_t *down_bits)
{
    weight_cache_want_matrix(d->cache, &d->embeddings, MAX(bits, 8), c->width,
                             &(struct weight_part){"model.embed_tokens.weight", c->vocabulary}, 1);
    for (size_t i = 0; i < c->n_layers; i++)
        want_layer(&(struct wish){d->cache, c, &d->layers[i], i}, bits, down_bits[i]);
    weight_cache_want_floats(d->cache, &d->final_norm, c->width,
                             &(struct weight_part){"model.norm.weight", 1}, 1);
    if (!c->tied)
        weight_cache_want_matrix(d->cache, &d->head, MAX(bits, 8), c->width,
                                 &(struct weight_part){"lm_head.weight", c->vocabulary}, 1);
}

/* A tensor left over means a model that computes something which this code does not. */
static bool check_nothing_left(const struct decoder *d, ponder_error *err)
{
    g_autoptr(GList) names = safetensors_names(weight_cache_files(d->cache));
    for (const GList *name = names; name; name = name->next)
        if (!weight_cache_wants(d->cache, name->data) &&
            strcmp(name->data, "lm_head.weight") != 0 && !g_str_has_suffix(name->data, ".inv_freq"))
            return unsupported(err, "the tensor %s", (const char *)name->data);
    return true;
}

struct decoder *decoder_open(const char *folder, const struct config *config,
                             struct weight_variant variant, struct pool *pool,
                             const ponder_model_options *options, ponder_error *err)
{
    g_autoptr(engine_decoder) d = g_new0(struct decoder, 1);
    d->layers = g_new0(struct layer, config->n_layers);
    d->cache = weight_cache_new(folder, err);
    if (!d->cache)
        return NULL;
    weight_cache_vary(d->cache, variant);

    g_autofree uint8_t *down_bits =
        memset(g_malloc(config->n_layers), MAX(options->bits, 8), config->n_layers);
    if (options->bits == 4 && !outliers_choose_bits(folder, weight_cache_files(d->cache), config,
                                                    down_bits, options->cancel, err))
        return NULL;
    want_weights(d, config, options->bits, down_bits);
    if (!weight_cache_check(d->cache, err) || !check_nothing_left(d, err) ||
        !weight_cache_load(d->cache, pool, &options->progress, options->cancel, err))
        return NULL;
    if (config->tied)
        d->head = d->embeddings;
    return g_steal_pointer(&d);
}

void decoder_close(struct decoder *d)
{
    if (!d)
        return;
    weight_cache_free(d->cache);
    g_free(d->layers);
    g_free(d);
}

/* Adapters and verifiers store this, so it must never change. */
char *decoder_fingerprint(const char *folder, const struct config *c, ponder_error *err)
{
    g_autoptr(engine_safetensors) files = safetensors_open(folder, err);
    if (!files)
        return NULL;
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    const uint64_t shape[] = {c->n_layers,   c->width,     c->hidden_width, c->n_heads,
                              c->n_kv_heads, c->head_size, c->vocabulary};
    g_checksum_update(hash, (const guchar *)shape, sizeof shape);
    for (size_t i = 0; i < c->n_layers * N_LINEARS; i++) {
        struct linear_map linear = linear_at(c, i % N_LINEARS);
        g_autofree char *name = linear_tensor_name(i / N_LINEARS, &linear);
        const struct tensor *tensor =
            safetensors_require(files, name, linear.rows, linear.columns, err);
        if (!tensor || !tensor_hash_sample(tensor, hash, err))
            return NULL;
    }
    return g_strndup(g_checksum_get_string(hash), 32);
}
