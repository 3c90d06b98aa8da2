#include "server/stream.h"

#include <string.h>

#define HEARTBEAT_SECONDS 5

struct stream {
    GMutex lock;
    GCond changed;
    GString *pending;
    bool begun; /* it has had bytes */
    bool closed;
};

char *wire_json(const json_t *value)
{
    return json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(10));
}

struct stream *stream_new(void)
{
    struct stream *stream = g_new0(struct stream, 1);
    g_mutex_init(&stream->lock);
    g_cond_init(&stream->changed);
    stream->pending = g_string_new(NULL);
    return stream;
}

void stream_free(struct stream *stream)
{
    if (!stream)
        return;
    g_mutex_clear(&stream->lock);
    g_cond_clear(&stream->changed);
    g_string_free(stream->pending, TRUE);
    g_free(stream);
}

void stream_write(struct stream *stream, const char *text)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stream->lock);
    g_string_append(stream->pending, text);
    stream->begun = true;
    g_cond_signal(&stream->changed);
}

void stream_event(struct stream *stream, const char *name, json_t *data)
{
    g_autofree char *line = wire_json(data);
    g_autofree char *event = name ? g_strconcat("event: ", name, "\ndata: ", line, "\n\n", NULL)
                                  : g_strconcat("data: ", line, "\n\n", NULL);
    json_decref(data);
    stream_write(stream, event);
}

void stream_close(struct stream *stream)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stream->lock);
    stream->closed = true;
    g_cond_signal(&stream->changed);
}

bool stream_withdraw(struct stream *stream)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stream->lock);
    stream->closed = !stream->begun;
    g_cond_signal(&stream->changed);
    return stream->closed;
}

static void wait_for_bytes(struct stream *stream)
{
    gint64 deadline = g_get_monotonic_time() + HEARTBEAT_SECONDS * G_TIME_SPAN_SECOND;
    bool in_time = true;
    while (stream->pending->len == 0 && !stream->closed && in_time)
        in_time = g_cond_wait_until(&stream->changed, &stream->lock, deadline);
    if (stream->pending->len == 0 && !stream->closed) {
        g_string_append(stream->pending, ": working\n\n");
        stream->begun = true;
    }
}

bool stream_begin(struct stream *stream)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stream->lock);
    wait_for_bytes(stream);
    return stream->begun;
}

size_t stream_read(struct stream *stream, char *buffer, size_t size)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&stream->lock);
    wait_for_bytes(stream);
    size_t n = MIN(size, stream->pending->len);
    memcpy(buffer, stream->pending->str, n);
    g_string_erase(stream->pending, 0, (gssize)n);
    return n;
}
