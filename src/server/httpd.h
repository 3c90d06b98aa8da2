/* The HTTP server. */
#pragma once

#include "server/service.h"

struct httpd;

/* Serves on a socket from guard_bind(), which it takes over. `key` may be NULL; it and the
 * service's model and source must outlive the server. */
struct httpd *httpd_start(const struct service *service, int fd, const char *key,
                          ponder_error *err);

/* Takes no more requests, lets those that it has finish, and releases the server. What is still
 * running after the service's time limit is cancelled, and a search then sends its best answer. */
void httpd_stop(struct httpd *server);
