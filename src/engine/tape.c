#include "engine/tape.h"

#include <string.h>

#include "engine/attention_backward.h"

/* What is recorded of one token in one layer. All else is cheap to compute again. The stream has
 * values too large for float16. */
struct record {
    float *attention_stream; /* as it entered attention */
    float *feed_stream;      /* as it entered the feed-forward block */
    float *low;              /* of struct lora_pass */
    uint16_t *qk;            /* before bias, norm and position */
    uint16_t *heads;
    uint16_t *gate_up;
};

struct tape {
    struct tape_parts parts;
    const struct kernel *kernel;
    struct attention_backward *attention;
    size_t n_queries, n_keys, n_low; /* values to a row */
    uint8_t *records;                /* [layer][slot] */
    size_t record_bytes;
    size_t n_slots;

    /* The pass under way. Each array has a row for each of its tokens. */
    const struct row *rows;
    bool is_recording;
    const float *stream;
    struct lora_pass pass;
    const struct layer *layer;
    float *d_stream;
    float *angles;
    float *low, *d_low;
    float *input, *d_input; /* of the product */
    float *wide;            /* the gate and the rest, or the queries and keys */
    float *d_qk, *d_values;
    struct group *groups;
};

static struct record record_of(const struct tape *t, size_t r)
{
    size_t slot = t->pass.layer * t->n_slots + t->rows[r].position % t->n_slots;
    struct record record = {.attention_stream = (void *)(t->records + slot * t->record_bytes)};
    record.feed_stream = record.attention_stream + t->parts.config->width;
    record.low = record.feed_stream + t->parts.config->width;
    record.qk = (uint16_t *)(record.low + t->n_low);
    record.heads = record.qk + t->n_queries + t->n_keys;
    record.gate_up = record.heads + t->n_queries;
    return record;
}

static float *new_rows(size_t per_row)
{
    return g_aligned_alloc(TRANSFORMER_MAX_ROWS * per_row, sizeof(float), 64);
}

struct tape *tape_new(struct tape_parts parts, size_t most_tokens, size_t most_bytes)
{
    const struct config *c = parts.config;
    struct tape *t = g_new(struct tape, 1);
    *t = (struct tape){.parts = parts,
                       .kernel = pool_kernel(parts.pool),
                       .n_queries = c->n_heads * c->head_size,
                       .n_keys = c->n_kv_heads * c->head_size,
                       .n_low = N_LINEARS * parts.lora->rank};
    size_t floats = 2 * c->width + t->n_low;
    size_t halves = 2 * t->n_queries + t->n_keys + 2 * c->hidden_width;
    t->record_bytes = divide_up(floats * sizeof(float) + halves * sizeof(uint16_t), 64) * 64;
    t->n_slots =
        MAX(MIN(most_bytes / (c->n_layers * t->record_bytes), most_tokens), TRANSFORMER_MAX_ROWS);
    t->records = g_try_malloc_n(c->n_layers * t->n_slots, t->record_bytes);
    t->attention = attention_backward_new(c, parts.pool, TRANSFORMER_MAX_ROWS, most_tokens);

    size_t narrow = MAX(MAX(c->width, t->n_queries), c->hidden_width);
    size_t wide = MAX(t->n_queries + t->n_keys, 2 * c->hidden_width);
    t->angles = new_rows(c->head_size);
    t->low = new_rows(t->n_low);
    t->d_low = new_rows(t->n_low);
    t->input = new_rows(narrow);
    t->d_input = new_rows(narrow);
    t->wide = new_rows(wide);
    t->d_qk = new_rows(t->n_queries + t->n_keys);
    t->d_values = new_rows(t->n_keys);
    t->groups = g_aligned_alloc(TRANSFORMER_MAX_ROWS * divide_up(MAX(narrow, wide), GROUP_SIZE),
                                sizeof(struct group), 64);
    if (!t->records || !t->attention)
        g_clear_pointer(&t, tape_free);
    return t;
}

void tape_free(struct tape *t)
{
    if (!t)
        return;
    void *buffers[] = {t->angles, t->low,  t->d_low,    t->input, t->d_input,
                       t->wide,   t->d_qk, t->d_values, t->groups};
    for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++)
        g_aligned_free(buffers[i]);
    attention_backward_free(t->attention);
    g_free(t->records);
    g_free(t);
}

size_t tape_slots(const struct tape *t)
{
    return t->n_slots;
}

static void run_blocks(struct tape *t, pool_task *task)
{
    pool_run(t->parts.pool, divide_up(t->pass.n, LORA_TASK_ROWS), task, t);
}

