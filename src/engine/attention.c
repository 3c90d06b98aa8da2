/* The queries of one key-value head are taken in clusters. For each page, neighbouring queries
 * that share it go through it together, so branches read their common prefix once. A query's own
 * sums always run in the order of positions, so its cluster makes no difference to its result. */
#include "engine/attention.h"

#include <math.h>
#include <string.h>

#include "engine/matrix.h"

#define CLUSTER_QUERIES 32
#define CLUSTER_SCORES (1 << 18) /* a long context gets smaller clusters, to stay in the cache */

struct scratch {
    float *scores;
    size_t n_scores;
};

struct attention {
    const struct config *config;
    struct pool *pool;
    struct scratch *scratch; /* one for each thread */
};

struct pass {
    const struct attention *attention;
    size_t layer;
    const struct row *rows;
    size_t n_rows;
    const float *qk;
    const float *values;
    float *out;
    size_t cluster_size;
    size_t n_clusters;
};

struct cluster {
    const struct row *rows[CLUSTER_QUERIES]; /* of each query */
    size_t n;
    size_t n_pages; /* of the longest */
};

struct attention *attention_new(const struct config *config, struct pool *pool)
{
    struct attention *attention = g_new(struct attention, 1);
    *attention = (struct attention){config, pool, g_new0(struct scratch, pool_threads(pool))};
    return attention;
}

void attention_free(struct attention *attention)
{
    if (!attention)
        return;
    for (size_t i = 0; i < pool_threads(attention->pool); i++)
        g_aligned_free(attention->scratch[i].scores);
    g_free(attention->scratch);
    g_free(attention);
}

static const float *head_of(const struct pass *pass, size_t row, size_t head)
{
    const struct config *c = pass->attention->config;
    return pass->qk + (row * (c->n_heads + c->n_kv_heads) + head) * c->head_size;
}

static void store_head(void *data, size_t head, size_t thread)
{
    (void)thread;
    const struct pass *pass = data;
    const struct config *c = pass->attention->config;
    const struct kernel *kernel = pool_kernel(pass->attention->pool);
    for (size_t r = 0; r < pass->n_rows; r++) {
        uint16_t *page = pass->rows[r].pages[pass->rows[r].position / PAGE_TOKENS];
        size_t slot = pass->rows[r].position % PAGE_TOKENS;

        uint16_t key[CONFIG_MAX_HEAD_SIZE];
        uint16_t *keys = page + kv_keys_offset(c, pass->layer, head) + slot;
        kernel->to_half(key, head_of(pass, r, c->n_heads + head), c->head_size);
        for (size_t i = 0; i < c->head_size; i++)
            keys[i * PAGE_TOKENS] = key[i];

        const float *value = pass->values + (r * c->n_kv_heads + head) * c->head_size;
        for (size_t i = 0; i < c->head_size; i += MIX_WIDTH)
            kernel->to_half(page + kv_values_offset(c, pass->layer, head, i / MIX_WIDTH) +
                                slot * MIX_WIDTH,
                            value + i, MIN(MIX_WIDTH, c->head_size - i));
    }
}

void attention_store(struct attention *attention, size_t layer, const struct row *rows, size_t n,
                     const float *qk, const float *values)
{
    struct pass pass = {attention, layer, rows, n, qk, .values = values};
    pool_run(attention->pool, attention->config->n_kv_heads, store_head, &pass);
}

static const uint16_t *page_of(const struct row *row, size_t index)
{
    return index <= row->position / PAGE_TOKENS ? row->pages[index] : NULL;
}

/* A run of neighbouring queries that share one page. */
struct run {
    const uint16_t *page; /* NULL after the last run */
    size_t index;
    size_t first;
    size_t end;
};

/* Runs come page by page; the first follows a zeroed one. */
static struct run next_run(const struct cluster *cluster, struct run run)
{
    for (run.first = run.end; run.index < cluster->n_pages; run.index++, run.first = 0) {
        for (; run.first < cluster->n; run.first++) {
            run.page = page_of(cluster->rows[run.first], run.index);
            if (!run.page)
                continue;
            run.end = run.first + 1;
            while (run.end < cluster->n && page_of(cluster->rows[run.end], run.index) == run.page)
                run.end++;
            return run;
        }
    }
    return (struct run){0};
}

