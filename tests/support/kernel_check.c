#include "support/kernel_check.h"

#include <math.h>
#include <string.h>

#include "base/random.h"

#define TOKENS 19 /* more than two of any kernel's tiles */
#define GROUPS 3
#define LENGTH 171 /* ends inside a group and inside a vector */

static void fill(float *x, size_t n, uint64_t seed, float size)
{
    for (size_t i = 0; i < n; i++)
        x[i] = size * (float)(2 * random_uniform(seed, i) - 1);
}

static bool same(const void *a, const void *b, size_t bytes)
{
    return memcmp(a, b, bytes) == 0;
}

static bool near(const float *a, const float *b, size_t n, float tolerance)
{
    for (size_t i = 0; i < n; i++)
        if (!(fabsf(a[i] - b[i]) <= tolerance * (1 + fabsf(b[i]))))
            return false;
    return true;
}

static void make_groups(const struct kernel *kernel, struct group *groups)
{
    for (size_t t = 0; t < TOKENS; t++) {
        float x[LENGTH];
        fill(x, LENGTH, t, t == 0 ? 0 : 1);
        x[t] *= t % 2 ? 1000 : 1; /* an outlier makes every value of its group extreme */
        kernel->quantise(groups + t, TOKENS, x, LENGTH);
    }
}

static bool check_quantise(const struct kernel *kernel)
{
    struct group ours[GROUPS * TOKENS], theirs[GROUPS * TOKENS];
    make_groups(kernel, ours);
    make_groups(&KERNEL_PORTABLE, theirs);
    float a[GROUP_SIZE], b[GROUP_SIZE];
    fill(a, GROUP_SIZE, 1, 1);
    fill(b, GROUP_SIZE, 1, 1);
    kernel->hadamard(a);
    KERNEL_PORTABLE.hadamard(b);
    return same(ours, theirs, sizeof ours) && same(a, b, sizeof a);
}

static bool check_multiply(const struct kernel *kernel, int bits)
{
    struct group groups[GROUPS * TOKENS];
    make_groups(&KERNEL_PORTABLE, groups);
    uint16_t words[GROUPS * (PANEL_ROWS + PANEL_ROWS * GROUP_SIZE / 2)];
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        size_t in_block = i % (block_bytes(bits) / 2);
        uint16_t random = (uint16_t)random_bits(bits, i);
        words[i] = in_block < PANEL_ROWS ? 0x3800 | (random & 0x80FF) : i % 5 ? random : 0xFFFF;
    }

    const uint8_t *panel = (const uint8_t *)words;
    float alone[TOKENS][PANEL_ROWS] = {0}, theirs[TOKENS][PANEL_ROWS] = {0};
    KERNEL_PORTABLE.multiply(theirs[0], panel, bits, GROUPS, groups, TOKENS, TOKENS);
    for (size_t n = 1; n <= TOKENS; n++) {
        float together[TOKENS][PANEL_ROWS] = {0};
        kernel->multiply(alone[n - 1], panel, bits, GROUPS, groups + n - 1, TOKENS, 1);
        kernel->multiply(together[0], panel, bits, GROUPS, groups, TOKENS, n);
        if (!same(together, alone, sizeof alone))
            return false;
    }
    return near((float *)alone, (float *)theirs, TOKENS * PANEL_ROWS, 1e-5F);
}

static bool check_mix(const struct kernel *kernel)
{
    enum { DEPTH = 20 };
    float a[TOKENS * DEPTH], values[DEPTH * MIX_WIDTH];
    uint16_t b[DEPTH * MIX_WIDTH];
    fill(a, TOKENS * DEPTH, 2, 1);
    fill(values, DEPTH * MIX_WIDTH, 3, 2);
    KERNEL_PORTABLE.to_half(b, values, DEPTH * MIX_WIDTH);

    float alone[TOKENS * MIX_WIDTH] = {0}, theirs[TOKENS * MIX_WIDTH] = {0};
    KERNEL_PORTABLE.mix(theirs, MIX_WIDTH, a, DEPTH, TOKENS, b, DEPTH, b);
    for (size_t n = 1; n <= TOKENS; n++) {
        float together[TOKENS * MIX_WIDTH] = {0};
        kernel->mix(alone + (n - 1) * MIX_WIDTH, MIX_WIDTH, a + (n - 1) * DEPTH, DEPTH, 1, b, DEPTH,
                    b);
        kernel->mix(together, MIX_WIDTH, a, DEPTH, n, b, DEPTH, b);
        if (!same(together, alone, sizeof alone))
            return false;
    }
    return near(alone, theirs, TOKENS * MIX_WIDTH, 1e-5F);
}