/* ---- Forward ---- */

static void record_row(const struct tape *t, size_t r)
{
    const struct lora_pass *pass = &t->pass;
    struct record record = record_of(t, r);
    size_t width = t->parts.config->width;
    const float *out = pass->out + r * pass->out_stride;
    if (pass->product == PRODUCT_QK) {
        memcpy(record.attention_stream, t->stream + r * width, width * sizeof(float));
        t->kernel->to_half(record.qk, out, pass->out_stride);
    } else if (pass->product == PRODUCT_OUT) {
        t->kernel->to_half(record.heads, pass->in + r * pass->in_stride, t->n_queries);
    } else if (pass->product == PRODUCT_GATE_UP) {
        memcpy(record.feed_stream, t->stream + r * width, width * sizeof(float));
        t->kernel->to_half(record.gate_up, out, pass->out_stride);
    } else if (pass->product == PRODUCT_DOWN) {
        memcpy(record.low, t->low + r * t->n_low, t->n_low * sizeof(float));
    }
}

static void forward_block(void *data, size_t block, size_t thread)
{
    (void)thread;
    const struct tape *t = data;
    size_t first = block * LORA_TASK_ROWS, end = MIN(first + LORA_TASK_ROWS, t->pass.n);
    lora_forward(t->parts.lora, t->kernel, &t->pass, first, end);
    for (size_t r = first; t->is_recording && r < end; r++)
        record_row(t, r);
}

static void after_product(void *data, const struct tapped *tapped)
{
    struct tape *t = data;
    t->stream = tapped->stream;
    t->pass.layer = tapped->layer;
    t->pass.product = tapped->product;
    t->pass.in = tapped->in.values;
    t->pass.in_stride = tapped->in.stride;
    t->pass.out = tapped->out;
    t->pass.out_stride = tapped->out_stride;
    run_blocks(t, forward_block);
}

const float *tape_forward(struct tape *t, const struct row *rows, size_t n, bool record)
{
    t->rows = rows;
    t->is_recording = record;
    t->pass = (struct lora_pass){.n = n, .low = t->low};
    return transformer_run_layers(t->parts.transformer, rows, n, &(struct tap){after_product, t});
}

/* ---- Backward. Between the products, each task is one row. ---- */

static void backward_block(void *data, size_t block, size_t thread)
{
    (void)thread;
    const struct tape *t = data;
    const struct lora_pass *pass = &t->pass;
    size_t first = block * LORA_TASK_ROWS, end = MIN(first + LORA_TASK_ROWS, pass->n);
    /* The values share their input with the queries and keys, which go first. */
    if (pass->product != PRODUCT_V)
        memset(pass->d_in + first * pass->in_stride, 0,
               (end - first) * pass->in_stride * sizeof(float));
    for (size_t r = first; r < end; r++)
        t->kernel->quantise(t->groups + r, pass->n, pass->out + r * pass->out_stride,
                            pass->out_stride);
    lora_backward(t->parts.lora, t->kernel, pass, first, end);
}

/* From the gradient of a product's output and its `input`, to `d_input` and the adapter's. */
static void product_backward(struct tape *t, enum product product, float *d_out)
{
    const struct matrix *transposed = &t->layer->products[product];
    t->pass.product = product;
    t->pass.in_stride = transposed->rows;
    t->pass.out = d_out;
    t->pass.out_stride = transposed->columns;
    run_blocks(t, backward_block);
    lora_add_gradients(t->parts.lora, t->parts.pool, &t->pass);
    matrix_apply(t->parts.pool, transposed, (struct operand){t->groups, d_out, transposed->columns},
                 t->pass.n, t->d_input, true);
}

static void recall_activation_row(void *data, size_t r, size_t thread)
{
    (void)thread;
    const struct tape *t = data;
    struct record record = record_of(t, r);
    size_t hidden = t->parts.config->hidden_width;
    float *gate = t->wide + r * 2 * hidden;
    memcpy(t->low + r * t->n_low, record.low, t->n_low * sizeof(float));
    t->kernel->from_half(gate, record.gate_up, 2 * hidden);
    t->kernel->swiglu(memcpy(t->input + r * hidden, gate, hidden * sizeof(float)), gate + hidden,
                      hidden);
}

