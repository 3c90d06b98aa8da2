#include "support/test.h"

#include "base/cancel.h"
#include "base/http.h"
#include "support/mock_http.h"

#define KEY "sk-test-0123456789"

/* The path picks the behaviour; anything else echoes the credentials and the body. */
static void serve(void *data, const struct mock_request *request, struct mock_reply *reply)
{
    (void)data;
    const char *credentials = mock_header(request, "Authorization");
    mock_reply_text(reply, 200, "%s|%s", credentials ? credentials : "", request->body);
    if (g_str_equal(request->path, "/redirect") || g_str_equal(request->path, "/loop")) {
        const char *to = mock_query(request, "to");
        reply->status = 307;
        mock_reply_header(reply, "Location", to ? to : "/loop");
    } else if (g_str_equal(request->path, "/busy") && request->index < 2) {
        reply->status = 429;
        mock_reply_header(reply, "Retry-After", mock_query(request, "for"));
    } else if (g_str_equal(request->path, "/slow")) {
        reply->delay_seconds = g_ascii_strtod(mock_query(request, "for"), NULL);
    } else if (g_str_equal(request->path, "/large") || g_str_equal(request->path, "/cut")) {
        mock_reply_text(reply, 200, "%100000s", "");
        reply->cut_after_bytes = g_str_equal(request->path, "/cut") ? 500 : 0;
    } else if (g_str_equal(request->path, "/refuse")) {
        mock_reply_json(reply, 401, json_pack("{s{ss+}}", "error", "message", "bad ", credentials));
    }
}

struct fixture {
    mock_http *mock;
    http_client *client;
    http_response response;
    ponder_error err;
};

static int setup(void **state)
{
    struct fixture *f = *state = g_new0(struct fixture, 1);
    f->mock = mock_http_start(serve, NULL);
    f->client = http_client_new();
    return 0;
}

static int teardown(void **state)
{
    struct fixture *f = *state;
    http_response_clear(&f->response);
    http_client_free(f->client);
    mock_http_free(f->mock);
    g_free(f);
    return 0;
}

static bool send_to(struct fixture *f, const char *path, struct http_request request)
{
    g_autofree char *url = mock_http_url(f->mock, path);
    request.url = url;
    return http_send(f->client, &request, &f->response, NULL, &f->err);
}

static void requests_share_one_connection(void **state)
{
    struct fixture *f = *state;
    for (int i = 0; i < 5; i++) {
        assert_ok(send_to(f, "/", (struct http_request){.body = "{}", .bearer = KEY}), &f->err);
        assert_string_equal(f->response.body->str, "Bearer " KEY "|{}");
    }
    assert_int_equal(mock_http_counts(f->mock).connections, 1);
}

static void *send_slow(void *data)
{
    struct fixture own = {.mock = ((struct fixture *)data)->mock,
                          .client = ((struct fixture *)data)->client};
    bool ok = send_to(&own, "/slow?for=0.3", (struct http_request){0});
    http_response_clear(&own.response);
    return ok ? data : NULL;
}

static void threads_send_at_once(void **state)
{
    struct fixture *f = *state;
    GThread *threads[16];
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        threads[i] = g_thread_new(NULL, send_slow, f);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        assert_non_null(g_thread_join(threads[i]));
    assert_true(mock_http_counts(f->mock).most_at_once > 1);
}

static void credentials_and_bodies_stay_on_their_host(void **state)
{
    struct fixture *f = *state;
    assert_ok(send_to(f, "/redirect?to=/", (struct http_request){.bearer = KEY}), &f->err);
    assert_string_equal(f->response.body->str, "Bearer " KEY "|");

    g_autoptr(mock_http) other = mock_http_start(serve, NULL);
    g_autofree char *there = mock_http_url(other, "/");
    g_autofree char *path = g_strconcat("/redirect?to=", there, NULL);
    assert_ok(send_to(f, path, (struct http_request){.bearer = KEY}), &f->err);
    assert_string_equal(f->response.body->str, "|");

    g_autofree char *here = mock_http_url(f->mock, path);
    g_autofree char *with_user = g_strconcat("http://me:secret@", here + strlen("http://"), NULL);
    assert_ok(
        http_send(f->client, &(struct http_request){.url = with_user}, &f->response, NULL, &f->err),
        &f->err);
    assert_string_equal(f->response.body->str, "|");

    assert_false(send_to(f, path, (struct http_request){.body = "private"}));
    assert_contains(f->err.message, there);
    assert_ok(send_to(f, path, (struct http_request){.stay_on_host = true}), &f->err);
    assert_string_equal(f->response.location, there);
    assert_int_equal(mock_http_counts(other).requests, 2);
}

