/* The JSON of a completion, in each server's dialect. Nothing here sends anything. */
#pragma once

#include "model/remote_server.h"

/* Where to post, for server_send(). */
const char *wire_path(const struct server *server);

/* The request, leaving out what `quirks` rule out. */
json_t *wire_request(const struct server *server, const struct query *query, unsigned quirks);

/* The positive number under `key`, or 0 if there is none that could be a count. */
size_t wire_count(const json_t *object, const char *key);

/* Fills `result` and adds to `usage`. Returns false if the reply holds no completion. */
bool wire_read(const struct server *server, const struct query *query, const json_t *reply,
               completion *result, ponder_usage *usage);

/* Whether an error says that the prompt, or the prompt and the token cap, overflow the context. */
bool wire_is_overflow(const json_t *reply);

/* Whether it says that a smaller token cap might do. */
bool wire_blames_cap_size(const json_t *reply);

/* The quirk that would take out of `request` what an error complains of, or 0. With `guess`,
 * an error that names nothing is put down to the extras. */
unsigned wire_blame(const json_t *request, const json_t *reply, bool guess);
