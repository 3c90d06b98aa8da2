/* Both commands from end to end on the smallest model, which is too weak to be held to answers. */
#include "support/test.h"

#include <string.h>

#include "base/json.h"
#include "support/command_json.h"

#define EXAMPLES TESTS_DIR "/../examples/"

static void a_seed_gives_the_same_tree(void **state)
{
    g_autofree char *path = scratch_path(state, "trace.json");
    g_autofree char *first = NULL;
    for (int run = 0; run < 2; run++) {
        g_auto(command_result) result =
            run_ponder("solve", "What is 12 + 30?", "-m", SMALL_MODEL, "--method", "paper",
                       "--rollouts", "1", "--max-tokens", "96", "--seed", "3", "--trace", path);
        assert_in_range(result.status, 0, 1);
        g_autoptr(json_t) trace = json_load_file(path, 0, NULL);
        const json_t *steps = json_object_get(trace, "steps");
        assert_int_equal(json_array_size(steps), 4);
        const char *rewrite = json_get_string(json_array_get(steps, 3), "text");
        first = first ? first : g_strdup(rewrite);
        assert_string_equal(rewrite, first);
    }
}

static void a_tree_is_given_its_sums_and_is_the_same_on_any_threads(void **state)
{
    g_autofree char *prompts = scratch_write(
        state, "prompts.json",
        "{\"examples\": [{\"problem\": \"What is 3 * 4?\", \"solution\": \"3 * 4 = 12\\nThe answer "
        "is 12.\"}, {\"problem\": \"What is 9 * 8?\", \"solution\": \"9 * 8 = 72\\nThe answer is "
        "72.\"}]}");
    const char *const threads[] = {"1", "2"};
    g_autoptr(json_t) first = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
        g_autoptr(json_t) result = command_json(
            run_ponder("solve", "What is 4817 * 369?", "-m", SMALL_MODEL, "--prompts", prompts,
                       "--samples", "4", "--max-tokens", "48", "--threads", threads[i], "--json"));
        assert_contains(json_get_string(result, "solution"), "4817 * 369 = 1777473");
        json_object_del(result, "usage");
        first = first ? first : json_incref(result);
        assert_true(json_equal(result, first));
    }
}

static void a_verifier_is_trained_on_the_engine_and_fits_no_other_model(void **state)
{
    g_autoptr(GString) rows = g_string_new("question,answer\n");
    for (int i = 0; i < 32; i++)
        g_string_append_printf(rows, "Ann has %d pens and gets %d more. How many has she?,%d\n",
                               2 + i, 3 + i % 5, 5 + i + i % 5);
    g_autofree char *problems = scratch_write(state, "problems.csv", rows->str);
    g_autofree char *path = scratch_path(state, "verifier.json");
    g_autoptr(json_t) report =
        command_json(run_ponder("train", "verifier", problems, "-m", SMALL_MODEL, "--max-tokens",
                                "64", "--out", path, "--json"));
    assert_true(json_integer_value(json_object_get(report, "mixed_problems")) >= 10);

    /* Without the verifier, each solution would cost a second call for the model's own verdict. */
    g_autoptr(json_t) result = command_json(
        run_ponder("solve", "Ann has 50 pens and gets 4 more. How many has she?", "-m", SMALL_MODEL,
                   "--verifier", path, "--bits", "4", "--max-tokens", "64", "--json"));
    assert_int_equal(json_to_usage(json_object_get(result, "usage")).calls,
                     json_array_size(json_object_get(result, "candidates")));

    const char *shipped = TESTS_DIR "/../src/model/verifier.json";
    g_auto(command_result) other =
        run_ponder("solve", "What is 1 + 1?", "-m", SMALL_MODEL, "--verifier", shipped, "--quiet");
    assert_refused(&other, 2, "was trained for " PONDER_DEFAULT_MODEL);
}

static void ask_reads_only_pages_that_exist(void **state)
{
    g_autofree char *base = scratch_path(state, "base");
    g_autofree char *path = scratch_path(state, "trace.json");
    const char *passages = EXAMPLES "passages.jsonl";
    g_auto(command_result) added = run_ponder("kb", "add", base, passages);
    assert_int_equal(added.status, 0);
    g_auto(command_result) result =
        run_ponder("ask", "In which city was the author of Treasure Island born?", "--kb", base,
                   "-m", SMALL_MODEL, "--max-steps", "5", "--trace", path);
    assert_in_range(result.status, 0, 1);

    g_autofree char *corpus = NULL;
    assert_true(g_file_get_contents(passages, &corpus, NULL, NULL));
    g_autoptr(json_t) trace = json_load_file(path, 0, NULL);
    const json_t *steps = json_object_get(trace, "steps");
    size_t pages = 0;
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        if (g_strcmp0(json_get_string(step, "tool"), "PageRetriever") == 0) {
            assert_contains(corpus, json_get_string(step, "param"));
            assert_contains(corpus, json_get_string(step, "result"));
            pages++;
        }
    }
    assert_true(pages > 0);
}

static void a_problem_past_the_context_is_refused(void **state)
{
    (void)state;
    g_autofree char *problem = g_strnfill(20000, '7');
    g_auto(command_result) result = run_ponder("solve", problem, "-m", SMALL_MODEL, "--quiet");
    assert_refused(&result, 2, "the problem is too long");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_seed_gives_the_same_tree),
        scratch_test(a_tree_is_given_its_sums_and_is_the_same_on_any_threads),
        scratch_test(a_verifier_is_trained_on_the_engine_and_fits_no_other_model),
        scratch_test(ask_reads_only_pages_that_exist),
        scratch_test(a_problem_past_the_context_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