static bool check_half(const struct kernel *kernel)
{
    float x[LENGTH];
    fill(x, LENGTH, 4, 1);
    for (int i = 0; i < LENGTH; i++)
        x[i] = ldexpf(x[i], i % 50 - 28); /* from below the subnormal numbers to past the largest */
    x[0] = 2049;                          /* a tie */
    uint16_t ours[LENGTH], theirs[LENGTH];
    kernel->to_half(ours, x, LENGTH);
    KERNEL_PORTABLE.to_half(theirs, x, LENGTH);
    return same(ours, theirs, sizeof ours);
}

static bool check_dot_bytes(const struct kernel *kernel)
{
    int8_t bytes[3 * LENGTH];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (int8_t)random_bits(5, i);
    int32_t ours[3], theirs[3];
    kernel->dot_bytes(ours, bytes, LENGTH, 3, bytes, LENGTH - 1);
    KERNEL_PORTABLE.dot_bytes(theirs, bytes, LENGTH, 3, bytes, LENGTH - 1);
    return same(ours, theirs, sizeof ours);
}

/* Against plain loops, at sizes that fill no tile. */
static bool check_float_products(const struct kernel *kernel)
{
    enum { ROWS = 11, INNER = 37, WIDTH = 45 };
    float a[ROWS * INNER], b[INNER * WIDTH];
    fill(a, ROWS * INNER, 8, 1);
    fill(b, INNER * WIDTH, 9, 1);
    float sums[ROWS * WIDTH] = {0}, dots[ROWS * WIDTH];
    float true_sums[ROWS * WIDTH] = {0}, true_dots[ROWS * WIDTH] = {0};
    kernel->add_product(sums, WIDTH, ROWS, WIDTH, (struct view){a, 1, ROWS}, b, WIDTH, INNER);
    kernel->dot_rows(dots, WIDTH, a, INNER, ROWS, b, WIDTH, INNER, 2);
    for (size_t i = 0; i < ROWS * WIDTH; i++) {
        for (size_t k = 0; k < INNER; k++) {
            true_sums[i] += a[k * ROWS + i / WIDTH] * b[k * WIDTH + i % WIDTH];
            true_dots[i] += 2 * a[i / WIDTH * INNER + k] * b[i % WIDTH * INNER + k];
        }
    }
    return near(sums, true_sums, ROWS * WIDTH, 1e-5F) && near(dots, true_dots, ROWS * WIDTH, 1e-5F);
}

enum { N_ROWS = 10 };

/* The last value of each row is past the length given, and must stay as it is. */
static void run_elementwise(const struct kernel *kernel, float rows[N_ROWS][LENGTH + 1])
{
    float other[LENGTH];
    fill(other, LENGTH, 6, 1);
    for (size_t i = 0; i < N_ROWS; i++)
        fill(rows[i], LENGTH + 1, 7, 9);
    rows[0][3] = -INFINITY;
    rows[0][0] = kernel->softmax(rows[0], LENGTH, 0.7F);
    kernel->rms_norm(rows[1], rows[1], other, LENGTH, 1e-5F);
    kernel->rope(rows[2], other, other + 1, LENGTH / 2);
    kernel->swiglu(rows[3], other, LENGTH);
    kernel->gelu(rows[4], LENGTH);
    kernel->softmax_backward(rows[5], rows[6], LENGTH, 900, 0.7F);
    kernel->swiglu_backward(rows[7], rows[8], other, LENGTH);
    kernel->rms_norm_backward(rows[9], other, rows[4], other, LENGTH, 1e-5F);
}

const char *kernel_check(const struct kernel *kernel)
{
    static const char *const ELEMENTWISE[] = {"softmax",
                                              "rms_norm",
                                              "rope",
                                              "swiglu",
                                              "gelu",
                                              "softmax_backward",
                                              "softmax_backward",
                                              "swiglu_backward",
                                              "swiglu_backward",
                                              "rms_norm_backward"};
    float ours[N_ROWS][LENGTH + 1], theirs[N_ROWS][LENGTH + 1];
    run_elementwise(kernel, ours);
    run_elementwise(&KERNEL_PORTABLE, theirs);
    for (size_t i = 0; i < N_ROWS; i++)
        if (!near(ours[i], theirs[i], LENGTH + 1, 1e-5F))
            return ELEMENTWISE[i];
    if (!check_quantise(kernel))
        return "quantise";
    if (!check_multiply(kernel, 8) || !check_multiply(kernel, 4))
        return "multiply";
    if (!check_mix(kernel))
        return "mix";
    if (!check_float_products(kernel))
        return "add_product or dot_rows";
    if (!check_dot_bytes(kernel))
        return "dot_bytes";
    return check_half(kernel) ? NULL : "to_half";
}
