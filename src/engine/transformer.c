#include "engine/transformer.h"

#include <math.h>
#include <string.h>

/* Raise it with any change to the arithmetic or to the layout of a page: saved pages and recorded
 * replies then no longer match. */
#define ARITHMETIC_VERSION 1

struct transformer {
    const struct config *config;
    struct pool *pool;
    const struct kernel *kernel;
    struct attention *attention;
    struct decoder *decoder;
    char *identity;

    /* The pass under way. */
    struct row rows[TRANSFORMER_MAX_ROWS];
    size_t n;
    const struct tap *tap;
    const struct layer *layer;
    const float *norm;
    float *x;            /* [n][width]: the residual stream */
    float *normal;       /* [n][width] */
    float *angles;       /* [n][cosines, sines] */
    float *wide;         /* [n][qk or gate_up] */
    float *narrow;       /* [n][values or all heads] */
    struct group *input; /* of the next product */
    float *logits;
};

static void *allocate_rows(size_t n_rows, size_t per_row, size_t item_bytes)
{
    return g_aligned_alloc(n_rows * per_row, item_bytes, 64);
}

static void allocate_buffers(struct transformer *t)
{
    const struct config *c = t->config;
    size_t narrow = c->n_heads * c->head_size;
    size_t wide = MAX(narrow + c->n_kv_heads * c->head_size, 2 * c->hidden_width);
    size_t groups = divide_up(MAX(MAX(narrow, c->width), c->hidden_width), GROUP_SIZE);
    t->x = allocate_rows(TRANSFORMER_MAX_ROWS, c->width, sizeof(float));
    t->normal = allocate_rows(TRANSFORMER_MAX_ROWS, c->width, sizeof(float));
    t->angles = allocate_rows(TRANSFORMER_MAX_ROWS, c->head_size, sizeof(float));
    t->wide = allocate_rows(TRANSFORMER_MAX_ROWS, wide, sizeof(float));
    t->narrow = allocate_rows(TRANSFORMER_MAX_ROWS, narrow, sizeof(float));
    t->input = allocate_rows(TRANSFORMER_MAX_ROWS, groups, sizeof(struct group));
    t->logits = allocate_rows(TRANSFORMER_MAX_OUTPUTS, c->vocabulary, sizeof(float));
}

struct transformer *transformer_open(const char *folder, const struct config *config,
                                     const struct adapter *adapter, struct pool *pool,
                                     const ponder_model_options *options, ponder_error *err)
{
    g_autoptr(engine_transformer) t = g_new0(struct transformer, 1);
    t->config = config;
    t->pool = pool;
    t->kernel = pool_kernel(pool);
    t->attention = attention_new(config, pool);
    t->decoder = decoder_open(folder, config, (struct weight_variant){.adapter = adapter}, pool,
                              options, err);
    if (!t->decoder)
        return NULL;
    allocate_buffers(t);

    g_autofree char *rest = g_strdup_printf("%d %s %s", ARITHMETIC_VERSION, t->kernel->name,
                                            weight_cache_key(t->decoder->cache));
    t->identity = g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)config,
                                            sizeof *config, rest, -1);
    return g_steal_pointer(&t);
}

void transformer_close(struct transformer *t)
{
    if (!t)
        return;
    void *buffers[] = {t->x, t->normal, t->angles, t->wide, t->narrow, t->input, t->logits};
    for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++)
        g_aligned_free(buffers[i]);
    attention_free(t->attention);
    decoder_close(t->decoder);
    g_free(t->identity);
    g_free(t);
}

const char *transformer_identity(const struct transformer *t)
{
    return t->identity;
}

/* ---- The forward pass. Between the products, each task is one row. ---- */

void transformer_angles(const struct config *c, size_t position, float *angles)
{
    float *cosines = angles, *sines = angles + c->head_size / 2;
    for (size_t i = 0; i < c->head_size / 2; i++) {
        float angle = (float)position * c->frequencies[i];
        cosines[i] = cosf(angle);
        sines[i] = sinf(angle);
    }
}

static void embed_row(void *data, size_t r, size_t thread)
{
    (void)thread;
    struct transformer *t = data;
    const struct config *c = t->config;
    matrix_read_row(t->kernel, &t->decoder->embeddings, t->rows[r].token, t->x + r * c->width);
    transformer_angles(c, t->rows[r].position, t->angles + r * c->head_size);
}

