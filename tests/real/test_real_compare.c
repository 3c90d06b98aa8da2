/* From a file of questions to a score, on a model too weak to be held to verdicts. */
#include "support/command_json.h"

#define QUESTION "In which city was the author of Treasure Island born?"

static json_int_t count_in(const json_t *score, const char *name)
{
    return json_integer_value(json_object_get(score, name));
}

static void ask_is_set_against_the_bare_model(void **state)
{
    g_autofree char *base = scratch_path(state, "base");
    const char *passages = TESTS_DIR "/../examples/passages.jsonl";
    g_auto(command_result) added = run_ponder("kb", "add", base, passages);
    assert_int_equal(added.status, 0);

    g_autofree char *questions = scratch_write(state, "questions.txt", QUESTION "\n");
    g_autofree char *asked = scratch_path(state, "ask.jsonl");
    g_autofree char *bare = scratch_path(state, "bare.jsonl");
    g_autoptr(json_t) score = command_json(run_ponder("compare", asked, bare, "--ask", questions,
                                                      "--kb", base, "-m", SMALL_MODEL, "--json"));
    assert_string_equal(json_get_string(score, "labelled_by"), "model");
    assert_int_equal(count_in(score, "count"), 1);
    assert_int_equal(count_in(score, "with_reference"), 0);

    g_auto(command_result) line =
        run_ponder("ask", QUESTION, "--kb", base, "-m", SMALL_MODEL, "--json");
    g_autofree char *lines = scratch_write(state, "lines.jsonl", line.out);
    g_autoptr(json_t) again =
        command_json(run_ponder("compare", lines, asked, "-m", SMALL_MODEL, "--json"));
    assert_int_equal(count_in(again, "count"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {scratch_test(ask_is_set_against_the_bare_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
