/* The server's guards, its queue, clients that leave, and its end. */
#include "support/test.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "server/guard.h"
#include "support/mock_http.h"
#include "support/served.h"

#define PLAIN "{'model':'steady','messages':[{'role':'user','content':'Hi'}]"
#define CHAT "/v1/chat/completions"
#define JSON "Content-Type: application/json\r\n"

static int status_with(const served *it, const char *headers)
{
    g_autofree char *request = g_strdup_printf(
        "POST /api/check HTTP/1.1\r\n%sContent-Length: 12\r\n\r\n{\"text\":\"4\"}", headers);
    g_auto(loopback_reply) reply = loopback_exchange(it->port, request);
    assert_null(strcasestr(reply.head, "Access-Control"));
    return reply.status;
}

static void await_metric(const served *it, const char *line)
{
    g_autofree char *request = loopback_request("/metrics", NULL);
    for (int attempt = 0;; attempt++, g_usleep(5000)) {
        g_auto(loopback_reply) reply = loopback_exchange(it->port, request);
        if (strstr(reply.body, line))
            return;
        if (attempt == 2000)
            fail_msg("no %s in %s", line, reply.body);
    }
}

static void a_foreign_page_cannot_use_the_server(void **state)
{
    (void)state;
    struct steady steady = {0};
    g_auto(served) it = served_start((struct service){.model = steady_model(&steady)}, NULL);
    assert_int_equal(status_with(&it, "Host: 127.0.0.1:1\r\n" JSON), 200);
    assert_int_equal(
        status_with(&it, "Host: [::1]\r\nContent-Type: Application/JSON; charset=utf-8\r\n"), 200);
    assert_int_equal(status_with(&it, "Host: localhost:1\r\nOrigin: http://localhost:1\r\n" JSON),
                     200);

    assert_int_equal(status_with(&it, "Host: a.example:1\r\nOrigin: http://a.example:1\r\n" JSON),
                     403);
    assert_int_equal(status_with(&it, "Host: 127.0.0.1.example\r\n" JSON), 403);
    assert_int_equal(status_with(&it, "Host: localhost.example\r\n" JSON), 403);
    assert_int_equal(status_with(&it, "Host: [\r\n" JSON), 403);
    assert_int_equal(status_with(&it, "Host: localhost:1\r\nOrigin: http://localhost:2\r\n" JSON),
                     403);
    assert_int_equal(status_with(&it, "Host: localhost\r\nOrigin: null\r\n" JSON), 403);

    assert_int_equal(status_with(&it, "Host: localhost\r\n"), 415);
    assert_int_equal(
        status_with(&it, "Host: localhost\r\nContent-Type: text/plain; application/json\r\n"), 415);
    assert_int_equal(
        status_with(&it, "Host: localhost\r\nContent-Type: application/json;,text/plain\r\n"), 415);
    assert_int_equal(
        status_with(&it, "Host: localhost\r\nContent-Type: application/x-www-form-urlencoded\r\n"),
        415);
}

static void with_a_key_only_the_page_and_health_are_open(void **state)
{
    (void)state;
    struct steady steady = {0};
    g_auto(served) it = served_start((struct service){.model = steady_model(&steady)}, "sesame");
    assert_int_equal(status_with(&it, "Host: a.example\r\nAuthorization: bearer sesame\r\n" JSON),
                     200);
    assert_int_equal(status_with(&it, "Host: localhost\r\nAuthorization: Bearer sesam\r\n" JSON),
                     401);
    assert_int_equal(status_with(&it, "Host: localhost\r\n" JSON), 401);
    for (const char **path = (const char *[]){"/metrics", "/api/info", "/ask/v1/models", NULL};
         *path; path++)
        json_decref(served_call(&it, *path, NULL, 401));
    g_autoptr(json_t) health = served_call(&it, "/health", NULL, 200);
    assert_at(health, "status", "ok");
    g_autoptr(json_t) api = served_call(&it, "/openapi.json", NULL, 200);
    assert_at(api, "info.title", "ponder");

    g_autofree char *request = loopback_request("/", NULL);
    g_auto(loopback_reply) page = loopback_exchange(it.port, request);
    assert_contains(page.head, "frame-ancestors 'none'");
    assert_contains(page.body, "connect-src 'self'");
}

static void an_address_beyond_loopback_needs_a_key(void **state)
{
    (void)state;
    g_setenv(KEY_VARIABLE, "", TRUE);
    for (const char **host = (const char *[]){"0.0.0.0", "::", "192.0.2.1", NULL}; *host; host++) {
        g_auto(command_result) result = run_ponder("serve", "--host", *host, "-m", "./absent");
        assert_refused(&result, 2, "set " KEY_VARIABLE);
    }
    g_auto(command_result) named = run_ponder("serve", "--host", "a.example", "-m", "./absent");
    assert_refused(&named, 2, "an IP address");
    g_setenv(KEY_VARIABLE, "sesame\r", TRUE);
    g_auto(command_result) unsendable = run_ponder("serve", "-m", "./absent");
    assert_refused(&unsendable, 2, "line end");
    g_unsetenv(KEY_VARIABLE);
}

