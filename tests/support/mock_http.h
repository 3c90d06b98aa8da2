/* An HTTP server on loopback whose replies a test writes.
 *
 *     static void greet(void *data, const struct mock_request *request, struct mock_reply *reply)
 *     {
 *         mock_reply_text(reply, 200, "hello %s", mock_query(request, "name"));
 *     }
 *
 *     g_autoptr(mock_http) mock = mock_http_start(greet, NULL);
 *     g_autofree char *url = mock_http_url(mock, "/greet?name=you");
 */
#pragma once

#include "base/json.h"

typedef struct mock_http mock_http;

struct mock_request {
    const char *method;
    const char *path; /* decoded, without the query */
    const char *body;
    const json_t *json; /* the body parsed, or NULL */
    int index;          /* how many requests came before it */
    void *connection;
};

/* It starts as an empty 200. */
struct mock_reply {
    int status;
    GString *body;
    GPtrArray *headers;     /* add with mock_reply_header() */
    double delay_seconds;   /* before the first byte; any number of replies may wait at once */
    size_t cut_after_bytes; /* if not 0, the connection breaks after so much of the body */
    bool hang_up;           /* close the connection without a reply */
};

/* Calls never overlap, and come on the server's threads, where cmocka cannot assert: record what
 * was seen in `data`, and check it in the test. */
typedef void mock_handler(void *data, const struct mock_request *request, struct mock_reply *reply);

mock_http *mock_http_start(mock_handler *handler, void *data);

/* Breaks every connection and refuses new ones, as a killed server does. */
void mock_http_kill(mock_http *mock);
void mock_http_free(mock_http *mock);

/* "http://127.0.0.1:PORT" and then `path`. */
char *mock_http_url(const mock_http *mock, const char *path);

struct mock_counts {
    int requests;
    int connections;
    int most_at_once; /* of requests that were waiting out their delay */
    int abandoned;    /* requests whose client hung up during the delay */
};

struct mock_counts mock_http_counts(mock_http *mock);

/* A header, or a decoded member of the query; NULL if absent. */
const char *mock_header(const struct mock_request *request, const char *name);
const char *mock_query(const struct mock_request *request, const char *name);

void mock_reply_text(struct mock_reply *reply, int status, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* Takes over `value`. */
void mock_reply_json(struct mock_reply *reply, int status, json_t *value);
void mock_reply_header(struct mock_reply *reply, const char *name, const char *value);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(mock_http, mock_http_free)
