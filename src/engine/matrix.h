/* Products with a matrix of quantised weights. */
#pragma once

#include "engine/pool.h"

/* Panels of 32 rows, one after another, each a block for every group of columns (kernels.h).
 * Rows and columns are padded with zeros. At 16 bits nothing is rotated or grouped: a panel is
 * [columns][32] in float16. */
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
    if (bits == 16)
        return columns * PANEL_ROWS * sizeof(uint16_t);
    return divide_up(columns, GROUP_SIZE) * block_bytes(bits);
}

/* The `n` tokens of a product, both quantised and as floats. Each is quantised by
 * kernel->quantise(groups + token, n, values, columns), so there are n * divide_up(columns, 64)
 * groups. Only a matrix of 16 bits reads the floats. */
struct operand {
    const struct group *groups;
    const float *values;
    size_t stride; /* of the floats */
};

/* out[token][row] = the matrix times each token, or += if `add`. */
void matrix_apply(struct pool *pool, const struct matrix *matrix, struct operand x, size_t n,
                  float *out, bool add);

/* The same, on the calling thread, for only the panel that holds `row`. */
void matrix_apply_panel(const struct kernel *kernel, const struct matrix *matrix, size_t row,
                        struct operand x, size_t n, float *out);

/* Turns one row of 8 or 16 bits back into `columns` floats: the look-up of an embedding. */
void matrix_read_row(const struct kernel *kernel, const struct matrix *matrix, size_t row,
                     float *out);
