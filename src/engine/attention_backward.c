/* One key-value head at a time, in three loops: over its pages, to turn them; over its queries, for
 * their weights and gradients; and over its pages again, for theirs. No two tasks add to one sum,
 * so the threads make no difference to the result. The weights are computed anew, not stored. */
#include "engine/attention_backward.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine/matrix.h"

#define CLUSTER_QUERIES 16

struct attention_backward {
    const struct config *config;
    struct pool *pool;
    const struct kernel *kernel;
    size_t most_tokens;
    size_t sharing; /* the queries of a token that use one head */
    size_t width;   /* of a head, padded to whole strips */
    float *owed;    /* [layer][head][position][key, value]: the gradients so far */

    /* The head under way. */
    const struct attention_pass *pass;
    size_t head;
    size_t n_queries;
    size_t stride;
    uint16_t *turned; /* its pages, with keys laid out as values are, and values as keys */
    float *queries;   /* [query][width] */
    float *d_out;     /* likewise */
    float *weights;   /* [query][stride] */
    float *d_scores;  /* likewise */
};

/* An odd number of cache lines to a query keeps the queries from contending for one set. */
static size_t stride_for(size_t n_tokens)
{
    return divide_up(n_tokens, PAGE_TOKENS) * PAGE_TOKENS + 16;
}

static size_t turned_page_size(const struct attention_backward *b)
{
    return (b->config->head_size + b->width) * PAGE_TOKENS;
}

struct attention_backward *attention_backward_new(const struct config *c, struct pool *pool,
                                                  size_t most_rows, size_t most_tokens)
{
    float *owed =
        g_try_malloc0_n(c->n_layers * c->n_kv_heads * most_tokens, 2 * c->head_size * sizeof *owed);
    if (!owed)
        return NULL;
    struct attention_backward *b = g_new(struct attention_backward, 1);
    *b = (struct attention_backward){.config = c,
                                     .pool = pool,
                                     .kernel = pool_kernel(pool),
                                     .most_tokens = most_tokens,
                                     .sharing = c->n_heads / c->n_kv_heads,
                                     .width = kv_value_strips(c) * MIX_WIDTH,
                                     .owed = owed};
    size_t n_queries = most_rows * b->sharing;
    b->turned = g_aligned_alloc0(divide_up(most_tokens, PAGE_TOKENS) * turned_page_size(b),
                                 sizeof *b->turned, 64);
    b->queries = g_aligned_alloc0(n_queries * b->width, sizeof(float), 64);
    b->d_out = g_aligned_alloc0(n_queries * b->width, sizeof(float), 64);
    b->weights = g_aligned_alloc(n_queries * stride_for(most_tokens), sizeof(float), 64);
    b->d_scores = g_aligned_alloc(n_queries * stride_for(most_tokens), sizeof(float), 64);
    return b;
}

void attention_backward_free(struct attention_backward *b)
{
    if (!b)
        return;
    void *buffers[] = {b->turned, b->queries, b->d_out, b->weights, b->d_scores};
    for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++)
        g_aligned_free(buffers[i]);
    g_free(b->owed);
    g_free(b);
}

static const uint16_t *keys_of(const struct attention_backward *b, size_t page)
{
    return b->pass->pages[page] + kv_keys_offset(b->config, b->pass->layer, b->head);
}

static void turn_page(void *data, size_t page, size_t thread)
{
    (void)thread;
    const struct attention_backward *b = data;
    size_t size = b->config->head_size;
    const uint16_t *keys = keys_of(b, page), *values = keys + size * PAGE_TOKENS;
    uint16_t *turned_values = b->turned + page * turned_page_size(b);
    uint16_t *turned_keys = turned_values + size * PAGE_TOKENS;
    for (size_t i = 0; i < size; i++) {
        size_t column = i / MIX_WIDTH * MIX_WIDTH * PAGE_TOKENS + i % MIX_WIDTH;
        for (size_t slot = 0; slot < PAGE_TOKENS; slot++) {
            turned_keys[column + slot * MIX_WIDTH] = keys[i * PAGE_TOKENS + slot];
            turned_values[i * PAGE_TOKENS + slot] = values[column + slot * MIX_WIDTH];
        }
    }
}

/* Where a query stands in an array that has `n_heads` to a row. */
static size_t query_at(const struct attention_backward *b, size_t query, size_t n_heads)
{
    return (query / b->sharing * n_heads + b->head * b->sharing + query % b->sharing) *
           b->config->head_size;
}

static size_t tokens_seen(const struct attention_backward *b, size_t query)
{
    return b->pass->position + query / b->sharing + 1;
}

