/* BERT's forward pass (Devlin et al., 2019), and the pooling of Sentence-BERT.
 *
 * Texts are laid end to end, without padding, in packs of about PACK_TOKENS. One thread takes a
 * pack through every layer, so its activations stay in that core's cache and no thread waits for
 * another. Each product is made a panel of 32 outputs at a time and used at once: the queries, keys
 * and values of one head, and the feed-forward step's wide middle, never exist whole as floats. */
#include "engine/encoder/bert.h"

#include <math.h>
#include <string.h>

#include "base/cancel.h"

#define PACK_TOKENS 128
/* This many texts for each thread are tokenized at a time, which bounds memory. */
#define WAVE_TEXTS_PER_THREAD 128

_Static_assert(MIX_WIDTH == PANEL_ROWS && GROUP_SIZE == 2 * PANEL_ROWS,
               "a panel of outputs is a block for attention, and half a group");

typedef float panel_row[PANEL_ROWS];

/* Texts on their way through the model. */
struct wave {
    const struct bert *bert;
    const ponder_cancel *cancel;
    const char *const *texts;
    float *vectors;
    int32_t *ids;    /* [text][max_tokens] */
    size_t *lengths; /* in tokens */
    size_t *packs;   /* the first text of each, and then the number of texts */
};

/* One pack of `n` tokens. A head takes `head_panels` panels. */
struct pack {
    const struct bert_config *config;
    const struct kernel *kernel;
    const size_t *lengths;
    size_t n_texts;
    size_t n;
    size_t head_panels;

    float *x;             /* [n][width], the hidden states */
    float *mixed;         /* [n][width], attention's result */
    struct group *narrow; /* [width / 64][n], the input of a product */
    struct group *wide;   /* [inner_width / 64][n] */
    panel_row *sums;      /* [2][n] */
    panel_row *queries;   /* [head_panels][n] */
    uint16_t *keys;       /* [head_panels][n][32], in float16 as the next two are */
    uint16_t *values;     /* [head_panels][n][32] */
    uint16_t *key_block;  /* [32 dimensions][32 tokens] */
    float *scores;        /* [length][length, rounded up to 32] of one text and head */
};

static void add_panel_row(float *restrict out, const float *restrict a, const float *restrict b)
{
    for (size_t i = 0; i < PANEL_ROWS; i++)
        out[i] = a[i] + b[i];
}

/* sums[token] = the outputs 32 * panel and on, plus those columns of `residual` if it is given. */
static void project(const struct pack *p, const struct linear *linear, size_t panel,
                    const struct group *input, const float *residual, panel_row *sums)
{
    const struct matrix *m = &linear->weights;
    const float *bias = linear->bias + panel * PANEL_ROWS;
    for (size_t t = 0; t < p->n; t++) {
        if (residual)
            add_panel_row(sums[t], bias, residual + t * m->rows + panel * PANEL_ROWS);
        else
            memcpy(sums[t], bias, sizeof sums[t]);
    }
    p->kernel->multiply(sums[0], m->blocks + panel * panel_bytes(m->columns, m->bits), m->bits,
                        m->columns / GROUP_SIZE, input, p->n, p->n);
}

static void quantise_rows(const struct pack *p, const float *rows)
{
    for (size_t t = 0; t < p->n; t++)
        p->kernel->quantise(p->narrow + t, p->n, rows + t * p->config->width, p->config->width);
}

/* A layer norm is an RMS norm of what is left when the mean is taken away. The loops go by panels
 * because the compiler vectorises only one whose length it knows. */
