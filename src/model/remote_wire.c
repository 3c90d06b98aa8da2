/* Ollama is spoken to in its own dialect, since only there can it be told to refuse a prompt that
 * is too long rather than drop a part of it. */
#include "model/remote_wire.h"

#include <string.h>

#include "model/remote_text.h"

#define MAX_STOPS 4 /* OpenAI's limit */
#define TOP_LOGPROBS 20
#define FEW_LOGPROBS 5
#define BYTES_PER_TOKEN 5 /* on the high side, so that an estimate cuts nothing short */

const char *wire_path(const struct server *server)
{
    return server->dialect == DIALECT_OLLAMA ? "/api/chat" : "chat/completions";
}

/* ---- Requests ---- */

static void put(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value);
}

static void add_message(json_t *list, const char *role, const char *text)
{
    g_autofree char *safe = remote_defuse(text);
    json_array_append_new(list, json_pack("{ss ss}", "role", role, "content", safe));
}

static json_t *list_messages(const struct query *query, unsigned quirks)
{
    const struct message *messages = query->messages;
    json_t *list = json_array();
    size_t i = 0;
    if ((quirks & QUIRK_NO_SYSTEM_ROLE) && query->n_messages > 1 &&
        messages[0].role == ROLE_SYSTEM && messages[1].role == ROLE_USER) {
        g_autofree char *joined = g_strconcat(messages[0].text, "\n\n", messages[1].text, NULL);
        add_message(list, "user", joined);
        i = 2;
    }
    for (; i < query->n_messages; i++)
        add_message(list, ROLE_NAMES[messages[i].role], messages[i].text);
    if (query->prefill)
        add_message(list, "assistant", query->prefill);
    return list;
}

static json_t *list_strings(const char *const *strings, size_t most)
{
    json_t *list = json_array();
    for (size_t i = 0; i < most && strings[i]; i++)
        json_array_append_new(list, json_string(strings[i]));
    return list;
}

static json_t *choice_schema(const char *const *choices)
{
    return json_pack("{ss s{s{ss so}} s[s] sb}", "type", "object", "properties", "choice", "type",
                     "string", "enum", list_strings(choices, SIZE_MAX), "required", "choice",
                     "additionalProperties", 0);
}

static void put_sampling(json_t *to, const struct query *query, unsigned quirks)
{
    if (!(quirks & QUIRK_NO_TEMPERATURE))
        put(to, "temperature", json_real(query->temperature));
    if (!(quirks & QUIRK_NO_TOP_P))
        put(to, "top_p", json_real(query->top_p > 0 ? query->top_p : 1));
    /* Every server takes 31 bits; to some, all ones in 32 means no seed. */
    if (!(quirks & QUIRK_NO_SEED))
        put(to, "seed", json_integer((json_int_t)((query->seed ^ query->seed >> 32) & INT32_MAX)));
    /* A stop would end the reasoning too. */
    if (query->stops && *query->stops && !(quirks & (QUIRK_NO_STOP | QUIRK_THINKS)))
        put(to, "stop", list_strings(query->stops, MAX_STOPS));
}

/* These two narrow the sampling by default, and Ollama penalises the repeats in sums. */
static void put_plain_sampling(json_t *to)
{
    put(to, "top_k", json_integer(0));
    put(to, "min_p", json_integer(0));
    put(to, "repeat_penalty", json_integer(1));
}

static void put_ollama(json_t *body, const struct server *server, const struct query *query,
                       unsigned quirks)
{
    json_t *options = json_pack("{sI}", "num_predict", (json_int_t)query->max_tokens);
    put_sampling(options, query, quirks);
    put_plain_sampling(options);
    if (server->settings->context_tokens)
        put(options, "num_ctx", json_integer((json_int_t)server->settings->context_tokens));
    put(body, "options", options);
    put(body, "truncate", json_false());
    put(body, "shift", json_false());
    if (!(quirks & QUIRK_NO_THINKING_SWITCH))
        put(body, "think", json_false());
    if (query->choices && !(quirks & QUIRK_NO_SCHEMA))
        put(body, "format", choice_schema(query->choices));
}

static void put_extensions(json_t *body, enum dialect dialect, const struct query *query,
                           unsigned quirks)
{
    if (!(quirks & QUIRK_NO_THINKING_SWITCH))
        put(body, "chat_template_kwargs", json_pack("{sb}", "enable_thinking", 0));
    if (dialect == DIALECT_LLAMA_CPP)
        put_plain_sampling(body);
    else if (query->prefill)
        put(body, "continue_final_message", json_true());
    if (dialect == DIALECT_VLLM && query->prefill)
        put(body, "add_generation_prompt", json_false());

    if (!query->pattern || (quirks & (QUIRK_NO_PATTERN | QUIRK_THINKS)))
        return;
    if (dialect == DIALECT_VLLM)
        put(body, "structured_outputs", json_pack("{ss}", "regex", query->pattern));
    else
        put(body, dialect == DIALECT_SGLANG ? "regex" : "grammar", json_string(query->pattern));
}