static float *scores_of(struct scratch *scratch, size_t n)
{
    if (scratch->n_scores < n) {
        g_aligned_free(scratch->scores);
        scratch->n_scores = 2 * n;
        scratch->scores = g_aligned_alloc(scratch->n_scores, sizeof(float), 64);
    }
    return memset(scratch->scores, 0, n * sizeof(float));
}

static void attend_cluster(void *data, size_t task, size_t thread)
{
    const struct pass *pass = data;
    const struct config *c = pass->attention->config;
    const struct kernel *kernel = pool_kernel(pass->attention->pool);
    size_t kv_head = task / pass->n_clusters, sharing = c->n_heads / c->n_kv_heads;
    size_t first = task % pass->n_clusters * pass->cluster_size;
    size_t width = kv_value_strips(c) * MIX_WIDTH;

    struct cluster cluster = {.n = MIN(pass->cluster_size, pass->n_rows * sharing - first)};
    _Alignas(64) float vectors[CLUSTER_QUERIES * CONFIG_MAX_HEAD_SIZE]; /* queries, then results */
    for (size_t q = 0; q < cluster.n; q++) {
        size_t row = (first + q) / sharing, head = kv_head * sharing + (first + q) % sharing;
        cluster.rows[q] = &pass->rows[row];
        cluster.n_pages = MAX(cluster.n_pages, pass->rows[row].position / PAGE_TOKENS + 1);
        memcpy(vectors + q * width, head_of(pass, row, head), c->head_size * sizeof(float));
    }

    /* An odd number of cache lines to a query keeps the queries from contending for one set. */
    size_t stride = cluster.n_pages * PAGE_TOKENS + 16;
    float *scores = scores_of(&pass->attention->scratch[thread], cluster.n * stride);
    size_t keys = kv_keys_offset(c, pass->layer, kv_head);
    size_t values = kv_values_offset(c, pass->layer, kv_head, 0);
    const struct run start = next_run(&cluster, (struct run){0});
    for (struct run run = start, next; run.page; run = next) {
        next = next_run(&cluster, run);
        kernel->mix(scores + run.first * stride + run.index * PAGE_TOKENS, stride,
                    vectors + run.first * width, width, run.end - run.first, run.page + keys,
                    c->head_size, next.page ? next.page + keys : start.page + values);
    }

    /* Slots past a query's position get no weight; whatever they hold is finite. */
    float totals[CLUSTER_QUERIES];
    for (size_t q = 0; q < cluster.n; q++) {
        size_t seen = cluster.rows[q]->position + 1;
        totals[q] = kernel->softmax(scores + q * stride, seen, 1 / sqrtf((float)c->head_size));
        memset(scores + q * stride + seen, 0, -seen % PAGE_TOKENS * sizeof(float));
    }

    memset(vectors, 0, cluster.n * width * sizeof(float));
    for (struct run run = start, next; run.page; run = next) {
        next = next_run(&cluster, run);
        for (size_t column = 0; column < width; column += MIX_WIDTH) {
            size_t strip = values + column * PAGE_TOKENS;
            kernel->mix(vectors + run.first * width + column, width,
                        scores + run.first * stride + run.index * PAGE_TOKENS, stride,
                        run.end - run.first, run.page + strip, PAGE_TOKENS,
                        (next.page ? next.page : run.page) + strip);
        }
    }

    for (size_t q = 0; q < cluster.n; q++) {
        size_t row = (first + q) / sharing, head = kv_head * sharing + (first + q) % sharing;
        float *out = pass->out + (row * c->n_heads + head) * c->head_size, share = 1 / totals[q];
        for (size_t i = 0; i < c->head_size; i++)
            out[i] = vectors[q * width + i] * share;
    }
}

void attention_attend(struct attention *attention, size_t layer, const struct row *rows, size_t n,
                      const float *qk, float *out)
{
    const struct config *c = attention->config;
    size_t longest = 1, n_queries = n * (c->n_heads / c->n_kv_heads);
    for (size_t r = 0; r < n; r++)
        longest = MAX(longest, rows[r].position + 1);

    struct pass pass = {attention, layer, rows, n, qk, .out = out};
    pass.n_clusters = divide_up(n_queries, CLAMP(CLUSTER_SCORES / longest, 4, CLUSTER_QUERIES));
    pass.cluster_size = divide_up(n_queries, pass.n_clusters);
    pass.n_clusters = divide_up(n_queries, pass.cluster_size);
    pool_run(attention->pool, c->n_kv_heads * pass.n_clusters, attend_cluster, &pass);
}
