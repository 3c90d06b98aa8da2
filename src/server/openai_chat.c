/* POST /v1/chat/completions */
#include "server/fields.h"
#include "server/openai.h"

static bool read_request(struct exchange *exchange)
{
    const json_t *request = exchange->request;
    ponder_error *err = &exchange->refusal.error;
    return openai_add_messages(&exchange->order, field_get(request, "messages"), "messages", err) &&
           field_bool(field_get(request, "stream_options"), "include_usage",
                      &exchange->include_usage, err) &&
           openai_read(exchange, field_get(request, "response_format"));
}

static json_t *usage_json(const ponder_usage *usage)
{
    uint64_t total = usage->prompt_tokens + usage->completion_tokens;
    return json_pack("{sI sI sI s{sI}}", "prompt_tokens", (json_int_t)usage->prompt_tokens,
                     "completion_tokens", (json_int_t)usage->completion_tokens, "total_tokens",
                     (json_int_t)total, "prompt_tokens_details", "cached_tokens",
                     (json_int_t)usage->cached_tokens);
}

static const char *finish_reason(const struct exchange *exchange)
{
    return exchange->outcome.cut_off ? "length" : "stop";
}

/* Takes over `choices` and `usage`, which may be NULL. */
static json_t *envelope(const struct exchange *exchange, json_t *choices, json_t *usage)
{
    if (!usage && exchange->include_usage)
        usage = json_null();
    return json_pack("{ss+ ss sI ss so so*}", "id", "chatcmpl-", exchange->id, "object",
                     exchange->stream ? "chat.completion.chunk" : "chat.completion", "created",
                     (json_int_t)exchange->created, "model", exchange->model, "choices", choices,
                     "usage", usage);
}

/* Takes over `delta`. */
static json_t *chunk(struct exchange *exchange, json_t *delta, const char *reason)
{
    if (exchange->n_events++ == 0)
        json_object_set_new(delta, "role", json_string("assistant"));
    return envelope(exchange,
                    json_pack("[{si so ss?}]", "index", 0, "delta", delta, "finish_reason", reason),
                    NULL);
}

static void on_thought(void *data, const char *line)
{
    struct exchange *exchange = data;
    if (exchange->stream)
        stream_event(exchange->stream, NULL,
                     chunk(exchange, json_pack("{ss+}", "reasoning_content", line, "\n"), NULL));
    else
        g_string_append_printf(exchange->thoughts, "%s\n", line);
}

static void on_text(void *data, const char *piece)
{
    struct exchange *exchange = data;
    stream_event(exchange->stream, NULL,
                 chunk(exchange, json_pack("{ss}", "content", piece), NULL));
}

static json_t *with_result(json_t *object, const struct exchange *exchange)
{
    if (exchange->outcome.result)
        json_object_set(object, "ponder", exchange->outcome.result);
    return object;
}

static json_t *whole(struct exchange *exchange)
{
    const GString *thoughts = exchange->thoughts;
    json_t *choices =
        json_pack("[{si s{ss ss ss*} ss}]", "index", 0, "message", "role", "assistant", "content",
                  exchange->outcome.text, "reasoning_content", thoughts->len ? thoughts->str : NULL,
                  "finish_reason", finish_reason(exchange));
    return with_result(envelope(exchange, choices, usage_json(&exchange->outcome.usage)), exchange);
}

static void finish(struct exchange *exchange)
{
    json_t *last = chunk(exchange, json_object(), finish_reason(exchange));
    stream_event(exchange->stream, NULL, with_result(last, exchange));
    if (exchange->include_usage)
        stream_event(exchange->stream, NULL,
                     envelope(exchange, json_array(), usage_json(&exchange->outcome.usage)));
    stream_write(exchange->stream, "data: [DONE]\n\n");
}

static void fail(struct exchange *exchange, json_t *error)
{
    stream_event(exchange->stream, NULL, json_pack("{so}", "error", error));
}

const struct dialect CHAT_COMPLETIONS = {.read = read_request,
                                         .thought = on_thought,
                                         .text = on_text,
                                         .whole = whole,
                                         .finish = finish,
                                         .fail = fail};
