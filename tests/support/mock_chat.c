#include "support/mock_chat.h"

#include <string.h>

#define REASONING_TOKENS 40

static const char *skip_token(const char *text)
{
    if (g_str_has_prefix(text, "<|") && strstr(text, "|>"))
        return strstr(text, "|>") + 2;
    text += *text == ' ' && text[1];
    if (!g_ascii_isalnum(*text))
        return g_utf8_next_char(text);
    while (g_ascii_isalnum(*text))
        text++;
    return text;
}

/* Counts tokens up to `most`, and sets `end` to where the last one ends. */
static int count_tokens(const char *text, int most, const char **end)
{
    int n = 0;
    for (; *text && n < most; n++)
        text = skip_token(text);
    *end = text;
    return n;
}

static char *intend(const struct mock_chat *chat, const json_t *body, const char *question)
{
    const char *list = strstr(question, "comes next in your message?\n");
    list = list ? strchr(list, '\n') + 1 : NULL;
    if (list)
        return strstr(list, "Paris") ? g_strdup("**Paris**") : g_strndup(list, strcspn(list, "\n"));
    if (strstr(question, "Count from"))
        return g_strdup("1, 2, 3, 4, 5, 6, 7, 8, 9");
    if (strstr(question, "story"))
        return g_strdup_printf(
            "Fox %d ran over the hill and into the wood and out again and on and "
            "on until the sun went down and all was still.",
            json_object_get(body, "seed") ? (int)json_integer_value(json_object_get(body, "seed"))
                                          : chat->completions);
    return g_strdup(chat->says ? chat->says
                               : "The capital of France is Paris. It is on the Seine.");
}

static bool refuse(const struct mock_chat *chat, const json_t *body, bool prefilled,
                   struct mock_reply *reply)
{
    const char *extras[] = {"max_tokens", "logprobs", "stop", "seed", "response_format"};
    const char *param = json_object_get(body, "n") ? "n" : NULL;
    for (size_t i = 0; (chat->faults & MOCK_REFUSES_EXTRAS) && i < G_N_ELEMENTS(extras); i++)
        param = json_object_get(body, extras[i]) ? extras[i] : param;
    if (json_array_size(json_object_get(body, "stop")) > 4)
        param = "too many";
    if (prefilled && (chat->faults & MOCK_REFUSES_PREFILL))
        param = "messages";
    if (param)
        mock_reply_json(reply, 400,
                        json_pack("{s{ss ss}}", "error", "message", "Unsupported", "param", param));
    return param;
}

static json_t *make_choice(const struct mock_chat *chat, const json_t *body, const char *prefill,
                           const char *intended, int *written)
{
    const json_t *cap = json_object_get(body, "max_completion_tokens");
    if (!cap && !(chat->faults & MOCK_IGNORES_MAX_TOKENS))
        cap = json_object_get(body, "max_tokens");
    int room = cap ? (int)json_integer_value(cap) : G_MAXINT;
    int thought = chat->faults & (MOCK_REASONING_FIELD | MOCK_THINK_TAGS) ? REASONING_TOKENS : 0;

    g_autofree char *text = g_strdup(
        g_str_has_prefix(intended, prefill) ? intended + strlen(prefill) : " and so on.\nMore");
    const json_t *stops = json_object_get(body, "stop");
    for (size_t i = 0; i < json_array_size(stops); i++) {
        char *stop = strstr(text, json_string_value(json_array_get(stops, i)));
        if (stop)
            *stop = '\0';
    }
    const char *end = NULL;
    *written = MIN(thought, room) + count_tokens(text, room - thought, &end);
    const char *before = chat->faults & MOCK_ECHOES_PREFILL ? prefill : "";
    if (chat->faults & MOCK_THINK_TAGS)
        before = room > thought ? "<think>Berlin?\n</think>\n\n" : "<think>Berlin?";
    g_autofree char *content = g_strdup_printf("%s%.*s", before, (int)(end - text), text);

    json_t *choice = json_pack("{ss s{ss? ss*}}", "finish_reason", *end ? "length" : "stop",
                               "message", "content", *content ? content : NULL, "reasoning_content",
                               chat->faults & MOCK_REASONING_FIELD ? "Berlin?" : NULL);
    if (json_object_get(body, "logprobs") && !(chat->faults & MOCK_NO_LOGPROBS))
        json_object_set_new(choice, "logprobs",
                            json_pack("{s[{ss s[{ss sf} {ss sf}]}]}", "content", "token", " Paris",
                                      "top_logprobs", "token", " Paris", "logprob", -0.5, "token",
                                      " Ber", "logprob", -1.5));
    return choice;
}

