/* `ponder eval` on a real model. The place in the question is invented. */
#include "support/test.h"

#include "support/command_json.h"

static void a_results_seed_repeats_its_search(void **state)
{
    g_autofree char *data =
        scratch_write(state, "sums.csv", "question,answer\nWhat is 2 + 3?,5\nWhat is 4 * 6?,24\n");
    g_autofree char *out = scratch_path(state, "run.jsonl");
    g_autoptr(json_t) report =
        command_json(run_ponder("eval", "solve", data, "-m", SMALL_MODEL, "--method", "vote:3",
                                "--max-tokens", "48", "--out", out, "--json"));
    assert_true(json_number_value(json_object_get(report, "pass_any")) > 0);

    g_autofree char *text = NULL;
    assert_true(g_file_get_contents(out, &text, NULL, NULL));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(json_t) item = json_loads(lines[1], 0, NULL);
    g_autofree char *seed = json_dumps(json_object_get(item, "seed"), JSON_ENCODE_ANY);
    g_autoptr(json_t) alone = command_json(
        run_ponder("solve", json_get_string(item, "question"), "-m", SMALL_MODEL, "--method",
                   "vote", "--samples", "3", "--max-tokens", "48", "--seed", seed, "--json"));
    assert_string_equal(json_get_string(alone, "solution"), json_get_string(item, "solution"));
    assert_true(json_equal(json_object_get(json_object_get(alone, "usage"), "completion_tokens"),
                           json_object_get(json_object_get(item, "usage"), "completion_tokens")));
}

static void a_question_is_answered_from_its_own_paragraphs(void **state)
{
    g_autofree char *data = scratch_write(
        state, "asks.jsonl",
        "{\"question\": \"In which year was Quill Lighthouse built?\", \"answer\": \"1871\", "
        "\"title\": \"Quill Lighthouse\", \"context\": \"Quill Lighthouse was built in 1871.\"}");
    g_autofree char *out = scratch_path(state, "run.jsonl");
    g_autoptr(json_t) report = command_json(run_ponder(
        "eval", "ask", data, "-m", SMALL_MODEL, "--method", "one-shot", "--out", out, "--json"));
    assert_true(json_number_value(json_object_get(report, "recall")) == 1);
    assert_true(json_number_value(json_object_get(report, "f1")) > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_results_seed_repeats_its_search),
        scratch_test(a_question_is_answered_from_its_own_paragraphs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
