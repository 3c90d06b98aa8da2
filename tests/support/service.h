/* A real server for a test program, run by one of the scripts tests/services/serve_NAME.sh. */
#pragma once

#include <glib.h>

struct service {
    GPid pid;
    void *folder; /* scratch space, with the server's output in `log` */
    char *url;    /* "http://127.0.0.1:PORT" */
};

/* Returns once `ready_path` answers 200. If it never does, prints the log and returns NULL. */
struct service *service_start(const char *name, const char *ready_path);

/* A cmocka teardown for a `*state` that service_start() gave. */
int service_stop(void **state);
