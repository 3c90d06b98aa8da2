/* A bare HTTP client for a server on 127.0.0.1. Unlike libcurl it can send a broken request, and
 * leave half-way. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Returns -1 if nothing listens. Reading gives up after 20 seconds of silence. */
int loopback_connect(int port);

bool loopback_send(int fd, const char *bytes, size_t n);

/* The text of a request with the usual headers: a POST of JSON, or with no `body` a GET. */
char *loopback_request(const char *path, const char *body);

typedef struct {
    int status; /* 0 if no whole reply came */
    char *head;
    char *body; /* with its chunks joined */
} loopback_reply;

loopback_reply loopback_read(int fd);

/* Sends `request` on a connection of its own, and reads the reply. */
loopback_reply loopback_exchange(int port, const char *request);

void loopback_reply_clear(loopback_reply *reply);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(loopback_reply, loopback_reply_clear)

struct load {
    int port;
    int clients;
    int requests; /* in all */
    const char *model;
    bool mixed; /* every endpoint that needs no source, with a tenth dropped or malformed */
};

/* Returns how many requests did not get the status that they should have. */
int loopback_load(const struct load *load);
