/* The kernels, written once. Each kernel's file supplies the few operations that its instruction
 * set does in its own way, and then includes this:
 *
 *   LANES                   floats in a register
 *   STRIP, TILE             a product holds STRIP registers of columns for TILE tokens at a time
 *   fused(a, b, c)          a * b + c
 *   larger(a, b)
 *   from_half, to_half, from_bfloat, narrow
 *   dot_start(group)        what a dot product with that group starts from
 *   unpack_8, unpack_4      stored bytes, or indexes in the low half of each byte, to weights
 *   dot_add(sum, w, x)      adds the four products of bytes in each lane
 *   dot_add_twice           optional: the same for two steps of what unpack_4 gives */
#include <math.h>

/* A thread reads its share of the weights as one stream. The processor's own prefetcher stops at
 * each 4 KiB page, which costs a third of the memory's bandwidth. */
#define PREFETCH_BYTES 4096
#define GROUP_VECTORS (GROUP_SIZE / LANES)

/* Covers `count` items with tiles of TILE and one smaller one, calling tile(first, size) with a
 * constant size, so that the compiler keeps a tile's sums in registers. */
#define TILE_CASE(tile, size)                                                                      \
    if ((size) < TILE && left == (size))                                                           \
    tile(first, size)
#define FOR_EACH_TILE(count, tile)                                                                 \
    do {                                                                                           \
        size_t first = 0;                                                                          \
        for (; first + TILE <= (count); first += TILE)                                             \
            tile(first, TILE);                                                                     \
        size_t left = (count)-first;                                                               \
        TILE_CASE(tile, 1);                                                                        \
        TILE_CASE(tile, 2);                                                                        \
        TILE_CASE(tile, 3);                                                                        \
        TILE_CASE(tile, 4);                                                                        \
        TILE_CASE(tile, 5);                                                                        \
        TILE_CASE(tile, 6);                                                                        \
        TILE_CASE(tile, 7);                                                                        \
    } while (0)

#ifndef dot_add_twice
#define dot_add_twice(sum, w0, x0, w1, x1) dot_add(dot_add(sum, w0, x0), w1, x1)
#endif

/* One step of 8-bit weights, times four values of each token from `column` on. */
INLINE void step_8(ivec dots[TILE][STRIP], const uint8_t *step, const struct group *groups,
                   int column, int n)
{
    ivec weights[STRIP];
    UNROLL
    for (int v = 0; v < STRIP; v++)
        weights[v] = unpack_8((ivec)load(step + v * LANES * 4));
    UNROLL
    for (int t = 0; t < n; t++) {
        ivec x = splat_bytes(groups[t].values + column);
        UNROLL
        for (int v = 0; v < STRIP; v++)
            dots[t][v] = dot_add(dots[t][v], weights[v], x);
    }
}

/* The two steps of 4-bit weights that share their bytes. */
INLINE void step_4(ivec dots[TILE][STRIP], const uint8_t *steps, const struct group *groups,
                   int column, int n)
{
    ivec even[STRIP], odd[STRIP];
    UNROLL
    for (int v = 0; v < STRIP; v++) {
        uvec both = (uvec)load(steps + v * LANES * 4);
        even[v] = unpack_4((ivec)(both & 0x0F0F0F0F));
        odd[v] = unpack_4((ivec)(both >> 4 & 0x0F0F0F0F));
    }
    UNROLL
    for (int t = 0; t < n; t++) {
        ivec first = splat_bytes(groups[t].values + column);
        ivec second = splat_bytes(groups[t].values + column + 4);
        UNROLL
        for (int v = 0; v < STRIP; v++)
            dots[t][v] = dot_add_twice(dots[t][v], even[v], first, odd[v], second);
    }
}

