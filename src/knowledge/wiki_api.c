#include "knowledge/wiki_api.h"

#include <math.h>
#include <string.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/http.h"

#define MAX_IN_FLIGHT 3
#define ATTEMPTS 4
#define TIMEOUT_SECONDS 60.0
#define CACHE_BYTES ((size_t)64 << 20)
/* A server that runs for days must come to see an edited page. */
#define CACHE_SECONDS 3600.0

struct cached {
    char *url;
    char *body;
    size_t bytes;
    double time;
};

struct wiki_api {
    http_client *client;
    wiki_site site;

    GMutex lock;
    GCond changed;
    GHashTable *replies; /* URL to struct cached */
    GQueue by_age;       /* owns them */
    size_t cached_bytes;
    GHashTable *in_flight; /* URLs */
    double *start_times;   /* a ring: when each of the latest requests left */
    uint64_t n_started;
    double paused_until; /* the wiki asked for quiet */
};

static void cached_free(void *data)
{
    struct cached *cached = data;
    g_free(cached->url);
    g_free(cached->body);
    g_free(cached);
}

wiki_api *wiki_api_new(const wiki_site *site)
{
    wiki_api *api = g_new0(wiki_api, 1);
    api->client = http_client_new();
    api->site = *site;
    api->site.url = g_strdup(site->url);
    api->site.user_agent = g_strdup(site->user_agent);
    g_mutex_init(&api->lock);
    g_cond_init(&api->changed);
    api->replies = g_hash_table_new(g_str_hash, g_str_equal);
    api->in_flight = g_hash_table_new(g_str_hash, g_str_equal);
    api->start_times = g_new(double, site->requests_per_window);
    return api;
}

void wiki_api_free(wiki_api *api)
{
    if (!api)
        return;
    http_client_free(api->client);
    wiki_site_clear(&api->site);
    g_mutex_clear(&api->lock);
    g_cond_clear(&api->changed);
    g_hash_table_unref(api->replies);
    g_queue_clear_full(&api->by_age, cached_free);
    g_hash_table_unref(api->in_flight);
    g_free(api->start_times);
    g_free(api);
}

/* The next three are called with the lock held. */

static void evict(wiki_api *api)
{
    struct cached *oldest;
    while ((oldest = g_queue_peek_head(&api->by_age)) &&
           (api->cached_bytes > CACHE_BYTES || clock_seconds() - oldest->time > CACHE_SECONDS)) {
        g_hash_table_remove(api->replies, oldest->url);
        api->cached_bytes -= oldest->bytes;
        cached_free(g_queue_pop_head(&api->by_age));
    }
}

static void remember(wiki_api *api, const char *url, const GString *body)
{
    struct cached *cached = g_new(struct cached, 1);
    *cached = (struct cached){g_strdup(url), g_strdup(body->str), body->len, clock_seconds()};
    g_hash_table_insert(api->replies, cached->url, cached);
    g_queue_push_tail(&api->by_age, cached);
    api->cached_bytes += cached->bytes;
}

static bool try_to_start(wiki_api *api, const char *url)
{
    double now = clock_seconds();
    unsigned limit = api->site.requests_per_window;
    if (now < api->paused_until || g_hash_table_size(api->in_flight) == MAX_IN_FLIGHT ||
        g_hash_table_contains(api->in_flight, url))
        return false;
    if (limit > 0) {
        double *slot = &api->start_times[api->n_started % limit];
        if (api->n_started >= limit && now < *slot + api->site.window_seconds)
            return false;
        *slot = now;
    }
    api->n_started++;
    g_hash_table_add(api->in_flight, (char *)url);
    return true;
}

/* Waits until the cache has the reply, which it puts in `*body`, or the request may be sent. */
static bool wait_for_turn(wiki_api *api, const char *url, char **body, const ponder_cancel *cancel,
                          ponder_error *err)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&api->lock);
    while (cancel_check(cancel, err)) {
        evict(api);
        const struct cached *cached = g_hash_table_lookup(api->replies, url);
        if (cached)
            *body = g_strdup(cached->body);
        if (cached || try_to_start(api, url))
            return true;
        g_cond_wait_until(&api->changed, &api->lock,
                          g_get_monotonic_time() + CANCEL_POLL_MS * G_TIME_SPAN_MILLISECOND);
    }
    return false;
}

/* `body` is NULL unless it is worth keeping. */
static void end_turn(wiki_api *api, const char *url, const GString *body, double pause_seconds)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&api->lock);
    g_hash_table_remove(api->in_flight, url);
    if (body)
        remember(api, url, body);
    api->paused_until = fmax(api->paused_until, clock_seconds() + pause_seconds);
    g_cond_broadcast(&api->changed);
}

