/* The servers of one model: which of them gets a request, and what happens when it fails. */
#pragma once

#include "model/remote_server.h"

struct fleet;

/* Asks every server about itself. One that cannot be reached is tried again later, so long as
 * another can be. */
struct fleet *fleet_open(const ponder_model_options *options, ponder_error *err);
void fleet_close(struct fleet *fleet);

/* The first URL, however it was spelled and whether or not it answered. It holds no secret. */
const char *fleet_name(const struct fleet *fleet);

/* The first server that answered when the fleet opened. */
struct server *fleet_first(struct fleet *fleet);

/* Over the servers that answered: the smallest context that any reports, or 0; all their slots. */
size_t fleet_context_tokens(const struct fleet *fleet);
int fleet_slots(const struct fleet *fleet);

/* It must be safe to repeat after a failure. */
typedef bool fleet_work(struct server *server, void *data, struct call *call);

/* Does `work` on the server that `affinity` belongs to. After a failure that may pass it goes on
 * to the other servers, and when all have failed it waits and starts again, a few times. */
bool fleet_run(struct fleet *fleet, uint64_t affinity, fleet_work *work, void *data,
               ponder_usage *usage, const ponder_cancel *cancel, ponder_error *err);
