#include "model/remote_body.h"

#include <string.h>

#define REPLACEMENT "\\\\ufffd"
/* The escape of a NUL or of half a surrogate pair. Whole pairs and backslashes are passed over. */
#define BAD_ESCAPE "(\\\\\\\\|\\\\ud[89ab]..\\\\ud[c-f]..)(*SKIP)(*FAIL)|\\\\u(0000|d[89a-f]..)"
/* How Python writes the logarithm of 0, and of nonsense. */
#define BAD_LOGPROB "\"logprob\": ?(-Infinity|NaN)"

static char *replace(const char *text, const char *pattern, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS, 0, NULL);
    return g_regex_replace(regex, text, -1, 0, replacement, 0, NULL);
}

/* One odd token must not cost the reply, nor end its text early. */
static json_t *parse(const char *text)
{
    json_t *value = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);
    if (value)
        return value;
    g_autofree char *escaped = replace(text, BAD_ESCAPE, REPLACEMENT);
    g_autofree char *finite = replace(escaped, BAD_LOGPROB, "\"logprob\":-9999");
    return json_loads(finite, JSON_DECODE_INT_AS_REAL, NULL);
}

/* The pieces of a streamed completion so far. */
struct stream {
    GString *content;
    json_t *message; /* all but the content; of reasoning it matters only that there was some */
    json_t *logprobs;
    json_t *choice;
    json_t *reply;
};

static void add_event(struct stream *stream, json_t *event)
{
    json_t *choice = json_array_get(json_object_get(event, "choices"), 0);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(choice, "delta"), key, value) {
        const char *text = json_is_string(value) ? json_string_value(value) : "";
        if (g_str_equal(key, "content"))
            g_string_append(stream->content, text);
        else if (text[strspn(text, " \n")])
            json_object_set(stream->message, key, value);
    }
    json_array_extend(stream->logprobs,
                      json_object_get(json_object_get(choice, "logprobs"), "content"));
    if (json_get_string(choice, "finish_reason"))
        json_object_update(stream->choice, choice);
    if (json_is_object(json_object_get(event, "usage")))
        json_object_set(stream->reply, "usage", json_object_get(event, "usage"));
}

static json_t *join_events(const char *text)
{
    g_autoptr(GString) content = g_string_new(NULL);
    g_autoptr(json_t) message = json_object();
    g_autoptr(json_t) logprobs = json_array();
    g_autoptr(json_t) choice = json_object();
    g_autoptr(json_t) reply = json_object();
    struct stream stream = {content, message, logprobs, choice, reply};

    bool done = false;
    g_auto(GStrv) lines = g_strsplit_set(text, "\r\n", -1);
    for (char **line = lines; *line && !done; line++) {
        if (!g_str_has_prefix(*line, "data:"))
            continue;
        const char *data = g_strstrip(*line + strlen("data:"));
        done = g_str_equal(data, "[DONE]");
        g_autoptr(json_t) event = done ? NULL : parse(data);
        if (remote_find_error(event))
            return g_steal_pointer(&event);
        if (!event && !done && *data)
            return json_object();
        add_event(&stream, event);
    }
    /* A stream that merely stops has lost its end, and holds no completion. */
    if (done || json_object_size(choice)) {
        json_object_set_new(message, "content", json_string(content->str));
        json_object_set(choice, "message", message);
        json_object_set_new(choice, "logprobs", json_pack("{sO}", "content", logprobs));
        json_object_set_new(reply, "choices", json_pack("[O]", choice));
    }
    return g_steal_pointer(&reply);
}

json_t *remote_parse_body(const http_response *response)
{
    /* A reply that is cut off inside a character comes from some servers as it is. */
    g_autofree char *text = g_utf8_make_valid(response->body->str, (gssize)response->body->len);
    bool streamed = g_str_has_prefix(text, "data:") || strstr(text, "\ndata:");
    return streamed ? join_events(text) : parse(text);
}

const json_t *remote_find_error(const json_t *reply)
{
    if (g_strcmp0(json_get_string(reply, "object"), "error") == 0)
        return reply;
    const json_t *error = json_object_get(reply, "error");
    if (json_object_size(error) == 0 && json_string_length(error) == 0)
        error = json_object_get(json_array_get(json_object_get(reply, "choices"), 0), "error");
    return json_object_size(error) || json_string_length(error) ? error : NULL;
}