static void layer_norm(const struct pack *p, const struct layer_norm *norm, float *restrict x)
{
    size_t width = p->config->width;
    panel_row sums = {0};
    for (size_t at = 0; at < width; at += PANEL_ROWS)
        for (size_t i = 0; i < PANEL_ROWS; i++)
            sums[i] += x[at + i];
    float mean = 0;
    for (size_t i = 0; i < PANEL_ROWS; i++)
        mean += sums[i];
    mean /= (float)width;
    for (size_t at = 0; at < width; at += PANEL_ROWS)
        for (size_t i = 0; i < PANEL_ROWS; i++)
            x[at + i] -= mean;

    p->kernel->rms_norm(x, x, norm->weight, width, p->config->norm_epsilon);
    for (size_t at = 0; at < width; at += PANEL_ROWS) {
        add_panel_row(sums, x + at, norm->bias + at);
        memcpy(x + at, sums, sizeof sums);
    }
}

/* x = LayerNorm(x + linear(input)) */
static void add_and_norm(const struct pack *p, const struct linear *linear,
                         const struct group *input, const struct layer_norm *norm)
{
    size_t width = p->config->width;
    for (size_t panel = 0; panel < width / PANEL_ROWS; panel++) {
        project(p, linear, panel, input, p->x, p->sums);
        for (size_t t = 0; t < p->n; t++)
            memcpy(p->x + t * width + panel * PANEL_ROWS, p->sums[t], sizeof(panel_row));
    }
    for (size_t t = 0; t < p->n; t++)
        layer_norm(p, norm, p->x + t * width);
}

/* scores[query][key] for the `length` tokens from `first`, in rows of `stride`. */
static void score_keys(const struct pack *p, size_t first, size_t length, size_t stride)
{
    memset(p->scores, 0, length * stride * sizeof *p->scores);
    for (size_t panel = 0; panel < p->head_panels; panel++) {
        size_t row = panel * p->n + first;
        for (size_t key = 0; key < length; key += MIX_WIDTH) {
            const uint16_t *keys = p->keys + (row + key) * PANEL_ROWS;
            for (size_t k = 0; k < MIN(MIX_WIDTH, length - key); k++)
                for (size_t d = 0; d < PANEL_ROWS; d++)
                    p->key_block[d * MIX_WIDTH + k] = keys[k * PANEL_ROWS + d];
            p->kernel->mix(p->scores + key, stride, p->queries[row], PANEL_ROWS, length,
                           p->key_block, PANEL_ROWS, p->key_block);
        }
    }
}

/* One head of one text: every token attends to every token. */
static void attend(const struct pack *p, size_t head, size_t first, size_t length)
{
    size_t stride = divide_up(length, MIX_WIDTH) * MIX_WIDTH;
    score_keys(p, first, length, stride);

    float *totals = p->sums[p->n];
    float scale = 1 / sqrtf((float)(p->head_panels * PANEL_ROWS));
    for (size_t t = 0; t < length; t++)
        totals[t] = p->kernel->softmax(p->scores + t * stride, length, scale);

    for (size_t panel = 0; panel < p->head_panels; panel++) {
        const uint16_t *values = p->values + (panel * p->n + first) * PANEL_ROWS;
        memset(p->sums, 0, length * sizeof *p->sums);
        p->kernel->mix(p->sums[0], PANEL_ROWS, p->scores, stride, length, values, length, values);
        float *out = p->mixed + (head * p->head_panels + panel) * PANEL_ROWS;
        for (size_t t = 0; t < length; t++) {
            float share = 1 / totals[t];
            for (size_t i = 0; i < PANEL_ROWS; i++)
                p->sums[t][i] *= share;
            memcpy(out + (first + t) * p->config->width, p->sums[t], sizeof(panel_row));
        }
    }
}

