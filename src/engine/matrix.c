#include "engine/matrix.h"

#include <string.h>

#include "engine/floats.h"

/* The sums of this many tokens fit the first-level cache beside a block. */
#define TOKENS_PER_PASS 128

struct product {
    const struct kernel *kernel;
    const struct matrix *matrix;
    struct operand x;
    size_t n;
    float *out;
    bool add;
};

static const uint8_t *panel_of(const struct matrix *matrix, size_t row)
{
    return matrix->blocks + row / PANEL_ROWS * panel_bytes(matrix->columns, matrix->bits);
}

/* With a constant length, the copy of a whole panel is a few instructions. */
static void copy_sums(float *to, const float *from, size_t n)
{
    if (n == PANEL_ROWS)
        memcpy(to, from, PANEL_ROWS * sizeof *to);
    else
        memcpy(to, from, n * sizeof *to);
}

static void multiply_panel(const struct product *p, size_t row)
{
    const struct matrix *matrix = p->matrix;
    const uint8_t *panel = panel_of(matrix, row);
    size_t n_rows = MIN(PANEL_ROWS, matrix->rows - row);
    for (size_t first = 0; first < p->n; first += TOKENS_PER_PASS) {
        size_t count = MIN(TOKENS_PER_PASS, p->n - first);
        float *corner = p->out + first * matrix->rows + row;
        _Alignas(64) float sums[TOKENS_PER_PASS][PANEL_ROWS];
        memset(sums, 0, count * sizeof sums[0]);
        for (size_t t = 0; p->add && t < count; t++)
            copy_sums(sums[t], corner + t * matrix->rows, n_rows);
        if (matrix->bits == 16)
            p->kernel->mix(sums[0], PANEL_ROWS, p->x.values + first * p->x.stride, p->x.stride,
                           count, (const uint16_t *)panel, matrix->columns,
                           (const uint16_t *)panel);
        else
            p->kernel->multiply(sums[0], panel, matrix->bits,
                                divide_up(matrix->columns, GROUP_SIZE), p->x.groups + first, p->n,
                                count);
        for (size_t t = 0; t < count; t++)
            copy_sums(corner + t * matrix->rows, sums[t], n_rows);
    }
}

void matrix_apply_panel(const struct kernel *kernel, const struct matrix *matrix, size_t row,
                        struct operand x, size_t n, float *out)
{
    multiply_panel(&(struct product){kernel, matrix, x, n, out, false}, row - row % PANEL_ROWS);
}

static void multiply_task(void *data, size_t panel, size_t thread)
{
    (void)thread;
    multiply_panel(data, panel * PANEL_ROWS);
}

void matrix_apply(struct pool *pool, const struct matrix *matrix, struct operand x, size_t n,
                  float *out, bool add)
{
    struct product product = {pool_kernel(pool), matrix, x, n, out, add};
    pool_run(pool, divide_up(matrix->rows, PANEL_ROWS), multiply_task, &product);
}

void matrix_read_row(const struct kernel *kernel, const struct matrix *matrix, size_t row,
                     float *out)
{
    const uint8_t *block = panel_of(matrix, row);
    if (matrix->bits == 16) {
        for (size_t i = 0; i < matrix->columns; i++)
            out[i] = float_from_half(((const uint16_t *)block)[i * PANEL_ROWS + row % PANEL_ROWS]);
        return;
    }
    for (size_t first = 0; first < matrix->columns; first += GROUP_SIZE, block += block_bytes(8)) {
        float scale = float_from_bfloat(((const uint16_t *)block)[row % PANEL_ROWS]);
        const uint8_t *bytes = block + BLOCK_SCALE_BYTES + row % PANEL_ROWS * 4;
        float values[GROUP_SIZE];
        for (size_t step = 0; step < GROUP_SIZE / 4; step++)
            for (size_t i = 0; i < 4; i++)
                values[4 * step + i] = (float)(bytes[step * STEP_BYTES + i] - 128);
        kernel->hadamard(values);
        for (size_t i = 0; i < GROUP_SIZE && first + i < matrix->columns; i++)
            out[first + i] = values[i] * ROTATION_SIGNS[i] * scale;
    }
}
