#include "support/mock_http.h"

#include <arpa/inet.h>
#include <math.h>
#include <microhttpd.h>
#include <poll.h>
#include <string.h>

#define MAX_CONNECTIONS 8192U

struct mock_http {
    struct MHD_Daemon *daemon;
    unsigned port;
    mock_handler *handler;
    void *data;

    GMutex lock;
    struct mock_counts counts;
    int waiting;
};

const char *mock_header(const struct mock_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *mock_query(const struct mock_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

void mock_reply_text(struct mock_reply *reply, int status, const char *format, ...)
{
    reply->status = status;
    va_list args;
    va_start(args, format);
    g_string_vprintf(reply->body, format, args);
    va_end(args);
}

void mock_reply_json(struct mock_reply *reply, int status, json_t *value)
{
    g_autofree char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
    json_decref(value);
    mock_reply_text(reply, status, "%s", text);
    mock_reply_header(reply, "Content-Type", "application/json");
}

void mock_reply_header(struct mock_reply *reply, const char *name, const char *value)
{
    g_ptr_array_add(reply->headers, g_strdup(name));
    g_ptr_array_add(reply->headers, g_strdup(value));
}

static void reply_free(void *data)
{
    struct mock_reply *reply = data;
    g_string_free(reply->body, TRUE);
    g_ptr_array_unref(reply->headers);
    g_free(reply);
}

static ssize_t read_body(void *data, uint64_t offset, char *buffer, size_t room)
{
    const struct mock_reply *reply = data;
    size_t end = reply->body->len;
    if (reply->cut_after_bytes)
        end = MIN(end, reply->cut_after_bytes);
    if (offset >= end)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    size_t n = MIN(room, end - offset);
    memcpy(buffer, reply->body->str + offset, n);
    return (ssize_t)n;
}

/* Returns false if the connection closes first. */
static bool wait_out(mock_http *mock, struct MHD_Connection *connection, double seconds)
{
    g_mutex_lock(&mock->lock);
    mock->waiting++;
    mock->counts.most_at_once = MAX(mock->counts.most_at_once, mock->waiting);
    g_mutex_unlock(&mock->lock);

    int fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    bool closed = poll(&(struct pollfd){fd, POLLIN, 0}, 1, (int)lround(seconds * 1e3)) > 0;

    g_mutex_lock(&mock->lock);
    mock->waiting--;
    mock->counts.abandoned += closed;
    g_mutex_unlock(&mock->lock);
    return !closed;
}

static enum MHD_Result answer(mock_http *mock, struct mock_request *request)
{
    struct mock_reply *reply = g_new(struct mock_reply, 1);
    *reply = (struct mock_reply){.status = 200,
                                 .body = g_string_new(NULL),
                                 .headers = g_ptr_array_new_with_free_func(g_free)};
    g_mutex_lock(&mock->lock);
    request->index = mock->counts.requests++;
    mock->handler(mock->data, request, reply);
    g_mutex_unlock(&mock->lock);

    if ((reply->delay_seconds > 0 && !wait_out(mock, request->connection, reply->delay_seconds)) ||
        reply->hang_up) {
        reply_free(reply);
        return MHD_NO;
    }
    struct MHD_Response *response =
        MHD_create_response_from_callback(reply->body->len, 16 << 10, read_body, reply, reply_free);
    for (guint i = 0; i < reply->headers->len; i += 2)
        MHD_add_response_header(response, reply->headers->pdata[i], reply->headers->pdata[i + 1]);
    enum MHD_Result result =
        MHD_queue_response(request->connection, (unsigned)reply->status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload,
                                  size_t *upload_size, void **state)
{
    (void)version;
    GString *body = *state;
    if (!body) {
        *state = g_string_new(NULL);
        return MHD_YES;
    }
    if (*upload_size) {
        g_string_append_len(body, upload, (gssize)*upload_size);
        *upload_size = 0;
        return MHD_YES;
    }
    g_autoptr(json_t) json = json_loads(body->str, 0, NULL);
    return answer(data, &(struct mock_request){method, path, body->str, json, 0, connection});
}

static void on_completed(void *data, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode why)
{
    (void)data, (void)connection, (void)why;
    if (*state)
        g_string_free(g_steal_pointer(state), TRUE);
}

static enum MHD_Result on_connect(void *data, const struct sockaddr *address, socklen_t size)
{
    (void)address, (void)size;
    mock_http *mock = data;
    g_mutex_lock(&mock->lock);
    mock->counts.connections++;
    g_mutex_unlock(&mock->lock);
    return MHD_YES;
}

mock_http *mock_http_start(mock_handler *handler, void *data)
{
    mock_http *mock = g_new0(mock_http, 1);
    mock->handler = handler;
    mock->data = data;
    g_mutex_init(&mock->lock);

    struct sockaddr_in loopback = {.sin_family = AF_INET};
    loopback.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    mock->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, on_connect,
        mock, on_request, mock, MHD_OPTION_SOCK_ADDR, &loopback, MHD_OPTION_CONNECTION_LIMIT,
        MAX_CONNECTIONS, MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL, MHD_OPTION_END);
    if (!mock->daemon)
        g_error("cannot start a server on loopback");
    mock->port = MHD_get_daemon_info(mock->daemon, MHD_DAEMON_INFO_BIND_PORT)->port;
    return mock;
}

void mock_http_kill(mock_http *mock)
{
    if (mock->daemon)
        MHD_stop_daemon(g_steal_pointer(&mock->daemon));
}

void mock_http_free(mock_http *mock)
{
    if (!mock)
        return;
    mock_http_kill(mock);
    g_mutex_clear(&mock->lock);
    g_free(mock);
}

char *mock_http_url(const mock_http *mock, const char *path)
{
    return g_strdup_printf("http://127.0.0.1:%u%s", mock->port, path);
}

struct mock_counts mock_http_counts(mock_http *mock)
{
    g_mutex_lock(&mock->lock);
    struct mock_counts counts = mock->counts;
    g_mutex_unlock(&mock->lock);
    return counts;
}
