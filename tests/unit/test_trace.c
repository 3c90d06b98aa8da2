/* The trace's format and rows, and what solve and ask refuse before they open a model. */
#include "support/test.h"

#include "base/trace_rows.h"
#include "solve/mctsr.h"

static ponder_trace *small_trace(void)
{
    ponder_trace *trace = trace_new("solve", "paper", "a-model", "Solve 2x = 8.",
                                    &(ponder_search_options){.seed = 7});
    struct step *node = trace_add(trace, trace_step(trace, 0), STEP_SOLUTION);
    node->text = g_strdup("x = 4\nThe answer is 4.");
    node->answer = g_strdup("4");
    node->state = STEP_DONE;
    mctsr_add_reward(node, 60);
    trace_add(trace, trace_step(trace, 0), STEP_DUMMY);
    trace_finish(trace, node, PONDER_STOP_DONE, &(ponder_usage){.calls = 3});
    return trace;
}

static void version_1_is_written_as_it_always_was(void **state)
{
    (void)state;
    g_autoptr(ponder_trace) trace = small_trace();
    g_autoptr(json_t) written = trace_json(trace);
    g_autoptr(json_t) kept = json_load_file(TESTS_DIR "/data/trace/version1.json", 0, NULL);
    assert_true(json_equal(written, kept));
}

static void rows_are_single_printable_lines(void **state)
{
    (void)state;
    g_autoptr(ponder_trace) trace = small_trace();
    trace_step(trace, 1)->text[0] = '\033';
    g_autoptr(GPtrArray) order = trace_row_order(trace);
    g_autofree char *row = trace_row(order->pdata[1], 80);
    assert_string_equal(row, "├ ✓ #1 = 4 · Q 60 · = 4 The answer is 4.");
}

static void wide_characters_take_two_columns(void **state)
{
    (void)state;
    g_autofree char *whole = trace_fit_row("北京大学", 8);
    g_autofree char *cut = trace_fit_row("北京大学", 6);
    assert_string_equal(whole, "北京大学");
    assert_string_equal(cut, "北京…");
}

static void bad_input_gets_one_line_and_status_2(void **state)
{
    g_autofree char *missing = scratch_path(state, "no/trace.json");
    g_autofree char *notes = scratch_write(state, "notes.txt", "Keep me.");
    const char *const cases[][5] = {
        {"solve", " ", "--seed", "1", "the problem is empty"},
        {"solve", "-", "--seed", "1", "empty"},
        {"ask", "", "--seed", "1", "the question is empty"},
        {"solve", "1+1", "--method", "guess", "choose from vote, paper"},
        {"solve", "1+1", "--samples", "0", "--samples must be"},
        {"solve", "1+1", "--timeout", "nan", "--timeout must be"},
        {"solve", "1+1", "--concurrency", "16385", "--concurrency must be"},
        {"ask", "Why?", "--max-steps", "0", "--max-steps must be"},
        {"solve", "1+1", "--trace", missing, "no/trace.json: No such file"},
        {"ask", "Why?", "--trace", notes, "is not a trace"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(command_result) result =
            run_ponder(cases[i][0], cases[i][1], cases[i][2], cases[i][3], "-m", missing);
        assert_refused(&result, 2, cases[i][4]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(version_1_is_written_as_it_always_was),
        scratch_test(rows_are_single_printable_lines),
        scratch_test(wide_characters_take_two_columns),
        scratch_test(bad_input_gets_one_line_and_status_2),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
