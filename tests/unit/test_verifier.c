/* Training a verifier, and its file. */
#include "support/test.h"

#include <math.h>
#include <string.h>

#include "base/random.h"
#include "base/results.h"
#include "jobs/dataset.h"
#include "model/backend.h"
#include "support/scripted.h"
#include "teach/verifier_fit.h"

enum { PROBLEMS = 120, SAMPLES = 4, SIZE = 24 };

static double noise(uint64_t seed, uint64_t position)
{
    return (double)(random_bits(seed, position) % 2001) / 1000 - 1;
}

/* Fits states in which one number of many says, with strength `signal`, whether it is right. */
static ponder_verifier *fit(double signal, ponder_verifier_report *report)
{
    static float states[PROBLEMS * SAMPLES][SIZE];
    struct graded solutions[PROBLEMS * SAMPLES];
    for (size_t i = 0; i < G_N_ELEMENTS(solutions); i++) {
        solutions[i] = (struct graded){i / SAMPLES, noise(i, SIZE) > 0, states[i]};
        for (size_t k = 0; k < SIZE; k++)
            states[i][k] = (float)(50 + noise(i, k) + (k == 5 && solutions[i].right ? signal : 0));
    }
    g_autoptr(ponder_model) model = scripted_model("");
    model->state_size = SIZE;
    ponder_verifier *verifier = verifier_new(model);
    assert_true(verifier_fit(verifier, solutions, G_N_ELEMENTS(solutions), NULL, report, NULL));
    return verifier;
}

static double chance(const ponder_verifier *verifier, float telling)
{
    float state[SIZE];
    for (size_t k = 0; k < SIZE; k++)
        state[k] = k == 5 ? 50 + telling : 50;
    return 1 / (1 + exp(-verifier_score(verifier, state)));
}

static void a_head_finds_the_signal_and_gives_chances(void **state)
{
    (void)state;
    ponder_verifier_report report;
    g_autoptr(ponder_verifier) verifier = fit(1, &report);
    /* Two uniform spreads of width 2, set 1 apart, have an AUROC of 7/8. */
    assert_float_equal(report.auroc_within.value, 0.875, 0.06);
    assert_true(chance(verifier, -0.8F) < 0.1);
    assert_float_equal(chance(verifier, 0.5F), 0.5, 0.1);
    assert_true(chance(verifier, 1.8F) > 0.9);
}

static void noise_is_not_reported_as_skill(void **state)
{
    (void)state;
    ponder_verifier_report report;
    g_autoptr(ponder_verifier) verifier = fit(0, &report);
    assert_true(report.auroc_within.low < 0.5);
    assert_float_equal(chance(verifier, 1), 0.5, 0.15);
}

/* Right half of the time, and then it says "surely". */
static char *half_right(void *data, const struct request *request, const char *prompt)
{
    (void)data;
    assert_null(strstr(prompt, "731"));
    return g_strdup(random_bits(request->seed, 0) % 2 ? "It is surely so.\nThe answer is 731."
                                                      : "It is so.\nThe answer is 5.");
}

static char *always_wrong(void *data, const struct request *request, const char *prompt)
{
    (void)data, (void)request, (void)prompt;
    return g_strdup("The answer is 5.");
}

static ponder_verifier *train(void **state, ponder_model *model, ponder_verifier_report *report,
                              ponder_error *err)
{
    g_autoptr(GString) rows = g_string_new("question,answer\n");
    for (int i = 0; i < 30; i++)
        g_string_append_printf(rows, "What is number %d?,731\n", i);
    g_autofree char *path = scratch_write(state, "problems.csv", rows->str);
    ponder_dataset_options reading = ponder_dataset_options_default(PONDER_EVAL_SOLVE);
    g_autoptr(ponder_dataset) dataset =
        ponder_dataset_read(&(ponder_dataset_file){.path = path}, 1, &reading, err);
    assert_ok(dataset, err);
    ponder_verifier_options options = ponder_verifier_options_default();
    return ponder_verifier_train(model, dataset, &options, report, err);
}

