/* Each connection has a thread, on which a request waits its turn and does its order. A streamed
 * order gets a second thread, since the first must send. libmicrohttpd sees that a client has left
 * only when it next writes, so one more thread watches the sockets of the orders under way. */
#include "server/httpd.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <microhttpd.h>

#include "base/cancel.h"
#include "base/error.h"
#include "server/guard.h"
#include "server/routes.h"

/* Elsewhere than on Linux, a closed peer is reported as POLLHUP. */
#ifndef POLLRDHUP
#define POLLRDHUP 0
#endif

#define SPARE_CONNECTIONS 512
#define IDLE_SECONDS 60
#define STREAM_BLOCK_BYTES 16384
#define LAST_WORDS_SECONDS 2
#define STATUS_CLIENT_LEFT 499

/* A refused body is read to its end up to this size, or most clients would see a broken connection
 * and not our message. */
#define MAX_DISCARDED_BYTES (64 << 20)

struct httpd {
    struct service service;
    const char *key;
    struct gate gate;
    struct metrics *metrics;
    struct MHD_Daemon *daemon;
    ponder_cancel *cancel; /* of every order */
    atomic_bool draining;

    GThread *watcher;
    GMutex lock;
    GCond changed;
    GQueue calls; /* those with an order */
    bool stopped;
};

/* One request. */
struct call {
    struct httpd *server;
    struct MHD_Connection *connection;
    const struct route *route; /* or NULL */
    struct view view;
    struct refusal refusal; /* its status is set once the headers or the size are refused */
    GString *body;
    size_t body_bytes;
    double started;
    unsigned status; /* that was sent */

    struct exchange *exchange;
    ponder_cancel *cancel; /* set while it is among the server's calls */
    GList link;
    int fd;
    GThread *worker;
    atomic_bool answered; /* its order ran to the end while the client was there */
};

/* ---- Replies ---- */

static enum MHD_Result send_response(struct call *call, unsigned status, const char *type,
                                     struct MHD_Response *response)
{
    MHD_add_response_header(response, "Content-Type", type);
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Content-Security-Policy", "frame-ancestors 'none'");
    if (call->server->draining)
        MHD_add_response_header(response, "Connection", "close");
    call->status = status;
    enum MHD_Result result = MHD_queue_response(call->connection, status, response);
    MHD_destroy_response(response);
    return result;
}

/* Takes over `text`. */
static struct MHD_Response *response_of(char *text)
{
    return MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE);
}

static enum MHD_Result send_refusal(struct call *call, const struct refusal *refusal)
{
    g_autoptr(json_t) body = json_pack("{so}", "error", refusal_json(refusal));
    struct MHD_Response *response = response_of(wire_json(body));
    unsigned status = refusal_status(refusal);
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    else if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, "Allow", call->route->get ? "GET, HEAD" : "POST");
    else if (status == MHD_HTTP_TOO_MANY_REQUESTS || status == MHD_HTTP_SERVICE_UNAVAILABLE)
        MHD_add_response_header(response, "Retry-After", "1");
    else if (status >= MHD_HTTP_INTERNAL_SERVER_ERROR) /* or OpenAI's clients would search again */
        MHD_add_response_header(response, "x-should-retry", "false");
    return send_response(call, status, "application/json", response);
}

static ssize_t read_stream(void *data, uint64_t position, char *buffer, size_t size)
{
    (void)position;
    struct call *call = data;
    size_t n = stream_read(call->exchange->stream, buffer, size);
    return n > 0 ? (ssize_t)n : MHD_CONTENT_READER_END_OF_STREAM;
}

/* ---- Jobs ---- */

static void *work(void *data)
{
    struct call *call = data;
    exchange_run(call->exchange, call->cancel);
    call->answered = cancel_state(call->cancel) == CANCEL_NONE;
    return NULL;
}

static enum MHD_Result answer_streamed(struct call *call)
{
    call->worker = g_thread_try_new("ponder-order", work, call, NULL);
    if (!call->worker) {
        refuse(&call->refusal, 503, "no_thread", "the system will not start another thread");
        return send_refusal(call, &call->refusal);
    }
    if (!stream_begin(call->exchange->stream))
        return send_refusal(call, &call->exchange->refusal);
    struct MHD_Response *response = MHD_create_response_from_callback(
        MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, read_stream, call, NULL);
    MHD_add_response_header(response, "X-Accel-Buffering", "no"); /* for nginx */
    return send_response(call, MHD_HTTP_OK, "text/event-stream", response);
}

