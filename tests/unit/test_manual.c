/* The man page and the completions against --help. scripts/check_install.sh tries them in shells.
 */
#include "support/test.h"

#include <string.h>

static char *manual(const char *format)
{
    g_auto(command_result) result = run_ponder("manual", format);
    assert_int_equal(result.status, 0);
    assert_string_equal(result.err, "");
    return g_steal_pointer(&result.out);
}

/* Checks the flags of a command, and of those below it, and returns how many it found. */
static size_t check_command(const char *path, const char *fish)
{
    g_autofree char *line = g_strdup_printf("'%s' %s --help", PONDER_COMMAND, path);
    g_auto(GStrv) argv = NULL;
    assert_true(g_shell_parse_argv(line, NULL, &argv, NULL));
    g_auto(command_result) help = run_command((const char *const *)argv);
    bool lists_actions = g_str_has_prefix(help.out, "Usage: ponder");
    g_autoptr(GRegex) entry =
        g_regex_new(lists_actions ? "^  ([a-z]+)  " : "^  (?:-., )?--(?!help)([a-z0-9-]+)",
                    G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    size_t count = 0;
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(entry, help.out, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_autofree char *expected = g_strdup_printf(
            lists_actions ? "after %s' -f -a %s " : "within %s' -l %s ", path, name);
        assert_contains(fish, expected);
        g_autofree char *below = g_strconcat(path, *path ? " " : "", name, NULL);
        count += lists_actions ? check_command(below, fish) : 1;
    }
    return count;
}

static void every_command_and_flag_is_known(void **state)
{
    (void)state;
    g_autofree char *fish = manual("fish");
    assert_true(check_command("", fish) > 200);
}

static void each_format_has_the_flags_and_their_values(void **state)
{
    (void)state;
    g_autofree char *man = manual("man");
    assert_contains(man, "\\fB\\-m\\fR, \\fB\\-\\-model\\fR \\fIMODEL\\fR\n");
    assert_contains(man, "Model:\nthe options of \\fBponder solve\\fR.");
    g_autofree char *bash = manual("bash");
    assert_contains(bash, "[[ $before == --bits ]] && values='16 8 4'");
    g_autofree char *zsh = manual("zsh");
    assert_contains(zsh, "'*--json[Print the result as JSON]'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_command_and_flag_is_known),
        cmocka_unit_test(each_format_has_the_flags_and_their_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
