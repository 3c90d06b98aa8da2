/* The one HTTP client. Any number of threads may send through one at once: threads of its own
 * drive the transfers, so that they share kept-alive connections.
 *
 *     g_autoptr(http_client) client = http_client_new();
 *     struct http_request request = {.url = url, .body = json, .bearer = key, .retries = 3};
 *     g_auto(http_response) response = {0};
 *     if (!http_send(client, &request, &response, cancel, err))
 *         return false;
 *     if (response.status != 200)
 *         return http_refusal(&request, &response, PONDER_ERROR_MODEL, err);
 */
#pragma once

#include <glib.h>

#include "base/http_url.h"
#include "ponder.h"

#define HTTP_DEFAULT_MAX_BODY_BYTES ((size_t)64 << 20)
#define HTTP_DEFAULT_SILENCE_SECONDS 60.0
#define HTTP_MAX_RETRY_AFTER_SECONDS 120.0

typedef struct http_client http_client;

typedef struct {
    long status;         /* 0 if no reply came */
    GString *body;       /* never NULL after http_send(); empty if a sink took it */
    GHashTable *headers; /* read it with http_header() */
    char *location;      /* the absolute target of a redirect that was not followed, or NULL */
} http_response;

/* Zero is the default of every field but `url`. */
struct http_request {
    const char *url;    /* http or https; a user:password@ in it is sent as Basic */
    const char *method; /* NULL for GET, or for POST if there is a body */
    const char *body;   /* sent as application/json, unless `headers` give a type */
    /* "Name: value", NULL-terminated. They follow redirects, so put no secret in them. */
    const char *const *headers;
    const char *bearer;     /* sent only to the scheme, host and port of `url` */
    const char *user_agent; /* NULL for "ponder/VERSION" */

    /* Redirects are followed, but never from https to http, and never with a body to another
     * host. With this set, a redirect to another host is returned as the response. */
    bool stay_on_host;
    bool uncompressed; /* ask for the bytes as they are stored, as ranges and sizes need */

    double timeout_seconds; /* for each attempt as a whole; 0 for none */
    double silence_seconds; /* longest time without a byte; 0 for the default */
    size_t max_body_bytes;  /* after decompression; 0 for the default; a sink has no limit */

    /* Further attempts after a failed connection, a time-out, or a status that http_is_transient()
     * names. There is none once a sink has been given bytes. */
    int retries;

    /* If set, it takes the body of a 2xx response piece by piece, on a client's thread, with the
     * status and headers already filled. Returning false ends the transfer, which is no error. */
    bool (*sink)(void *data, const http_response *response, const char *bytes, size_t n);
    void *sink_data;
};

http_client *http_client_new(void);
/* No call may still be using the client. */
void http_client_free(http_client *client);

/* Blocks until the response is whole. Any status counts as success. Fails with PONDER_ERROR_INPUT
 * for a bad URL, header or key, with PONDER_ERROR_CANCELLED, which closes the connection, and
 * otherwise with PONDER_ERROR_NETWORK. `response` must be zeroed or hold an earlier response, and
 * the caller clears it either way. */
bool http_send(http_client *client, const struct http_request *request, http_response *response,
               const ponder_cancel *cancel, ponder_error *err);

void http_response_clear(http_response *response);

/* The value of a header, named in lower case, or NULL. */
const char *http_header(const http_response *response, const char *name);

/* Whether the same request may well succeed later: 408, 409, 429 and most of 5xx. */
bool http_is_transient(long status);

/* How long to wait before retry number `attempt`, from 0: what the response asks for, or else a
 * back-off from 0.5 to 8 seconds. http_send() gives up if that is over the maximum above. */
double http_retry_seconds(const http_response *response, int attempt);

/* Fills `err` with the URL, the status and the server's own explanation, taken from any of the
 * usual JSON shapes or from plain text, less any secret that it repeats. Returns false. */
bool http_refusal(const struct http_request *request, const http_response *response,
                  ponder_status status, ponder_error *err);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(http_client, http_client_free)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(http_response, http_response_clear)