static void put_openai(json_t *body, const struct query *query, unsigned quirks)
{
    put_sampling(body, query, quirks);
    if (!(quirks & QUIRK_NO_MAX_TOKENS))
        put(body, "max_tokens", json_integer((json_int_t)query->max_tokens));
    if (quirks & (QUIRK_NO_MAX_TOKENS | QUIRK_IGNORES_MAX_TOKENS))
        put(body, "max_completion_tokens", json_integer((json_int_t)query->max_tokens));
    if (query->choices && !(quirks & QUIRK_NO_SCHEMA))
        put(body, "response_format",
            json_pack("{ss s{ss sb so}}", "type", "json_schema", "json_schema", "name", "choice",
                      "strict", 1, "schema", choice_schema(query->choices)));
}

json_t *wire_request(const struct server *server, const struct query *query, unsigned quirks)
{
    json_t *body = json_pack("{ss so sb}", "model", server->model, "messages",
                             list_messages(query, quirks), "stream", 0);
    if (query->logprobs && !(quirks & QUIRK_NO_LOGPROBS)) {
        put(body, "logprobs", json_true());
        put(body, "top_logprobs",
            json_integer(quirks & QUIRK_FEW_LOGPROBS ? FEW_LOGPROBS : TOP_LOGPROBS));
    }
    if (server->dialect == DIALECT_OLLAMA) {
        put_ollama(body, server, query, quirks);
        return body;
    }
    put_openai(body, query, quirks);
    if (server->dialect != DIALECT_OPENAI)
        put_extensions(body, server->dialect, query, quirks);
    return body;
}

/* ---- Replies ---- */

size_t wire_count(const json_t *object, const char *key)
{
    double value = json_number_value(json_object_get(object, key));
    return value >= 1 && value <= G_MAXINT ? (size_t)value : 0;
}

/* Content is a string, null, or a list of parts. */
static char *read_content(const json_t *content)
{
    GString *text = g_string_new(json_string_value(content));
    for (size_t i = 0; i < json_array_size(content); i++) {
        const char *part = json_get_string(json_array_get(content, i), "text");
        g_string_append(text, part ? part : "");
    }
    return g_string_free(text, FALSE);
}

static bool has_reasoning(const json_t *message)
{
    static const char *const FIELDS[] = {"reasoning_content", "reasoning", "thinking"};
    for (size_t i = 0; i < G_N_ELEMENTS(FIELDS); i++) {
        const char *text = json_get_string(message, FIELDS[i]);
        if (text && text[strspn(text, " \n")])
            return true;
    }
    return false;
}

static void read_message(const struct server *server, const struct query *query,
                         const json_t *message, completion *result)
{
    g_autofree char *content = read_content(json_object_get(message, "content"));
    const char *text = remote_skip_thinking(content);
    /* A model that was told not to think may still write an empty pair of tags. */
    const char *after_empty = remote_skip_loosely(content, "<think></think>");
    result->thought = has_reasoning(message) || (text != content && !after_empty);

    g_autofree char *restored = g_strdup(text);
    remote_restore(restored);
    const char *rest = NULL;
    if (query->prefill && server->prefill == PREFILL_ECHOED)
        rest = g_str_has_prefix(restored, query->prefill)
                   ? restored + strlen(query->prefill)
                   : remote_skip_loosely(restored, query->prefill);
    result->text = g_strdup(rest ? rest : restored);
}

/* Servers have many words for a natural end, and few for any other. */
static bool is_cut_off(const char *reason, size_t tokens, size_t max_tokens)
{
    static const char *const UNFINISHED[] = {"length",       "max_tokens",     "max_output_tokens",
                                             "model_length", "content_filter", NULL};
    if (!reason || !*reason)
        return tokens >= max_tokens;
    g_autofree char *lower = g_ascii_strdown(reason, -1);
    return g_strv_contains(UNFINISHED, lower);
}

static bool is_whole(const json_t *choice, const char *reason)
{
    return json_is_object(json_object_get(choice, "message")) &&
           !json_is_false(json_object_get(choice, "done")) && g_strcmp0(reason, "error") != 0 &&
           g_strcmp0(reason, "abort") != 0;
}

