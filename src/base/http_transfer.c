/* The client's thread, which drives every transfer through one libcurl multi handle. A caller
 * sleeps until its transfer ends: the thread watches the clocks and the cancellations for all of
 * them, so a thousand waiting requests cost no wake-ups. */
#include "base/http_transfer.h"

#include <curl/curl.h>
#include <signal.h>
#include <string.h>

#include "base/cancel.h"
#include "base/environment.h"
#include "base/error.h"

#define CONNECT_TIMEOUT_MS 10000L
#define MAX_HEADER_BYTES (1 << 20)
#define MAX_IDLE_CONNECTIONS 4096L
#define DOWNLOAD_BUFFER_BYTES (256L << 10)

struct http_client {
    CURLM *multi;
    GThread *thread;
    GQueue running; /* the thread's own */

    GMutex lock;
    GQueue waiting;
    bool closing;
};

enum ending { ENDED_BY_CURL, ENDED_BY_SINK, ENDED_BY_CANCEL, ENDED_BY_SILENCE, ENDED_BY_SIZE };

struct transfer {
    const struct http_request *request;
    http_response *response;
    const ponder_cancel *cancel;
    CURL *easy;
    struct curl_slist *headers;
    GList link;

    double last_byte_seconds;
    size_t header_bytes;
    bool sunk;
    enum ending ending;
    CURLcode code;
    char detail[CURL_ERROR_SIZE];

    GMutex lock;
    GCond ended;
    bool done;
};

static double silence_limit(const struct http_request *request)
{
    return request->silence_seconds > 0 ? request->silence_seconds : HTTP_DEFAULT_SILENCE_SECONDS;
}

static size_t body_limit(const struct http_request *request)
{
    return request->max_body_bytes ? request->max_body_bytes : HTTP_DEFAULT_MAX_BODY_BYTES;
}

static size_t on_header(char *line, size_t size, size_t n, void *data)
{
    (void)size;
    struct transfer *transfer = data;
    transfer->last_byte_seconds = clock_seconds();
    transfer->header_bytes += n;
    if (transfer->header_bytes > MAX_HEADER_BYTES) {
        transfer->ending = ENDED_BY_SIZE;
        return 0;
    }

    const char *colon = memchr(line, ':', n);
    if (n >= 5 && memcmp(line, "HTTP/", 5) == 0) {
        g_hash_table_remove_all(transfer->response->headers);
        curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &transfer->response->status);
    } else if (colon) {
        char *value = g_strndup(colon + 1, n - (size_t)(colon + 1 - line));
        g_hash_table_insert(transfer->response->headers, g_ascii_strdown(line, colon - line),
                            g_strstrip(value));
    }
    return n;
}

static size_t on_body(char *bytes, size_t size, size_t n, void *data)
{
    (void)size;
    struct transfer *transfer = data;
    const struct http_request *request = transfer->request;
    http_response *response = transfer->response;

    if (request->sink && response->status / 100 == 2) {
        transfer->sunk = true;
        if (!request->sink(request->sink_data, response, bytes, n))
            transfer->ending = ENDED_BY_SINK;
    } else if (response->body->len + n > body_limit(request)) {
        transfer->ending = ENDED_BY_SIZE;
    } else {
        g_string_append_len(response->body, bytes, (gssize)n);
    }
    transfer->last_byte_seconds = clock_seconds();
    return transfer->ending == ENDED_BY_CURL ? n : 0;
}

/* ---- The client's thread ---- */

/* Taking an unfinished transfer from the multi handle closes its connection. */
static void finish(http_client *client, struct transfer *transfer)
{
    curl_multi_remove_handle(client->multi, transfer->easy);
    g_queue_unlink(&client->running, &transfer->link);
    g_mutex_lock(&transfer->lock);
    transfer->done = true;
    g_cond_signal(&transfer->ended);
    g_mutex_unlock(&transfer->lock);
}

