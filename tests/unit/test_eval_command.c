/* `ponder eval` as a user runs it, against a mock server. The places and people are invented. */
#include "support/test.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>

#include "support/command_json.h"
#include "support/mock_http.h"

#define N_PROBLEMS 40

/* Doubles the number in a problem, but gets every fourth one wrong. */
struct server {
    atomic_int answered;
    atomic_int stall_after; /* if not 0, replies beyond this many take a minute */
};

static void serve(void *data, const struct mock_request *request, struct mock_reply *reply)
{
    struct server *server = data;
    if (strcmp(request->path, "/v1/models") == 0) {
        mock_reply_json(reply, 200, json_pack("{s[{ss}]}", "data", "id", "doubler"));
        return;
    }
    if (strcmp(request->path, "/v1/chat/completions") != 0) {
        mock_reply_text(reply, 404, "not found");
        return;
    }
    /* The client also sends prompts of its own, to learn what the server can do. */
    const char *problem = strstr(request->body, "Double ");
    if (problem && ++server->answered > server->stall_after && server->stall_after)
        reply->delay_seconds = 60;
    int number = problem ? (int)g_ascii_strtoll(problem + strlen("Double "), NULL, 10) : 0;
    json_t *text = json_sprintf("The answer is %d.", 2 * number + (number % 4 == 0));
    mock_reply_json(reply, 200,
                    json_pack("{s[{s{ss so} ss}] s{si si}}", "choices", "message", "role",
                              "assistant", "content", text, "finish_reason", "stop", "usage",
                              "prompt_tokens", 0, "completion_tokens", 5));
}

/* Works in the scratch folder, which is the user's cache folder too. */
static int setup(void **state)
{
    if (scratch_setup(state) != 0 || g_chdir(*state) != 0)
        return -1;
    g_setenv("XDG_CACHE_HOME", *state, TRUE);
    g_autoptr(GString) table = g_string_new("question,answer\n");
    for (int i = 1; i <= N_PROBLEMS; i++)
        g_string_append_printf(table, "Double %d.,%d\n", i, 2 * i);
    g_free(scratch_write(state, "sums.csv", table->str));
    return 0;
}
#define eval_test(test) cmocka_unit_test_setup_teardown(test, setup, scratch_teardown)

#define SOLVE(url) "eval", "solve", "sums.csv", "--url", url, "--context", "4096", "--json"

static double number(const json_t *object, const char *key)
{
    assert_true(json_is_number(json_object_get(object, key)));
    return json_number_value(json_object_get(object, key));
}

static char *contents(const char *path)
{
    char *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

/* Lets the command save `done` items, and signals it while each of its 8 threads waits. */
static int stop_midway(const char *const *argv, struct server *server, int done, int signal)
{
    server->answered = 0;
    server->stall_after = done;
    GPid child;
    assert_true(g_spawn_async(NULL, (char **)argv, NULL,
                              G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
                              &child, NULL));
    int status;
    for (int waits = 0; server->answered < done + 8 && waits < 6000; waits++) {
        if (waitpid(child, &status, WNOHANG) != 0)
            fail_msg("the command ended by itself, with status %d", WEXITSTATUS(status));
        g_usleep(5000);
    }
    kill(child, signal);
    waitpid(child, &status, 0);
    assert_int_equal(server->answered, done + 8);
    server->answered = server->stall_after = 0;
    return status;
}

static void assert_stops_and_resumes(const char *out_flag)
{
    struct server server = {0};
    g_autoptr(mock_http) mock = mock_http_start(serve, &server);
    g_autofree char *url = mock_http_url(mock, "/v1");
    const char *argv[] = {PONDER_COMMAND, SOLVE(url), "--method", "single", out_flag, NULL};

    assert_true(WIFSIGNALED(stop_midway(argv, &server, 13, SIGKILL)));
    int status = stop_midway(argv, &server, 10, SIGINT);
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == 130);

    g_autoptr(json_t) report = command_json(run_command(argv));
    assert_int_equal(server.answered, N_PROBLEMS - 23);
    assert_true(number(report, "resumed") == 23);
    assert_true(number(report, "count") == N_PROBLEMS);
    assert_true(number(report, "accuracy") == 0.75);
    assert_true(number(json_object_get(report, "usage"), "completion_tokens") == 5 * N_PROBLEMS);
}