static void normalise_row(void *data, size_t r, size_t thread)
{
    (void)thread;
    struct transformer *t = data;
    size_t width = t->config->width;
    float *normal = t->normal + r * width;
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

void transformer_position(const struct kernel *kernel, const struct config *c,
                          const struct layer *layer, const float *angles, float *qk)
{
    size_t queries = c->n_heads * c->head_size, half = c->head_size / 2;
    if (c->qkv_bias) {
        add_bias(qk, layer->q_bias, queries);
        add_bias(qk + queries, layer->k_bias, c->n_kv_heads * c->head_size);
    }
    for (size_t h = 0; h < c->n_heads + c->n_kv_heads; h++) {
        float *head = qk + h * c->head_size;
        if (c->qk_norm)
            kernel->rms_norm(head, head, h < c->n_heads ? layer->q_norm : layer->k_norm,
                             c->head_size, c->norm_epsilon);
        kernel->rope(head, angles, angles + half, half);
    }
}

static void position_row(void *data, size_t r, size_t thread)
{
    (void)thread;
    struct transformer *t = data;
    const struct config *c = t->config;
    const struct matrix *products = t->layer->products;
    transformer_position(t->kernel, c, t->layer, t->angles + r * c->head_size,
                         t->wide + r * products[PRODUCT_QK].rows);
    if (c->qkv_bias)
        add_bias(t->narrow + r * products[PRODUCT_V].rows, t->layer->v_bias,
                 products[PRODUCT_V].rows);
}

static void quantise_heads_row(void *data, size_t r, size_t thread)
{
    (void)thread;
    struct transformer *t = data;
    size_t width = t->layer->products[PRODUCT_OUT].columns;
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
    size_t width = t->config->width, wide = t->layer->products[PRODUCT_QK].rows, kept = 0;
    for (size_t r = 0; r < t->n; r++) {
        if (!t->rows[r].wants_logits)
            continue;
        memmove(t->x + kept * width, t->x + r * width, width * sizeof(float));
        memmove(t->wide + kept * wide, t->wide + r * wide, wide * sizeof(float));
        t->rows[kept++] = t->rows[r];
    }
    t->n = kept;
}

/* `in` is what t->input was quantised from. Two of the products add to the stream. */
static void multiply(struct transformer *t, enum product product, const float *in, size_t stride,
                     float *out)
{
    const struct matrix *matrix = &t->layer->products[product];
    struct operand operand = {t->input, in, stride};
    matrix_apply(t->pool, matrix, operand, t->n, out, out == t->x);
    if (t->tap)
        t->tap->after(t->tap->data, &(struct tapped){t->layer - t->decoder->layers, product,
                                                     operand, out, matrix->rows, t->x});
}

static void layer_forward(struct transformer *t, size_t index)
{
    const struct config *c = t->config;
    t->layer = &t->decoder->layers[index];
    normalise(t, t->layer->attention_norm);
    multiply(t, PRODUCT_QK, t->normal, c->width, t->wide);
    multiply(t, PRODUCT_V, t->normal, c->width, t->narrow);
    pool_run(t->pool, t->n, position_row, t);
    attention_store(t->attention, index, t->rows, t->n, t->wide, t->narrow);
    if (index + 1 == c->n_layers)
        keep_outputs(t);
    if (t->n == 0)
        return;

    attention_attend(t->attention, index, t->rows, t->n, t->wide, t->narrow);
    pool_run(t->pool, t->n, quantise_heads_row, t);
    multiply(t, PRODUCT_OUT, t->narrow, c->n_heads * c->head_size, t->x);

    normalise(t, t->layer->feed_norm);
    multiply(t, PRODUCT_GATE_UP, t->normal, c->width, t->wide);
    pool_run(t->pool, t->n, activate_row, t);
    multiply(t, PRODUCT_DOWN, t->wide, 2 * c->hidden_width, t->x);
}

static bool has_only_candidates(const struct transformer *t)
{
    for (size_t r = 0; r < t->n; r++)
        if (!t->rows[r].candidates)
            return false;
    return true;
}

static float *head_forward(struct transformer *t, bool only_candidates)
{
    const struct matrix *head = &t->decoder->head;
    normalise(t, t->decoder->final_norm);
    struct operand operand = {t->input, t->normal, t->config->width};
    if (!only_candidates)
        matrix_apply(t->pool, head, operand, t->n, t->logits, false);
    for (size_t r = 0; only_candidates && r < t->n; r++)
        for (size_t i = 0; i < t->rows[r].n_candidates; i++)
            matrix_apply_panel(t->kernel, head, t->rows[r].candidates[i], operand, t->n, t->logits);
    return t->logits;
}

static void begin_pass(struct transformer *t, const struct row *rows, size_t n,
                       const struct tap *tap)
{
    memcpy(t->rows, rows, n * sizeof *rows);
    t->n = n;
    t->tap = tap;
    pool_run(t->pool, n, embed_row, t);
}

float *transformer_forward(struct transformer *t, const struct row *rows, size_t n,
                           bool (*watch)(void *data, size_t layer, const float *stream), void *data)
{
    begin_pass(t, rows, n, NULL);
    for (size_t i = 0; i < t->config->n_layers; i++) {
        if (watch && !watch(data, i, t->x))
            return NULL;
        layer_forward(t, i);
    }
    return head_forward(t, has_only_candidates(t));
}

const float *transformer_run_layers(struct transformer *t, const struct row *rows, size_t n,
                                    const struct tap *tap)
{
    begin_pass(t, rows, n, tap);
    for (size_t i = 0; i < t->config->n_layers; i++)
        layer_forward(t, i);
    return t->x;
}

float *transformer_run_head(struct transformer *t, const float *streams, size_t n)
{
    memcpy(t->x, streams, n * t->config->width * sizeof *streams);
    t->n = n;
    return head_forward(t, false);
}
