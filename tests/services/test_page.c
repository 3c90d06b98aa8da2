/* The web page in headless Chromium. The tests themselves are in page/. */
#include "support/test.h"

/* Debian's Selenium belongs to Debian's Python, whatever else is on PATH. */
static void run_script(const char *script)
{
    g_setenv("PONDER_COMMAND", PONDER_COMMAND, TRUE);
    g_auto(command_result) result =
        run_command((const char *[]){"/usr/bin/python3", "-B", script, NULL});
    g_printerr("%s", result.err);
    assert_int_equal(result.status, 0);
}

static void page_works_from_a_file(void **state)
{
    (void)state;
    run_script(TESTS_DIR "/services/page/from_file.py");
}

static void page_works_against_the_server(void **state)
{
    (void)state;
    run_script(TESTS_DIR "/services/page/live.py");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(page_works_from_a_file),
        cmocka_unit_test(page_works_against_the_server),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