bool wire_read(const struct server *server, const struct query *query, const json_t *reply,
               completion *result, ponder_usage *usage)
{
    bool ollama = server->dialect == DIALECT_OLLAMA;
    const json_t *choice = ollama ? reply : json_array_get(json_object_get(reply, "choices"), 0);
    const json_t *message = json_object_get(choice, "message");
    const char *reason = json_get_string(choice, ollama ? "done_reason" : "finish_reason");
    if (!is_whole(choice, reason))
        return false;
    read_message(server, query, message, result);

    const json_t *counts = ollama ? reply : json_object_get(reply, "usage");
    size_t written = wire_count(counts, ollama ? "eval_count" : "completion_tokens");
    size_t cached = wire_count(json_object_get(counts, "prompt_tokens_details"), "cached_tokens");
    result->prompt_tokens = wire_count(counts, ollama ? "prompt_eval_count" : "prompt_tokens");
    result->thought |=
        wire_count(json_object_get(counts, "completion_tokens_details"), "reasoning_tokens") > 0;
    result->tokens = written && !result->thought ? written : strlen(result->text) / BYTES_PER_TOKEN;
    result->cut_off = is_cut_off(reason, written, query->max_tokens);

    json_t *logprobs = json_object_get(choice, "logprobs");
    logprobs = ollama ? logprobs : json_object_get(logprobs, "content");
    result->logprobs = json_array_size(logprobs) ? json_incref(logprobs) : NULL;

    /* A budget must still hold on a server that counts nothing. */
    usage->prompt_tokens += result->prompt_tokens
                                ? result->prompt_tokens
                                : remote_estimate_prompt(query->messages, query->n_messages);
    usage->cached_tokens += MIN(cached, result->prompt_tokens);
    usage->completion_tokens += written ? written : remote_estimate_text(result->text);
    return true;
}

/* ---- Errors ---- */

static bool mentions_any(const json_t *reply, const char *const *phrases)
{
    g_autofree char *dumped = reply ? json_dumps(reply, JSON_COMPACT) : NULL;
    for (; dumped && *phrases; phrases++)
        if (strcasestr(dumped, *phrases))
            return true;
    return false;
}

bool wire_is_overflow(const json_t *reply)
{
    return mentions_any(reply,
                        (const char *[]){"context_length_exceeded", "exceed_context_size",
                                         "context length", "context window", "maximum model length",
                                         "prompt is too long", NULL});
}

bool wire_blames_cap_size(const json_t *reply)
{
    return mentions_any(reply, (const char *[]){"is too large", "in the completion",
                                                "for the completion", "output tokens", NULL});
}

static bool has_word(const char *text, const char *word)
{
    for (const char *p = text; (p = strcasestr(p, word)); p++) {
        char after = p[strlen(word)];
        if ((p == text || !(g_ascii_isalnum(p[-1]) || p[-1] == '_')) && !g_ascii_isalnum(after) &&
            after != '_')
            return true;
    }
    return false;
}

unsigned wire_blame(const json_t *request, const json_t *reply, bool guess)
{
    static const struct {
        const char *word;  /* in the error */
        const char *field; /* in the request */
        unsigned quirk;
    } SUSPECTS[] = {
        {"max_tokens", "max_tokens", QUIRK_NO_MAX_TOKENS},
        {"temperature", "temperature", QUIRK_NO_TEMPERATURE},
        {"top_p", "top_p", QUIRK_NO_TOP_P},
        {"seed", "seed", QUIRK_NO_SEED},
        {"stop", "stop", QUIRK_NO_STOP},
        {"chat_template_kwargs", "chat_template_kwargs", QUIRK_NO_THINKING_SWITCH},
        {"think", "think", QUIRK_NO_THINKING_SWITCH},
        {"system role", "messages", QUIRK_NO_SYSTEM_ROLE},
        /* These extras are suspect even if the error does not name them. */
        {NULL, "response_format", QUIRK_NO_SCHEMA},
        {NULL, "format", QUIRK_NO_SCHEMA},
        {NULL, "grammar", QUIRK_NO_PATTERN},
        {NULL, "regex", QUIRK_NO_PATTERN},
        {NULL, "structured_outputs", QUIRK_NO_PATTERN},
        {NULL, "logprobs", QUIRK_NO_LOGPROBS},
    };
    g_autofree char *error = reply ? json_dumps(reply, JSON_COMPACT) : g_strdup("");
    for (size_t i = 0; i < G_N_ELEMENTS(SUSPECTS); i++) {
        const char *word = SUSPECTS[i].word;
        bool suspect = word ? has_word(error, word) : guess || has_word(error, SUSPECTS[i].field);
        if (!suspect || !json_object_get(request, SUSPECTS[i].field))
            continue;
        bool asked_many =
            json_integer_value(json_object_get(request, "top_logprobs")) > FEW_LOGPROBS;
        if (SUSPECTS[i].quirk == QUIRK_NO_LOGPROBS && asked_many && has_word(error, "top_logprobs"))
            return QUIRK_FEW_LOGPROBS;
        return SUSPECTS[i].quirk;
    }
    return 0;
}
