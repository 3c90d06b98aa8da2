/* The arithmetic of the engine, once for each instruction set, and the layouts that it works on.
 *
 * Weights and activations are cut into groups of 64 values. Each group is turned by one fixed
 * rotation (random signs, then a Hadamard transform) and then rounded to integers with one scale.
 * The rotation leaves dot products as they are but spreads an outlier over its whole group, which
 * is why groups this large lose less than groups of 32 do without it.
 *
 * Within one kernel, no result for a token depends on the tokens beside it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GROUP_SIZE 64
#define PANEL_ROWS 32
#define MIX_WIDTH 32

/* One group of one token's activations. Two neighbours never add up to more than 128, so AVX2's
 * 16-bit products with unsigned weights cannot saturate. */
struct group {
    int8_t values[GROUP_SIZE];
    float scale;
    int32_t offset; /* -128 times the sum of the values: it undoes the weights' bias of 128 */
};

/* A block is one group of each of a panel's rows: 32 bfloat16 scales, then the weights as
 * [step][row][4], so that one broadcast of four activations feeds a whole register of rows.
 * At 8 bits a byte is the weight plus 128. At 4 bits a byte holds two indexes into LEVELS_4BIT:
 * that of an even step in its low half, and that of the next step in its high half. */
#define BLOCK_SCALE_BYTES (PANEL_ROWS * sizeof(uint16_t))
#define STEP_BYTES (PANEL_ROWS * 4)

static inline size_t block_bytes(int bits)
{
    return BLOCK_SCALE_BYTES + (size_t)bits * PANEL_ROWS * GROUP_SIZE / 8;
}

/* The values of a 4-bit weight, plus 128, in rising order. All are even. */
extern const uint8_t LEVELS_4BIT[16];

/* The signs of the rotation, over 8 so that it keeps lengths. */
extern const float ROTATION_SIGNS[GROUP_SIZE];

/* A matrix of floats, with a[row][k] at values[row * row_step + k * column_step]. */
struct view {
    const float *values;
    size_t row_step;
    size_t column_step;
};

struct kernel {
    const char *name;
    /* About how many tokens it multiplies in the time that memory takes to deliver the weights. */
    size_t free_tokens;

    /* sums[token][32] += a panel of `n_groups` blocks times groups[group * stride + token]. */
    void (*multiply)(float *sums, const uint8_t *panel, int bits, size_t n_groups,
                     const struct group *groups, size_t stride, size_t n_tokens);

    /* dots[i] = the dot product of `n` signed bytes at `x` with those at rows + i * stride. */
    void (*dot_bytes)(int32_t *dots, const int8_t *rows, size_t stride, size_t n_rows,
                      const int8_t *x, size_t n);

    /* Rotates and rounds `n` values into groups[0], groups[stride], ..., padding with zeros. */
    void (*quantise)(struct group *groups, size_t stride, const float *x, size_t n);

    /* The Hadamard transform of one group, in place and unscaled. */
    void (*hadamard)(float *x);

    /* out[row][0..32) += the sum over k < depth of a[row][k] * b[k][0..32), with b as [depth][32]
     * in float16. Meanwhile it prefetches as much of `next`. Both halves of attention are this
     * product. */
    void (*mix)(float *out, size_t out_stride, const float *a, size_t a_stride, size_t n_rows,
                const uint16_t *b, size_t depth, const uint16_t *next);

    /* x = exp(scale * (x - its maximum)). Returns the sum, for the caller to divide by. */
    float (*softmax)(float *x, size_t n, float scale);

    /* out = weight * x / sqrt(mean(x^2) + epsilon). `out` may be `x`. */
    void (*rms_norm)(float *out, const float *x, const float *weight, size_t n, float epsilon);

    /* Turns each pair (x[i], x[half + i]) by the angle whose cosine and sine are given. */
    void (*rope)(float *x, const float *cosines, const float *sines, size_t half);

    /* gate = gate * sigmoid(gate) * up. */
    void (*swiglu)(float *gate, const float *up, size_t n);

    /* x = x * Phi(x), with the normal distribution's Phi. */
    void (*gelu)(float *x, size_t n);

    /* Rounds to float16; a value too large for it becomes the largest that it has. */
    void (*to_half)(uint16_t *out, const float *x, size_t n);
    void (*from_half)(float *out, const uint16_t *x, size_t n);

    /* out[row][0..width) += the sum over k < depth of a[row][k] * b[k][0..width). */
    void (*add_product)(float *out, size_t out_stride, size_t n_rows, size_t width, struct view a,
                        const float *b, size_t b_stride, size_t depth);

    /* out[i][j] = scale * the dot product of a[i] and b[j], with b as [n_b][depth]. */
    void (*dot_rows)(float *out, size_t out_stride, const float *a, size_t a_stride, size_t n_a,
                     const float *b, size_t n_b, size_t depth, float scale);

    /* Divides what softmax() left in `weights` by its `total`, and turns `d` from the gradient of
     * those probabilities into that of the scores. */
    void (*softmax_backward)(float *weights, float *d, size_t n, float total, float scale);

    /* Adds to `d_x` the gradient of rms_norm()'s x. */
    void (*rms_norm_backward)(float *d_x, const float *d_out, const float *x, const float *weight,
                              size_t n, float epsilon);

    /* Replaces the inputs of swiglu() by their gradients. */
    void (*swiglu_backward)(float *gate, float *up, const float *d_out, size_t n);
};

extern const struct kernel KERNEL_PORTABLE, KERNEL_AVX2, KERNEL_AVX512, KERNEL_NEON;

/* The kernels that this processor runs, fastest first, ending with the portable one; NULL past
 * the end. */
const struct kernel *kernel_supported(size_t index);