static void attention(const struct pack *p, const struct bert_layer *layer)
{
    size_t panel_values = p->n * PANEL_ROWS;
    quantise_rows(p, p->x);
    for (size_t head = 0; head < p->config->n_heads; head++) {
        for (size_t i = 0; i < p->head_panels; i++) {
            size_t panel = head * p->head_panels + i;
            project(p, &layer->query, panel, p->narrow, NULL, p->queries + i * p->n);
            project(p, &layer->key, panel, p->narrow, NULL, p->sums);
            p->kernel->to_half(p->keys + i * panel_values, p->sums[0], panel_values);
            project(p, &layer->value, panel, p->narrow, NULL, p->sums);
            p->kernel->to_half(p->values + i * panel_values, p->sums[0], panel_values);
        }
        for (size_t text = 0, first = 0; text < p->n_texts; first += p->lengths[text++])
            attend(p, head, first, p->lengths[text]);
    }
    quantise_rows(p, p->mixed);
    add_and_norm(p, &layer->attention_out, p->narrow, &layer->attention_norm);
}

/* Two panels of the wide middle are one group of the next product's input. */
static void feed_forward(const struct pack *p, const struct bert_layer *layer)
{
    quantise_rows(p, p->x);
    for (size_t group = 0; group < p->config->inner_width / GROUP_SIZE; group++) {
        project(p, &layer->up, 2 * group, p->narrow, NULL, p->sums);
        project(p, &layer->up, 2 * group + 1, p->narrow, NULL, p->sums + p->n);
        p->kernel->gelu(p->sums[0], p->n * GROUP_SIZE);
        for (size_t t = 0; t < p->n; t++) {
            _Alignas(64) panel_row both[2];
            memcpy(both[0], p->sums[t], sizeof both[0]);
            memcpy(both[1], p->sums[p->n + t], sizeof both[1]);
            p->kernel->quantise(p->wide + group * p->n + t, p->n, (const float *)both, GROUP_SIZE);
        }
    }
    add_and_norm(p, &layer->down, p->wide, &layer->output_norm);
}

static void embed_tokens(const struct pack *p, const struct bert *bert, const int32_t *ids)
{
    size_t width = p->config->width;
    float *x = p->x;
    for (size_t text = 0; text < p->n_texts; text++, ids += p->config->max_tokens) {
        for (size_t t = 0; t < p->lengths[text]; t++, x += width) {
            matrix_read_row(p->kernel, &bert->words, (size_t)ids[t], x);
            for (size_t i = 0; i < width; i++)
                x[i] += bert->token_types[i] + bert->positions[t * width + i];
            layer_norm(p, &bert->embedding_norm, x);
        }
    }
}

/* A sum does for the mean, as only the direction is kept. */
static void pool_tokens(const struct pack *p, float *vectors)
{
    size_t width = p->config->width;
    const float *x = p->x;
    memset(vectors, 0, p->n_texts * width * sizeof *vectors);
    for (size_t text = 0; text < p->n_texts; x += p->lengths[text++] * width, vectors += width) {
        size_t n = p->config->pooling == BERT_POOL_MEAN ? p->lengths[text] : 1;
        for (size_t t = 0; t < n; t++)
            for (size_t i = 0; i < width; i++)
                vectors[i] += x[t * width + i];
    }
}

static void *scratch(GPtrArray *buffers, size_t n, size_t size)
{
    void *buffer = g_aligned_alloc(n, size, 64);
    g_ptr_array_add(buffers, buffer);
    return buffer;
}

/* Returns the buffers, to release when the pack is done. */
static GPtrArray *allocate(struct pack *p)
{
    size_t longest = 0;
    for (size_t text = 0; text < p->n_texts; text++) {
        p->n += p->lengths[text];
        longest = MAX(longest, p->lengths[text]);
    }
    const struct bert_config *c = p->config;
    p->head_panels = c->width / c->n_heads / PANEL_ROWS;

    GPtrArray *buffers = g_ptr_array_new_with_free_func(g_aligned_free);
    p->x = scratch(buffers, p->n * c->width, sizeof(float));
    p->mixed = scratch(buffers, p->n * c->width, sizeof(float));
    p->narrow = scratch(buffers, p->n * c->width / GROUP_SIZE, sizeof(struct group));
    p->wide = scratch(buffers, p->n * c->inner_width / GROUP_SIZE, sizeof(struct group));
    p->sums = scratch(buffers, 2 * p->n, sizeof(panel_row));
    p->queries = scratch(buffers, p->head_panels * p->n, sizeof(panel_row));
    p->keys = scratch(buffers, p->head_panels * p->n * PANEL_ROWS, sizeof(uint16_t));
    p->values = scratch(buffers, p->head_panels * p->n * PANEL_ROWS, sizeof(uint16_t));
    p->scores = scratch(buffers, longest * (longest + MIX_WIDTH), sizeof(float));
    p->key_block = scratch(buffers, PANEL_ROWS * MIX_WIDTH, sizeof(uint16_t));
    memset(p->key_block, 0, sizeof(uint16_t) * PANEL_ROWS * MIX_WIDTH);
    return buffers;
}

