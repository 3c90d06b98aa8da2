/* Both commands from end to end on the smallest model, which is too weak to be held to answers. */
#include "support/test.h"

#include <string.h>

#include "base/json.h"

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
        scratch_test(ask_reads_only_pages_that_exist),
        scratch_test(a_problem_past_the_context_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
