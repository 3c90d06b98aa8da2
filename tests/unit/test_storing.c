/* What a command has stored outlives a full disk, a closed stream and kill -9. */
#include "support/mock_chat.h"
#include "support/shell.h"

/* No file may then grow past 512 bytes, or 1,024 in some shells. */
#define FULL "ulimit -f 1; "
/* Opens descriptor 3 on a pipe whose reader has gone. */
#define CLOSED_PIPE "rm -f pipe; mkfifo pipe; : < pipe & exec 3> pipe; wait; "

#define MODEL " --url $URL --context 2000 -q"
#define SOLVE "ponder solve 'What is 2+2?' --method vote --trace kept" MODEL
#define EVAL "ponder eval solve sums.csv --method single" MODEL
#define COMPARE "ponder compare sums.csv sums.csv --columns answer=old --columns answer=new"
#define EXPORT "ponder export sft \"$DATA/trace/annotated1.jsonl\" --out kept"

static struct mock_chat chat = {.says = "The answer is 4."};
static mock_http *server;

static int start_server(void **state)
{
    (void)state;
    server = mock_http_start(mock_chat_serve, &chat);
    g_autofree char *url = mock_http_url(server, "/v1");
    return !g_setenv("URL", url, TRUE);
}

static int stop_server(void **state)
{
    (void)state;
    mock_http_free(server);
    return 0;
}

static void write_sums(void **state)
{
    g_autoptr(GString) table = g_string_new("question,answer,old,new\n");
    for (int i = 0; i < 12; i++)
        g_string_append_printf(table, "What is %d+4-%d?,4,four,five\n", i, i);
    g_free(scratch_write(state, "sums.csv", table->str));
}

static void a_full_disk_leaves_the_earlier_file_whole(void **state)
{
    write_sums(state);
    static const char *const COMMANDS[] = {SOLVE,
                                           "ponder view \"$DATA/page/solve.json\" --out kept",
                                           EXPORT, EVAL " --out results --plot kept"};
    for (size_t i = 0; i < G_N_ELEMENTS(COMMANDS); i++) {
        g_autofree char *first = g_strconcat("rm -f kept; ", COMMANDS[i], " && cp kept copy", NULL);
        g_autofree char *again = g_strconcat(FULL, COMMANDS[i], NULL);
        assert_shell(first, 0, "");
        assert_shell(again, 3, "kept: File too large");
        assert_shell("cmp kept copy && ! ls kept.*", 0, "");
    }
}

static void a_full_disk_leaves_a_journal_whole_and_the_run_goes_on_later(void **state)
{
    write_sums(state);
    assert_shell(EVAL " --limit 3 --out results --cache replies && cp results r && cp replies c", 0,
                 "");
    assert_shell(FULL EVAL " --out results", 3, "3 of 12 items saved");
    assert_shell(FULL EVAL " --cache replies --limit 12 --skip 11", 3, "File too large");
    assert_shell("cmp results r && head -c $(wc -c < c) replies | cmp - c", 0, "");
    assert_shell(EVAL " --out results --cache replies >&2", 0,
                 "Results taken from an earlier run: 3");

    assert_shell(FULL "yes 1 | " COMPARE " --person --out verdicts", 3, "verdicts: File too large");
    assert_shell("n=$(($(wc -l < verdicts) - 1)); [ $n -gt 0 ] && " COMPARE
                 " --person --out verdicts | grep \"^$n of 12 pairs\"",
                 0, "");
}

static void a_full_disk_leaves_a_base_as_it_was(void **state)
{
    g_free(scratch_write(state, "a.txt", "The ferry leaves at six."));
    assert_shell("ponder kb add b.kb a.txt", 0, "");
    assert_shell(FULL "ponder kb remove b.kb a.txt", 3, "cannot write b.kb");
    assert_shell("echo More. | TMPDIR=missing ponder kb add b.kb -", 3,
                 "temporary file in missing");
    assert_shell("ponder kb search b.kb ferry >&2", 0, "leaves at six");
}

static void a_cache_folder_that_cannot_be_made_is_named(void **state)
{
    write_sums(state);
    assert_shell("XDG_CACHE_HOME=$PWD/sums.csv; " EVAL, 3, "name a file for the results");
    assert_shell("XDG_CACHE_HOME=$PWD/sums.csv; " EVAL " --out results", 0, "");
    assert_shell("XDG_CACHE_HOME=$PWD/new/cache; " EVAL, 0, "");
}

static void a_closed_pipe_loses_no_trace_and_no_score(void **state)
{
    write_sums(state);
    assert_shell(CLOSED_PIPE SOLVE " >&3; ponder view kept", 0, "");
    assert_shell(CLOSED_PIPE EVAL " --plot plot.svg >&3", 3, "12 questions");
    assert_shell("test -s plot.svg", 0, "");
    assert_shell(CLOSED_PIPE COMPARE MODEL " >&3", 3, "12 of 12 pairs");
}

static void output_that_cannot_be_written_ends_an_endless_check(void **state)
{
    (void)state;
    assert_shell(FULL "yes 1,1 | ponder check --pairs - > out", 3,
                 "cannot write the result: File too large");
}

static void a_closed_stream_does_not_become_a_stored_file(void **state)
{
    write_sums(state);
    assert_shell("echo 1 | " COMPARE " --person --out verdicts 2>&- && ! grep -v '^{' verdicts", 0,
                 "");
}

static void kill_9_leaves_the_earlier_export_whole(void **state)
{
    (void)state;
    assert_shell(EXPORT " && cp kept copy && mkfifo pipe &&"
                        " { \"$PONDER\" export sft pipe --out kept & exec 3> pipe;"
                        " for i in $(seq 30); do cat \"$DATA/trace/annotated1.jsonl\" >&3; done;"
                        " kill -9 $!; wait; cmp kept copy; }",
                 0, "");
}

static void results_of_version_1_resume(void **state)
{
    (void)state;
    assert_shell("cp \"$DATA/eval/results-1.jsonl\" results && ponder eval search "
                 "\"$DATA/eval/questions.jsonl\" --out results >&2",
                 0, "Results taken from an earlier run: 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        shell_test(a_full_disk_leaves_the_earlier_file_whole),
        shell_test(a_full_disk_leaves_a_journal_whole_and_the_run_goes_on_later),
        shell_test(a_full_disk_leaves_a_base_as_it_was),
        shell_test(a_cache_folder_that_cannot_be_made_is_named),
        shell_test(a_closed_pipe_loses_no_trace_and_no_score),
        shell_test(output_that_cannot_be_written_ends_an_endless_check),
        shell_test(a_closed_stream_does_not_become_a_stored_file),
        shell_test(kill_9_leaves_the_earlier_export_whole),
        shell_test(results_of_version_1_resume),
    };
    return cmocka_run_group_tests(tests, start_server, stop_server);
}
