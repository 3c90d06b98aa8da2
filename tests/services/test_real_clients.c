/* Runs the tests in clients.py, with the Python that setup_clients.sh makes. */
#include "support/test.h"

static void run_python_tests(const char *group)
{
    g_autofree char *python =
        g_build_filename(g_get_user_cache_dir(), "ponder-ci/clients/bin/python", NULL);
    if (!g_file_test(python, G_FILE_TEST_IS_EXECUTABLE))
        fail_msg("%s is missing; run tests/services/setup_clients.sh", python);
    g_setenv("PONDER_COMMAND", PONDER_COMMAND, TRUE);
    g_autofree char *script = g_build_filename(TESTS_DIR, "services/clients.py", NULL);
    g_auto(command_result) result = run_command((const char *[]){python, script, group, NULL});
    if (result.status != 0)
        g_printerr("%s%s", result.out, result.err);
    assert_int_equal(result.status, 0);
}

static void openai_s_client_works(void **state)
{
    (void)state;
    run_python_tests("OpenAI");
}

static void the_replies_keep_to_their_descriptions(void **state)
{
    (void)state;
    run_python_tests("Descriptions");
}

static void mcp_s_client_works(void **state)
{
    (void)state;
    run_python_tests("Mcp");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(openai_s_client_works),
        cmocka_unit_test(the_replies_keep_to_their_descriptions),
        cmocka_unit_test(mcp_s_client_works),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
