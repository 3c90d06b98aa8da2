/* The kernels against each other and against the formulas, and the threads that run them. */
#include "support/test.h"

#include <sched.h>
#include <stdatomic.h>

#include "base/random.h"
#include "engine/cpus.h"
#include "engine/floats.h"
#include "engine/pack.h"
#include "support/kernel_check.h"

enum { ROWS = 70, COLUMNS = 150, TOKENS = 131, GROUPS = 3 };

static float *random_floats(size_t n, uint64_t seed)
{
    float *x = g_new(float, n);
    for (size_t i = 0; i < n; i++)
        x[i] = (float)(2 * random_uniform(seed, i) - 1);
    return x;
}

static uint8_t *pack(const struct kernel *kernel, const float *weights, int bits)
{
    g_autoptr(engine_packer) packer = packer_new(kernel);
    uint8_t *blocks = g_malloc0(divide_up(ROWS, PANEL_ROWS) * panel_bytes(COLUMNS, bits));
    for (size_t r = 0; r < ROWS; r++)
        assert_true(packer_write_row(packer, blocks + r / PANEL_ROWS * panel_bytes(COLUMNS, bits),
                                     bits, r % PANEL_ROWS, weights + r * COLUMNS, COLUMNS));
    return blocks;
}

static void every_kernel_agrees_with_the_portable_one(void **state)
{
    (void)state;
    for (size_t i = 0; kernel_supported(i); i++) {
        const char *fault = kernel_check(kernel_supported(i));
        if (fault)
            fail_msg("%s is wrong in %s", kernel_supported(i)->name, fault);
    }
}

static void every_kernel_packs_the_same_bytes(void **state)
{
    (void)state;
    g_autofree float *weights = random_floats(ROWS * COLUMNS, 1);
    for (int bits = 4; bits <= 8; bits += 4) {
        g_autofree uint8_t *fastest = pack(kernel_supported(0), weights, bits);
        g_autofree uint8_t *portable = pack(&KERNEL_PORTABLE, weights, bits);
        assert_memory_equal(fastest, portable, panel_bytes(COLUMNS, bits));
    }
}

/* The error of a product that is added to ones, relative to the product's size. */
static double product_error(int bits)
{
    g_autoptr(engine_pool) pool = pool_new(3, NULL);
    g_autofree float *weights = random_floats(ROWS * COLUMNS, 1);
    g_autofree float *x = random_floats(TOKENS * COLUMNS, 2);
    g_autofree uint8_t *blocks = pack(pool_kernel(pool), weights, bits);
    g_autofree struct group *groups = g_new(struct group, GROUPS * TOKENS);
    g_autofree float *out = g_new(float, TOKENS *ROWS);
    for (size_t t = 0; t < TOKENS; t++) {
        x[t * COLUMNS + t] *= 30;
        pool_kernel(pool)->quantise(groups + t, TOKENS, x + t * COLUMNS, COLUMNS);
    }
    for (size_t i = 0; i < TOKENS * ROWS; i++)
        out[i] = 1;
    matrix_apply(pool, &(struct matrix){blocks, ROWS, COLUMNS, bits},
                 (struct operand){.groups = groups}, TOKENS, out, true);

    double errors = 0, sizes = 0;
    for (size_t i = 0; i < TOKENS * ROWS; i++) {
        double exact = 0;
        for (size_t k = 0; k < COLUMNS; k++)
            exact += (double)weights[i % ROWS * COLUMNS + k] * x[i / ROWS * COLUMNS + k];
        errors += pow(out[i] - 1 - exact, 2);
        sizes += exact * exact;
    }
    return sqrt(errors / sizes);
}

static void products_are_close_to_exact_despite_outliers(void **state)
{
    (void)state;
    assert_true(product_error(8) < 0.01);
    assert_true(product_error(4) < 0.085);
}

