/* Who may use the server, and where it may listen. */
#pragma once

#include "server/refusal.h"

#define KEY_VARIABLE "PONDER_SERVE_KEY"

/* Each may be NULL. */
struct credentials {
    const char *host, *origin, *authorization;
};

/* With a `key`, the request must carry it. With none, it must not come from a foreign web page. */
bool guard_admit(const char *key, const struct credentials *given, struct refusal *refusal);

/* A form on any page may post without the browser asking us first, but never as JSON. */
bool guard_check_type(const char *content_type, struct refusal *refusal);

/* A socket that is bound but not yet listening, or -1. An address beyond loopback needs a `key`.
 * With port 0 the system picks one. `*url` is then where the server will be. */
int guard_bind(const char *host, int port, const char *key, char **url, ponder_error *err);
