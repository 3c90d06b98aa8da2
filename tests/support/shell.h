/* Tests that need a shell's pipes, redirections and limits. */
#pragma once

#include <glib/gstdio.h>
#include <string.h>

#include "support/test.h"

/* Works in the scratch folder, which holds the user's cache and data too. */
static inline int shell_setup(void **state)
{
    if (scratch_setup(state) != 0 || g_chdir(*state) != 0)
        return -1;
    g_setenv("XDG_CACHE_HOME", *state, TRUE);
    g_setenv("XDG_DATA_HOME", *state, TRUE);
    g_setenv("PONDER", PONDER_COMMAND, TRUE);
    g_setenv("DATA", TESTS_DIR "/data", TRUE);
    return 0;
}
#define shell_test(test) cmocka_unit_test_setup_teardown(test, shell_setup, scratch_teardown)

/* Runs a script in which `ponder` is the built command, and $DATA the tests' files. */
static inline command_result shell(const char *script)
{
    return run_command((const char *[]){"sh", "-c", "ponder() { \"$PONDER\" \"$@\"; }; eval \"$0\"",
                                        script, NULL});
}

/* The script must end with `status`, and have `part` in its standard error. */
static inline void assert_shell(const char *script, int status, const char *part)
{
    g_auto(command_result) result = shell(script);
    if (result.status != status || !strstr(result.err, part))
        fail_msg("%s\nended with %d: %s", script, result.status, result.err);
}