/* Returns false once the client is closing. */
static bool start_waiting(http_client *client)
{
    g_mutex_lock(&client->lock);
    GQueue waiting = client->waiting;
    g_queue_init(&client->waiting);
    bool closing = client->closing;
    g_mutex_unlock(&client->lock);

    for (GList *link; (link = g_queue_pop_head_link(&waiting));) {
        struct transfer *transfer = link->data;
        transfer->last_byte_seconds = clock_seconds();
        g_queue_push_tail_link(&client->running, link);
        if (curl_multi_add_handle(client->multi, transfer->easy) != CURLM_OK) {
            transfer->code = CURLE_FAILED_INIT;
            finish(client, transfer);
        }
    }
    return !closing;
}

static void collect_ended(http_client *client)
{
    int left = 0;
    for (CURLMsg *message; (message = curl_multi_info_read(client->multi, &left));) {
        char *data = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &data);
        struct transfer *transfer = (struct transfer *)data;
        transfer->code = message->data.result;
        finish(client, transfer);
    }
}

static void end_overdue(http_client *client)
{
    double now = clock_seconds();
    for (GList *link = client->running.head; link;) {
        struct transfer *transfer = link->data;
        link = link->next;
        if (cancel_state(transfer->cancel) != CANCEL_NONE)
            transfer->ending = ENDED_BY_CANCEL;
        else if (now - transfer->last_byte_seconds > silence_limit(transfer->request))
            transfer->ending = ENDED_BY_SILENCE;
        else
            continue;
        finish(client, transfer);
    }
}

static void *drive(void *data)
{
    http_client *client = data;

    /* A write to a closed connection must fail, and not kill the program that we are part of. */
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, NULL);

    while (start_waiting(client)) {
        int running = 0;
        curl_multi_perform(client->multi, &running);
        collect_ended(client);
        end_overdue(client);
        curl_multi_poll(client->multi, NULL, 0, client->running.head ? CANCEL_POLL_MS : G_MAXINT,
                        NULL);
    }
    return NULL;
}

http_client *http_client_new(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    http_client *client = g_new0(http_client, 1);
    g_mutex_init(&client->lock);
    client->multi = curl_multi_init();
    /* By default the pool shrinks with the load, and each burst would have to connect anew. */
    curl_multi_setopt(client->multi, CURLMOPT_MAXCONNECTS, MAX_IDLE_CONNECTIONS);
    client->thread = g_thread_new("ponder-http", drive, client);
    return client;
}

void http_client_free(http_client *client)
{
    if (!client)
        return;
    g_mutex_lock(&client->lock);
    client->closing = true;
    g_mutex_unlock(&client->lock);
    curl_multi_wakeup(client->multi);
    g_thread_join(client->thread);
    curl_multi_cleanup(client->multi);
    g_mutex_clear(&client->lock);
    g_free(client);
    curl_global_cleanup();
}

/* ---- The caller's thread ---- */

static struct curl_slist *list_headers(const struct http_request *request)
{
    struct curl_slist *list = curl_slist_append(NULL, "Expect:");
    bool has_type = false;
    for (const char *const *header = request->headers; header && *header; header++) {
        has_type |= g_ascii_strncasecmp(*header, "Content-Type:", strlen("Content-Type:")) == 0;
        list = curl_slist_append(list, *header);
    }
    if (request->body && !has_type)
        list = curl_slist_append(list, "Content-Type: application/json");
    if (request->uncompressed)
        list = curl_slist_append(list, "Accept-Encoding: identity");
    if (request->bearer && *request->bearer) {
        g_autofree char *header = g_strconcat("Authorization: Bearer ", request->bearer, NULL);
        list = curl_slist_append(list, header);
    }
    return list;
}