/* Returns the completion, or NULL if it has filled `reply` with a refusal. */
static json_t *complete(const struct mock_chat *chat, const json_t *body, bool truncates,
                        struct mock_reply *reply)
{
    const json_t *messages = json_object_get(body, "messages");
    const char *question = "";
    const char *prefill = "";
    int read = 0;
    for (size_t i = 0; i < json_array_size(messages); i++) {
        const char *text = json_get_string(json_array_get(messages, i), "content");
        bool own = g_str_equal(json_get_string(json_array_get(messages, i), "role"), "assistant");
        question = own ? question : text;
        prefill = own ? text : "";
        read += 4 + count_tokens(text, G_MAXINT, &text);
    }
    if (refuse(chat, body, *prefill, reply))
        return NULL;
    if (read > MOCK_CONTEXT_TOKENS && !truncates) {
        mock_reply_text(reply, 400, "{\"error\":{\"code\":\"context_length_exceeded\"}}");
        return NULL;
    }

    g_autofree char *intended = intend(chat, body, question);
    int written = 0;
    json_t *choice =
        make_choice(chat, body, chat->faults & MOCK_NO_PREFILL ? "" : prefill, intended, &written);
    read = chat->faults & MOCK_FIXED_USAGE ? 10 : MIN(read, MOCK_CONTEXT_TOKENS);
    json_t *usage = chat->faults & MOCK_ONLY_CHAT
                        ? NULL
                        : json_pack("{si si}", "prompt_tokens", read, "completion_tokens", written);
    return json_pack("{s[o] so*}", "choices", choice, "usage", usage);
}

static void add_event(struct mock_reply *reply, json_t *event)
{
    g_autofree char *text = json_dumps(event, 0);
    g_string_append_printf(reply->body, ": ping\r\n\r\ndata: %s\r\n\r\n", text);
    json_decref(event);
}

static void stream(const json_t *completion, struct mock_reply *reply)
{
    const json_t *choice = json_array_get(json_object_get(completion, "choices"), 0);
    const char *text = json_get_string(json_object_get(choice, "message"), "content");
    for (json_t *logprobs = json_object_get(choice, "logprobs"); text && *text; logprobs = NULL) {
        const char *end = skip_token(text);
        add_event(reply, json_pack("{s[{s{ss%} sO? sn}]}", "choices", "delta", "content", text,
                                   (size_t)(end - text), "logprobs", logprobs, "finish_reason"));
        text = end;
    }
    add_event(reply, json_pack("{s[{s{} sO}]}", "choices", "delta", "finish_reason",
                               json_object_get(choice, "finish_reason")));
    add_event(reply,
              json_pack("{s[] sO?}", "choices", "usage", json_object_get(completion, "usage")));
    g_string_append(reply->body, "data: [DONE]\r\n\r\n");
}

/* ---- Ollama, as version 0.24 behaves ---- */

