/* The base with its default encoder. */
#include "support/kb_tools.h"

static void saved_files_are_found_with_meaning_too(void **state)
{
    assert_saved_files_are_found(state, "pairs");
}

static void pairs_are_found_from_a_paraphrase_by_default(void **state)
{
    g_autofree char *base = scratch_path(state, "base");
    g_auto(command_result) added = run_ponder("kb", "add", base, TESTS_DIR "/data/kb/shop-zh.csv",
                                              TESTS_DIR "/data/kb/library-semicolon.csv");
    assert_int_equal(added.status, 0);
    assert_text(base_search(state, "Where might one drink coffee?", 1), "Is there a café?");
    assert_text(base_search(state, "登录口令想不起来了", 1), "忘记密码怎么办？");
}

static void vectors_of_format_1_still_match_the_encoder(void **state)
{
    base_of_format_1(state);
    assert_text(base_search(state, "I want my money back", 1), "Can I get a refund?");
    assert_text(base_search(state, "可以带宠物吗", 1), "Are dogs allowed?");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(saved_files_are_found_with_meaning_too),
        scratch_test(pairs_are_found_from_a_paraphrase_by_default),
        scratch_test(vectors_of_format_1_still_match_the_encoder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
