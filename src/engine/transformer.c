#include "engine/transformer.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "engine/outliers.h"
#include "engine/weight_cache.h"

/* Raise it with any change to the arithmetic or to the layout of a page: saved pages and recorded
 * replies then no longer match. */
#define ARITHMETIC_VERSION 1

struct layer {
    const float *attention_norm;
    struct matrix qk; /* queries above keys */
    struct matrix v;
    const float *q_bias, *k_bias, *v_bias;
    const float *q_norm, *k_norm;
    struct matrix out;
    const float *feed_norm;
    struct matrix gate_up;
    struct matrix down;
};

struct transformer {
    const struct config *config;
    struct pool *pool;
    const struct kernel *kernel;
    struct attention *attention;
    struct weight_cache *weights;
    char *identity;

    struct matrix embeddings;
    struct layer *layers;
    const float *final_norm;
    struct matrix head;

    /* The pass under way. */
    struct row rows[TRANSFORMER_MAX_ROWS];
    size_t n;
    const struct layer *layer;
    const float *norm;
    float *x;            /* [n][width]: the residual stream */
    float *angles;       /* [n][cosines, sines] */
    float *wide;         /* [n][qk or gate_up] */
    float *narrow;       /* [n][width, values or all heads] */
    struct group *input; /* of the next product */
    float *logits;
};

/* ---- The weights ---- */

struct wish {
    struct weight_cache *weights;
    GStringChunk *names;
    size_t layer;
};

static struct weight_part part(const struct wish *wish, const char *name, size_t rows)
{
    g_autofree char *full = g_strdup_printf("model.layers.%zu.%s", wish->layer, name);
    return (struct weight_part){g_string_chunk_insert(wish->names, full), rows};
}

static void want_vector(const struct wish *wish, const float **vector, const char *name, size_t n)
{
    weight_cache_want_floats(wish->weights, vector, n, (struct weight_part[]){part(wish, name, 1)},
                             1);
}

static void want_layer(const struct wish *wish, struct layer *layer, const struct config *c,
                       int bits, int down_bits)
{
    size_t queries = c->n_heads * c->head_size, keys = c->n_kv_heads * c->head_size;
    const struct weight_part qk[] = {part(wish, "self_attn.q_proj.weight", queries),
                                     part(wish, "self_attn.k_proj.weight", keys)};
    const struct weight_part v = part(wish, "self_attn.v_proj.weight", keys);
    const struct weight_part out = part(wish, "self_attn.o_proj.weight", c->width);
    const struct weight_part gate_up[] = {part(wish, "mlp.gate_proj.weight", c->hidden_width),
                                          part(wish, "mlp.up_proj.weight", c->hidden_width)};
    const struct weight_part down = part(wish, "mlp.down_proj.weight", c->width);

    want_vector(wish, &layer->attention_norm, "input_layernorm.weight", c->width);
    weight_cache_want_matrix(wish->weights, &layer->qk, bits, c->width, qk, 2);
    weight_cache_want_matrix(wish->weights, &layer->v, 8, c->width, &v, 1);
    if (c->qkv_bias) {
        want_vector(wish, &layer->q_bias, "self_attn.q_proj.bias", queries);
        want_vector(wish, &layer->k_bias, "self_attn.k_proj.bias", keys);
        want_vector(wish, &layer->v_bias, "self_attn.v_proj.bias", keys);
    }
    if (c->qk_norm) {
        want_vector(wish, &layer->q_norm, "self_attn.q_norm.weight", c->head_size);
        want_vector(wish, &layer->k_norm, "self_attn.k_norm.weight", c->head_size);
    }
    weight_cache_want_matrix(wish->weights, &layer->out, bits, queries, &out, 1);
    want_vector(wish, &layer->feed_norm, "post_attention_layernorm.weight", c->width);
    weight_cache_want_matrix(wish->weights, &layer->gate_up, bits, c->width, gate_up, 2);
    weight_cache_want_matrix(wish->weights, &layer->down, down_bits, c->hidden_width, &down, 1);
}

/* The embeddings, the output layer and the values keep 8 bits at either width: they lose most for
 * their size. */
static void want_weights(struct transformer *t, int bits, const uint8_t *down_bits)
{
    const struct config *c = t->config;
    g_autoptr(GStringChunk) names = g_string_chunk_new(4096);
    weight_cache_want_matrix(t->weights, &t->embeddings, 8, c->width,
                             &(struct weight_part){"model.embed_tokens.weight", c->vocabulary}, 1);
    for (size_t i = 0; i < c->n_layers; i++)
        want_layer(&(struct wish){t->weights, names, i}, &t->layers[i], c, bits, down_bits[i]);
    weight_cache_want_floats(t->weights, &t->final_norm, c->width,
                             &(struct weight_part){"model.norm.weight", 1}, 1);
    if (!c->tied)
        weight_cache_want_matrix(t->weights, &t->head, 8, c->width,
                                 &(struct weight_part){"lm_head.weight", c->vocabulary}, 1);
}