static void a_port_in_use_is_reported_before_the_model_opens(void **state)
{
    (void)state;
    struct steady steady = {0};
    g_auto(served) it = served_start((struct service){.model = steady_model(&steady)}, NULL);
    g_autofree char *port = g_strdup_printf("%d", it.port);
    g_auto(command_result) result = run_ponder("serve", "--port", port, "-m", "./absent");
    assert_refused(&result, 3, "cannot listen");
}

static void a_body_over_the_limit_is_refused_however_it_is_sent(void **state)
{
    (void)state;
    struct steady steady = {0};
    g_auto(served) it = served_start((struct service){.model = steady_model(&steady)}, NULL);
    g_autofree char *body = g_strnfill(MAX_REQUEST_BYTES + 1, ' ');
    json_decref(served_call(&it, CHAT, body, 413));
    json_decref(served_call(&it, CHAT, body + 1, 400));

    const char *head = "POST " CHAT " HTTP/1.1\r\nHost: localhost\r\n" JSON;
    g_autofree char *in_chunks = g_strdup_printf(
        "%sTransfer-Encoding: chunked\r\n\r\n%zx\r\n%s\r\n0\r\n\r\n", head, strlen(body), body);
    g_auto(loopback_reply) chunked = loopback_exchange(it.port, in_chunks);
    assert_int_equal(chunked.status, 413);
    g_autofree char *promise = g_strconcat(head, "Content-Length: 99999999999\r\n\r\n", NULL);
    g_auto(loopback_reply) unsent = loopback_exchange(it.port, promise);
    assert_int_equal(unsent.status, 413);
}

static void a_full_queue_answers_429_and_one_who_leaves_frees_a_place(void **state)
{
    (void)state;
    struct steady steady = {.held = true};
    g_auto(served) it =
        served_start((struct service){steady_model(&steady), .limits = {2, 1, 1000, 60}}, NULL);
    int first = served_send(&it, CHAT, PLAIN "}"), second = served_send(&it, CHAT, PLAIN "}");
    await_count(&steady.waiting, 2);
    int impatient = served_send(&it, CHAT, PLAIN "}");
    await_metric(&it, "ponder_requests_waiting 1");
    g_autoptr(json_t) refused = served_call(&it, CHAT, PLAIN ",'stream':true}", 429);
    assert_at(refused, "error.code", "queue_full");
    json_decref(served_call(&it, "/api/check", "{'text':'4'}", 200));

    close(impatient);
    await_metric(&it, "ponder_requests_waiting 0");
    int third = served_send(&it, CHAT, PLAIN "}");
    await_metric(&it, "ponder_requests_waiting 1");
    assert_int_equal(steady.waiting, 2);
    steady.held = false;
    for (const int *fd = (int[]){first, second, third, -1}; *fd >= 0; fd++)
        json_decref(served_receive(*fd, 200));
    await_metric(&it, "ponder_requests_total{route=\"" CHAT "\",status=\"200\"} 3");
    await_metric(&it, "ponder_completion_tokens_total 15");
}

static void a_client_that_leaves_stops_its_search(void **state)
{
    (void)state;
    struct steady steady = {.held = true};
    g_auto(served) it = served_start((struct service){.model = steady_model(&steady)}, NULL);
    static const char *const REQUESTS[][2] = {
        {CHAT, PLAIN "}"},
        {CHAT, PLAIN ",'stream':true}"},
        {"/api/solve", "{'problem':'2+2?'}"},
        {"/api/solve", "{'problem':'2+2?','stream':true}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(REQUESTS); i++) {
        int fd = served_send(&it, REQUESTS[i][0], REQUESTS[i][1]);
        await_count(&steady.waiting, 1);
        close(fd);
        await_count(&steady.cancelled, (int)i + 1);
    }
    await_metric(&it, "{route=\"/api/solve\",status=\"499\"} 2");
    await_metric(&it, "{route=\"" CHAT "\",status=\"499\"} 2");
    await_metric(&it, "ponder_requests_running 0");
}

static void the_time_limit_ends_a_request(void **state)
{
    (void)state;
    struct steady steady = {.held = true};
    g_auto(served) it = served_start((struct service){.model = steady_model(&steady)}, NULL);
    json_decref(served_call(&it, CHAT, PLAIN ",'timeout':0.02}", 504));
    g_autoptr(json_t) result =
        served_call(&it, "/api/solve", "{'problem':'2+2?','timeout':0.02}", 200);
    assert_at(result, "stop", "timeout");
}

static void draining_ends_at_the_time_limit(void **state)
{
    (void)state;
    struct steady steady = {.held = true};
    g_auto(served) it =
        served_start((struct service){steady_model(&steady), .limits = {1, 9, 1000, 1}}, NULL);
    int fds[6];
    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++)
        fds[i] = served_send(&it, CHAT, PLAIN "}");
    await_metric(&it, "ponder_requests_waiting 5");
    httpd_stop(g_steal_pointer(&it.server));

    int turned_away = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++) {
        g_auto(loopback_reply) reply = loopback_read(fds[i]);
        close(fds[i]);
        assert_in_range(reply.status, 503, 504);
        turned_away += reply.status == 503;
    }
    assert_true(turned_away > 0);
}