static void a_trained_verifier_is_stored_and_then_outvotes_the_majority(void **state)
{
    g_autoptr(ponder_model) model = scripted_model_from(half_right, NULL);
    scripted_show_states(model);
    ponder_error err;
    ponder_verifier_report report;
    g_autoptr(ponder_verifier) trained = train(state, model, &report, &err);
    assert_ok(trained, &err);
    assert_int_equal(report.solutions, 120);
    assert_float_equal(report.auroc_within.value, 1, 1e-9);

    g_autofree char *text = ponder_verifier_json(trained);
    g_autofree char *path = scratch_write(state, "verifier.json", text);
    g_autoptr(ponder_verifier) opened = ponder_verifier_open(path, &err);
    assert_ok(opened, &err);
    g_autoptr(ponder_model) solver =
        scripted_model("The answer is 1.", "The answer is 1.", "Surely, surely: the answer is 2.");
    scripted_show_states(solver);
    ponder_solve_options options = ponder_solve_options_default();
    options.samples = 3;
    options.scoring.verifier = opened;
    g_autoptr(ponder_solve_result) result = ponder_solve(solver, "What is it?", &options, &err);
    assert_ok(result, &err);
    assert_string_equal(result->answer, "2");
}

static void training_that_can_teach_nothing_says_why(void **state)
{
    g_autoptr(ponder_model) model = scripted_model_from(always_wrong, NULL);
    ponder_error err;
    ponder_verifier_report report;
    assert_null(train(state, model, &report, &err));
    assert_contains(err.message, "only the built-in engine");
    scripted_show_states(model);
    assert_null(train(state, model, &report, &err));
    assert_contains(err.message, "0 of 120 were right");
}

static void the_built_in_verifier_serves_the_default_model_alone(void **state)
{
    (void)state;
    ponder_error err;
    g_autoptr(ponder_verifier) shipped =
        ponder_verifier_open(TESTS_DIR "/../src/model/verifier.json", &err);
    assert_ok(shipped, &err);
    assert_string_equal(shipped->model, PONDER_DEFAULT_MODEL);

    g_autoptr(ponder_model) model = scripted_model("");
    model->state_size = shipped->size;
    model->weights_id = g_strdup(shipped->weights_id);
    g_autoptr(ponder_verifier) built_in = verifier_built_in(model);
    assert_non_null(built_in);
    assert_memory_equal(built_in->weights, shipped->weights, shipped->size * sizeof(double));
    model->weights_id[0] ^= 1;
    assert_null(verifier_built_in(model));
    assert_false(verifier_check(shipped, model, &err));
    assert_contains(err.message, "was trained for " PONDER_DEFAULT_MODEL);
}

#define HEAD "{\"format\": \"ponder-verifier\", \"model\": \"m\", \"weights_id\": \"w\", "

static void a_damaged_or_newer_file_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"", "not a whole verifier"},
        {HEAD "\"version\": 1, \"bias\": 0, \"weights\": [1,", "not a whole verifier"},
        {HEAD "\"version\": 2}", "newer ponder"},
        {HEAD "\"version\": 1, \"bias\": 0, \"weights\": []}", "damaged"},
        {HEAD "\"version\": 1, \"bias\": 0, \"weights\": [1, null]}", "damaged"},
        {HEAD "\"version\": 1, \"bias\": 1e300, \"weights\": [1]}", "damaged"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = scratch_write(state, "verifier.json", cases[i][0]);
        g_auto(command_result) run = run_ponder("solve", "What is 1 + 1?", "--verifier", path);
        assert_refused(&run, 2, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_head_finds_the_signal_and_gives_chances),
        cmocka_unit_test(noise_is_not_reported_as_skill),
        scratch_test(a_trained_verifier_is_stored_and_then_outvotes_the_majority),
        scratch_test(training_that_can_teach_nothing_says_why),
        cmocka_unit_test(the_built_in_verifier_serves_the_default_model_alone),
        scratch_test(a_damaged_or_newer_file_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