/* A tensor left over means a model that computes something which this code does not. */
static bool check_nothing_left(const struct transformer *t, ponder_error *err)
{
    g_autoptr(GList) names = safetensors_names(weight_cache_files(t->weights));
    for (const GList *name = names; name; name = name->next)
        if (!weight_cache_wants(t->weights, name->data) &&
            strcmp(name->data, "lm_head.weight") != 0 && !g_str_has_suffix(name->data, ".inv_freq"))
            return unsupported(err, "the tensor %s", (const char *)name->data);
    return true;
}

static void *allocate_rows(size_t n_rows, size_t per_row, size_t item_bytes)
{
    return g_aligned_alloc(n_rows * per_row, item_bytes, 64);
}

static void allocate_buffers(struct transformer *t)
{
    const struct config *c = t->config;
    size_t narrow = MAX(c->width, c->n_heads * c->head_size);
    size_t wide = MAX(t->layers[0].qk.rows, t->layers[0].gate_up.rows);
    size_t groups = divide_up(MAX(narrow, c->hidden_width), GROUP_SIZE);
    t->x = allocate_rows(TRANSFORMER_MAX_ROWS, c->width, sizeof(float));
    t->angles = allocate_rows(TRANSFORMER_MAX_ROWS, c->head_size, sizeof(float));
    t->wide = allocate_rows(TRANSFORMER_MAX_ROWS, wide, sizeof(float));
    t->narrow = allocate_rows(TRANSFORMER_MAX_ROWS, narrow, sizeof(float));
    t->input = allocate_rows(TRANSFORMER_MAX_ROWS, groups, sizeof(struct group));
    t->logits = allocate_rows(TRANSFORMER_MAX_OUTPUTS, c->vocabulary, sizeof(float));
}

struct transformer *transformer_open(const char *folder, const struct config *config,
                                     struct pool *pool, const ponder_model_options *options,
                                     ponder_error *err)
{
    g_autoptr(engine_transformer) t = g_new0(struct transformer, 1);
    t->config = config;
    t->pool = pool;
    t->kernel = pool_kernel(pool);
    t->attention = attention_new(config, pool);
    t->layers = g_new0(struct layer, config->n_layers);
    t->weights = weight_cache_new(folder, err);
    if (!t->weights)
        return NULL;

    g_autofree uint8_t *down_bits = memset(g_malloc(config->n_layers), 8, config->n_layers);
    if (options->bits == 4 && !outliers_choose_bits(folder, weight_cache_files(t->weights), config,
                                                    down_bits, options->cancel, err))
        return NULL;
    want_weights(t, options->bits, down_bits);
    if (!weight_cache_check(t->weights, err) || !check_nothing_left(t, err) ||
        !weight_cache_load(t->weights, pool, &options->progress, options->cancel, err))
        return NULL;
    if (config->tied)
        t->head = t->embeddings;
    allocate_buffers(t);

    g_autofree char *rest = g_strdup_printf("%d %s %s", ARITHMETIC_VERSION, t->kernel->name,
                                            weight_cache_key(t->weights));
    t->identity = g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)config,
                                            sizeof *config, rest, -1);
    return g_steal_pointer(&t);
}

void transformer_close(struct transformer *t)
{
    if (!t)
        return;
    void *buffers[] = {t->x, t->angles, t->wide, t->narrow, t->input, t->logits};
    for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++)
        g_aligned_free(buffers[i]);
    attention_free(t->attention);
    weight_cache_free(t->weights);
    g_free(t->identity);
    g_free(t->layers);
    g_free(t);
}

const char *transformer_identity(const struct transformer *t)
{
    return t->identity;
}

/* ---- The forward pass. Between the products, each task is one row. ---- */

static void embed_row(void *data, size_t r, size_t thread)
{
    (void)thread;
    struct transformer *t = data;
    const struct config *c = t->config;
    matrix_read_row(t->kernel, &t->embeddings, t->rows[r].token, t->x + r * c->width);

    float *cosines = t->angles + r * c->head_size, *sines = cosines + c->head_size / 2;
    for (size_t i = 0; i < c->head_size / 2; i++) {
        float angle = (float)t->rows[r].position * c->frequencies[i];
        cosines[i] = cosf(angle);
        sines[i] = sinf(angle);
    }
}

static void normalise_row(void *data, size_t r, size_t thread)
{
    (void)thread;
    struct transformer *t = data;
    size_t width = t->config->width;
    float *normal = t->narrow + r * width;
    t->kernel->rms_norm(normal, t->x + r * width, t->norm, width, t->config->norm_epsilon);
    t->kernel->quantise(t->input + r, t->n, normal, width);
}

