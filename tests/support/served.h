/* The HTTP server inside a test's own process, and a model that a test can hold up. */
#pragma once

#include <stdatomic.h>

#include "base/json.h"
#include "server/httpd.h"
#include "support/loopback.h"

#define STEADY_REPLY "2 + 2 = 4.\nThe answer is 4."

struct steady {
    atomic_bool held;   /* calls wait while this is set */
    atomic_int waiting; /* how many do */
    atomic_int cancelled;
};

/* A model named "steady" that writes STEADY_REPLY as any free text, picks the first of any choice,
 * and remembers nothing. */
ponder_model *steady_model(struct steady *steady);

/* Fails the test unless the counter comes to `value` within a few seconds. */
void await_count(const atomic_int *counter, int value);

typedef struct {
    struct service service;
    struct httpd *server;
    int port;
} served;

/* Takes over the service's model and source. With no limits it has the default ones. */
served served_start(struct service service, const char *key);
void served_clear(served *it);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(served, served_clear)

/* JSON is easier to write in C with ' for ". This turns the one into the other. */
char *requote(const char *text);

/* Sends a POST of requote(body), or with NULL a GET, and returns the connection. */
int served_send(const served *it, const char *path, const char *body);

/* Reads a reply that must have `status`, and closes the connection. Returns its JSON, or for a
 * stream the list of its events, with [DONE] as a string. */
json_t *served_receive(int fd, int status);

/* Both of those. */
json_t *served_call(const served *it, const char *path, const char *body, int status);

/* Follows a path such as "choices.0.message"; -1 is a list's last. NULL if it leads nowhere. */
json_t *json_at(const json_t *value, const char *path);

#define assert_at(value, path, expected) check_at(value, path, expected, __FILE__, __LINE__)
/* What is at the path, as it is if a string and otherwise as JSON, must be `expected`. */
void check_at(const json_t *value, const char *path, const char *expected, const char *file,
              int line);

/* The strings that a list's members have at `path`, joined. */
char *json_join(const json_t *list, const char *path);