static void configure(struct transfer *transfer)
{
    const struct http_request *request = transfer->request;
    CURL *easy = transfer->easy;
    curl_easy_setopt(easy, CURLOPT_URL, request->url);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, transfer->headers);
    curl_easy_setopt(easy, CURLOPT_USERAGENT,
                     request->user_agent ? request->user_agent : "ponder/" PONDER_VERSION);
    if (request->body)
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request->body);
    if (g_strcmp0(request->method, "HEAD") == 0)
        curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
    else if (request->method)
        curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
    if (request->uncompressed)
        curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, DOWNLOAD_BUFFER_BYTES);
    else
        curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "");
    /* What is meant for this machine does not go by way of http_proxy. */
    if (http_url_is_loopback(request->url))
        curl_easy_setopt(easy, CURLOPT_PROXY, "");

    if (environment_get("SSL_CERT_FILE"))
        curl_easy_setopt(easy, CURLOPT_CAINFO, environment_get("SSL_CERT_FILE"));

    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)(request->timeout_seconds * 1e3));
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->detail);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
}

static void submit_and_wait(http_client *client, struct transfer *transfer)
{
    g_mutex_lock(&client->lock);
    bool first = g_queue_is_empty(&client->waiting);
    g_queue_push_tail_link(&client->waiting, &transfer->link);
    g_mutex_unlock(&client->lock);
    if (first)
        curl_multi_wakeup(client->multi);

    g_mutex_lock(&transfer->lock);
    while (!transfer->done)
        g_cond_wait(&transfer->ended, &transfer->lock);
    g_mutex_unlock(&transfer->lock);
}

static bool may_pass(CURLcode code)
{
    return code == CURLE_COULDNT_CONNECT || code == CURLE_OPERATION_TIMEDOUT ||
           code == CURLE_SEND_ERROR || code == CURLE_RECV_ERROR || code == CURLE_GOT_NOTHING ||
           code == CURLE_PARTIAL_FILE || code == CURLE_HTTP2 || code == CURLE_HTTP2_STREAM;
}

static enum transfer_result judge(const struct transfer *transfer, ponder_error *err)
{
    if (transfer->ending == ENDED_BY_SINK ||
        (transfer->ending == ENDED_BY_CURL && transfer->code == CURLE_OK))
        return TRANSFER_DONE;
    if (!cancel_check(transfer->cancel, err))
        return TRANSFER_FAILED;

    g_autofree char *url = http_url_display(transfer->request->url);
    if (transfer->ending == ENDED_BY_SIZE) {
        g_autofree char *limit = g_format_size(body_limit(transfer->request));
        error_set(err, PONDER_ERROR_NETWORK, "%s: the response is larger than %s", url, limit);
        return TRANSFER_FAILED;
    }
    if (transfer->ending == ENDED_BY_SILENCE)
        error_set(err, PONDER_ERROR_NETWORK, "%s: timed out after %g seconds of silence", url,
                  silence_limit(transfer->request));
    else if (transfer->code == CURLE_PEER_FAILED_VERIFICATION)
        error_set(err, PONDER_ERROR_NETWORK,
                  "%s: %s; to trust a private authority, name its certificate in SSL_CERT_FILE",
                  url, transfer->detail);
    else
        error_set(err, PONDER_ERROR_NETWORK, "%s: %s", url,
                  *transfer->detail ? transfer->detail : curl_easy_strerror(transfer->code));
    bool passing = transfer->ending == ENDED_BY_SILENCE || may_pass(transfer->code);
    return passing && !transfer->sunk ? TRANSFER_TRY_AGAIN : TRANSFER_FAILED;
}

enum transfer_result http_transfer(http_client *client, const struct http_request *request,
                                   http_response *response, const ponder_cancel *cancel,
                                   ponder_error *err)
{
    struct transfer transfer = {.request = request, .response = response, .cancel = cancel};
    transfer.link.data = &transfer;
    transfer.easy = curl_easy_init();
    transfer.headers = list_headers(request);
    g_mutex_init(&transfer.lock);
    g_cond_init(&transfer.ended);
    configure(&transfer);
    submit_and_wait(client, &transfer);

    char *location = NULL;
    curl_easy_getinfo(transfer.easy, CURLINFO_REDIRECT_URL, &location);
    response->location = g_strdup(location);

    curl_easy_cleanup(transfer.easy);
    curl_slist_free_all(transfer.headers);
    g_mutex_clear(&transfer.lock);
    g_cond_clear(&transfer.ended);
    return judge(&transfer, err);
}
