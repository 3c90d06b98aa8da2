/* The seven linear maps of a decoder's layer, and the five products that compute them. */
#pragma once

#include "engine/config.h"

/* Maps that read the same input are stacked: queries above keys, and the gate above the rest. */
enum product { PRODUCT_QK, PRODUCT_V, PRODUCT_OUT, PRODUCT_GATE_UP, PRODUCT_DOWN, N_PRODUCTS };

#define N_LINEARS 7

struct linear_map {
    const char *name; /* within its layer, such as "mlp.up_proj" */
    enum product product;
    size_t first_row; /* within its product */
    size_t rows;
    size_t columns;
};

static inline struct linear_map linear_at(const struct config *c, size_t index)
{
    size_t queries = c->n_heads * c->head_size, keys = c->n_kv_heads * c->head_size;
    const struct linear_map all[N_LINEARS] = {
        {"self_attn.q_proj", PRODUCT_QK, 0, queries, c->width},
        {"self_attn.k_proj", PRODUCT_QK, queries, keys, c->width},
        {"self_attn.v_proj", PRODUCT_V, 0, keys, c->width},
        {"self_attn.o_proj", PRODUCT_OUT, 0, c->width, queries},
        {"mlp.gate_proj", PRODUCT_GATE_UP, 0, c->hidden_width, c->width},
        {"mlp.up_proj", PRODUCT_GATE_UP, c->hidden_width, c->hidden_width, c->width},
        {"mlp.down_proj", PRODUCT_DOWN, 0, c->width, c->hidden_width},
    };
    return all[index];
}

/* The name of a map's tensor in a model's files. */
static inline char *linear_tensor_name(size_t layer, const struct linear_map *linear)
{
    return g_strdup_printf("model.layers.%zu.%s.weight", layer, linear->name);
}