static void serve_ollama_chat(const struct mock_chat *chat, const json_t *body,
                              struct mock_reply *reply)
{
    if (!json_is_false(json_object_get(body, "stream"))) {
        mock_reply_text(reply, 200, "{\"done\":false}\n{\"done\":true}\n");
        return;
    }
    if (json_array_size(json_object_get(body, "messages")) == 0) {
        mock_reply_text(reply, 200, "{\"done\":true,\"done_reason\":\"load\"}");
        return;
    }
    /* Settings count only among the options. */
    const json_t *options = json_object_get(body, "options");
    g_autoptr(json_t) translated = json_pack(
        "{sO sO* sO* sO* sO*}", "messages", json_object_get(body, "messages"), "logprobs",
        json_object_get(body, "logprobs"), "max_tokens", json_object_get(options, "num_predict"),
        "stop", json_object_get(options, "stop"), "seed", json_object_get(options, "seed"));
    struct mock_chat model = *chat;
    model.faults |= json_is_false(json_object_get(body, "think")) ? 0 : MOCK_THINK_TAGS;
    bool truncates = !json_is_false(json_object_get(body, "truncate"));
    g_autoptr(json_t) completion = complete(&model, translated, truncates, reply);
    if (!completion) {
        mock_reply_text(reply, 400, "{\"error\":\"the input length exceeds the context length\"}");
        return;
    }
    const json_t *choice = json_array_get(json_object_get(completion, "choices"), 0);
    const json_t *usage = json_object_get(completion, "usage");
    mock_reply_json(reply, 200,
                    json_pack("{sO sb sO sO* sO sO}", "message", json_object_get(choice, "message"),
                              "done", 1, "done_reason", json_object_get(choice, "finish_reason"),
                              "logprobs",
                              json_object_get(json_object_get(choice, "logprobs"), "content"),
                              "prompt_eval_count", json_object_get(usage, "prompt_tokens"),
                              "eval_count", json_object_get(usage, "completion_tokens")));
}

static void serve_ollama(const struct mock_chat *chat, const struct mock_request *request,
                         struct mock_reply *reply)
{
    if (g_str_equal(request->path, "/v1/models"))
        mock_reply_text(reply, 200,
                        "{\"data\":[{\"id\":\"toy:latest\",\"owned_by\":\"library\"}]}");
    else if (g_str_equal(request->path, "/api/version"))
        mock_reply_text(reply, 200, "{\"version\":\"0.24.0\"}");
    else if (g_str_equal(request->path, "/api/ps"))
        mock_reply_json(reply, 200,
                        json_pack("{s[{ss ss si}]}", "models", "name", "toy:latest", "digest", "d1",
                                  "context_length", MOCK_CONTEXT_TOKENS));
    else if (g_str_equal(request->path, "/api/chat"))
        serve_ollama_chat(chat, request->json, reply);
    else
        reply->status = 404;
}

void mock_chat_serve(void *data, const struct mock_request *request, struct mock_reply *reply)
{
    struct mock_chat *chat = data;
    if (chat->faults & MOCK_OLLAMA) {
        serve_ollama(chat, request, reply);
        return;
    }
    if (g_str_equal(request->path, "/v1/models") && !(chat->faults & MOCK_ONLY_CHAT)) {
        mock_reply_text(reply, 200, "{\"data\":[{\"id\":\"toy\"}]}");
        return;
    }
    if (!g_str_equal(request->path, "/v1/chat/completions")) {
        reply->status = chat->faults & MOCK_ONLY_CHAT ? 500 : 404;
        return;
    }
    reply->delay_seconds = chat->delay_seconds;
    int index = chat->completions++ - chat->healthy;
    if (index < 0 || index >= chat->n_failures) {
        g_autoptr(json_t) completion =
            complete(chat, request->json, chat->faults & MOCK_TRUNCATES, reply);
        if (completion && (chat->faults & MOCK_STREAMS))
            stream(completion, reply);
        else if (completion)
            mock_reply_json(reply, 200, g_steal_pointer(&completion));
        return;
    }
    reply->hang_up = chat->failure_status == 0;
    mock_reply_text(reply, chat->failure_status, "%s", chat->failure ? chat->failure : "");
    mock_reply_header(reply, "Retry-After", "0");
}