/* Fills in `weights` and `d_scores`, with zeros where a query does not reach. */
static void weigh_cluster(const struct attention_backward *b, size_t first, size_t n,
                          size_t n_pages)
{
    size_t size = b->config->head_size, stride = b->stride;
    float *weights = b->weights + first * stride, *d_scores = b->d_scores + first * stride;
    memset(weights, 0, n * stride * sizeof(float));
    memset(d_scores, 0, n * stride * sizeof(float));
    for (size_t page = 0; page < n_pages; page++) {
        const uint16_t *values = b->turned + page * turned_page_size(b);
        b->kernel->mix(weights + page * PAGE_TOKENS, stride, b->queries + first * b->width,
                       b->width, n, keys_of(b, page), size, values);
        b->kernel->mix(d_scores + page * PAGE_TOKENS, stride, b->d_out + first * b->width, b->width,
                       n, values, size, keys_of(b, MIN(page + 1, n_pages - 1)));
    }

    float scale = 1 / sqrtf((float)size);
    for (size_t q = 0; q < n; q++, weights += stride, d_scores += stride) {
        size_t seen = tokens_seen(b, first + q), unseen = n_pages * PAGE_TOKENS - seen;
        float total = b->kernel->softmax(weights, seen, scale);
        b->kernel->softmax_backward(weights, d_scores, seen, total, scale);
        memset(weights + seen, 0, unseen * sizeof(float));
        memset(d_scores + seen, 0, unseen * sizeof(float));
    }
}

static void query_cluster(void *data, size_t cluster, size_t thread)
{
    (void)thread;
    const struct attention_backward *b = data;
    const struct config *c = b->config;
    size_t first = cluster * CLUSTER_QUERIES, n = MIN(CLUSTER_QUERIES, b->n_queries - first);
    size_t n_pages = divide_up(tokens_seen(b, first + n - 1), PAGE_TOKENS);
    size_t head_bytes = c->head_size * sizeof(float), qk_heads = c->n_heads + c->n_kv_heads;
    for (size_t q = first; q < first + n; q++) {
        memcpy(b->queries + q * b->width, b->pass->qk + query_at(b, q, qk_heads), head_bytes);
        memcpy(b->d_out + q * b->width, b->pass->d_out + query_at(b, q, c->n_heads), head_bytes);
    }
    weigh_cluster(b, first, n, n_pages);

    _Alignas(64) float d_queries[CLUSTER_QUERIES * CONFIG_MAX_HEAD_SIZE];
    memset(d_queries, 0, n * b->width * sizeof(float));
    for (size_t page = 0; page < n_pages; page++) {
        for (size_t column = 0; column < b->width; column += MIX_WIDTH) {
            const uint16_t *keys =
                b->turned + page * turned_page_size(b) + (c->head_size + column) * PAGE_TOKENS;
            b->kernel->mix(d_queries + column, b->width,
                           b->d_scores + first * b->stride + page * PAGE_TOKENS, b->stride, n, keys,
                           PAGE_TOKENS, page + 1 < n_pages ? keys + turned_page_size(b) : keys);
        }
    }
    for (size_t q = 0; q < n; q++)
        memcpy(b->pass->d_qk + query_at(b, first + q, qk_heads), d_queries + q * b->width,
               head_bytes);
}

/* Adds what the queries owe to a page, and hands over what the pass's own tokens are owed. */
static void settle_page(void *data, size_t page, size_t thread)
{
    (void)thread;
    const struct attention_backward *b = data;
    const struct attention_pass *pass = b->pass;
    const struct config *c = b->config;
    size_t size = c->head_size, start = page * PAGE_TOKENS, own = MAX(start, pass->position);
    size_t end = MIN(start + PAGE_TOKENS, pass->position + pass->n);
    float *owed = b->owed + (pass->layer * c->n_kv_heads + b->head) * b->most_tokens * 2 * size;

    size_t first = (own - pass->position) * b->sharing, corner = first * b->stride + start;
    b->kernel->add_product(owed + start * 2 * size, 2 * size, end - start, size,
                           (struct view){b->d_scores + corner, 1, b->stride},
                           b->queries + first * b->width, b->width, b->n_queries - first);
    b->kernel->add_product(owed + start * 2 * size + size, 2 * size, end - start, size,
                           (struct view){b->weights + corner, 1, b->stride},
                           b->d_out + first * b->width, b->width, b->n_queries - first);

    for (size_t position = own; position < end; position++) {
        size_t row = position - pass->position;
        float *both = owed + position * 2 * size;
        memcpy(pass->d_qk + (row * (c->n_heads + c->n_kv_heads) + c->n_heads + b->head) * size,
               both, size * sizeof(float));
        memcpy(pass->d_values + (row * c->n_kv_heads + b->head) * size, both + size,
               size * sizeof(float));
        memset(both, 0, 2 * size * sizeof(float));
    }
}

void attention_backward(struct attention_backward *b, const struct attention_pass *pass)
{
    size_t n_pages = divide_up(pass->position + pass->n, PAGE_TOKENS);
    b->pass = pass;
    b->n_queries = pass->n * b->sharing;
    b->stride = stride_for(pass->position + pass->n);
    for (b->head = 0; b->head < b->config->n_kv_heads; b->head++) {
        pool_run(b->pool, n_pages, turn_page, b);
        pool_run(b->pool, divide_up(b->n_queries, CLUSTER_QUERIES), query_cluster, b);
        pool_run(b->pool, n_pages, settle_page, b);
    }
}