static void only_http_is_spoken(void **state)
{
    struct fixture *f = *state;
    struct http_request request = {.url = "file://" TESTS_DIR "/CMakeLists.txt"};
    assert_false(http_send(f->client, &request, &f->response, NULL, &f->err));
    assert_int_equal(f->err.status, PONDER_ERROR_INPUT);
    assert_false(
        send_to(f, "/redirect?to=file://" TESTS_DIR "/CMakeLists.txt", (struct http_request){0}));
    assert_contains(f->err.message, "not an http");
    assert_false(send_to(f, "/loop", (struct http_request){0}));
    assert_contains(f->err.message, "without end");
    assert_false(send_to(f, "/", (struct http_request){.bearer = "a\r\nX-More: b"}));
    assert_int_equal(f->err.status, PONDER_ERROR_INPUT);
}

static void retry_waits_as_asked(void **state)
{
    struct fixture *f = *state;
    assert_ok(send_to(f, "/busy?for=3600", (struct http_request){.retries = 3}), &f->err);
    assert_int_equal(f->response.status, 429);

    double start = clock_seconds();
    assert_ok(send_to(f, "/busy?for=0.1", (struct http_request){.retries = 3}), &f->err);
    assert_int_equal(f->response.status, 200);
    assert_true(clock_seconds() - start >= 0.1);

    assert_true(http_retry_seconds(&f->response, 0) <= 0.5);
    assert_in_range(http_retry_seconds(&f->response, 30), 6, 8);
    g_hash_table_insert(f->response.headers, g_strdup("retry-after"),
                        g_strdup("Thu, 01 Jan 2015 00:00:00 GMT"));
    assert_true(http_retry_seconds(&f->response, 5) == 0);
}

static void silence_times_out(void **state)
{
    struct fixture *f = *state;
    assert_false(send_to(f, "/slow?for=60", (struct http_request){.silence_seconds = 0.05}));
    assert_contains(f->err.message, "timed out");
    assert_false(send_to(f, "/slow?for=60", (struct http_request){.timeout_seconds = 0.05}));
    assert_contains(f->err.message, "timed out");
}

static void cancelling_closes_the_request(void **state)
{
    struct fixture *f = *state;
    g_autofree char *url = mock_http_url(f->mock, "/slow?for=60");
    g_autoptr(ponder_cancel) cancel = cancel_new_child(NULL, 0.3);
    assert_false(
        http_send(f->client, &(struct http_request){.url = url}, &f->response, cancel, &f->err));
    assert_int_equal(f->err.status, PONDER_ERROR_CANCELLED);
    for (int i = 0; i < 500 && !mock_http_counts(f->mock).abandoned; i++)
        g_usleep(10000);
    assert_int_equal(mock_http_counts(f->mock).abandoned, 1);
}

static bool count_bytes(void *data, const http_response *response, const char *bytes, size_t n)
{
    (void)response, (void)bytes;
    *(size_t *)data += n;
    return true;
}

static void bodies_are_bounded_and_sinks_see_each_byte_once(void **state)
{
    struct fixture *f = *state;
    assert_false(send_to(f, "/large", (struct http_request){.max_body_bytes = 1000}));
    assert_contains(f->err.message, "larger than");

    size_t n = 0;
    struct http_request request = {.sink = count_bytes, .sink_data = &n, .retries = 3};
    assert_ok(send_to(f, "/large", request), &f->err);
    assert_int_equal(n, 100000);
    assert_false(send_to(f, "/cut", request));
    assert_int_equal(n, 100500);
}

static void errors_hold_no_secret(void **state)
{
    struct fixture *f = *state;
    g_autofree char *url = mock_http_url(f->mock, "/refuse?key=" KEY);
    struct http_request request = {.url = url, .bearer = KEY};
    assert_ok(http_send(f->client, &request, &f->response, NULL, &f->err), &f->err);
    http_refusal(&request, &f->response, PONDER_ERROR_MODEL, &f->err);
    assert_contains(f->err.message, "/refuse answered 401: bad Bearer [hidden]");

    assert_false(http_url_check("me:secret@host/v1?key=secret", &f->err));
    assert_null(strstr(f->err.message, "secret"));
}

int main(void)
{
#define http_test(test) cmocka_unit_test_setup_teardown(test, setup, teardown)
    const struct CMUnitTest tests[] = {
        http_test(requests_share_one_connection),
        http_test(threads_send_at_once),
        http_test(credentials_and_bodies_stay_on_their_host),
        http_test(only_http_is_spoken),
        http_test(retry_waits_as_asked),
        http_test(silence_times_out),
        http_test(cancelling_closes_the_request),
        http_test(bodies_are_bounded_and_sinks_see_each_byte_once),
        http_test(errors_hold_no_secret),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
