/* Getting to know a server. */
#include "model/remote_server.h"

#include <string.h>

#include "base/cancel.h"
#include "base/error.h"
#include "model/remote_body.h"
#include "model/remote_wire.h"

#define LIST_TIMEOUT_SECONDS 30
#define DEFAULT_SLOTS 256
/* Ollama queues all but a few requests, and a queued one only uses up its time-out. */
#define OLLAMA_SLOTS 4
#define LEAST_TOKEN_PERCENT 55

char *server_base_url(const char *typed, ponder_error *err)
{
    g_autofree char *given = g_strstrip(g_strdup(typed));
    g_autofree char *plain = g_strconcat("http://", given, NULL);
    /* For another machine, a guess of http would send the key and the text unencrypted. */
    const char *url = !strstr(given, "://") && http_url_is_loopback(plain) ? plain : given;
    if (!http_url_check(url, err))
        return NULL;

    g_autofree char *path = http_url_path(url);
    if (!*path)
        return http_url_with_path(url, "/v1");
    char *version = g_strrstr(path, "/v1/");
    if (g_str_has_suffix(path, "/chat/completions"))
        path[strlen(path) - strlen("/chat/completions")] = '\0';
    else if (version &&
             (g_str_equal(version, "/v1/models") || g_str_equal(version, "/v1/completions")))
        version[strlen("/v1")] = '\0';
    return http_url_with_path(url, path);
}

void server_init(struct server *server, const char *url, const struct server_settings *settings)
{
    *server = (struct server){.settings = settings,
                              .url = g_strdup(url),
                              .slots = DEFAULT_SLOTS,
                              .least_token_percent = LEAST_TOKEN_PERCENT,
                              .tried_tokens = SHORT_PROMPT_TOKENS};
    server->shown = http_url_display(server->url);
    g_mutex_init(&server->asking);
}

void server_clear(struct server *server)
{
    g_mutex_clear(&server->asking);
    g_free(server->url);
    g_free(server->shown);
    g_free(server->model);
    g_free(server->fingerprint);
}

const char *server_software(const struct server *server)
{
    static const char *const NAMES[] = {[DIALECT_OPENAI] = "OpenAI-compatible",
                                        [DIALECT_LLAMA_CPP] = "llama-server",
                                        [DIALECT_VLLM] = "vLLM",
                                        [DIALECT_SGLANG] = "SGLang",
                                        [DIALECT_OLLAMA] = "Ollama"};
    return NAMES[server->dialect];
}

/* ---- One exchange ---- */

static char *endpoint_url(const struct server *server, const char *path)
{
    g_autofree char *base = http_url_path(server->url);
    if (*path == '/' && g_str_has_suffix(base, "/v1"))
        base[strlen(base) - strlen("/v1")] = '\0';
    g_autofree char *whole = g_build_path("/", "/", base, path, NULL);
    return http_url_with_path(server->url, whole);
}

static const char *advice(const struct server *server, long status, bool is_json)
{
    if (status == 401 || status == 403)
        return server->settings->api_key ? "; check the key" : "; put its key in PONDER_API_KEY";
    if (!is_json && (status == 200 || status == 404 || status == 405))
        return "; the URL of an OpenAI-compatible server mostly ends in /v1";
    return "";
}

bool server_send(const struct server *server, const char *path, json_t *body, json_t **reply,
                 struct call *call)
{
    const struct server_settings *settings = server->settings;
    g_autofree char *url = endpoint_url(server, path);
    g_autofree char *text = body ? json_dumps(body, JSON_COMPACT | JSON_REAL_PRECISION(12)) : NULL;
    json_decref(body); /* the tree is several times the size of the text, and the wait is long */
    double seconds =
        text ? settings->timeout_seconds : MIN(settings->timeout_seconds, LIST_TIMEOUT_SECONDS);
    struct http_request request = {.url = url,
                                   .body = text,
                                   .bearer = settings->api_key,
                                   .timeout_seconds = seconds,
                                   .silence_seconds = 2 * seconds};
    g_auto(http_response) response = {0};
    bool sent = http_send(settings->client, &request, &response, call->cancel, &call->error);
    call->status = sent ? response.status : 0;
    *reply = sent ? remote_parse_body(&response) : NULL;
    call->wait_seconds = http_retry_seconds(&response, call->attempt);
    call->transient = !sent && call->error.status == PONDER_ERROR_NETWORK && !response.location;
    const json_t *error = remote_find_error(*reply);
    if (!sent || (call->status == 200 && json_is_object(*reply) && !error))
        return sent;

