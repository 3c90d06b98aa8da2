#include "support/served.h"

#include <string.h>
#include <unistd.h>

#include "base/cancel.h"
#include "model/backend.h"
#include "server/guard.h"
#include "server/stream.h"
#include "support/test.h"

#define PATIENCE_SECONDS 10

static void write_reply(const struct request *request, struct reply *reply)
{
    for (size_t i = 0; i < request->n_segments; i++) {
        const struct segment *segment = &request->segments[i];
        reply->parts[i].text = g_strdup(segment->kind == SEGMENT_LITERAL  ? segment->literal
                                        : segment->kind == SEGMENT_CHOICE ? segment->choices[0]
                                                                          : STEADY_REPLY);
    }
    if (request->labels)
        reply->probabilities[0] = 1;
    reply->usage = (ponder_usage){.calls = 1, .prompt_tokens = 10, .completion_tokens = 5};
    reply_finish(reply);
}

static bool steady_run(void *self, const struct request *requests, struct reply *replies, size_t n,
                       const ponder_cancel *cancel, ponder_error *err)
{
    struct steady *steady = self;
    bool ok = true;
    steady->waiting++;
    while (ok && steady->held)
        ok = cancel_sleep(cancel, 0.002, err);
    steady->waiting--;
    steady->cancelled += !ok;
    for (size_t i = 0; ok && i < n; i++)
        write_reply(&requests[i], &replies[i]);
    return ok;
}

static size_t steady_count(void *self, const struct message *messages, size_t n)
{
    (void)self;
    size_t bytes = 0;
    for (size_t i = 0; i < n; i++)
        bytes += strlen(messages[i].text);
    return bytes / 4;
}

static void steady_close(void *self)
{
    (void)self;
}

ponder_model *steady_model(struct steady *steady)
{
    static const struct backend STEADY = {
        .run = steady_run, .count_tokens = steady_count, .close = steady_close};
    return model_new(&STEADY, steady, "steady", "steady", 8192);
}

void await_count(const atomic_int *counter, int value)
{
    for (double end = clock_seconds() + PATIENCE_SECONDS;
         *counter != value && clock_seconds() < end;)
        g_usleep(1000);
    assert_int_equal(*counter, value);
}

served served_start(struct service service, const char *key)
{
    if (service.limits.parallel == 0)
        service.limits = LIMITS_DEFAULT;
    ponder_error err;
    g_autofree char *url = NULL;
    int fd = guard_bind("127.0.0.1", 0, key, &url, &err);
    assert_ok(fd >= 0, &err);
    struct httpd *server = httpd_start(&service, fd, key, &err);
    assert_ok(server, &err);
    return (served){service, server, (int)g_ascii_strtoll(strrchr(url, ':') + 1, NULL, 10)};
}

void served_clear(served *it)
{
    if (it->server)
        httpd_stop(it->server);
    ponder_model_close(it->service.model);
    ponder_source_close(it->service.source);
}

char *requote(const char *text)
{
    return text ? g_strdelimit(g_strdup(text), "'", '"') : NULL;
}

int served_send(const served *it, const char *path, const char *body)
{
    g_autofree char *json = requote(body);
    g_autofree char *request = loopback_request(path, json);
    int fd = loopback_connect(it->port);
    assert_true(loopback_send(fd, request, strlen(request)));
    return fd;
}

json_t *served_receive(int fd, int status)
{
    g_auto(loopback_reply) reply = loopback_read(fd);
    close(fd);
    if (reply.status != status)
        fail_msg("status %d, not %d: %s", reply.status, status, reply.body ? reply.body : "");
    if (!strstr(reply.head, "Content-Type: text/event-stream"))
        return json_loads(reply.body, 0, NULL);

    assert_true(g_str_has_suffix(reply.body, "\n\n"));
    json_t *events = json_array();
    g_auto(GStrv) lines = g_strsplit(reply.body, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (!g_str_has_prefix(*line, "data: "))
            continue;
        const char *data = *line + strlen("data: ");
        json_t *event = g_str_equal(data, "[DONE]") ? json_string(data) : json_loads(data, 0, NULL);
        assert_non_null(event);
        json_array_append_new(events, event);
    }
    return events;
}

json_t *served_call(const served *it, const char *path, const char *body, int status)
{
    return served_receive(served_send(it, path, body), status);
}

json_t *json_at(const json_t *value, const char *path)
{
    g_auto(GStrv) keys = g_strsplit(path, ".", -1);
    for (char **key = keys; *key; key++) {
        gint64 index = g_ascii_strtoll(*key, NULL, 10);
        value = json_is_array(value)
                    ? json_array_get(value, index + (index < 0 ? json_array_size(value) : 0))
                    : json_object_get(value, *key);
    }
    return (json_t *)value;
}

void check_at(const json_t *value, const char *path, const char *expected, const char *file,
              int line)
{
    const json_t *found = json_at(value, path);
    g_autofree char *text =
        json_is_string(found) ? g_strdup(json_string_value(found)) : wire_json(found);
    _assert_string_equal(text ? text : "absent", expected, file, line);
}

char *json_join(const json_t *list, const char *path)
{
    GString *joined = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *text = json_string_value(json_at(json_array_get(list, i), path));
        g_string_append(joined, text ? text : "");
    }
    return g_string_free(joined, FALSE);
}
