#include "support/test.h"

static void assert_prints(command_result result, int status, const char *out)
{
    assert_string_equal(result.out, out);
    assert_int_equal(result.status, status);
    command_result_clear(&result);
}

static void the_status_tells_whether_they_are_equal(void **state)
{
    (void)state;
    assert_prints(run_ponder("check", "1/2", "So it is $0.5$."), 0, "equal\n");
    assert_prints(run_ponder("check", "4", "So it is 3/4."), 1,
                  "not equal: the text answers 3/4\n");
    assert_prints(run_ponder("check", "4", ""), 1, "not equal\n");
    assert_prints(run_ponder("check", "--json", "4", "#### 4"), 0,
                  "{\"equal\": true, \"answer\": \"4\"}\n");
    assert_prints(
        run_ponder("check", "4", "9^9^9^9"), 1,
        "not shown to be equal: an answer is too large or too deeply nested to work out\n");
}

static void a_negative_answer_is_not_a_flag(void **state)
{
    (void)state;
    assert_prints(run_ponder("check", "-0.5", "-\\frac12", "-q"), 0, "equal\n");
    assert_prints(run_ponder("check", "--", "-x+1", "1-x"), 0, "equal\n");
}

static void false_steps_are_listed(void **state)
{
    (void)state;
    assert_prints(run_ponder("check", "--steps", "So 9 * 2 = 17."), 1,
                  "false step: 9 * 2 = 17 (should be 18)\n");
    assert_prints(run_ponder("check", "--steps", "So 9 * 2 = 18."), 0, "no false step\n");
    assert_prints(run_ponder("check", "--steps", "--json", "17", "-1 + 2 = 17"), 0,
                  "{\"equal\": true, \"false_steps\": [{\"step\": \"-1 + 2 = 17\", \"value\": "
                  "\"1\", \"start\": 0, \"end\": 11}], \"answer\": \"17\"}\n");
}

static void the_text_may_come_from_standard_input(void **state)
{
    (void)state;
    const char *script = "printf 'It is\\r\\n#### 7\\r\\n' | \"$0\" check 7 -";
    assert_prints(run_command((const char *[]){"/bin/sh", "-c", script, PONDER_COMMAND, NULL}), 0,
                  "equal\n");
}

static void pairs_give_a_line_each(void **state)
{
    g_autofree char *lines =
        scratch_write(state, "pairs.jsonl",
                      "{\"gold\": 90071992547409931, \"prediction\": \"90071992547409931\"}\n"
                      "{\"gold\": \"0\", \"prediction\": null}\n");
    assert_prints(run_ponder("check", "--pairs", lines), 0,
                  "{\"equal\": true}\n{\"equal\": false}\n");
    g_autofree char *table =
        scratch_write(state, "pairs.csv", "key,reply\r\n\"1,000\",It is 1000.\r\n");
    assert_prints(run_ponder("check", "--pairs", table, "--columns", "gold=key,prediction=reply"),
                  0, "{\"equal\": true}\n");
}

static void bad_input_is_refused(void **state)
{
    g_auto(command_result) missing = run_ponder("check", "4");
    assert_refused(&missing, 2, "an argument is missing");
    g_auto(command_result) empty = run_ponder("check", "", "4");
    assert_refused(&empty, 2, "the gold answer is empty");
    g_autofree char *path =
        scratch_write(state, "pairs.jsonl", "{\"gold\": \"1\", \"guess\": \"1\"}\n");
    g_auto(command_result) unnamed = run_ponder("check", "--pairs", path);
    assert_refused(&unnamed, 2, "line 1: \"prediction\" is missing");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_status_tells_whether_they_are_equal),
        cmocka_unit_test(a_negative_answer_is_not_a_flag),
        cmocka_unit_test(false_steps_are_listed),
        cmocka_unit_test(the_text_may_come_from_standard_input),
        scratch_test(pairs_give_a_line_each),
        scratch_test(bad_input_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