    /* An error inside a 200 carries the status that it should have had, or is taken as a 500. */
    double code = json_number_value(json_object_get(error, "code"));
    if (call->status == 200 && error)
        call->status = code >= 400 && code < 600 ? (long)code : 500;
    call->transient =
        http_is_transient(call->status) && !strstr(response.body->str, "insufficient_quota");
    if (error) { /* it may have been one event among many */
        g_autofree char *dumped = json_dumps(*reply, JSON_COMPACT);
        g_string_assign(response.body, dumped);
    }
    http_refusal(&request, &response, PONDER_ERROR_MODEL, &call->error);
    return error_set(&call->error, PONDER_ERROR_MODEL, "%s%s", call->error.message,
                     advice(server, call->status, *reply != NULL));
}

/* ---- What it is, and what it serves ---- */

/* For what not every server offers: a refusal leaves `reply` NULL, and is no failure. */
static bool look_up(const struct server *server, const char *path, json_t **reply,
                    struct call *call)
{
    if (server_send(server, path, NULL, reply, call))
        return true;
    g_clear_pointer(reply, json_decref);
    call->transient &= call->status == 0;
    return call->status != 0;
}

static const json_t *find_model(const json_t *list, const char *key, const char *name)
{
    g_autofree char *tagged = g_strconcat(name, ":latest", NULL);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *id = json_get_string(json_array_get(list, i), key);
        if (g_strcmp0(id, name) == 0 || g_strcmp0(id, tagged) == 0)
            return json_array_get(list, i);
    }
    return NULL;
}

static bool choose_model(struct server *server, const json_t *list, struct call *call)
{
    const char *only =
        json_array_size(list) == 1 ? json_get_string(json_array_get(list, 0), "id") : NULL;
    g_free(server->model);
    server->model = g_strdup(server->settings->model ? server->settings->model : only);
    if (server->model)
        return true;

    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *id = json_get_string(json_array_get(list, i), "id");
        g_string_append_printf(names, "%s%s", i ? ", " : ": ", id ? id : "?");
    }
    call->transient = false;
    return error_set(&call->error, PONDER_ERROR_INPUT, "name a model with -m; %s lists %zu%s",
                     server->shown, json_array_size(list), names->str);
}

static bool study_llama_cpp(struct server *server, struct call *call)
{
    g_autoptr(json_t) props = NULL;
    if (!look_up(server, "/props", &props, call))
        return false;
    server->dialect = DIALECT_LLAMA_CPP;
    server->context_tokens =
        wire_count(json_object_get(props, "default_generation_settings"), "n_ctx");
    if (wire_count(props, "total_slots"))
        server->slots = (int)wire_count(props, "total_slots");
    return true;
}

/* Ollama settles on a context only when it loads the model, which a chat of no messages does. */
static bool study_ollama(struct server *server, struct call *call)
{
    g_autoptr(json_t) version = NULL;
    if (!look_up(server, "/api/version", &version, call))
        return false;
    if (!json_get_string(version, "version"))
        return true;

    json_t *load = json_pack("{ss s[] sb}", "model", server->model, "messages", "stream", 0);
    if (server->settings->context_tokens)
        json_object_set_new(
            load, "options",
            json_pack("{sI}", "num_ctx", (json_int_t)server->settings->context_tokens));
    g_autoptr(json_t) loaded = NULL;
    g_autoptr(json_t) running = NULL;
    if (!server_send(server, "/api/chat", load, &loaded, call) ||
        !look_up(server, "/api/ps", &running, call))
        return false;

    const json_t *entry = find_model(json_object_get(running, "models"), "name", server->model);
    server->dialect = DIALECT_OLLAMA;
    server->slots = OLLAMA_SLOTS;
    server->context_tokens = wire_count(entry, "context_length");
    g_free(server->fingerprint);
    server->fingerprint = g_strdup(json_get_string(entry, "digest"));
    return true;
}

