#include "support/test.h"

#include "base/cancel.h"
#include "base/error.h"
#include "base/plot.h"
#include "base/text.h"

static void printable_text_loses_escapes_and_bad_bytes(void **state)
{
    (void)state;
    g_autofree char *text = text_printable("a\033[2Jb\xc2\x9b\r\n\tc\xff");
    assert_string_equal(text, "a[2Jb\n\tc\xef\xbf\xbd");
}

static void one_line_is_cut_between_characters(void **state)
{
    (void)state;
    g_autofree char *short_line = text_one_line("  two\n\n words ", 20);
    assert_string_equal(short_line, "two words");
    g_autofree char *long_line = text_one_line("北京是首都", 11);
    assert_string_equal(long_line, "北京…");
}

static void error_is_one_line_with_its_prefix(void **state)
{
    (void)state;
    ponder_error err;
    assert_false(error_set(&err, PONDER_ERROR_INPUT, "bad %s", "a\nb"));
    assert_false(error_prefix(&err, "file %d", 3));
    assert_int_equal(err.status, PONDER_ERROR_INPUT);
    assert_string_equal(err.message, "file 3: bad a b");
}

static void child_fires_with_its_parent_or_its_deadline(void **state)
{
    (void)state;
    g_autoptr(ponder_cancel) parent = ponder_cancel_new();
    g_autoptr(ponder_cancel) patient = cancel_new_child(parent, 1000);
    g_autoptr(ponder_cancel) hasty = cancel_new_child(parent, 0.001);
    assert_false(cancel_sleep(hasty, 1000, NULL));
    assert_int_equal(cancel_state(hasty), CANCEL_TIMED_OUT);
    assert_int_equal(cancel_state(patient), CANCEL_NONE);
    ponder_cancel_request(parent);
    assert_int_equal(cancel_state(patient), CANCEL_REQUESTED);
}

static void an_axis_has_few_ticks_however_far_it_reaches(void **state)
{
    (void)state;
    const double ends[] = {0, 7, 1e9, 1e30, G_MAXDOUBLE};
    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++)
        assert_in_range(plot_axis(ends[i], 1000, "").steps, 1, 5);
}

static void unknown_command_is_bad_usage(void **state)
{
    (void)state;
    g_auto(command_result) result = run_ponder("think");
    assert_refused(&result, 2, "no command \"think\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(printable_text_loses_escapes_and_bad_bytes),
        cmocka_unit_test(one_line_is_cut_between_characters),
        cmocka_unit_test(error_is_one_line_with_its_prefix),
        cmocka_unit_test(child_fires_with_its_parent_or_its_deadline),
        cmocka_unit_test(an_axis_has_few_ticks_however_far_it_reaches),
        cmocka_unit_test(unknown_command_is_bad_usage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