/* One strip of a block's rows, from `row` on, times `n` tokens. */
INLINE void multiply_strip(float *sums, const uint8_t *block, int bits, int row,
                           const struct group *groups, int n)
{
    ivec dots[TILE][STRIP];
    UNROLL
    for (int t = 0; t < n; t++) {
        UNROLL
        for (int v = 0; v < STRIP; v++)
            dots[t][v] = dot_start(&groups[t]);
    }

    /* The strips share out the lines of the block ahead, so that requests go out evenly. */
    const int lines = STRIP * LANES * bits / 8;
    const uint8_t *ahead = block + PREFETCH_BYTES + BLOCK_SCALE_BYTES + row * bits * 8;
    const uint8_t *rows = block + BLOCK_SCALE_BYTES + row * 4;
    for (int pair = 0; pair < GROUP_SIZE / 8; pair++) {
        UNROLL
        for (int line = 0; line < (lines + 7) / 8; line++)
            __builtin_prefetch(ahead + pair * lines * 8 + line * 64);
        const uint8_t *steps = rows + pair * STEP_BYTES * bits / 4;
        if (bits == 4) {
            step_4(dots, steps, groups, 8 * pair, n);
        } else {
            step_8(dots, steps, groups, 8 * pair, n);
            step_8(dots, steps + STEP_BYTES, groups, 8 * pair + 4, n);
        }
    }

    UNROLL
    for (int v = 0; v < STRIP; v++) {
        vec scales = from_bfloat(load_halves(block + (row + v * LANES) * sizeof(uint16_t)));
        UNROLL
        for (int t = 0; t < n; t++) {
            float *sum = sums + t * PANEL_ROWS + row + v * LANES;
            vec dot = __builtin_convertvector(dots[t][v], vec);
            store(sum, fused(dot, scales * groups[t].scale, load(sum)));
        }
    }
}

/* A block stays in the first-level cache while every token passes it, and so do the sums. */
INLINE void multiply_bits(float *sums, const uint8_t *block, int bits, size_t n_groups,
                          const struct group *groups, size_t stride, size_t n_tokens)
{
    for (size_t g = 0; g < n_groups; g++, block += block_bytes(bits), groups += stride) {
        __builtin_prefetch(block + PREFETCH_BYTES);
        for (int row = 0; row < PANEL_ROWS; row += STRIP * LANES) {
#define MULTIPLY_TILE(t, n) multiply_strip(sums + (t)*PANEL_ROWS, block, bits, row, groups + (t), n)
            FOR_EACH_TILE(n_tokens, MULTIPLY_TILE);
        }
    }
}

static void multiply(float *sums, const uint8_t *panel, int bits, size_t n_groups,
                     const struct group *groups, size_t stride, size_t n_tokens)
{
    if (bits == 8)
        multiply_bits(sums, panel, 8, n_groups, groups, stride, n_tokens);
    else
        multiply_bits(sums, panel, 4, n_groups, groups, stride, n_tokens);
}

static void dot_bytes(int32_t *dots, const int8_t *rows, size_t stride, size_t n_rows,
                      const int8_t *x, size_t n)
{
    for (size_t r = 0; r < n_rows; r++, rows += stride) {
        int32_t sum = 0;
        size_t i = 0;
        /* The compiler vectorises only a loop whose length it knows. */
        for (; i + 128 <= n; i += 128)
            for (size_t j = 0; j < 128; j++)
                sum += rows[i + j] * x[i + j];
        for (; i < n; i++)
            sum += rows[i] * x[i];
        dots[r] = sum;
    }
}

INLINE float largest_lane(vec v)
{
    UNROLL
    for (int bit = 0; bit < __builtin_ctz(LANES); bit++)
        v = larger(v, swap_lanes(v, 1 << bit));
    return v[0];
}

INLINE void hadamard_vectors(vec *x)
{
    UNROLL
    for (int bit = 0; bit < __builtin_ctz(LANES); bit++) {
        vec signs = pick((lane_numbers() & (1 << bit)) != 0, splat(-1), splat(1));
        UNROLL
        for (int v = 0; v < GROUP_VECTORS; v++)
            x[v] = fused(x[v], signs, swap_lanes(x[v], 1 << bit));
    }
    UNROLL
    for (int bit = 0; bit < __builtin_ctz(GROUP_VECTORS); bit++) {
        UNROLL
        for (int v = 0; v < GROUP_VECTORS; v++) {
            if (v & (1 << bit))
                continue;
            vec other = x[v | (1 << bit)];
            x[v | (1 << bit)] = x[v] - other;
            x[v] += other;
        }
    }
}

