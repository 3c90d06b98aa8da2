#include "knowledge/opensearch_index.h"

#include <string.h>

#include "base/environment.h"
#include "base/error.h"

#define RETRIES 3
#define SLOW_SILENCE_SECONDS 3600.0

/* The analyser follows the base's own: case and accents fold, English and Russian are stemmed,
 * ideographs go in pairs, and C, C++ and C# differ. Backquotes stand for double quotes. */
static const char LAYOUT[] =
    "{`settings`: {`analysis`: {"
    "  `char_filter`: {"
    "    `yo`: {`type`: `mapping`, `mappings`: [`ё=>е`, `Ё=>Е`]},"
    "    `plus`: {`type`: `pattern_replace`, `pattern`: `(?<=[A-Za-z])[+][+]`,"
    "             `replacement`: `plusplus`},"
    "    `sharp`: {`type`: `pattern_replace`, `pattern`: `(?<=[A-Za-z])#(?![A-Za-z])`,"
    "              `replacement`: `sharp`}},"
    "  `filter`: {"
    "    `ideographs`: {`type`: `cjk_bigram`, `output_unigrams`: true},"
    "    `possessive`: {`type`: `stemmer`, `language`: `possessive_english`},"
    "    `english`: {`type`: `stemmer`, `language`: `porter2`},"
    "    `russian`: {`type`: `stemmer`, `language`: `russian`}},"
    "  `analyzer`: {`default`: {"
    "    `char_filter`: [`yo`, `plus`, `sharp`], `tokenizer`: `standard`,"
    "    `filter`: [`cjk_width`, `lowercase`, `ideographs`, `possessive`, `asciifolding`,"
    "               `english`, `russian`]}}}},"
    " `mappings`: {"
    "  `_meta`: {`ponder`: " G_STRINGIFY(
        OPENSEARCH_LAYOUT_VERSION) "}, `dynamic`: false,"
                                   "  `properties`: {"
                                   "    `kind`: {`type`: `keyword`}, `id`: {`type`: `keyword`, "
                                   "`ignore_above`: 8000},"
                                   "    `title`: {`type`: `text`}, `text`: {`type`: `text`}, "
                                   "`page`: {`type`: `keyword`},"
                                   "    `origin`: {`type`: `keyword`}, `position`: {`type`: "
                                   "`long`}, `run`: {`type`: `long`},"
                                   "    `details`: {`type`: `object`, `enabled`: false}}}}";

static char *with_credentials(const char *url, const char *user, const char *password)
{
    const char *host = strstr(url, "://") + strlen("://");
    g_autofree char *escaped_user = g_uri_escape_string(user, NULL, FALSE);
    g_autofree char *escaped_password = g_uri_escape_string(password, NULL, FALSE);
    return g_strdup_printf("%.*s%s:%s@%s", (int)(host - url), url, escaped_user, escaped_password,
                           host);
}

bool opensearch_index_init(opensearch_index *index, const char *url, ponder_error *err)
{
    *index = (opensearch_index){0};
    if (strchr(url, '@'))
        return error_set(err, PONDER_ERROR_INPUT,
                         "leave the credentials out of OpenSearch's URL, and set "
                         "PONDER_OPENSEARCH_USER and PONDER_OPENSEARCH_PASSWORD");
    if (!http_url_check(url, err))
        return false;
    g_autofree char *path = http_url_path(url);
    if (!*path || strpbrk(url, "?#") || strrchr(path, '/')[1] == '_')
        return error_set(err, PONDER_ERROR_INPUT,
                         "OpenSearch's URL must end with the name of an index, as "
                         "http://localhost:9200/notes does");

    const char *user = environment_get("PONDER_OPENSEARCH_USER");
    const char *password = environment_get("PONDER_OPENSEARCH_PASSWORD");
    if (!user != !password)
        return error_set(err, PONDER_ERROR_INPUT,
                         "set both PONDER_OPENSEARCH_USER and PONDER_OPENSEARCH_PASSWORD, or "
                         "neither");
    index->display = http_url_with_path(url, path);
    index->url = user ? with_credentials(index->display, user, password) : g_strdup(index->display);
    if (user) {
        g_autofree char *both = g_strconcat(user, ":", password, NULL);
        index->token = g_base64_encode((const guchar *)both, strlen(both));
    }
    index->client = http_client_new();
    return true;
}

void opensearch_index_clear(opensearch_index *index)
{
    http_client_free(index->client);
    g_free(index->url);
    g_free(index->display);
    g_free(index->token);
    g_free(index->name);
}

static bool refuse(const opensearch_index *index, const struct http_request *request,
                   http_response *response, ponder_error *err)
{
    /* The server's own words for these name the user. */
    if (response->status == 401 || response->status == 403)
        return error_set(err, PONDER_ERROR_STORE,
                         "%s refused access (%ld); check PONDER_OPENSEARCH_USER and "
                         "PONDER_OPENSEARCH_PASSWORD, and that the index is not read-only",
                         index->display, response->status);
    if (index->token)
        g_string_replace(response->body, index->token, "[hidden]", 0);
    return http_refusal(request, response, PONDER_ERROR_STORE, err);
}

