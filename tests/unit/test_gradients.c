/* The backward pass, on a tiny model of each family. */
#include "support/test.h"

#include <math.h>

#include "support/learning.h"
#include "support/tiny_model.h"

#define AMPLE_TAPE ((size_t)1 << 26)

static const char *const FAMILIES[] = {"llama3", "qwen2", "qwen3"};

static learning start(const char *folder, int bits, int threads, size_t tape_bytes)
{
    ponder_model_options options = {.name = folder, .bits = bits, .threads = threads};
    learning it = learning_read(&options, DIALOGUES);
    learning_start(&it, &options, tape_bytes);
    return it;
}

static struct tally run_all(learning *it, bool wants_gradients)
{
    return learning_run(it, 0, it->data->examples->len, wants_gradients);
}

static double dot(const float *a, const float *b, size_t n)
{
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

static double relative_gap(const struct lora *a, const struct lora *b)
{
    double aa = dot(a->gradients, a->gradients, a->n), bb = dot(b->gradients, b->gradients, b->n);
    return sqrt(fabs(aa + bb - 2 * dot(a->gradients, b->gradients, a->n)) / aa);
}

/* Along a factor's own gradient, the slope of the loss is that gradient's length. */
static void check_slope(learning *it, size_t first, size_t n)
{
    const double step = 0.04;
    float *values = it->lora->values + first;
    const float *gradients = it->lora->gradients + first;
    g_autofree float *kept = g_memdup2(values, n * sizeof *values);
    double length = sqrt(dot(gradients, gradients, n)), rise = 0;
    for (int side = -1; side <= 1; side += 2) {
        for (size_t i = 0; i < n; i++)
            values[i] = kept[i] + (float)(side * step * gradients[i] / length);
        rise += side * run_all(it, false).loss;
    }
    memcpy(values, kept, n * sizeof *values);
    if (!(fabs(rise / (2 * step) / length - 1) < 0.015))
        fail_msg("from value %zu, the gradient is %g and the slope %g", first, length,
                 rise / (2 * step));
}

static void gradients_are_the_slopes_of_the_loss(void **state)
{
    for (size_t f = 0; f < G_N_ELEMENTS(FAMILIES); f++) {
        g_autofree char *folder = tiny_model_make(state, FAMILIES[f]);
        g_auto(learning) it = start(folder, 16, 1, AMPLE_TAPE);
        run_all(&it, true);
        /* Everything that a layer does lies on the way back to the first. */
        for (size_t i = 0; i < N_LINEARS; i++) {
            size_t n_a = it.lora->rank * it.lora->linears[i].columns;
            check_slope(&it, it.lora->offsets[i], n_a);
            check_slope(&it, it.lora->offsets[i] + n_a, it.lora->rank * it.lora->linears[i].rows);
        }
        check_slope(&it, it.lora->per_layer, it.lora->per_layer);
    }
}

static void eight_bits_on_any_kernel_come_close_to_floats(void **state)
{
    for (size_t f = 0; f < G_N_ELEMENTS(FAMILIES); f++) {
        g_autofree char *folder = tiny_model_make(state, FAMILIES[f]);
        g_auto(learning) exact = start(folder, 16, 1, AMPLE_TAPE);
        double loss = run_all(&exact, true).loss;
        for (size_t k = 0; kernel_supported(k); k++) {
            g_setenv("PONDER_KERNEL", kernel_supported(k)->name, TRUE);
            g_auto(learning) rounded = start(folder, 8, 1, AMPLE_TAPE);
            g_unsetenv("PONDER_KERNEL");
            assert_float_equal(run_all(&rounded, true).loss, loss, 0.005 * loss);
            assert_float_equal(relative_gap(exact.lora, rounded.lora), 0, 0.08);
        }
    }
}

static void sharing_a_prefix_saves_its_passes_and_changes_nothing(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "qwen2");
    g_auto(learning) together = start(folder, 16, 1, AMPLE_TAPE);
    g_auto(learning) apart = start(folder, 16, 1, AMPLE_TAPE);
    struct tally all = run_all(&together, true), sum = {0};
    g_autoptr(GHashTable) prefixes =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    for (size_t i = 0; i < apart.data->examples->len; i++) {
        struct tally one = learning_run(&apart, i, 1, true);
        sum = (struct tally){sum.loss + one.loss, sum.n_targets + one.n_targets,
                             sum.n_passed + one.n_passed};
        struct example example = g_array_index(apart.data->examples, struct example, i);
        for (size_t n = 1; n < example.n; n++)
            g_hash_table_add(prefixes, g_bytes_new(example.tokens, n * sizeof(int32_t)));
    }
    assert_int_equal(all.n_passed, g_hash_table_size(prefixes));
    assert_true(all.n_passed < sum.n_passed * 2 / 3);
    assert_int_equal(all.n_targets, sum.n_targets);
    assert_float_equal(all.loss, sum.loss, 1e-3);
    assert_float_equal(relative_gap(together.lora, apart.lora), 0, 1e-4);
}

static void threads_and_a_short_tape_change_no_bit(void **state)
{
    g_autofree char *folder = tiny_model_make(state, "qwen3");
    g_auto(learning) plain = start(folder, 8, 1, AMPLE_TAPE);
    g_auto(learning) pressed = start(folder, 8, 3, 0);
    assert_true(plain.data->longest > 160); /* the shortest tape has 128 */
    for (int round = 0; round < 2; round++)
        assert_true(run_all(&plain, true).loss == run_all(&pressed, true).loss);
    assert_memory_equal(plain.lora->gradients, pressed.lora->gradients,
                        plain.lora->n * sizeof(float));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(gradients_are_the_slopes_of_the_loss),
        scratch_test(eight_bits_on_any_kernel_come_close_to_floats),
        scratch_test(sharing_a_prefix_saves_its_passes_and_changes_nothing),
        scratch_test(threads_and_a_short_tape_change_no_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
