/* Server-sent events on their way from the thread that makes them to the one that sends them.
 * Writing never waits, so a slow client cannot hold up the engine. */
#pragma once

#include "base/json.h"

struct stream;

struct stream *stream_new(void);
void stream_free(struct stream *stream);

/* Takes over `data`. `name` may be NULL. */
void stream_event(struct stream *stream, const char *name, json_t *data);
void stream_write(struct stream *stream, const char *text);
void stream_close(struct stream *stream);

/* Closes a stream of which the client has seen nothing, so that it can still be given an error
 * status. Returns false, and does nothing, if it is too late for that. */
bool stream_withdraw(struct stream *stream);

/* Waits for the first bytes. Returns false if the stream was withdrawn instead. */
bool stream_begin(struct stream *stream);

/* Waits for more bytes, and returns 0 at the end. A long silence is filled with a comment, so that
 * proxies and clients do not give up. */
size_t stream_read(struct stream *stream, char *buffer, size_t size);

/* A value as one line. The caller releases it with free(). */
char *wire_json(const json_t *value);