static void explain(const struct http_request *request, const http_response *response,
                    const json_t *reply, ponder_error *err)
{
    g_autofree char *url = http_url_display(request->url);
    const char *code = json_get_string(json_object_get(reply, "error"), "code");
    if (g_strcmp0(code, "readapidenied") == 0) {
        error_set(err, PONDER_ERROR_STORE,
                  "%s can only be read after logging in; export its "
                  "pages and `ponder kb add` them",
                  url);
    } else if (response->location) {
        g_autofree char *target = http_url_display(response->location);
        error_set(err, PONDER_ERROR_NETWORK, "%s redirects to %s; name that if you trust it", url,
                  target);
    } else if (!code && (response->status == 200 || response->status == 404)) {
        error_set(err, PONDER_ERROR_INPUT,
                  "%s is not a MediaWiki API; the wiki's page "
                  "Special:Version gives the URL of its api.php",
                  url);
    } else {
        http_refusal(request, response, PONDER_ERROR_NETWORK, err);
        if (response->status == 429 || response->status == 403)
            error_prefix(err, "the wiki may want an address in PONDER_WIKI_CONTACT");
    }
}

/* How long the wiki should be left alone before the request is tried again, or -1 not to try. */
static double pause_after(const wiki_api *api, const http_response *response, const char *code,
                          int attempt)
{
    static const char *const busy_codes[] = {"maxlag", "ratelimited", "cirrussearch-too-busy-error",
                                             NULL};
    bool busy = response->status == 429 || (code && g_strv_contains(busy_codes, code));
    if (!busy && !http_is_transient(response->status))
        return -1;
    if (busy && !http_header(response, "retry-after"))
        return api->site.busy_seconds;
    return http_retry_seconds(response, attempt);
}

/* One attempt, in its turn. On failure `*again` says whether another may succeed. */
static json_t *send_once(wiki_api *api, const char *url, const char *tolerated, int attempt,
                         bool *again, const ponder_cancel *cancel, ponder_error *err)
{
    struct http_request request = {.url = url,
                                   .user_agent = api->site.user_agent,
                                   .stay_on_host = true,
                                   .timeout_seconds = TIMEOUT_SECONDS};
    g_auto(http_response) response = {0};
    ponder_error failure = {0};
    if (!http_send(api->client, &request, &response, cancel, &failure)) {
        *again = failure.status == PONDER_ERROR_NETWORK && attempt == 0;
        end_turn(api, url, NULL, 0);
        error_copy(err, &failure);
        return NULL;
    }

    /* A PHP file saved with a byte-order mark puts one before every reply. */
    while (g_str_has_prefix(response.body->str, "\uFEFF"))
        g_string_erase(response.body, 0, 3);
    g_autoptr(json_t) reply = json_loads(response.body->str, JSON_ALLOW_NUL, NULL);
    const char *code = json_get_string(json_object_get(reply, "error"), "code");
    bool answered = json_object_get(reply, "batchcomplete") || json_object_get(reply, "query") ||
                    json_object_get(reply, "parse");
    if (code ? g_strcmp0(code, tolerated) == 0 : answered && response.status == 200) {
        end_turn(api, url, response.body, 0);
        return g_steal_pointer(&reply);
    }

    double pause = pause_after(api, &response, code, attempt);
    *again = pause >= 0 && pause <= HTTP_MAX_RETRY_AFTER_SECONDS;
    end_turn(api, url, NULL, fmin(pause, HTTP_MAX_RETRY_AFTER_SECONDS));
    explain(&request, &response, reply, err);
    return NULL;
}

json_t *wiki_api_get(wiki_api *api, const char *parameters, const char *name, const char *value,
                     const char *tolerated, const ponder_cancel *cancel, ponder_error *err)
{
    g_autofree char *escaped = g_uri_escape_string(value, NULL, FALSE);
    g_autofree char *url =
        g_strdup_printf("%s%cformat=json&formatversion=2&%s&%s=%s", api->site.url,
                        strchr(api->site.url, '?') ? '&' : '?', parameters, name, escaped);
    ponder_error failure = {0};
    bool again = true;
    for (int attempt = 0; again && attempt < ATTEMPTS; attempt++) {
        g_autofree char *cached = NULL;
        if (!wait_for_turn(api, url, &cached, cancel, err))
            return NULL;
        json_t *reply = cached ? json_loads(cached, JSON_ALLOW_NUL, NULL)
                               : send_once(api, url, tolerated, attempt, &again, cancel, &failure);
        if (reply)
            return reply;
    }
    error_copy(err, &failure);
    return NULL;
}
