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
    bool allows_n = chat->faults & (MOCK_TAKES_N | MOCK_IGNORES_N);
    const char *param = json_object_get(body, "n") && !allows_n ? "n" : NULL;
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

static void complete(const struct mock_chat *chat, const json_t *body, struct mock_reply *reply)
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
        return;
    if (read > MOCK_CONTEXT_TOKENS && !(chat->faults & MOCK_TRUNCATES)) {
        mock_reply_text(reply, 400, "{\"error\":{\"code\":\"context_length_exceeded\"}}");
        return;
    }

    g_autofree char *intended = intend(chat, body, question);
    int written = 0;
    json_t *choice =
        make_choice(chat, body, chat->faults & MOCK_NO_PREFILL ? "" : prefill, intended, &written);
    json_t *choices = json_pack("[o]", choice);
    json_int_t n = chat->faults & MOCK_TAKES_N ? json_integer_value(json_object_get(body, "n")) : 1;
    for (json_int_t i = 1; i < n; i++)
        json_array_append(choices, choice);
    written *= (int)json_array_size(choices);
    read = chat->faults & MOCK_FIXED_USAGE ? 10 : MIN(read, MOCK_CONTEXT_TOKENS);
    mock_reply_json(reply, 200,
                    json_pack("{so s{si si}}", "choices", choices, "usage", "prompt_tokens", read,
                              "completion_tokens", written));
}

void mock_chat_serve(void *data, const struct mock_request *request, struct mock_reply *reply)
{
    struct mock_chat *chat = data;
    if (g_str_equal(request->path, "/v1/models")) {
        mock_reply_text(reply, 200, "{\"data\":[{\"id\":\"toy\"}]}");
        return;
    }
    if (!g_str_equal(request->path, "/v1/chat/completions")) {
        reply->status = 404;
        return;
    }
    reply->delay_seconds = chat->delay_seconds;
    int index = chat->completions++ - chat->healthy;
    if (index < 0 || index >= chat->n_failures) {
        complete(chat, request->json, reply);
        return;
    }
    reply->hang_up = chat->failure_status == 0;
    mock_reply_text(reply, chat->failure_status, "%s", chat->failure ? chat->failure : "");
    mock_reply_header(reply, "Retry-After", "0");
}