static void run_pack(void *data, size_t index, size_t thread)
{
    (void)thread;
    const struct wave *wave = data;
    const struct bert *bert = wave->bert;
    if (cancel_state(wave->cancel) != CANCEL_NONE)
        return;
    size_t first = wave->packs[index];
    struct pack pack = {.config = &bert->config,
                        .kernel = pool_kernel(bert->pool),
                        .lengths = wave->lengths + first,
                        .n_texts = wave->packs[index + 1] - first};
    GPtrArray *buffers = allocate(&pack);

    embed_tokens(&pack, bert, wave->ids + first * bert->config.max_tokens);
    for (size_t i = 0; i < bert->config.n_layers; i++) {
        attention(&pack, &bert->layers[i]);
        feed_forward(&pack, &bert->layers[i]);
    }
    pool_tokens(&pack, wave->vectors + first * bert->config.width);
    g_ptr_array_unref(buffers);
}

static void tokenize(void *data, size_t text, size_t thread)
{
    (void)thread;
    const struct wave *wave = data;
    size_t max = wave->bert->config.max_tokens;
    wave->lengths[text] =
        vocabulary_encode(&wave->bert->vocabulary, wave->texts[text], wave->ids + text * max, max);
}

/* Packs are smaller when there would otherwise be too few for the threads. Returns their number. */
static size_t form_packs(const struct wave *wave, size_t n_texts)
{
    size_t total = 0;
    for (size_t text = 0; text < n_texts; text++)
        total += wave->lengths[text];
    size_t limit = MIN(PACK_TOKENS, divide_up(total, pool_threads(wave->bert->pool)));

    size_t n_packs = 0;
    for (size_t text = 0, filled = limit; text < n_texts; filled += wave->lengths[text++]) {
        if (filled >= limit || filled + wave->lengths[text] > PACK_TOKENS) {
            wave->packs[n_packs++] = text;
            filled = 0;
        }
    }
    wave->packs[n_packs] = n_texts;
    return n_packs;
}

/* A lone task needs no turn at the pool, so the queries of many searches run side by side. */
static void run_tasks(struct wave *wave, size_t n, pool_task *task)
{
    if (n == 1)
        task(wave, 0, 0);
    else
        pool_run(wave->bert->pool, n, task, wave);
}

bool bert_embed(const struct bert *bert, const char *const *texts, size_t n, float *vectors,
                const ponder_cancel *cancel, ponder_error *err)
{
    size_t most = MIN(n, WAVE_TEXTS_PER_THREAD * pool_threads(bert->pool));
    g_autofree int32_t *ids = g_new(int32_t, most * bert->config.max_tokens);
    g_autofree size_t *lengths = g_new(size_t, most);
    g_autofree size_t *packs = g_new(size_t, most + 1);
    for (size_t done = 0; done < n; done += most) {
        size_t count = MIN(most, n - done);
        struct wave wave = {bert, cancel,  texts + done, vectors + done * bert->config.width,
                            ids,  lengths, packs};
        run_tasks(&wave, count, tokenize);
        run_tasks(&wave, form_packs(&wave, count), run_pack);
        if (!cancel_check(cancel, err))
            return false;
    }
    return true;
}
