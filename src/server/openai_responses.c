/* POST /v1/responses. The output is a search's progress, if there is any, as the summary of a
 * reasoning item, and then one message. Each item has one part. */
#include "server/fields.h"
#include "server/openai.h"

/* The two kinds of item are streamed alike, under other names. */
struct item {
    const char *type, *id_prefix;
    const char *parts_key, *index_key, *part_type;
    const char *part_event, *text_event;
};

static const struct item REASONING = {"reasoning",
                                      "rs_",
                                      "summary",
                                      "summary_index",
                                      "summary_text",
                                      "response.reasoning_summary_part",
                                      "response.reasoning_summary_text"};
static const struct item MESSAGE = {"message",
                                    "msg_",
                                    "content",
                                    "content_index",
                                    "output_text",
                                    "response.content_part",
                                    "response.output_text"};

static bool read_request(struct exchange *exchange)
{
    struct order *order = &exchange->order;
    ponder_error *err = &exchange->refusal.error;
    const json_t *instructions = field_get(exchange->request, "instructions");
    const json_t *input = field_get(exchange->request, "input");
    return (!instructions || openai_add_message(order, "system", instructions, err)) &&
           (json_is_string(input) ? openai_add_message(order, "user", input, err)
                                  : openai_add_messages(order, input, "input", err)) &&
           openai_read(exchange, field_get(field_get(exchange->request, "text"), "format"));
}

/* ---- Objects ---- */

static const char *final_status(const struct exchange *exchange)
{
    return exchange->outcome.cut_off ? "incomplete" : "completed";
}

static json_t *part_json(const struct item *item, const char *text)
{
    return json_pack("{ss ss so*}", "type", item->part_type, "text", text, "annotations",
                     item == &MESSAGE ? json_array() : NULL);
}

/* With no `text`, the item as it begins. */
static json_t *item_json(const struct exchange *exchange, const struct item *item, const char *text)
{
    bool is_message = item == &MESSAGE;
    const char *status = text ? final_status(exchange) : "in_progress";
    return json_pack("{ss+ ss ss* ss* s[o*]}", "id", item->id_prefix, exchange->id, "type",
                     item->type, "role", is_message ? "assistant" : NULL, "status",
                     is_message ? status : NULL, item->parts_key,
                     text ? part_json(item, text) : NULL);
}

static json_t *begun_response(const struct exchange *exchange)
{
    return json_pack("{ss+ ss sI ss ss sn sn s[] sb ss s[] sb}", "id", "resp_", exchange->id,
                     "object", "response", "created_at", (json_int_t)exchange->created, "model",
                     exchange->model, "status", "in_progress", "error", "incomplete_details",
                     "output", "parallel_tool_calls", false, "tool_choice", "none", "tools",
                     "store", false);
}

static json_t *usage_json(const ponder_usage *usage)
{
    uint64_t total = usage->prompt_tokens + usage->completion_tokens;
    return json_pack("{sI s{sI si} sI s{si} sI}", "input_tokens", (json_int_t)usage->prompt_tokens,
                     "input_tokens_details", "cached_tokens", (json_int_t)usage->cached_tokens,
                     "cache_write_tokens", 0, "output_tokens", (json_int_t)usage->completion_tokens,
                     "output_tokens_details", "reasoning_tokens", 0, "total_tokens",
                     (json_int_t)total);
}

static json_t *whole(struct exchange *exchange)
{
    const struct outcome *outcome = &exchange->outcome;
    const GString *thoughts = exchange->thoughts;
    json_t *response = begun_response(exchange);
    json_object_update_new(
        response,
        json_pack("{ss s[o* o] so so* sO*}", "status", final_status(exchange), "output",
                  thoughts->len ? item_json(exchange, &REASONING, thoughts->str) : NULL,
                  item_json(exchange, &MESSAGE, outcome->text), "usage",
                  usage_json(&outcome->usage), "incomplete_details",
                  outcome->cut_off ? json_pack("{ss}", "reason", "max_output_tokens") : NULL,
                  "ponder", outcome->result));
    return response;
}

