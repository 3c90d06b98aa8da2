/* The client's threads, each of which drives a lane of transfers through one libcurl multi handle.
 * A caller sleeps until its transfer ends: the thread watches the clocks and the cancellations for
 * all of them, so a thousand waiting requests cost no wake-ups. */
#include "base/http_transfer.h"

#include <curl/curl.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#include "base/cancel.h"
#include "base/environment.h"
#include "base/error.h"

#define CONNECT_TIMEOUT_MS 10000L
#define MAX_HEADER_BYTES (1 << 20)
/* libcurl looks at every transfer and connection of a multi handle for each event on any of them,
 * so a crowd is split into lanes. */
#define LANE_TRANSFERS 64
#define LANE_IDLE_CONNECTIONS 512L
#define REPLY_BUFFER_BYTES (4L << 10)
#define DOWNLOAD_BUFFER_BYTES (256L << 10)

struct lane {
    atomic_int transfers; /* waiting or running */
    CURLM *multi;
    GThread *thread;
    GQueue running; /* the thread's own */

    GMutex lock;
    GQueue waiting;
    bool closing;
};

struct http_client {
    GMutex lock;
    GPtrArray *lanes;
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

/* ---- A lane's thread ---- */

/* Taking an unfinished transfer from the multi handle closes its connection. */
static void finish(struct lane *lane, struct transfer *transfer)
{
    curl_multi_remove_handle(lane->multi, transfer->easy);
    g_queue_unlink(&lane->running, &transfer->link);
    lane->transfers--;
    g_mutex_lock(&transfer->lock);
    transfer->done = true;
    g_cond_signal(&transfer->ended);
    g_mutex_unlock(&transfer->lock);
}

/* Returns false once the client is closing. */
static bool start_waiting(struct lane *lane)
{
    g_mutex_lock(&lane->lock);
    GQueue waiting = lane->waiting;
    g_queue_init(&lane->waiting);
    bool closing = lane->closing;
    g_mutex_unlock(&lane->lock);

    for (GList *link; (link = g_queue_pop_head_link(&waiting));) {
        struct transfer *transfer = link->data;
        transfer->last_byte_seconds = clock_seconds();
        g_queue_push_tail_link(&lane->running, link);
        if (curl_multi_add_handle(lane->multi, transfer->easy) != CURLM_OK) {
            transfer->code = CURLE_FAILED_INIT;
            finish(lane, transfer);
        }
    }
    return !closing;
}

static void collect_ended(struct lane *lane)
{
    int left = 0;
    for (CURLMsg *message; (message = curl_multi_info_read(lane->multi, &left));) {
        char *data = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &data);
        struct transfer *transfer = (struct transfer *)data;
        transfer->code = message->data.result;
        finish(lane, transfer);
    }
}

static void end_overdue(struct lane *lane)
{
    double now = clock_seconds();
    for (GList *link = lane->running.head; link;) {
        struct transfer *transfer = link->data;
        link = link->next;
        if (cancel_state(transfer->cancel) != CANCEL_NONE)
            transfer->ending = ENDED_BY_CANCEL;
        else if (now - transfer->last_byte_seconds > silence_limit(transfer->request))
            transfer->ending = ENDED_BY_SILENCE;
        else
            continue;
        finish(lane, transfer);
    }
}

static void *drive(void *data)
{
    struct lane *lane = data;

    /* A write to a closed connection must fail, and not kill the program that we are part of. */
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, NULL);

    while (start_waiting(lane)) {
        int running = 0;
        curl_multi_perform(lane->multi, &running);
        collect_ended(lane);
        end_overdue(lane);
        curl_multi_poll(lane->multi, NULL, 0, lane->running.head ? CANCEL_POLL_MS : G_MAXINT, NULL);
    }
    return NULL;
}

static struct lane *lane_new(void)
{
    struct lane *lane = g_new0(struct lane, 1);
    g_mutex_init(&lane->lock);
    lane->multi = curl_multi_init();
    /* By default the pool shrinks with the load, and each burst would have to connect anew. */
    curl_multi_setopt(lane->multi, CURLMOPT_MAXCONNECTS, LANE_IDLE_CONNECTIONS);
    lane->thread = g_thread_new("ponder-http", drive, lane);
    return lane;
}

static void lane_free(void *data)
{
    struct lane *lane = data;
    g_mutex_lock(&lane->lock);
    lane->closing = true;
    g_mutex_unlock(&lane->lock);
    curl_multi_wakeup(lane->multi);
    g_thread_join(lane->thread);
    curl_multi_cleanup(lane->multi);
    g_mutex_clear(&lane->lock);
    g_free(lane);
}

http_client *http_client_new(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    http_client *client = g_new(http_client, 1);
    g_mutex_init(&client->lock);
    client->lanes = g_ptr_array_new_with_free_func(lane_free);
    return client;
}

void http_client_free(http_client *client)
{
    if (!client)
        return;
    g_ptr_array_unref(client->lanes);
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
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE,
                     request->uncompressed ? DOWNLOAD_BUFFER_BYTES : REPLY_BUFFER_BYTES);
    if (!request->uncompressed)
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

/* Takes a place in the first lane with room, which has the most connections open. */
static struct lane *join_lane(http_client *client)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&client->lock);
    for (guint i = 0;; i++) {
        if (i == client->lanes->len)
            g_ptr_array_add(client->lanes, lane_new());
        struct lane *lane = client->lanes->pdata[i];
        if (lane->transfers < LANE_TRANSFERS) {
            lane->transfers++;
            return lane;
        }
    }
}

static void submit_and_wait(struct lane *lane, struct transfer *transfer)
{
    g_mutex_lock(&lane->lock);
    bool first = g_queue_is_empty(&lane->waiting);
    g_queue_push_tail_link(&lane->waiting, &transfer->link);
    g_mutex_unlock(&lane->lock);
    if (first)
        curl_multi_wakeup(lane->multi);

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
    submit_and_wait(join_lane(client), &transfer);

    char *location = NULL;
    curl_easy_getinfo(transfer.easy, CURLINFO_REDIRECT_URL, &location);
    response->location = g_strdup(location);

    curl_easy_cleanup(transfer.easy);
    curl_slist_free_all(transfer.headers);
    g_mutex_clear(&transfer.lock);
    g_cond_clear(&transfer.ended);
    return judge(&transfer, err);
}
