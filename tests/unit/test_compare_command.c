/* `ponder compare` with a person at the keyboard. */
#include "support/command_json.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TABLE "question,old,new\nQ1,x,\"y\x1b[2J\nAnswer 2\"\nQ2,x,y\nQ3,x,y\n"
#define COMMAND "\"$0\" compare \"$1\" \"$1\" --columns answer=old --columns answer=new --person "

static command_result type(void **state, const char *keys)
{
    g_autofree char *table = scratch_write(state, "both.csv", TABLE);
    g_setenv("XDG_DATA_HOME", *state, TRUE);
    const char *script = "printf \"$2\" | " COMMAND "--json";
    return run_command((const char *[]){"sh", "-c", script, PONDER_COMMAND, table, keys, NULL});
}

static json_int_t count_after(void **state, const char *keys)
{
    g_autoptr(json_t) score = command_json(type(state, keys));
    assert_string_equal(json_get_string(score, "labelled_by"), "person");
    return json_integer_value(json_object_get(score, "count"));
}

static void verdicts_are_kept_without_being_asked(void **state)
{
    assert_int_equal(count_after(state, "what\n\nT\r\nq\n1\n"), 1);
    assert_int_equal(count_after(state, "s\n2\n"), 2);
    assert_int_equal(count_after(state, "1\n"), 3);
}

static void the_terminal_shows_no_side_and_obeys_no_answer(void **state)
{
    g_auto(command_result) result = type(state, "s\ns\ns\n");
    assert_contains(result.err, "  | y[2J\n  | Answer 2\n");
    assert_null(strstr(result.err, "old"));
    assert_null(strstr(result.err, "both.csv"));
    assert_contains(result.out, "\"win\": null");
}

static void stop_at_the_next_pair(void **state, int signal_number, const char *heading)
{
    g_autofree char *table = scratch_write(state, "both.csv", TABLE);
    g_setenv("XDG_DATA_HOME", *state, TRUE);
    const char *script = "exec " COMMAND;
    const char *argv[] = {"/bin/sh", "-c", script, PONDER_COMMAND, table, NULL};
    GPid pid;
    int keys, screen;
    assert_true(g_spawn_async_with_pipes(NULL, (char **)argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL,
                                         NULL, &pid, &keys, NULL, &screen, NULL));
    assert_int_equal(write(keys, "1\n", 2), 2);
    g_autoptr(GString) shown = g_string_new(NULL);
    while (!strstr(shown->str, heading) || !g_str_has_suffix(shown->str, "(q)uit: ")) {
        char c;
        assert_int_equal(read(screen, &c, 1), 1);
        g_string_append_c(shown, c);
    }
    kill(pid, signal_number);
    int status;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_true(signal_number == SIGKILL ? WIFSIGNALED(status) : WEXITSTATUS(status) == 130);
    close(keys);
    close(screen);
}

static void a_signal_loses_no_verdict(void **state)
{
    stop_at_the_next_pair(state, SIGKILL, "1 of 3 judged");
    stop_at_the_next_pair(state, SIGINT, "2 of 3 judged");
    assert_int_equal(count_after(state, ""), 2);
}

static void slips_are_refused_and_spoil_no_file(void **state)
{
    g_autofree char *table = scratch_write(state, "a.csv", "q,a\nQ,x\n");
    g_auto(command_result) over = run_ponder("compare", table, table, "--person", "--out", table);
    assert_refused(&over, 2, "left alone");
    g_auto(command_result) piped = run_ponder("compare", "-", table, "--person");
    assert_refused(&piped, 2, "standard input");
    g_auto(command_result) idle = run_ponder("compare", table, table, "--kb", "base");
    assert_refused(&idle, 2, "only with --ask");
    g_auto(command_result) one = run_ponder("compare", table, table, "--ask", table);
    assert_refused(&one, 2, "name two files");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(verdicts_are_kept_without_being_asked),
        scratch_test(the_terminal_shows_no_side_and_obeys_no_answer),
        scratch_test(a_signal_loses_no_verdict),
        scratch_test(slips_are_refused_and_spoil_no_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