static void after_kill_9_or_ctrl_c_the_same_command_resumes(void **state)
{
    (void)state;
    assert_stops_and_resumes("--out=run.jsonl");
    g_autofree char *text = contents("run.jsonl");
    g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", -1);
    assert_int_equal(g_strv_length(lines), 1 + N_PROBLEMS);
    assert_contains(lines[N_PROBLEMS], "\"trace\":{\"format\":\"ponder-trace\"");
}

static void it_resumes_without_an_out_file_too(void **state)
{
    (void)state;
    assert_stops_and_resumes(NULL);
    assert_int_equal(g_rmdir("ponder/runs"), 0);
}

static void methods_are_compared_plotted_and_replayed(void **state)
{
    (void)state;
    struct server server = {0};
    g_autoptr(mock_http) mock = mock_http_start(serve, &server);
    g_autofree char *url = mock_http_url(mock, "/v1");
    for (int round = 0; round < 2; round++) {
        g_autoptr(json_t) report =
            command_json(run_ponder(SOLVE(url), "--method", "single,vote:2,vote", "--samples", "3",
                                    "--last", "5", "--cache", "replies", "--plot", "plot.svg"));
        assert_true(number(report, "accuracy") == 0.6);
        assert_int_equal(json_array_size(json_object_get(report, "comparisons")), 3);
        assert_int_equal(server.answered, 5 * (1 + 3));
    }
    g_autofree char *svg = contents("plot.svg");
    assert_contains(svg, "vote:3, 60.0%");
}

static void slips_are_refused_and_no_file_is_harmed(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"--out", "sums.csv", "left alone"},
        {"--plot", "sums.csv", "is not a plot"},
        {"--cache", "sums.csv", "left alone"},
        {"--out", ".", "not a plain file"},
        {"--method", "single,voet", "voet"},
        {"--method", "vote:x", "needs a number"},
        {"--method", "single:2", "takes no number"},
        {"--method", "single,single", "twice"},
        {"--method", "", "no method"},
        {"--limit", "0", "--limit"},
        {"--limit", "1,000", "one for each file"},
        {"--parallel", "0", "--parallel"},
    };
    struct server server = {0};
    g_autoptr(mock_http) mock = mock_http_start(serve, &server);
    g_autofree char *url = mock_http_url(mock, "/v1");
    g_autofree char *before = contents("sums.csv");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(command_result) result = run_ponder(SOLVE(url), cases[i][0], cases[i][1]);
        assert_refused(&result, 2, cases[i][2]);
    }
    g_autofree char *after = contents("sums.csv");
    assert_string_equal(before, after);
    assert_int_equal(server.answered, 0);
}

static void results_from_a_base_that_has_changed_are_refused(void **state)
{
    g_free(
        scratch_write(state, "vell.jsonl", "{\"title\": \"Vell\", \"text\": \"A river town.\"}"));
    g_free(scratch_write(state, "harn.jsonl", "{\"title\": \"Harn\", \"text\": \"A village.\"}"));
    g_free(scratch_write(state, "asks.csv", "question,gold_titles\nWhere is Vell?,Vell|Harn\n"));
    const char *search[] = {PONDER_COMMAND, "eval",  "search",    "asks.csv", "--kb",
                            "base.db",      "--out", "run.jsonl", "--json",   NULL};
    json_decref(command_json(run_ponder("kb", "add", "base.db", "vell.jsonl", "--json")));
    for (int round = 0; round < 2; round++) {
        g_autoptr(json_t) report = command_json(run_command(search));
        assert_true(number(report, "recall") == 0.5);
        assert_true(number(report, "resumed") == round);
    }
    json_decref(command_json(run_ponder("kb", "add", "base.db", "harn.jsonl", "--json")));
    g_auto(command_result) result = run_command(search);
    assert_refused(&result, 2, "other settings (source");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        eval_test(after_kill_9_or_ctrl_c_the_same_command_resumes),
        eval_test(it_resumes_without_an_out_file_too),
        eval_test(methods_are_compared_plotted_and_replayed),
        eval_test(slips_are_refused_and_no_file_is_harmed),
        eval_test(results_from_a_base_that_has_changed_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