static void hadamard(float *x)
{
    vec vectors[GROUP_VECTORS];
    memcpy(vectors, x, sizeof vectors);
    hadamard_vectors(vectors);
    memcpy(x, vectors, sizeof vectors);
}

INLINE void quantise_group(struct group *group, const float *values)
{
    vec x[GROUP_VECTORS];
    UNROLL
    for (int v = 0; v < GROUP_VECTORS; v++)
        x[v] = load(values + v * LANES) * load(ROTATION_SIGNS + v * LANES);
    hadamard_vectors(x);

    vec peaks = splat(1e-30F);
    UNROLL
    for (int v = 0; v < GROUP_VECTORS; v++)
        peaks = larger(peaks, larger(absolute(x[v]), absolute(x[v] + swap_lanes(x[v], 1))));
    float peak = largest_lane(peaks);

    vec sum = {0};
    UNROLL
    for (int v = 0; v < GROUP_VECTORS; v++) {
        vec rounded = x[v] * (127 / peak) + ROUNDER - ROUNDER;
        narrow(group->values + v * LANES, __builtin_convertvector(rounded, ivec));
        sum += rounded;
    }
    group->scale = peak / 127;
    group->offset = __builtin_convertvector(splat(-128 * sum_lanes(sum)), ivec)[0];
}

static void quantise(struct group *groups, size_t stride, const float *x, size_t n)
{
    for (; n >= GROUP_SIZE; n -= GROUP_SIZE, x += GROUP_SIZE, groups += stride)
        quantise_group(groups, x);
    if (n > 0) {
        float padded[GROUP_SIZE] = {0};
        memcpy(padded, x, n * sizeof *x);
        quantise_group(groups, padded);
    }
}

INLINE void mix_strip(float *out, size_t out_stride, const float *a, size_t a_stride, int n,
                      const uint16_t *b, size_t depth, const uint16_t *next)
{
    vec sums[TILE][STRIP];
    UNROLL
    for (int r = 0; r < n; r++) {
        UNROLL
        for (int v = 0; v < STRIP; v++)
            sums[r][v] = load(out + r * out_stride + v * LANES);
    }
    for (size_t k = 0; k < depth; k++) {
        __builtin_prefetch(next + k * MIX_WIDTH);
        vec columns[STRIP];
        UNROLL
        for (int v = 0; v < STRIP; v++)
            columns[v] = from_half(load_halves(b + k * MIX_WIDTH + v * LANES));
        UNROLL
        for (int r = 0; r < n; r++) {
            UNROLL
            for (int v = 0; v < STRIP; v++)
                sums[r][v] = fused(splat(a[r * a_stride + k]), columns[v], sums[r][v]);
        }
    }
    UNROLL
    for (int r = 0; r < n; r++) {
        UNROLL
        for (int v = 0; v < STRIP; v++)
            store(out + r * out_stride + v * LANES, sums[r][v]);
    }
}

static void mix(float *out, size_t out_stride, const float *a, size_t a_stride, size_t n_rows,
                const uint16_t *b, size_t depth, const uint16_t *next)
{
    for (int column = 0; column < MIX_WIDTH; column += STRIP * LANES) {
#define MIX_TILE(r, n)                                                                             \
    mix_strip(out + (r)*out_stride + column, out_stride, a + (r)*a_stride, a_stride, n,            \
              b + column, depth, next)
        FOR_EACH_TILE(n_rows, MIX_TILE);
    }
}

/* e^x for x <= 0, as 2^n times a Taylor series. Below -60 it is 0, which keeps the slow
 * subnormal numbers out of the sums that follow. */
INLINE vec exponential(vec x)
{
    vec shifted = fused(x, splat((float)M_LOG2E), splat(ROUNDER));
    vec n = shifted - ROUNDER;
    vec r = fused(n, splat(2.12194440e-4F), fused(n, splat(-0.693359375F), x));
    vec series = fused(r, splat(1.0F / 720), splat(1.0F / 120));
    series = fused(r, fused(r, series, splat(1.0F / 24)), splat(1.0F / 6));
    series = fused(r, fused(r, fused(r, series, splat(0.5F)), splat(1)), splat(1));
    return (vec)((ivec)((uvec)series + ((uvec)shifted << 23)) & (x > -60.0F));
}

