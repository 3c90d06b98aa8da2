/* Products with a matrix of quantised weights. */
#pragma once

#include "engine/pool.h"

/* Panels of 32 rows, one after another, each a block for every group of columns (kernels.h).
 * Rows and columns are padded with zeros. */
struct matrix {
    const uint8_t *blocks;
    size_t rows;
    size_t columns;
    int bits;
};

static inline size_t divide_up(size_t n, size_t unit)
{
    return (n + unit - 1) / unit;
}

static inline size_t panel_bytes(size_t columns, int bits)
{
    return divide_up(columns, GROUP_SIZE) * block_bytes(bits);
}

/* out[token][row] = the matrix times each of `n` tokens, or += if `add`. A token is quantised by
 * kernel->quantise(x + token, n, values, columns), so `x` holds n * divide_up(columns, 64) groups.
 */
void matrix_multiply(struct pool *pool, const struct matrix *matrix, const struct group *x,
                     size_t n, float *out, bool add);

/* The same, on the calling thread, for only the panel that holds `row`. */
void matrix_multiply_panel(const struct kernel *kernel, const struct matrix *matrix, size_t row,
                           const struct group *x, size_t n, float *out, bool add);

/* Turns one row of an 8-bit matrix back into `columns` floats: the look-up of an embedding. */
void matrix_read_row(const struct kernel *kernel, const struct matrix *matrix, size_t row,
                     float *out);