static void answer_slowly(void *data, const struct mock_request *request, struct mock_reply *reply)
{
    if (g_str_has_suffix(request->path, "/models")) {
        mock_reply_text(reply, 200, "{\"data\":[{\"id\":\"steady\"}]}");
    } else if (g_str_has_suffix(request->path, "/chat/completions")) {
        mock_reply_text(reply, 200, "{\"choices\":[{\"message\":{\"content\":\"Late\"}}]}");
        reply->delay_seconds = 0.7;
        ++*(atomic_int *)data;
    } else {
        reply->status = 404;
    }
}

static void sigterm_finishes_the_requests_under_way_and_takes_no_more(void **state)
{
    (void)state;
    atomic_int asked = 0;
    g_autoptr(mock_http) mock = mock_http_start(answer_slowly, &asked);
    g_autofree char *url = mock_http_url(mock, "/v1");
    char *argv[] = {PONDER_COMMAND, "serve", "--port", "0", "--url", url, "--parallel", "1", NULL};
    GPid pid;
    int pipes[2];
    assert_true(g_spawn_async_with_pipes(NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
                                         &pid, NULL, &pipes[0], &pipes[1], NULL));
    char said[256] = "";
    assert_true(read(pipes[0], said, sizeof said - 1) > 0);
    assert_contains(said, "http://127.0.0.1:");
    served it = {.port = (int)g_ascii_strtoll(strrchr(said, ':') + 1, NULL, 10)};

    int running = served_send(&it, CHAT, PLAIN ",'stream':true}");
    await_count(&asked, 1);
    int queued = served_send(&it, CHAT, PLAIN "}");
    await_metric(&it, "ponder_requests_waiting 1");
    kill(pid, SIGTERM);
    assert_true(read(pipes[1], said, sizeof said - 1) > 0);
    assert_contains(said, "finishing the requests");

    g_autoptr(json_t) events = served_receive(running, 200);
    assert_at(events, "-1", "[DONE]");
    json_decref(served_call(&it, "/health", NULL, 503));
    json_decref(served_call(&it, CHAT, PLAIN "}", 503));
    g_autoptr(json_t) reply = served_receive(queued, 200);
    assert_at(reply, "choices.0.message.content", "Late");
    int status = -1;
    waitpid(pid, &status, 0);
    assert_int_equal(status, 0);
    close(pipes[0]);
    close(pipes[1]);
}

/* Under the sanitizers this also shows that nothing leaks. */
static void ten_thousand_requests_with_a_tenth_broken_leave_nothing_behind(void **state)
{
    (void)state;
    struct steady steady = {0};
    g_auto(served) it = served_start((struct service){.model = steady_model(&steady)}, NULL);
    assert_int_equal(loopback_load(&(struct load){it.port, 16, 10000, "steady", true}), 0);
    await_metric(&it, "ponder_requests_running 0");
    await_metric(&it, "ponder_requests_waiting 0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_foreign_page_cannot_use_the_server),
        cmocka_unit_test(with_a_key_only_the_page_and_health_are_open),
        cmocka_unit_test(an_address_beyond_loopback_needs_a_key),
        cmocka_unit_test(a_port_in_use_is_reported_before_the_model_opens),
        cmocka_unit_test(a_body_over_the_limit_is_refused_however_it_is_sent),
        cmocka_unit_test(a_full_queue_answers_429_and_one_who_leaves_frees_a_place),
        cmocka_unit_test(a_client_that_leaves_stops_its_search),
        cmocka_unit_test(the_time_limit_ends_a_request),
        cmocka_unit_test(draining_ends_at_the_time_limit),
        cmocka_unit_test(sigterm_finishes_the_requests_under_way_and_takes_no_more),
        cmocka_unit_test(ten_thousand_requests_with_a_tenth_broken_leave_nothing_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
