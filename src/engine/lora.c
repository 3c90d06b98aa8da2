#include "engine/lora.h"

#include <math.h>
#include <string.h>

#include "base/random.h"
#include "engine/matrix.h"
#include "engine/safetensors_write.h"

#define TASK_COLUMNS 64

/* Where the two factors of a map start. */
static size_t a_at(const struct lora *lora, size_t layer, size_t index)
{
    return layer * lora->per_layer + lora->offsets[index];
}

static size_t b_at(const struct lora *lora, size_t layer, size_t index)
{
    return a_at(lora, layer, index) + lora->rank * lora->linears[index].columns;
}

struct lora *lora_new(const struct config *config, size_t rank, double scale, uint64_t seed)
{
    struct lora *lora = g_new(struct lora, 1);
    *lora = (struct lora){.config = config, .rank = rank, .scale = scale};
    for (size_t i = 0; i < N_LINEARS; i++) {
        lora->linears[i] = linear_at(config, i);
        lora->offsets[i] = lora->per_layer;
        lora->per_layer += rank * (lora->linears[i].columns + lora->linears[i].rows);
    }
    lora->n = config->n_layers * lora->per_layer;
    lora->values = g_aligned_alloc0(lora->n, sizeof(float), 64);
    lora->gradients = g_aligned_alloc0(lora->n, sizeof(float), 64);

    for (size_t layer = 0; layer < config->n_layers; layer++) {
        for (size_t i = 0; i < N_LINEARS; i++) {
            double bound = 1 / sqrt((double)lora->linears[i].columns);
            for (size_t k = a_at(lora, layer, i); k < b_at(lora, layer, i); k++)
                lora->values[k] = (float)(bound * (2 * random_uniform(seed, k) - 1));
        }
    }
    return lora;
}

void lora_free(struct lora *lora)
{
    if (!lora)
        return;
    g_aligned_free(lora->values);
    g_aligned_free(lora->gradients);
    g_free(lora);
}

/* ---- PEFT's files ---- */

static void transpose(float *to, const float *from, size_t rows, size_t columns)
{
    for (size_t r = 0; r < rows; r++)
        for (size_t c = 0; c < columns; c++)
            to[c * rows + r] = from[r * columns + c];
}

bool lora_load(struct lora *lora, const struct adapter *adapter, ponder_error *err)
{
    for (size_t layer = 0; layer < lora->config->n_layers; layer++) {
        for (size_t i = 0; i < N_LINEARS; i++) {
            const struct linear_map *linear = &lora->linears[i];
            g_autofree char *name = linear_tensor_name(layer, linear);
            g_auto(adapter_factors) factors = {0};
            if (!adapter_read(adapter, name, &factors, err))
                return false;
            if (!factors.a)
                continue;
            memcpy(lora->values + a_at(lora, layer, i), factors.a,
                   lora->rank * linear->columns * sizeof(float));
            transpose(lora->values + b_at(lora, layer, i), factors.b, linear->rows, lora->rank);
        }
    }
    return true;
}

bool lora_save(const struct lora *lora, const float *values, const char *path, json_t *metadata,
               ponder_error *err)
{
    g_autofree float *turned = g_new(float, lora->n);
    g_autofree struct float_tensor *tensors =
        g_new(struct float_tensor, lora->config->n_layers * 2 * N_LINEARS);
    size_t n = 0;
    for (size_t layer = 0; layer < lora->config->n_layers; layer++) {
        for (size_t i = 0; i < N_LINEARS; i++) {
            const struct linear_map *linear = &lora->linears[i];
            g_autofree char *name = linear_tensor_name(layer, linear);
            size_t b = b_at(lora, layer, i);
            transpose(turned + b, values + b, lora->rank, linear->rows);
            tensors[n++] = (struct float_tensor){adapter_tensor_name(name, 'A'), lora->rank,
                                                 linear->columns, values + a_at(lora, layer, i)};
            tensors[n++] = (struct float_tensor){adapter_tensor_name(name, 'B'), linear->rows,
                                                 lora->rank, turned + b};
        }
    }
    bool ok = safetensors_write(path, tensors, n, metadata, err);
    while (n > 0)
        g_free(tensors[--n].name);
    return ok;
}