static float softmax(float *x, size_t n, float scale)
{
    vec peaks = splat(-INFINITY);
    for (size_t i = 0; i < n; i += LANES)
        peaks = larger(peaks, load_some(x + i, n - i, -INFINITY));
    float peak = largest_lane(peaks);

    vec sum = {0};
    for (size_t i = 0; i < n; i += LANES) {
        vec weights = exponential((load_some(x + i, n - i, -INFINITY) - peak) * scale);
        store_some(x + i, n - i, weights);
        sum += weights;
    }
    return sum_lanes(sum);
}

static void rms_norm(float *out, const float *x, const float *weight, size_t n, float epsilon)
{
    vec squares = {0};
    for (size_t i = 0; i < n; i += LANES) {
        vec v = load_some(x + i, n - i, 0);
        squares = fused(v, v, squares);
    }
    float scale = 1 / sqrtf(sum_lanes(squares) / (float)n + epsilon);
    for (size_t i = 0; i < n; i += LANES)
        store_some(out + i, n - i,
                   load_some(x + i, n - i, 0) * scale * load_some(weight + i, n - i, 0));
}

static void rope(float *x, const float *cosines, const float *sines, size_t half)
{
    for (size_t i = 0; i < half; i += LANES) {
        size_t left = half - i;
        vec cosine = load_some(cosines + i, left, 0), sine = load_some(sines + i, left, 0);
        vec first = load_some(x + i, left, 0), second = load_some(x + half + i, left, 0);
        store_some(x + i, left, first * cosine - second * sine);
        store_some(x + half + i, left, second * cosine + first * sine);
    }
}

INLINE vec sigmoid(vec x)
{
    vec small = exponential(-absolute(x));
    return pick(x < 0.0F, small, splat(1)) / (1.0F + small);
}

static void swiglu(float *gate, const float *up, size_t n)
{
    for (size_t i = 0; i < n; i += LANES) {
        vec x = load_some(gate + i, n - i, 0);
        store_some(gate + i, n - i, x * sigmoid(x) * load_some(up + i, n - i, 0));
    }
}

/* With the error function of Abramowitz and Stegun, 7.1.26, which is good to 1.5e-7. */
static void gelu(float *x, size_t n)
{
    for (size_t i = 0; i < n; i += LANES) {
        vec v = load_some(x + i, n - i, 0);
        vec t = 1.0F / fused(absolute(v), splat(0.3275911F * (float)M_SQRT1_2), splat(1));
        vec series = fused(t, splat(1.061405429F), splat(-1.453152027F));
        series = fused(t, fused(t, series, splat(1.421413741F)), splat(-0.284496736F));
        vec tail = 0.5F * t * fused(t, series, splat(0.254829592F)) * exponential(-0.5F * v * v);
        store_some(x + i, n - i, v * pick(v < 0.0F, tail, 1.0F - tail));
    }
}

static void round_to_half(uint16_t *out, const float *x, size_t n)
{
    const vec lowest = splat(-65504);
    for (size_t i = 0; i < n; i += LANES) {
        hvec halves = to_half(-larger(-larger(load_some(x + i, n - i, 0), lowest), lowest));
        if (n - i >= LANES)
            memcpy(out + i, &halves, sizeof halves);
        else
            memcpy(out + i, &halves, (n - i) * sizeof *out);
    }
}

#include "engine/kernel_training.h"

#define KERNEL_FUNCTIONS                                                                           \
    .multiply = multiply, .dot_bytes = dot_bytes, .quantise = quantise, .hadamard = hadamard,      \
    .mix = mix, .softmax = softmax, .rms_norm = rms_norm, .rope = rope, .swiglu = swiglu,          \
    .gelu = gelu, .to_half = round_to_half, .from_half = widen_half, .add_product = add_product,   \
    .dot_rows = dot_rows, .softmax_backward = softmax_backward,                                    \
    .rms_norm_backward = rms_norm_backward, .swiglu_backward = swiglu_backward