static bool is_partial(const json_t *reply)
{
    return json_is_true(json_object_get(reply, "timed_out")) ||
           json_integer_value(json_object_get(json_object_get(reply, "_shards"), "failed")) > 0 ||
           json_array_size(json_object_get(reply, "failures")) > 0;
}

json_t *opensearch_send(const opensearch_index *index, struct opensearch_call call,
                        const ponder_cancel *cancel, ponder_error *err)
{
    static const char *const lines_type[] = {"Content-Type: application/x-ndjson", NULL};
    g_autoptr(json_t) body = call.body;
    g_autofree char *text = body ? json_dumps(body, JSON_COMPACT) : NULL;
    g_autofree char *url = g_strconcat(index->url, call.path, NULL);
    struct http_request request = {
        .url = url,
        .method = call.method ? call.method : "POST",
        .body = call.lines ? call.lines : text,
        .headers = call.lines ? lines_type : NULL,
        .stay_on_host = true,
        .silence_seconds = call.slow ? SLOW_SILENCE_SECONDS : 0,
        .retries = RETRIES,
    };
    g_auto(http_response) response = {0};
    if (!http_send(index->client, &request, &response, cancel, err))
        return NULL;

    g_autoptr(json_t) reply =
        json_loadb(response.body->str, response.body->len, JSON_ALLOW_NUL, NULL);
    const char *type = json_get_string(json_object_get(reply, "error"), "type");
    if (type && g_strcmp0(type, call.tolerated) == 0)
        return g_steal_pointer(&reply);
    if (response.status / 100 != 2)
        refuse(index, &request, &response, err);
    else if (!json_is_object(reply))
        error_set(err, PONDER_ERROR_STORE, "%s does not answer as OpenSearch does", index->display);
    else if (is_partial(reply))
        error_set(err, PONDER_ERROR_STORE, "only part of %s answered; check the cluster's health",
                  index->display);
    else
        return g_steal_pointer(&reply);
    return NULL;
}

static json_t *get_mapping(const opensearch_index *index, const char *tolerated,
                           const ponder_cancel *cancel, ponder_error *err)
{
    struct opensearch_call call = {.method = "GET", .path = "/_mapping", .tolerated = tolerated};
    return opensearch_send(index, call, cancel, err);
}

static json_t *get_or_create_mapping(const opensearch_index *index, const ponder_cancel *cancel,
                                     ponder_error *err)
{
    g_autoptr(json_t) found = get_mapping(index, "index_not_found_exception", cancel, err);
    if (!found || !json_get_string(json_object_get(found, "error"), "type"))
        return g_steal_pointer(&found);

    g_autofree char *layout = g_strdelimit(g_strdup(LAYOUT), "`", '"');
    struct opensearch_call call = {.method = "PUT",
                                   .path = "",
                                   .body = json_loads(layout, 0, NULL),
                                   .tolerated = "resource_already_exists_exception"};
    g_autoptr(json_t) created = opensearch_send(index, call, cancel, err);
    return created ? get_mapping(index, NULL, cancel, err) : NULL;
}

json_t *opensearch_describe(opensearch_index *index, bool create, const ponder_cancel *cancel,
                            ponder_error *err)
{
    g_autoptr(json_t) indexes =
        create ? get_or_create_mapping(index, cancel, err) : get_mapping(index, NULL, cancel, err);
    if (!indexes)
        return NULL;
    void *first = json_object_iter(indexes);
    const json_t *mappings = json_object_get(json_object_iter_value(first), "mappings");
    if (!mappings) {
        error_set(err, PONDER_ERROR_STORE, "%s is not an OpenSearch index", index->display);
        return NULL;
    }

    const char *name;
    json_t *described;
    json_object_foreach (indexes, name, described) {
        const json_t *meta = json_object_get(json_object_get(described, "mappings"), "_meta");
        json_int_t version = json_integer_value(json_object_get(meta, "ponder"));
        if (version > OPENSEARCH_LAYOUT_VERSION) {
            error_set(err, PONDER_ERROR_STORE, "%s was made by a newer ponder; upgrade to use it",
                      index->display);
            return NULL;
        }
        index->ours |= version > 0;
    }
    if (index->ours && json_object_size(indexes) > 1) {
        error_set(err, PONDER_ERROR_INPUT, "%s stands for several indexes; name each by itself",
                  index->display);
        return NULL;
    }
    index->name = g_strdup(json_object_iter_key(first));
    json_t *fields = json_object_get(mappings, "properties");
    return fields ? json_incref(fields) : json_object();
}

json_t *opensearch_committed(const opensearch_index *index, json_t *query)
{
    return json_pack("{s{so s{s{s{ss ss ss}}}}}", "bool", "must", query, "must_not", "terms", "run",
                     "index", index->name, "id", OPENSEARCH_STATE_ID, "path", "pending");
}

json_t *opensearch_term(const char *field, const char *value)
{
    return json_pack("{s{ss}}", "term", field, value);
}

json_t *opensearch_hits(const json_t *reply)
{
    return json_object_get(json_object_get(reply, "hits"), "hits");
}

char *opensearch_key(const char *text)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}
