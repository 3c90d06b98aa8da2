/* The MCP server, over pipes inside the test's own process. */
#include "support/test.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "server/mcp.h"
#include "support/served.h"

#define CALL(id, tool, arguments)                                                                  \
    "{'id':" id ",'method':'tools/call','params':{'name':'" tool "','arguments':" arguments
#define SOLVE(id) CALL(id, "solve", "{'problem':'2+2?','method':'vote','samples':2}")
#define PING "{'id':'ping','method':'ping'}"

typedef struct {
    struct steady steady;
    atomic_int openings;
    bool model_missing;
    int to[2], from[2];
    FILE *replies;
    GThread *thread;
} peer;

static ponder_model *open_model(void *data, const ponder_cancel *cancel, ponder_error *err)
{
    (void)cancel;
    peer *it = data;
    it->openings++;
    if (!it->model_missing)
        return steady_model(&it->steady);
    error_set(err, PONDER_ERROR_MODEL, "no such model");
    return NULL;
}

static void *run_server(void *data)
{
    peer *it = data;
    mcp_serve(&(struct mcp_options){{.limits = {1, 1, 100000, 60}}, open_model, it}, it->to[0],
              it->from[1], NULL);
    close(it->to[0]);
    close(it->from[1]);
    return NULL;
}

static int start(void **state)
{
    peer *it = *state = g_new0(peer, 1);
    if (pipe(it->to) != 0 || pipe(it->from) != 0)
        return -1;
    it->replies = fdopen(it->from[0], "r");
    it->thread = g_thread_new("mcp", run_server, it);
    return 0;
}

/* Fails if the server had more to say. */
static int stop(void **state)
{
    g_autofree peer *it = *state;
    if (it->to[1] >= 0)
        close(it->to[1]);
    g_thread_join(it->thread);
    bool silent = fgetc(it->replies) == EOF;
    fclose(it->replies);
    return silent ? 0 : -1;
}

static void say(peer *it, const char *message)
{
    g_autofree char *json = requote(message);
    assert_true(dprintf(it->to[1], "%s\n", json) > 0);
}

static json_t *hear(peer *it)
{
    g_autofree char *line = NULL;
    assert_true(getline(&line, &(size_t){0}, it->replies) > 0);
    json_t *message = json_loads(line, 0, NULL);
    assert_at(message, "jsonrpc", "2.0");
    return message;
}

/* Says the message, if there is one; the next reply must have `expected` at `path`. */
static void expect(peer *it, const char *message, const char *path, const char *expected)
{
    if (message)
        say(it, message);
    g_autoptr(json_t) reply = hear(it);
    assert_at(reply, path, expected);
}

static void old_and_new_clients_are_greeted_without_the_model(void **state)
{
    peer *it = *state;
    expect(it, "{'id':1,'method':'initialize','params':{'protocolVersion':'2024-11-05'}}\r",
           "result.protocolVersion", "2024-11-05");
    expect(it, "{'id':1,'method':'initialize','params':{'protocolVersion':'1999'}}",
           "result.protocolVersion", "2025-11-25");
    say(it, "{'method':'notifications/initialized'}\n");
    expect(it, PING, "result", "{}");
    expect(it, "{'id':2,'method':'server/discover'}", "result.supportedVersions.0", "2026-07-28");
    expect(it,
           "{'id':3,'method':'tools/list','params':{'_meta':{'io.modelcontextprotocol/"
           "protocolVersion':'2099-01-01'}}}",
           "error.code", "-32022");

    say(it, "{'id':4,'method':'tools/list'}");
    g_autoptr(json_t) list = hear(it);
    g_autofree char *names = json_join(json_at(list, "result.tools"), "name");
    assert_string_equal(names, "solvecheck");
    assert_at(list, "result.resultType", "complete");
    assert_at(list, "result.tools.0.inputSchema.required", "[\"problem\"]");
    assert_at(list, "result.tools.0.inputSchema.properties.stream", "absent");
    expect(it, CALL("5", "check", "{'gold':'1/2','text':'0.5'}") "}}",
           "result.structuredContent.equal", "true");
    assert_int_equal(it->openings, 0);
}