static bool study(struct server *server, struct call *call)
{
    g_autoptr(json_t) reply = NULL;
    /* A server need not list its models, if the user names one. */
    if (!server_send(server, "models", NULL, &reply, call)) {
        if (call->status == 0 || call->status == 401 || (call->transient && call->status != 500))
            return false;
        if (!server->settings->model) {
            call->transient = false;
            return error_prefix(&call->error, "no list of models, so name one with -m");
        }
    }
    const json_t *list = json_is_array(reply) ? reply : json_object_get(reply, "data");
    if (!choose_model(server, list, call))
        return false;

    const json_t *entry = find_model(list, "id", server->model);
    const json_t *sample = entry ? entry : json_array_get(list, 0);
    const char *owner = json_get_string(sample, "owned_by");
    const char *id = json_get_string(sample, "id");
    const char *root = json_get_string(entry, "root");
    g_free(server->fingerprint);
    if (g_strcmp0(owner, "llamacpp") == 0) {
        server->fingerprint = g_strdup_printf(
            "%s %.0f", id ? id : "",
            json_number_value(json_object_get(json_object_get(sample, "meta"), "size")));
        return study_llama_cpp(server, call);
    }
    server->fingerprint = g_strdup(root);
    server->context_tokens =
        MAX(wire_count(entry, "max_model_len"), wire_count(entry, "context_length"));
    if (g_strcmp0(owner, "vllm") == 0)
        server->dialect = DIALECT_VLLM;
    else if (g_strcmp0(owner, "sglang") == 0)
        server->dialect = DIALECT_SGLANG;
    else if (id && strchr(id, ':')) /* as in each of Ollama's names */
        return study_ollama(server, call);
    return true;
}

bool server_lock_asking(struct server *server, struct call *call)
{
    while (!g_mutex_trylock(&server->asking))
        if (!cancel_sleep(call->cancel, 0.005, &call->error))
            return false;
    return true;
}

bool server_identify(struct server *server, struct call *call)
{
    if (server->known)
        return true;
    if (!server_lock_asking(server, call))
        return false;
    bool known = server->known || study(server, call);
    server->known = known;
    g_mutex_unlock(&server->asking);
    return known;
}

/* ---- What it can do ---- */

/* Whether a reply can be begun for the model depends on the chat template as well as the server,
 * and a server that cannot do it may not say so. Any model goes on from this start with a comma,
 * and none opens a new reply with one. */
static bool try_prefill(struct server *server, struct call *call)
{
    static const char START[] = "1, 2, 3, 4";
    const struct message count = {ROLE_USER, "Count from 1 to 9, with commas."};
    struct query query = {.messages = &count, .n_messages = 1, .prefill = START, .max_tokens = 3};
    g_auto(completion) result = {0};
    if (!server_complete(server, &query, &result, call)) {
        /* A template that raises an exception comes back from some servers as a 500. */
        bool refused = !call->transient || (call->status == 500 && call->attempt > 0);
        if (!refused || call->error.status != PONDER_ERROR_MODEL)
            return false;
        call->transient = false;
        server->prefill = PREFILL_NONE;
    } else if (*result.text == ',') {
        server->prefill = PREFILL_PLAIN;
    } else {
        /* A new reply cannot have come so far in three tokens, unless it ignores the cap too. */
        bool echoed = g_str_has_prefix(result.text, START) && result.tokens <= query.max_tokens;
        server->prefill = echoed ? PREFILL_ECHOED : PREFILL_NONE;
    }
    return true;
}

bool server_can_prefill(struct server *server, bool *can, struct call *call)
{
    if (server->prefill == PREFILL_UNKNOWN) {
        if (!server_lock_asking(server, call))
            return false;
        bool tried = server->prefill != PREFILL_UNKNOWN || try_prefill(server, call);
        g_mutex_unlock(&server->asking);
        if (!tried)
            return false;
    }
    *can = server->prefill != PREFILL_NONE && !(server->quirks & QUIRK_THINKS);
    return true;
}

bool server_can_force(const struct server *server)
{
    return server->dialect != DIALECT_OPENAI && server->dialect != DIALECT_OLLAMA &&
           !(server->quirks & (QUIRK_NO_PATTERN | QUIRK_THINKS));
}
