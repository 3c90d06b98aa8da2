/* Input past a limit of docs/limits.md, endless input among it, is refused. */
#include "base/json.h"
#include "support/shell.h"

#define ENDLESS(text) "yes '" text "' | tr -d '\\n'"

static void zeros_are_not_an_empty_input(void **state)
{
    (void)state;
    static const char *const SCRIPTS[] = {
        "ponder check --pairs /dev/zero", "ponder check 1 - < /dev/zero",
        "ponder solve - < /dev/zero",     "ponder view /dev/zero",
        "ponder eval solve /dev/zero",    "ponder export sft /dev/zero",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(SCRIPTS); i++)
        assert_shell(SCRIPTS[i], 2, "starts with NUL bytes");
    assert_shell("ponder kb add b.kb /dev/zero", 2, "/dev/zero is over the limit of 16");
}

static void a_file_that_a_crash_zeroed_does_not_empty_the_base(void **state)
{
    g_free(scratch_write(state, "notes/a.txt", "The ferry leaves at six."));
    assert_shell("head -c 10240 /dev/zero > notes/empty.tar; ponder kb add b.kb notes", 0,
                 "it is empty");
    assert_shell("head -c 4096 /dev/zero > notes/a.txt; ponder kb add b.kb notes", 2,
                 "a.txt is not text");
    assert_shell("ponder kb search b.kb ferry >&2", 0, "leaves at six");
}

static void endless_records_are_refused_before_they_fill_the_memory(void **state)
{
    (void)state;
    assert_shell("{ echo gold,prediction; " ENDLESS(",") "; } | ponder check --pairs -", 2,
                 "line 2: a row has more than 100000 cells");
    assert_shell("{ echo '{\"gold\": ['; yes '{},'; } | ponder check --pairs -", 2,
                 "a record has more than 10000000 values");
    assert_shell("{ echo [; yes '{},'; } | ponder view -", 2, "2000000 values for a trace");
    assert_shell(ENDLESS("a") " | ponder view -", 2, "is not a trace");
    assert_shell("yes | ponder solve -", 2, "over the limit of 16 MiB");
}

static void values_are_counted_outside_strings_and_in_the_first_value_only(void **state)
{
    (void)state;
    const char *text = "{\"a\": \"\\\",,,[[[\\\\\", \"b\": [1, 2]} [1, 2, 3, 4, 5]";
    assert_false(json_has_more_values(text, strlen(text), 4));
    assert_true(json_has_more_values(text, strlen(text), 3));
}

static void a_trace_opens_wherever_its_first_window_ends(void **state)
{
    (void)state;
    assert_shell("for n in $(seq 65500 65526); do"
                 " { printf '{\"pad\":%*s[-1.5e+3,true,\"\\\\ud83d\\\\ude00é\"],' $n ''; tail -c "
                 "+2 \"$DATA/trace/version1.json\"; }"
                 " > t.json; ponder view t.json --out - > /dev/null || exit; done",
                 0, "");
}

static void deep_nesting_is_refused(void **state)
{
    (void)state;
    assert_shell("{ echo '{\"gold\":'; yes [ | head -n 100000; } | ponder check --pairs -", 2,
                 "depth");
    assert_shell(
        "yes '<b>' | head -n 9000 > p.html; echo text >> p.html; ponder kb add b.kb p.html", 0, "");
    assert_shell("{ yes '<b>' | head -n 100000; yes '</i>' | head -n 100000; } > p.html; ponder kb "
                 "add b.kb p.html",
                 2, "nested more than 10000 deep");
}

static void a_compression_bomb_is_refused(void **state)
{
    (void)state;
    assert_shell("yes | head -c 1000000 | gzip > one.gz; for i in $(seq 100); do cat one.gz; done "
                 "> b.md.gz; ponder kb add b.kb b.md.gz",
                 2, "larger than 32 MB");
}

static void a_question_has_a_bounded_number_of_gold_passages(void **state)
{
    (void)state;
    assert_shell("{ echo '{\"question\": \"Q\", \"supporting_facts\": ['; seq -f '[\"%g\", 0],' "
                 "20000; echo '[\"0\", 0]]}'; } | ponder eval search -",
                 2, "at most 10000 gold passages");
}

static void a_line_that_never_ends_gets_an_answer(void **state)
{
    g_free(scratch_write(state, "a.csv", "question,old,new\nQ,x,y\n"));
    assert_shell(
        "ponder compare a.csv a.csv --columns answer=old --columns answer=new --person < /dev/zero",
        0, "a reply is longer than 4096 bytes");
    assert_shell("\"$PONDER\" mcp < /dev/zero > out & for i in $(seq 600); do [ -s out ] && break; "
                 "sleep 0.1; done; cat out >&2; kill $!; wait",
                 0, "over the limit of 1 MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        shell_test(zeros_are_not_an_empty_input),
        shell_test(a_file_that_a_crash_zeroed_does_not_empty_the_base),
        shell_test(endless_records_are_refused_before_they_fill_the_memory),
        shell_test(values_are_counted_outside_strings_and_in_the_first_value_only),
        shell_test(a_trace_opens_wherever_its_first_window_ends),
        shell_test(deep_nesting_is_refused),
        shell_test(a_compression_bomb_is_refused),
        shell_test(a_question_has_a_bounded_number_of_gold_passages),
        shell_test(a_line_that_never_ends_gets_an_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
