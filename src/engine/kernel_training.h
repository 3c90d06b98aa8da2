/* The kernels that training adds: products of floats, and the backward passes. It is a part of
 * kernel_body.h. */

#define PREFETCH_STEPS 16

/* `width` is the constant STRIP * LANES for every strip but a short last one. */
INLINE void add_product_tile(float *out, size_t out_stride, int n, size_t width, struct view a,
                             const float *b, size_t b_stride, size_t depth)
{
    size_t left[STRIP];
    vec sums[TILE][STRIP];
    UNROLL
    for (size_t v = 0; v < STRIP; v++) {
        left[v] = width > v * LANES ? width - v * LANES : 0;
        UNROLL
        for (int r = 0; r < n; r++)
            sums[r][v] = load_some(out + r * out_stride + v * LANES, left[v], 0);
    }
    for (size_t k = 0; k < depth; k++, a.values += a.column_step, b += b_stride) {
        /* Rows that lie far apart are beyond the processor's own prefetcher. */
        __builtin_prefetch(a.values + PREFETCH_STEPS * a.column_step);
        UNROLL
        for (int ahead = STRIP * LANES; ahead < 2 * STRIP * LANES; ahead += 16)
            __builtin_prefetch(b + ahead);
        vec columns[STRIP];
        UNROLL
        for (int v = 0; v < STRIP; v++)
            columns[v] = load_some(b + v * LANES, left[v], 0);
        UNROLL
        for (int r = 0; r < n; r++) {
            UNROLL
            for (int v = 0; v < STRIP; v++)
                sums[r][v] = fused(splat(a.values[r * a.row_step]), columns[v], sums[r][v]);
        }
    }
    UNROLL
    for (int r = 0; r < n; r++) {
        UNROLL
        for (int v = 0; v < STRIP; v++)
            store_some(out + r * out_stride + v * LANES, left[v], sums[r][v]);
    }
}

static void add_product(float *out, size_t out_stride, size_t n_rows, size_t width, struct view a,
                        const float *b, size_t b_stride, size_t depth)
{
#define PRODUCT_STRIP(r, n, strip)                                                                 \
    add_product_tile(out + (r)*out_stride + column, out_stride, n, strip,                          \
                     (struct view){a.values + (r)*a.row_step, a.row_step, a.column_step},          \
                     b + column, b_stride, depth)
#define PRODUCT_TILE(r, n) PRODUCT_STRIP(r, n, (STRIP * LANES))
    size_t column = 0;
    for (; column + STRIP * LANES <= width; column += STRIP * LANES)
        FOR_EACH_TILE(n_rows, PRODUCT_TILE);
    for (size_t r = 0; column < width && r < n_rows; r++)
        PRODUCT_STRIP(r, 1, width - column);
}

#define DOT_A 4
#define DOT_B (TILE / 2)

INLINE void dot_step(vec sums[DOT_A][DOT_B], const float *const *a, const float *const *b, size_t k,
                     size_t left)
{
    vec columns[DOT_B];
    UNROLL
    for (int j = 0; j < DOT_B; j++)
        columns[j] = load_some(b[j] + k, left, 0);
    UNROLL
    for (int i = 0; i < DOT_A; i++) {
        vec row = load_some(a[i] + k, left, 0);
        UNROLL
        for (int j = 0; j < DOT_B; j++)
            sums[i][j] = fused(row, columns[j], sums[i][j]);
    }
}

/* A tile at the edge reads its last row again, and drops what comes of it. */
INLINE void dot_tile(float *out, size_t out_stride, const float *a, size_t a_stride, size_t n_a,
                     const float *b, size_t n_b, size_t depth, float scale)
{
    const float *a_rows[DOT_A], *b_rows[DOT_B];
    UNROLL
    for (size_t i = 0; i < DOT_A; i++)
        a_rows[i] = a + (i < n_a ? i : n_a - 1) * a_stride;
    UNROLL
    for (size_t j = 0; j < DOT_B; j++)
        b_rows[j] = b + (j < n_b ? j : n_b - 1) * depth;

    vec sums[DOT_A][DOT_B] = {0};
    size_t k = depth % LANES;
    if (k > 0)
        dot_step(sums, a_rows, b_rows, 0, k);
    for (; k < depth; k += LANES)
        dot_step(sums, a_rows, b_rows, k, LANES);
    UNROLL
    for (size_t i = 0; i < DOT_A; i++) {
        UNROLL
        for (size_t j = 0; j < DOT_B; j++)
            if (i < n_a && j < n_b)
                out[i * out_stride + j] = sum_lanes(sums[i][j]) * scale;
    }
}

static void dot_rows(float *out, size_t out_stride, const float *a, size_t a_stride, size_t n_a,
                     const float *b, size_t n_b, size_t depth, float scale)
{
    for (size_t i = 0; i < n_a; i += DOT_A)
        for (size_t j = 0; j < n_b; j += DOT_B)
            dot_tile(out + i * out_stride + j, out_stride, a + i * a_stride, a_stride, n_a - i,
                     b + j * depth, n_b - j, depth, scale);
}

static void widen_half(float *out, const uint16_t *x, size_t n)
{
    size_t i = 0;
    for (; i + LANES <= n; i += LANES)
        store(out + i, from_half(load_halves(x + i)));
    if (i < n) {
        hvec last = {0};
        memcpy(&last, x + i, (n - i) * sizeof *x);
        store_some(out + i, n - i, from_half(last));
    }
}

static void softmax_backward(float *weights, float *d, size_t n, float total, float scale)
{
    const float share = 1 / total;
    vec sum = {0};
    for (size_t i = 0; i < n; i += LANES)
        sum = fused(load_some(weights + i, n - i, 0), load_some(d + i, n - i, 0), sum);
    float mean = sum_lanes(sum) * share;
    for (size_t i = 0; i < n; i += LANES) {
        vec p = load_some(weights + i, n - i, 0) * share;
        store_some(weights + i, n - i, p);
        store_some(d + i, n - i, p * ((load_some(d + i, n - i, 0) - mean) * scale));
    }
}

static void rms_norm_backward(float *d_x, const float *d_out, const float *x, const float *weight,
                              size_t n, float epsilon)
{
    vec squares = {0}, overlap = {0};
    for (size_t i = 0; i < n; i += LANES) {
        vec v = load_some(x + i, n - i, 0);
        squares = fused(v, v, squares);
        overlap =
            fused(v, load_some(d_out + i, n - i, 0) * load_some(weight + i, n - i, 0), overlap);
    }
    float scale = 1 / sqrtf(sum_lanes(squares) / (float)n + epsilon);
    float along = sum_lanes(overlap) / (float)n * scale * scale;
    for (size_t i = 0; i < n; i += LANES) {
        vec d = load_some(d_out + i, n - i, 0) * load_some(weight + i, n - i, 0) -
                load_some(x + i, n - i, 0) * along;
        store_some(d_x + i, n - i, fused(d, splat(scale), load_some(d_x + i, n - i, 0)));
    }
}

static void swiglu_backward(float *gate, float *up, const float *d_out, size_t n)
{
    for (size_t i = 0; i < n; i += LANES) {
        vec x = load_some(gate + i, n - i, 0), s = sigmoid(x);
        vec d = load_some(d_out + i, n - i, 0) * s;
        store_some(gate + i, n - i, d * load_some(up + i, n - i, 0) * (1.0F + x * (1.0F - s)));
        store_some(up + i, n - i, d * x);
    }
}