/* ---- Events; each of these takes over its `fields` ---- */

static void send_event(struct exchange *exchange, const char *stem, const char *ending,
                       json_t *fields)
{
    g_autofree char *type = g_strconcat(stem, ending, NULL);
    json_t *event =
        json_pack("{ss sI}", "type", type, "sequence_number", (json_int_t)exchange->n_events++);
    json_object_update_new(event, fields);
    stream_event(exchange->stream, type, event);
}

static int output_index(const struct exchange *exchange, const struct item *item)
{
    return item == &MESSAGE && exchange->thoughts->len > 0;
}

static void send_item(struct exchange *exchange, const struct item *item, const char *text)
{
    send_event(exchange, "response.output_item", text ? ".done" : ".added",
               json_pack("{si so}", "output_index", output_index(exchange, item), "item",
                         item_json(exchange, item, text)));
}

static void send_about_part(struct exchange *exchange, const struct item *item, const char *stem,
                            const char *ending, json_t *fields)
{
    bool has_logprobs = stem == MESSAGE.text_event;
    json_object_update_new(fields,
                           json_pack("{ss+ si si so*}", "item_id", item->id_prefix, exchange->id,
                                     "output_index", output_index(exchange, item), item->index_key,
                                     0, "logprobs", has_logprobs ? json_array() : NULL));
    send_event(exchange, stem, ending, fields);
}

static void begin_response(struct exchange *exchange)
{
    if (exchange->n_events > 0)
        return;
    g_autoptr(json_t) fields = json_pack("{so}", "response", begun_response(exchange));
    send_event(exchange, "response.", "created", json_incref(fields));
    send_event(exchange, "response.", "in_progress", json_incref(fields));
}

static void begin_item(struct exchange *exchange, const struct item *item)
{
    begin_response(exchange);
    send_item(exchange, item, NULL);
    send_about_part(exchange, item, item->part_event, ".added",
                    json_pack("{so}", "part", part_json(item, "")));
}

static void end_item(struct exchange *exchange, const struct item *item, const char *text)
{
    send_about_part(exchange, item, item->text_event, ".done", json_pack("{ss}", "text", text));
    send_about_part(exchange, item, item->part_event, ".done",
                    json_pack("{so}", "part", part_json(item, text)));
    send_item(exchange, item, text);
}

static void begin_message(struct exchange *exchange)
{
    if (exchange->text_begun)
        return;
    exchange->text_begun = true;
    if (exchange->thoughts->len > 0)
        end_item(exchange, &REASONING, exchange->thoughts->str);
    begin_item(exchange, &MESSAGE);
}

static void on_thought(void *data, const char *line)
{
    struct exchange *exchange = data;
    if (exchange->stream && exchange->thoughts->len == 0)
        begin_item(exchange, &REASONING);
    g_string_append_printf(exchange->thoughts, "%s\n", line);
    if (exchange->stream)
        send_about_part(exchange, &REASONING, REASONING.text_event, ".delta",
                        json_pack("{ss+}", "delta", line, "\n"));
}

static void on_text(void *data, const char *piece)
{
    begin_message(data);
    send_about_part(data, &MESSAGE, MESSAGE.text_event, ".delta",
                    json_pack("{ss}", "delta", piece));
}

static void finish(struct exchange *exchange)
{
    begin_message(exchange);
    end_item(exchange, &MESSAGE, exchange->outcome.text);
    send_event(exchange, "response.", final_status(exchange),
               json_pack("{so}", "response", whole(exchange)));
}

/* The API has the error's fields in the event itself; its Python client raises only if they are
 * under "error". */
static void fail(struct exchange *exchange, json_t *error)
{
    begin_response(exchange);
    json_t *fields = json_copy(error);
    json_object_del(fields, "type");
    json_object_set_new(fields, "error", error);
    send_event(exchange, "error", "", fields);
}

const struct dialect RESPONSES = {.read = read_request,
                                  .thought = on_thought,
                                  .text = on_text,
                                  .whole = whole,
                                  .finish = finish,
                                  .fail = fail};