/* ---- The products ---- */

void lora_forward(const struct lora *lora, const struct kernel *kernel,
                  const struct lora_pass *pass, size_t first, size_t end)
{
    size_t rank = lora->rank, stride = N_LINEARS * rank;
    for (size_t i = 0; i < N_LINEARS; i++) {
        const struct linear_map *linear = &lora->linears[i];
        if (linear->product != pass->product)
            continue;
        float *low = pass->low + first * stride + i * rank;
        kernel->dot_rows(low, stride, pass->in + first * pass->in_stride, pass->in_stride,
                         end - first, lora->values + a_at(lora, pass->layer, i), rank,
                         linear->columns, (float)lora->scale);
        kernel->add_product(pass->out + first * pass->out_stride + linear->first_row,
                            pass->out_stride, end - first, linear->rows,
                            (struct view){low, stride, 1},
                            lora->values + b_at(lora, pass->layer, i), linear->rows, rank);
    }
}

void lora_backward(const struct lora *lora, const struct kernel *kernel,
                   const struct lora_pass *pass, size_t first, size_t end)
{
    size_t rank = lora->rank, stride = N_LINEARS * rank;
    for (size_t i = 0; i < N_LINEARS; i++) {
        const struct linear_map *linear = &lora->linears[i];
        if (linear->product != pass->product)
            continue;
        float *d_low = pass->d_low + first * stride + i * rank;
        kernel->dot_rows(d_low, stride, pass->out + first * pass->out_stride + linear->first_row,
                         pass->out_stride, end - first, lora->values + b_at(lora, pass->layer, i),
                         rank, linear->rows, (float)lora->scale);
        kernel->add_product(pass->d_in + first * linear->columns, linear->columns, end - first,
                            linear->columns, (struct view){d_low, stride, 1},
                            lora->values + a_at(lora, pass->layer, i), linear->columns, rank);
    }
}

/* gradient[rank][width] += the transpose of low[n][rank], times rows[n][width]. */
struct outer_product {
    float *gradient;
    size_t width;
    const float *low;
    const float *rows;
    size_t stride;
    size_t end_task;
};

struct outer_products {
    const struct kernel *kernel;
    size_t rank;
    size_t n_rows;
    struct outer_product list[2 * N_LINEARS];
    size_t n;
    size_t n_tasks;
};

static void add_outer_product(struct outer_products *all, struct outer_product one)
{
    all->n_tasks += divide_up(one.width, TASK_COLUMNS);
    one.end_task = all->n_tasks;
    all->list[all->n++] = one;
}

static void outer_product_task(void *data, size_t task, size_t thread)
{
    (void)thread;
    const struct outer_products *all = data;
    const struct outer_product *one = all->list;
    size_t first_task = 0;
    for (; task >= one->end_task; one++)
        first_task = one->end_task;
    size_t column = (task - first_task) * TASK_COLUMNS;
    all->kernel->add_product(one->gradient + column, one->width, all->rank,
                             MIN(TASK_COLUMNS, one->width - column),
                             (struct view){one->low, 1, N_LINEARS * all->rank}, one->rows + column,
                             one->stride, all->n_rows);
}

void lora_add_gradients(struct lora *lora, struct pool *pool, const struct lora_pass *pass)
{
    struct outer_products all = {pool_kernel(pool), lora->rank, .n_rows = pass->n};
    for (size_t i = 0; i < N_LINEARS; i++) {
        const struct linear_map *linear = &lora->linears[i];
        if (linear->product != pass->product)
            continue;
        add_outer_product(&all,
                          (struct outer_product){lora->gradients + a_at(lora, pass->layer, i),
                                                 linear->columns, pass->d_low + i * lora->rank,
                                                 pass->in, .stride = pass->in_stride});
        add_outer_product(&all, (struct outer_product){lora->gradients + b_at(lora, pass->layer, i),
                                                       linear->rows, pass->low + i * lora->rank,
                                                       pass->out + linear->first_row,
                                                       .stride = pass->out_stride});
    }
    pool_run(pool, all.n_tasks, outer_product_task, &all);
}