static enum MHD_Result answer_whole(struct call *call)
{
    struct exchange *exchange = call->exchange;
    work(call);
    if (!exchange->outcome.result && !exchange->outcome.text)
        return send_refusal(call, &exchange->refusal);
    g_autoptr(json_t) body = exchange->dialect->whole(exchange);
    return send_response(call, MHD_HTTP_OK, "application/json", response_of(wire_json(body)));
}

static bool refuse_draining(struct call *call)
{
    return refuse(&call->refusal, 503, "shutting_down", "the server is shutting down");
}

/* Puts the call where the watcher and a shutdown will find it. */
static bool enrol(struct call *call)
{
    struct httpd *server = call->server;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&server->lock);
    if (server->draining)
        return refuse_draining(call);
    call->fd =
        MHD_get_connection_info(call->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    call->cancel = cancel_new_child(server->cancel, 0);
    call->link.data = call;
    g_queue_push_tail_link(&server->calls, &call->link);
    return true;
}

static enum MHD_Result answer_post(struct call *call)
{
    struct httpd *server = call->server;
    call->exchange = exchange_new(&server->service, call->route->dialect, call->view.kind);
    if (!exchange_accept(call->exchange, call->body->str, call->body->len, &server->gate))
        return send_refusal(call, &call->exchange->refusal);
    if (!enrol(call))
        return send_refusal(call, &call->refusal);
    return call->exchange->stream ? answer_streamed(call) : answer_whole(call);
}

static enum MHD_Result answer_get(struct call *call)
{
    char *body = call->route->get(&call->view);
    if (body)
        return send_response(call, MHD_HTTP_OK, call->route->content_type, response_of(body));
    refuse(&call->refusal, 404, "model_not_found", "there is no model \"%s\"", call->view.rest);
    return send_refusal(call, &call->refusal);
}

/* ---- Requests ---- */

static const char *header(const struct call *call, const char *name)
{
    return MHD_lookup_connection_value(call->connection, MHD_HEADER_KIND, name);
}

static bool check_headers(struct call *call, const char *path, const char *method)
{
    const struct route *route = call->route;
    const struct credentials given = {header(call, "Host"), header(call, "Origin"),
                                      header(call, "Authorization")};
    if (!(route && route->is_public) && !guard_admit(call->server->key, &given, &call->refusal))
        return false;
    if (call->server->draining)
        return refuse_draining(call);
    if (!route)
        return refuse(&call->refusal, 404, "not_found",
                      "there is nothing at %.100s; OpenAI's API is under /v1, and /openapi.json "
                      "describes the rest",
                      path);
    bool is_get = g_str_equal(method, "GET") || g_str_equal(method, "HEAD");
    if (route->get ? !is_get : !g_str_equal(method, "POST"))
        return refuse(&call->refusal, 405, "wrong_method", "%s takes %s", route->path,
                      route->get ? "GET" : "POST");
    return route->get || guard_check_type(header(call, "Content-Type"), &call->refusal);
}

static void check_size(struct call *call, uint64_t bytes)
{
    if (!call->refusal.status && bytes > MAX_REQUEST_BYTES)
        refuse(&call->refusal, 413, "too_large", "the body is over the limit of %d MiB",
               MAX_REQUEST_BYTES >> 20);
}

static enum MHD_Result begin_call(struct call *call, const char *path, const char *method)
{
    struct httpd *server = call->server;
    call->view = (struct view){&server->service, &server->gate, server->metrics, ORDER_PLAIN, NULL};
    call->route = route_find(path, &call->view);
    check_headers(call, path, method);

    const char *length = header(call, "Content-Length");
    uint64_t bytes = length ? g_ascii_strtoull(length, NULL, 10) : 0;
    check_size(call, bytes);
    bool need_not_read = bytes > MAX_DISCARDED_BYTES || header(call, "Expect");
    return call->refusal.status && need_not_read ? send_refusal(call, &call->refusal) : MHD_YES;
}

static enum MHD_Result take_body(struct call *call, const char *bytes, size_t n)
{
    call->body_bytes += n;
    check_size(call, call->body_bytes);
    if (!call->refusal.status)
        g_string_append_len(call->body, bytes, (gssize)n);
    return call->body_bytes <= MAX_DISCARDED_BYTES ? MHD_YES : MHD_NO;
}

/* Called with the headers, with each piece of the body, and once more at its end. */
static enum MHD_Result on_request(void *server, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **state)
{
    (void)version;
    struct call *call = *state;
    if (!call) {
        *state = call = g_new(struct call, 1);
        *call = (struct call){.server = server,
                              .connection = connection,
                              .body = g_string_new(NULL),
                              .started = clock_seconds()};
        return begin_call(call, path, method);
    }
    size_t n = *upload_size;
    *upload_size = 0;
    if (n > 0)
        return take_body(call, upload, n);
    if (call->refusal.status)
        return send_refusal(call, &call->refusal);
    return call->route->get ? answer_get(call) : answer_post(call);
}

