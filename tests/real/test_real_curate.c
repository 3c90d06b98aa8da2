/* `ponder curate` with the default encoder and the small model. */
#include <string.h>

#include "support/command_json.h"
#include "support/kb_tools.h"

static const char LOG[] =
    "question,answer\n"
    "Who founded Brindlewick Cycles?,Ines Talvik\n"
    "who is the founder of brindlewick cycles,It was founded by Ines Talvik.\n"
    "Who founded Brindlewick Cycles?,Brindlewick Cycles was founded by Ines Talvik.\n"
    "Who founded Brindlewick Cycles??,Talvik\n"
    "Who founded Brindlewick Cycles?,Oskar Holm\n"
    "Why does bread rise?,Yeast gives off carbon dioxide which inflates the dough.\n"
    "How come bread rises?,The yeast releases bubbles of carbon dioxide into the dough.\n"
    "青鹭单车的创始人是谁？,闻秋白\n"
    "青鹭单车是谁创办的,闻秋岚\n"
    "Should I rent a home?,Renting keeps you flexible if your job changes.\n"
    "Should I rent a home?,Renters can relocate at short notice.\n"
    "Should I rent a home?,Owners have to pay for every repair themselves.\n"
    "Should I rent a home?,Maintenance on your own house is expensive.\n"
    "thanks!,You are welcome.\n";

static json_int_t count_of(const json_t *result, const char *name)
{
    return json_integer_value(json_object_get(result, name));
}

static void a_base_of_the_first_release_gains_what_the_log_settles(void **state)
{
    base_of_format_1(state);
    g_autofree char *before = base_contents(state);
    g_autofree char *log = scratch_write(state, "log.csv", LOG),
                    *base = scratch_path(state, "base");
    g_autofree char *out = scratch_path(state, "results.jsonl");
    g_autoptr(json_t) result = command_json(
        run_ponder("curate", log, "--kb", base, "--samples", "0", "--out", out, "--json"));
    assert_int_equal(count_of(result, "asked"), 14);
    assert_int_equal(count_of(result, "groups"), 5);
    assert_int_equal(count_of(result, "facts"), 2);
    assert_int_equal(count_of(result, "opinions"), 1);
    assert_int_equal(count_of(result, "held"), 1);
    assert_int_equal(count_of(result, "dropped"), 1);

    g_autofree char *after = base_contents(state);
    assert_true(g_str_has_prefix(after, before));
    assert_contains(after, "Who founded Brindlewick Cycles? = Talvik");
    assert_true(!strstr(after, "flexible") != !strstr(after, "relocate"));
    assert_true(!strstr(after, "repair") != !strstr(after, "Maintenance"));
    assert_text(base_search(state, "who started the bicycle firm Brindlewick", 1),
                "Who founded Brindlewick Cycles?");
}

static void the_log_outweighs_a_small_model(void **state)
{
    g_autofree char *log = scratch_write(state, "log.csv", LOG),
                    *base = scratch_path(state, "base");
    g_autofree char *out = scratch_path(state, "results.jsonl");
    g_auto(command_result) run =
        run_ponder("curate", log, "--kb", base, "--top", "1", "-m", SMALL_MODEL, "--out", out);
    assert_int_equal(run.status, 0);
    assert_contains(run.err, "1 to settle, for about");
    assert_text(base_contents(state), "Who founded Brindlewick Cycles? = Talvik");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_base_of_the_first_release_gains_what_the_log_settles),
        scratch_test(the_log_outweighs_a_small_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