static void activation_backward_row(void *data, size_t r, size_t thread)
{
    (void)thread;
    const struct tape *t = data;
    const struct config *c = t->parts.config;
    float *gate = t->wide + r * 2 * c->hidden_width;
    t->kernel->swiglu_backward(gate, gate + c->hidden_width, t->d_input + r * c->hidden_width,
                               c->hidden_width);
    t->kernel->rms_norm(t->input + r * c->width, record_of(t, r).feed_stream, t->layer->feed_norm,
                        c->width, c->norm_epsilon);
}

static void feed_norm_backward_row(void *data, size_t r, size_t thread)
{
    (void)thread;
    const struct tape *t = data;
    const struct config *c = t->parts.config;
    struct record record = record_of(t, r);
    t->kernel->rms_norm_backward(t->d_stream + r * c->width, t->d_input + r * c->width,
                                 record.feed_stream, t->layer->feed_norm, c->width,
                                 c->norm_epsilon);

    float *qk = t->wide + r * (t->n_queries + t->n_keys);
    t->kernel->from_half(t->input + r * t->n_queries, record.heads, t->n_queries);
    t->kernel->from_half(qk, record.qk, t->n_queries + t->n_keys);
    transformer_position(t->kernel, c, t->layer, t->angles + r * c->head_size, qk);
}

/* The reverse of transformer_position(). No family has both a bias and a norm there. */
static void position_backward_row(void *data, size_t r, size_t thread)
{
    (void)thread;
    const struct tape *t = data;
    const struct config *c = t->parts.config;
    struct record record = record_of(t, r);
    size_t size = c->head_size, half = size / 2;
    const float *cosines = t->angles + r * size;
    float back[CONFIG_MAX_HEAD_SIZE / 2];
    for (size_t i = 0; i < half; i++)
        back[i] = -cosines[half + i];

    for (size_t h = 0; h < c->n_heads + c->n_kv_heads; h++) {
        float *d_head = t->d_qk + r * (t->n_queries + t->n_keys) + h * size;
        t->kernel->rope(d_head, cosines, back, half);
        if (!c->qk_norm)
            continue;
        float head[CONFIG_MAX_HEAD_SIZE], d_raw[CONFIG_MAX_HEAD_SIZE] = {0};
        t->kernel->from_half(head, record.qk + h * size, size);
        t->kernel->rms_norm_backward(d_raw, d_head, head,
                                     h < c->n_heads ? t->layer->q_norm : t->layer->k_norm, size,
                                     c->norm_epsilon);
        memcpy(d_head, d_raw, size * sizeof(float));
    }
    t->kernel->rms_norm(t->input + r * c->width, record.attention_stream, t->layer->attention_norm,
                        c->width, c->norm_epsilon);
}

static void attention_norm_backward_row(void *data, size_t r, size_t thread)
{
    (void)thread;
    const struct tape *t = data;
    const struct config *c = t->parts.config;
    t->kernel->rms_norm_backward(t->d_stream + r * c->width, t->d_input + r * c->width,
                                 record_of(t, r).attention_stream, t->layer->attention_norm,
                                 c->width, c->norm_epsilon);
}

static void layer_backward(struct tape *t, size_t index)
{
    struct pool *pool = t->parts.pool;
    size_t n = t->pass.n;
    t->pass.layer = index;
    t->layer = &t->parts.transposed->layers[index];

    pool_run(pool, n, recall_activation_row, t);
    product_backward(t, PRODUCT_DOWN, t->d_stream);
    pool_run(pool, n, activation_backward_row, t);
    product_backward(t, PRODUCT_GATE_UP, t->wide);
    pool_run(pool, n, feed_norm_backward_row, t);

    product_backward(t, PRODUCT_OUT, t->d_stream);
    attention_backward(t->attention,
                       &(struct attention_pass){index, t->rows[0].pages, t->rows[0].position, n,
                                                t->wide, t->d_input, t->d_qk, t->d_values});
    pool_run(pool, n, position_backward_row, t);
    product_backward(t, PRODUCT_QK, t->d_qk);
    product_backward(t, PRODUCT_V, t->d_values);
    pool_run(pool, n, attention_norm_backward_row, t);
}

void tape_backward(struct tape *t, const struct row *rows, size_t n, float *d_stream)
{
    const struct config *c = t->parts.config;
    t->rows = rows;
    t->d_stream = d_stream;
    t->pass = (struct lora_pass){
        .n = n, .in = t->input, .low = t->low, .d_low = t->d_low, .d_in = t->d_input};
    for (size_t r = 0; r < n; r++)
        transformer_angles(c, rows[r].position, t->angles + r * c->head_size);
    for (size_t i = c->n_layers; i-- > 0;)
        layer_backward(t, i);
}