/* Waits for the call's order, and returns the status to count it under. */
static unsigned withdraw(struct call *call)
{
    struct httpd *server = call->server;
    bool left = !call->answered && cancel_state(call->cancel) != CANCEL_NONE;
    ponder_cancel_request(call->cancel);
    if (call->worker)
        g_thread_join(call->worker);

    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&server->lock);
    g_queue_unlink(&server->calls, &call->link);
    ponder_cancel_free(call->cancel);
    if (server->draining)
        g_cond_broadcast(&server->changed);
    /* A stream that failed on its way began with 200. */
    unsigned failure = refusal_status(&call->exchange->refusal);
    return left ? STATUS_CLIENT_LEFT : failure ? failure : call->status;
}

static void on_request_end(void *data, struct MHD_Connection *connection, void **state,
                           enum MHD_RequestTerminationCode ending)
{
    (void)connection;
    const struct httpd *server = data;
    struct call *call = g_steal_pointer(state);
    if (!call)
        return;
    if (call->cancel && ending != MHD_REQUEST_TERMINATED_COMPLETED_OK)
        ponder_cancel_request(call->cancel);
    bool used_model = call->cancel && order_needs_model(call->exchange->order.kind);
    unsigned status = call->cancel ? withdraw(call) : call->status;
    metrics_count(server->metrics, call->route ? call->route->path : "other",
                  status ? status : STATUS_CLIENT_LEFT, clock_seconds() - call->started,
                  used_model ? &call->exchange->outcome.usage : NULL);
    exchange_free(call->exchange);
    g_string_free(call->body, TRUE);
    g_free(call);
}

/* ---- The server ---- */

static gint64 time_in(double seconds)
{
    return g_get_monotonic_time() + (gint64)(seconds * G_TIME_SPAN_SECOND);
}

static void *watch_clients(void *data)
{
    struct httpd *server = data;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&server->lock);
    while (!server->stopped) {
        for (const GList *link = server->calls.head; link; link = link->next) {
            const struct call *call = link->data;
            if (poll(&(struct pollfd){.fd = call->fd, .events = POLLRDHUP}, 1, 0) > 0)
                ponder_cancel_request(call->cancel);
        }
        g_cond_wait_until(&server->changed, &server->lock, time_in(CANCEL_POLL_MS / 1e3));
    }
    return NULL;
}

static void httpd_free(struct httpd *server)
{
    gate_clear(&server->gate);
    metrics_free(server->metrics);
    ponder_cancel_free(server->cancel);
    g_mutex_clear(&server->lock);
    g_cond_clear(&server->changed);
    g_free(server);
}

struct httpd *httpd_start(const struct service *service, int fd, const char *key, ponder_error *err)
{
    struct httpd *server = g_new(struct httpd, 1);
    *server = (struct httpd){
        .service = *service, .key = key, .metrics = metrics_new(), .cancel = ponder_cancel_new()};
    gate_init(&server->gate, &service->limits);
    g_mutex_init(&server->lock);
    g_cond_init(&server->changed);

    unsigned connections = server->gate.parallel + server->gate.queue + SPARE_CONNECTIONS;
    if (listen(fd, SOMAXCONN) == 0)
        server->daemon = MHD_start_daemon(
            MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL,
            NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_NOTIFY_COMPLETED,
            on_request_end, server, MHD_OPTION_CONNECTION_LIMIT, connections,
            MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
    if (!server->daemon) {
        error_set(err, PONDER_ERROR_NETWORK, "cannot listen: %s", g_strerror(errno));
        close(fd);
        httpd_free(server);
        return NULL;
    }
    server->watcher = g_thread_new("ponder-watch", watch_clients, server);
    return server;
}

static void wait_for_calls(struct httpd *server, double seconds)
{
    gint64 deadline = time_in(seconds);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&server->lock);
    while (server->calls.length > 0 && g_cond_wait_until(&server->changed, &server->lock, deadline))
        continue;
}

void httpd_stop(struct httpd *server)
{
    /* It goes on listening meanwhile, so that clients and health checks hear why. */
    server->draining = true;
    wait_for_calls(server, server->service.limits.timeout_seconds);
    ponder_cancel_request(server->cancel);
    wait_for_calls(server, LAST_WORDS_SECONDS);
    MHD_stop_daemon(server->daemon);

    g_mutex_lock(&server->lock);
    server->stopped = true;
    g_cond_broadcast(&server->changed);
    g_mutex_unlock(&server->lock);
    g_thread_join(server->watcher);
    httpd_free(server);
}
