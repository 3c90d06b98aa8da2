/* One request of the model interface, done with whatever the servers offer. */
#pragma once

#include "model/remote_fleet.h"

/* Each fills `reply` as a back end must, but for reply_finish(). */
bool remote_write(struct fleet *fleet, const struct request *request, struct reply *reply,
                  const ponder_cancel *cancel, ponder_error *err);
bool remote_score(struct fleet *fleet, const struct request *request, struct reply *reply,
                  const ponder_cancel *cancel, ponder_error *err);

/* The slow way to a choice: a question of its own about what follows `written`. Sets `choice` to
 * SIZE_MAX if the model names none. */
bool remote_pick(struct server *server, const struct request *request, const char *written,
                 const char *const *choices, size_t *choice, struct call *call);

/* `written` as a prefill, or NULL if nothing is left of it. Spaces at its end are held back: they
 * belong to the next token, and some servers refuse or trim them. */
char *remote_prefill(const char *written);