static void normalise(struct transformer *t, const float *weight)
{
    t->norm = weight;
    pool_run(t->pool, t->n, normalise_row, t);
}

static void add_bias(float *x, const float *bias, size_t n)
{
    for (size_t i = 0; i < n; i++)
        x[i] += bias[i];
}

/* Gives the queries and keys their positions, after Qwen's bias or norm. */
static void position_row(void *data, size_t r, size_t thread)
{
    (void)thread;
    struct transformer *t = data;
    const struct config *c = t->config;
    const struct layer *layer = t->layer;
    float *qk = t->wide + r * layer->qk.rows;
    size_t queries = c->n_heads * c->head_size, keys = layer->v.rows, half = c->head_size / 2;
    if (c->qkv_bias) {
        add_bias(qk, layer->q_bias, queries);
        add_bias(qk + queries, layer->k_bias, keys);
        add_bias(t->narrow + r * keys, layer->v_bias, keys);
    }

    const float *cosines = t->angles + r * c->head_size;
    for (size_t h = 0; h < c->n_heads + c->n_kv_heads; h++) {
        float *head = qk + h * c->head_size;
        if (c->qk_norm)
            t->kernel->rms_norm(head, head, h < c->n_heads ? layer->q_norm : layer->k_norm,
                                c->head_size, c->norm_epsilon);
        t->kernel->rope(head, cosines, cosines + half, half);
    }
}

static void quantise_heads_row(void *data, size_t r, size_t thread)
{
    (void)thread;
    struct transformer *t = data;
    size_t width = t->layer->out.columns;
    t->kernel->quantise(t->input + r, t->n, t->narrow + r * width, width);
}

static void activate_row(void *data, size_t r, size_t thread)
{
    (void)thread;
    struct transformer *t = data;
    size_t width = t->config->hidden_width;
    float *gate = t->wide + r * 2 * width;
    t->kernel->swiglu(gate, gate + width, width);
    t->kernel->quantise(t->input + r, t->n, gate, width);
}

/* Once the last layer has its keys and values, only rows that want logits need go further. */
static void keep_outputs(struct transformer *t)
{
    size_t width = t->config->width, wide = t->layer->qk.rows, kept = 0;
    for (size_t r = 0; r < t->n; r++) {
        if (!t->rows[r].wants_logits)
            continue;
        memmove(t->x + kept * width, t->x + r * width, width * sizeof(float));
        memmove(t->wide + kept * wide, t->wide + r * wide, wide * sizeof(float));
        t->rows[kept++] = t->rows[r];
    }
    t->n = kept;
}

static void layer_forward(struct transformer *t, size_t index)
{
    const struct layer *layer = t->layer = &t->layers[index];
    normalise(t, layer->attention_norm);
    matrix_multiply(t->pool, &layer->qk, t->input, t->n, t->wide, false);
    matrix_multiply(t->pool, &layer->v, t->input, t->n, t->narrow, false);
    pool_run(t->pool, t->n, position_row, t);
    attention_store(t->attention, index, t->rows, t->n, t->wide, t->narrow);
    if (index + 1 == t->config->n_layers)
        keep_outputs(t);
    if (t->n == 0)
        return;

    attention_attend(t->attention, index, t->rows, t->n, t->wide, t->narrow);
    pool_run(t->pool, t->n, quantise_heads_row, t);
    matrix_multiply(t->pool, &layer->out, t->input, t->n, t->x, true);

    normalise(t, layer->feed_norm);
    matrix_multiply(t->pool, &layer->gate_up, t->input, t->n, t->wide, false);
    pool_run(t->pool, t->n, activate_row, t);
    matrix_multiply(t->pool, &layer->down, t->input, t->n, t->x, true);
}

static void head_forward(struct transformer *t)
{
    normalise(t, t->final_norm);
    for (size_t r = 0; r < t->n; r++) {
        if (!t->rows[r].candidates) {
            matrix_multiply(t->pool, &t->head, t->input, t->n, t->logits, false);
            return;
        }
    }
    for (size_t r = 0; r < t->n; r++)
        for (size_t i = 0; i < t->rows[r].n_candidates; i++)
            matrix_multiply_panel(t->kernel, &t->head, t->rows[r].candidates[i], t->input, t->n,
                                  t->logits, false);
}

float *transformer_forward(struct transformer *t, const struct row *rows, size_t n,
                           bool (*watch)(void *data, size_t layer, const float *stream), void *data)
{
    memcpy(t->rows, rows, n * sizeof *rows);
    t->n = n;
    pool_run(t->pool, n, embed_row, t);
    for (size_t i = 0; i < t->config->n_layers; i++) {
        if (watch && !watch(data, i, t->x))
            return NULL;
        layer_forward(t, i);
    }
    head_forward(t);
    return t->logits;
}