static void each_kind_of_bad_message_has_its_error(void **state)
{
    peer *it = *state;
    expect(it, "{", "error.code", "-32700");
    expect(it, "[]", "error.code", "-32600");
    expect(it, "{'id':{},'method':'ping'}", "error.code", "-32600");
    expect(it, "{'id':1,'method':'resources/list'}", "error.code", "-32601");
    expect(it, CALL("1", "search", "{'query':'a'}") "}}", "error.code", "-32602");
    expect(it, CALL("1", "solve", "{}") "}}", "result.content.0.text", "\"problem\" is missing");
    expect(it, CALL("1", "solve", "{'problem':'a','samples':65}") "}}", "result.isError", "true");
    expect(it, CALL("1", "check", "{'text':'4\\u00005'}") "}}", "result.content.0.text",
           "\"text\" holds \\u0000");
    g_autofree char *long_call =
        g_strdup_printf(CALL("7", "check", "{'text':'%*s'}") "}}", MAX_REQUEST_BYTES, "");
    expect(it, long_call, "id", "7");
    expect(it, long_call, "error.message", "the message is over the limit of 1 MiB");
    g_autofree char *endless = g_strnfill(17 * (size_t)MAX_REQUEST_BYTES, 'x');
    expect(it, endless, "error.message", "the message is over the limit of 1 MiB");

    it->model_missing = true;
    expect(it, SOLVE("1") "}}", "result.content.0.text", "no such model");
    it->model_missing = false;
    expect(it, SOLVE("2") "}}", "result.structuredContent.answer", "4");
}

static void progress_rises_until_the_result(void **state)
{
    peer *it = *state;
    say(it, SOLVE("'a'") ",'_meta':{'progressToken':9}}}");
    for (int n = 1;; n++) {
        g_autoptr(json_t) message = hear(it);
        if (json_at(message, "id")) {
            assert_true(n > 4);
            assert_at(message, "result.isError", "false");
            assert_contains(json_string_value(json_at(message, "result.content.0.text")),
                            "\"answer\":\"4\"");
            return;
        }
        assert_at(message, "params.progressToken", "9");
        assert_int_equal(json_integer_value(json_at(message, "params.progress")), n);
    }
}

static void a_cancelled_call_stops_and_is_not_answered(void **state)
{
    peer *it = *state;
    it->steady.held = true;
    say(it, SOLVE("1") "}}");
    say(it, SOLVE("'1'") "}}");
    await_count(&it->steady.waiting, 1);
    expect(it, SOLVE("3") "}}", "result.isError", "true");

    say(it, "{'method':'notifications/cancelled','params':{'requestId':1}}");
    await_count(&it->steady.cancelled, 1);
    expect(it, PING, "id", "ping");
    it->steady.held = false;
    g_autoptr(json_t) other = hear(it);
    assert_true(json_is_string(json_at(other, "id")));
    assert_int_equal(it->openings, 1);
}

static void the_end_of_the_input_stops_a_search(void **state)
{
    peer *it = *state;
    it->steady.held = true;
    say(it, SOLVE("1") "}}");
    close(it->to[1]);
    it->to[1] = -1;
    expect(it, NULL, "result.structuredContent.stop", "cancelled");
}

#define peer_test(test) cmocka_unit_test_setup_teardown(test, start, stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        peer_test(old_and_new_clients_are_greeted_without_the_model),
        peer_test(each_kind_of_bad_message_has_its_error),
        peer_test(progress_rises_until_the_result),
        peer_test(a_cancelled_call_stops_and_is_not_answered),
        peer_test(the_end_of_the_input_stops_a_search),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