static void a_row_reads_back(void **state)
{
    (void)state;
    g_autofree float *weights = random_floats(ROWS * COLUMNS, 1);
    g_autofree uint8_t *blocks = pack(&KERNEL_PORTABLE, weights, 8);
    float row[COLUMNS];
    matrix_read_row(&KERNEL_PORTABLE, &(struct matrix){blocks, ROWS, COLUMNS, 8}, 67, row);
    for (size_t i = 0; i < COLUMNS; i++)
        assert_float_equal(row[i], weights[67 * COLUMNS + i], 0.015);
}

static void functions_follow_their_formulas(void **state)
{
    (void)state;
    for (int step = -400; step <= 400; step++) {
        float x = (float)step / 4, gate = x, smooth = x, pair[] = {0, -fabsf(x)};
        KERNEL_PORTABLE.swiglu(&gate, &(float){2}, 1);
        assert_float_equal(gate, 2 * x / (1 + expf(-x)), 1e-5);
        KERNEL_PORTABLE.gelu(&smooth, 1);
        assert_float_equal(smooth, x * (1 + erff(x / sqrtf(2))) / 2, 1e-5);
        assert_float_equal(KERNEL_PORTABLE.softmax(pair, 2, 0.5F), 1 + expf(-fabsf(x) / 2), 1e-6);
    }
}

static void every_half_survives_the_round_trip(void **state)
{
    (void)state;
    assert_true(float_from_half(0x3C00) == 1 && float_from_half(0x8001) == -0x1p-24F);
    for (uint16_t bits = 0; bits < 0x7C00; bits++)
        assert_int_equal(float_to_half(float_from_half(bits)), bits);
}

static void count_task(void *data, size_t task, size_t thread)
{
    (void)thread;
    atomic_fetch_add((atomic_int *)data + task, 1);
}

static void each_task_runs_once(void **state)
{
    (void)state;
    g_autoptr(engine_pool) pool = pool_new(5, NULL);
    for (size_t round = 0; round < 2000; round++) {
        atomic_int counts[40] = {0};
        size_t n = random_bits(1, round) % 40;
        pool_run(pool, n, count_task, counts);
        for (size_t i = 0; i < 40; i++)
            assert_int_equal(counts[i], i < n);
    }
}

static void write_file(void **state, const char *name, const char *text)
{
    g_free(scratch_write(state, name, text));
}

static void quota_is_the_tightest_on_the_way_up(void **state)
{
    assert_int_equal(cpus_quota(*state), SIZE_MAX);
    write_file(state, "proc/self/cgroup", "0::/a/b\n");
    write_file(state, "sys/fs/cgroup/a/b/cpu.max", "max 100000\n");
    assert_int_equal(cpus_quota(*state), SIZE_MAX);
    write_file(state, "sys/fs/cgroup/a/cpu.max", "250000 100000\n");
    write_file(state, "sys/fs/cgroup/cpu.max", "800000 100000\n");
    assert_int_equal(cpus_quota(*state), 3);
}

static void quota_of_a_version_1_container_is_found(void **state)
{
    write_file(state, "proc/self/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/docker/abc\n");
    write_file(state, "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    write_file(state, "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(cpus_quota(*state), SIZE_MAX);
    write_file(state, "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
    assert_int_equal(cpus_quota(*state), 1);
}

#ifdef __linux__
static void default_threads_follow_affinity(void **state)
{
    (void)state;
    cpu_set_t before, one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    g_autoptr(engine_pool) pool = pool_new(0, NULL);
    assert_int_equal(sched_setaffinity(0, sizeof before, &before), 0);
    assert_int_equal(pool_threads(pool), 1);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_agrees_with_the_portable_one),
        cmocka_unit_test(every_kernel_packs_the_same_bytes),
        cmocka_unit_test(products_are_close_to_exact_despite_outliers),
        cmocka_unit_test(a_row_reads_back),
        cmocka_unit_test(functions_follow_their_formulas),
        cmocka_unit_test(every_half_survives_the_round_trip),
        cmocka_unit_test(each_task_runs_once),
        scratch_test(quota_is_the_tightest_on_the_way_up),
        scratch_test(quota_of_a_version_1_container_is_found),
#ifdef __linux__
        cmocka_unit_test(default_threads_follow_affinity),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
