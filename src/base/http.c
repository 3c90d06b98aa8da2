/* What the client does around a transfer: checks, redirects, retries and error messages. */
#include "base/http.h"

#include <curl/curl.h>
#include <math.h>
#include <string.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/http_transfer.h"
#include "base/json.h"
#include "base/random.h"
#include "base/text.h"

#define MAX_REDIRECTS 10
#define MAX_EXPLANATION_BYTES 300

void http_response_clear(http_response *response)
{
    if (response->body)
        g_string_free(response->body, TRUE);
    if (response->headers)
        g_hash_table_unref(response->headers);
    g_free(response->location);
    *response = (http_response){0};
}

static void response_reset(http_response *response)
{
    http_response_clear(response);
    response->body = g_string_new(NULL);
    response->headers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

const char *http_header(const http_response *response, const char *name)
{
    return response->headers ? g_hash_table_lookup(response->headers, name) : NULL;
}

bool http_is_transient(long status)
{
    return status == 408 || status == 409 || status == 429 ||
           (status >= 500 && status != 501 && status != 505);
}

static bool read_number(const char *text, double *number)
{
    char *end = NULL;
    *number = text ? g_ascii_strtod(text, &end) : -1;
    return *number >= 0 && end != text && !*end;
}

double http_retry_seconds(const http_response *response, int attempt)
{
    double asked = 0;
    if (read_number(http_header(response, "retry-after-ms"), &asked))
        return asked / 1e3;
    const char *after = http_header(response, "retry-after");
    if (read_number(after, &asked))
        return asked;
    time_t date = after ? curl_getdate(after, NULL) : -1;
    if (date > 0)
        return fmax(0, difftime(date, time(NULL)));

    /* The jitter keeps requests that failed together from coming back together. */
    double jitter = random_uniform((uint64_t)g_get_monotonic_time(), (uintptr_t)response);
    return fmin(8, ldexp(0.5, attempt)) * (1 - jitter / 4);
}

static bool fits_header(const char *text)
{
    for (; text && *text; text++)
        if (g_ascii_iscntrl(*text))
            return false;
    return true;
}

static bool check_request(const struct http_request *request, ponder_error *err)
{
    if (!fits_header(request->bearer))
        return error_set(err, PONDER_ERROR_INPUT,
                         "the key holds a line break or another control character");
    bool fits = fits_header(request->user_agent);
    for (const char *const *header = request->headers; header && *header; header++)
        fits &= fits_header(*header);
    if (!fits)
        return error_set(err, PONDER_ERROR_INPUT,
                         "a header holds a line break or another control character");
    return http_url_check(request->url, err);
}

/* Why `hop` may not go on to `location`, or NULL if it may. */
static const char *redirect_fault(const struct http_request *hop, const char *location)
{
    g_autofree char *from = http_url_origin(hop->url);
    g_autofree char *to = http_url_origin(location);
    if (!to)
        return "which is not an http or https URL";
    if (g_str_has_prefix(from, "https:") && !g_str_has_prefix(to, "https:"))
        return "which is not encrypted";
    if (hop->body && !g_str_equal(from, to))
        return "and your text goes only where you send it; give that URL if you trust it";
    return NULL;
}

static enum transfer_result follow(http_client *client, const struct http_request *request,
                                   http_response *response, const ponder_cancel *cancel,
                                   ponder_error *err)
{
    struct http_request hop = *request;
    g_autofree char *url = NULL;
    for (int redirects = 0;; redirects++) {
        response_reset(response);
        enum transfer_result result = http_transfer(client, &hop, response, cancel, err);
        if (result != TRANSFER_DONE || !response->location)
            return result;

        bool same_origin = http_url_same_origin(hop.url, response->location);
        if (!same_origin && request->stay_on_host)
            return TRANSFER_DONE;
        const char *fault = redirects == MAX_REDIRECTS ? "and so on without end"
                                                       : redirect_fault(&hop, response->location);
        if (fault) {
            g_autofree char *from = http_url_display(request->url);
            g_autofree char *to = http_url_display(response->location);
            error_set(err, PONDER_ERROR_NETWORK, "%s redirects to %s, %s", from, to, fault);
            return TRANSFER_FAILED;
        }
        if (!same_origin)
            hop.bearer = NULL;
        g_free(url);
        hop.url = url = g_steal_pointer(&response->location);
    }
}

bool http_send(http_client *client, const struct http_request *request, http_response *response,
               const ponder_cancel *cancel, ponder_error *err)
{
    response_reset(response);
    if (!check_request(request, err) || !cancel_check(cancel, err))
        return false;

    for (int attempt = 0;; attempt++) {
        ponder_error failure = {0};
        enum transfer_result result = follow(client, request, response, cancel, &failure);
        bool transient = result == TRANSFER_TRY_AGAIN ||
                         (result == TRANSFER_DONE && http_is_transient(response->status));
        bool again = transient && attempt < request->retries;
        double wait = again ? http_retry_seconds(response, attempt) : INFINITY;
        if (wait > HTTP_MAX_RETRY_AFTER_SECONDS)
            return result == TRANSFER_DONE || error_copy(err, &failure);
        if (!cancel_sleep(cancel, wait, err))
            return false;
    }
}

static const char *json_explanation(const json_t *root)
{
    const json_t *error = json_object_get(root, "error");
    const char *found[] = {json_get_string(error, "message"), json_get_string(error, "reason"),
                           json_get_string(error, "info"),    json_string_value(error),
                           json_get_string(root, "message"),  json_get_string(root, "detail")};
    for (size_t i = 0; i < G_N_ELEMENTS(found); i++)
        if (found[i])
            return found[i];
    return NULL;
}

static void hide(GString *text, const char *secret)
{
    if (secret && *secret)
        g_string_replace(text, secret, "[hidden]", 0);
}

bool http_refusal(const struct http_request *request, const http_response *response,
                  ponder_status status, ponder_error *err)
{
    g_autoptr(json_t) root = json_loads(response->body->str, 0, NULL);
    const char *explanation = json_explanation(root);
    /* Dumping undoes any escapes that would keep a secret from being recognised. */
    g_autofree char *dumped = root && !explanation ? json_dumps(root, JSON_COMPACT) : NULL;
    if (!explanation)
        explanation = dumped ? dumped : response->body->str;
    g_autoptr(GString) text = g_string_new(*explanation == '<' ? "a web page" : explanation);

    g_autofree char *password = http_url_password(request->url);
    hide(text, request->bearer);
    hide(text, password);
    g_autofree char *line = text_one_line(text->str, MAX_EXPLANATION_BYTES);
    g_autofree char *url = http_url_display(request->url);
    return error_set(err, status, "%s answered %ld%s%s", url, response->status, *line ? ": " : "",
                     line);
}
