#include "server/openai.h"

#include <string.h>

#include "base/error.h"
#include "base/names.h"
#include "base/task.h"
#include "server/fields.h"

#define MAX_TEMPERATURE 2
#define MAX_STOP_BYTES 256

/* ---- Messages ---- */

static const char *join_parts(struct order *order, const json_t *parts, ponder_error *err)
{
    static const char *const TYPES[] = {"text", "input_text", "output_text", NULL};
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        const char *type = field_required(part, "type", err);
        if (type && !g_strv_contains(TYPES, type)) {
            error_set(err, PONDER_ERROR_INPUT, "only text is supported, not \"%s\"", type);
            return NULL;
        }
        const char *more = type ? field_required(part, "text", err) : NULL;
        if (!more)
            return NULL;
        g_string_append(g_string_append(text, i > 0 ? "\n" : ""), more);
    }
    char *joined = g_string_free(g_steal_pointer(&text), FALSE);
    g_ptr_array_add(order->owned, joined);
    return joined;
}

bool openai_add_message(struct order *order, const char *role, const json_t *content,
                        ponder_error *err)
{
    static const char *const NAMES[] = {"system", "developer", "user", "assistant", NULL};
    static const ponder_role ROLES[] = {PONDER_ROLE_SYSTEM, PONDER_ROLE_SYSTEM, PONDER_ROLE_USER,
                                        PONDER_ROLE_ASSISTANT};
    size_t index = 0;
    if (!names_find(NAMES, role, "role", &index, err))
        return false;
    if (content && !json_is_string(content) && !json_is_array(content))
        return error_set(err, PONDER_ERROR_INPUT,
                         "\"content\" must be a string or a list of parts");

    ponder_message message = {ROLES[index], json_is_string(content)
                                                ? json_string_value(content)
                                                : join_parts(order, content, err)};
    if (message.text)
        g_array_append_val(order->messages, message);
    return message.text != NULL;
}

bool openai_add_messages(struct order *order, const json_t *list, const char *name,
                         ponder_error *err)
{
    if (!json_is_array(list))
        return error_set(err, PONDER_ERROR_INPUT, "\"%s\" must be a list of messages", name);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        /* A client of /v1/responses sends our whole output back with its next turn. */
        if (g_strcmp0(json_get_string(item, "type"), "reasoning") == 0)
            continue;
        const char *role = field_required(item, "role", err);
        if (!role || !openai_add_message(order, role, field_get(item, "content"), err))
            return error_prefix(err, "%s[%zu]", name, i);
    }
    return true;
}

static const ponder_message *last_message(const struct order *order)
{
    return &g_array_index(order->messages, ponder_message, order->messages->len - 1);
}

/* Chat programs ask the chat's own model for its title, tags and suggested questions. These are
 * the default prompts of Open WebUI and of LibreChat. */
static bool is_chore(const char *text)
{
    return (g_str_has_prefix(text, "### Task:") && strstr(text, "<chat_history>")) ||
           strstr(text, "5-word-or-less title for the conversation");
}

static bool take_task(struct order *order, ponder_error *err)
{
    const char *what = order->kind == ORDER_SOLVE ? "problem" : "question";
    if (last_message(order)->role != PONDER_ROLE_USER)
        return error_set(err, PONDER_ERROR_INPUT, "the last message must be the user's %s", what);
    order->text = task_clean(last_message(order)->text, what, err);
    g_array_set_size(order->messages, order->messages->len - 1);
    return order->text != NULL;
}

/* ---- Options ---- */

static bool read_model(struct exchange *exchange)
{
    struct order *order = &exchange->order;
    if (order->kind != ORDER_PLAIN) {
        exchange->model = order->kind == ORDER_SOLVE ? MODEL_SOLVE : MODEL_ASK;
        return true;
    }
    const char *name = field_required(exchange->request, "model", &exchange->refusal.error);
    if (!name)
        return false;
    exchange->model = name;
    order->kind = g_str_equal(name, MODEL_SOLVE) ? ORDER_SOLVE
                  : g_str_equal(name, MODEL_ASK) ? ORDER_ASK
                                                 : ORDER_PLAIN;
    g_autofree char *plain = g_utf8_make_valid(ponder_model_name(exchange->service->model), -1);
    return order->kind != ORDER_PLAIN || g_str_equal(name, plain) ||
           refuse(&exchange->refusal, 404, "model_not_found",
                  "there is no model \"%.100s\"; use " MODEL_SOLVE "%s or %s", name,
                  exchange->service->source ? ", " MODEL_ASK : "", plain);
}

static bool read_stops(struct order *order, const json_t *stop, ponder_error *err)
{
    size_t n = json_is_array(stop) ? json_array_size(stop) : stop != NULL;
    for (size_t i = 0; i < n; i++) {
        const char *text = json_string_value(json_is_array(stop) ? json_array_get(stop, i) : stop);
        if (n > MAX_STOPS || !text || strlen(text) > MAX_STOP_BYTES)
            return error_set(err, PONDER_ERROR_INPUT,
                             "\"stop\" must be up to %d strings of up to %d bytes", MAX_STOPS,
                             MAX_STOP_BYTES);
        order->stops[i] = text;
    }
    return true;
}

static bool read_sampling(struct order *order, const json_t *request, ponder_error *err)
{
    int64_t cap = 0;
    if (!field_int64(request, "max_tokens", 1, INT64_MAX, &cap, err) ||
        !field_int64(request, "max_completion_tokens", 1, INT64_MAX, &cap, err) ||
        !field_int64(request, "max_output_tokens", 1, INT64_MAX, &cap, err) ||
        !field_number(request, "temperature", 0, MAX_TEMPERATURE, &order->plain.temperature, err) ||
        !field_number(request, "top_p", 0, 1, &order->plain.top_p, err))
        return false;

    /* Clients send large caps as a matter of course, and a cap promises no length. */
    order->plain.max_tokens = cap ? (int)MIN(cap, MAX_REPLY_TOKENS) : MAX_REPLY_TOKENS;
    if (cap)
        order->solve.max_tokens = order->plain.max_tokens;
    if (order->plain.top_p == 0) {
        order->plain.top_p = 1;
        order->plain.temperature = 0;
    }
    return read_stops(order, field_get(request, "stop"), err);
}

/* The field that asks for something which we cannot give and the client would count on, or NULL.
 * Tools that are only offered need no answer. */
static const char *find_unsupported(const json_t *request)
{
    const json_t *n = field_get(request, "n"), *tool = field_get(request, "tool_choice");
    if (n && json_number_value(n) != 1)
        return "n";
    if (json_is_object(tool) || g_strcmp0(json_string_value(tool), "required") == 0)
        return "tool_choice";
    static const char *const NEVER[] = {"logprobs", "background", "previous_response_id",
                                        "conversation"};
    for (size_t i = 0; i < G_N_ELEMENTS(NEVER); i++)
        if (field_get(request, NEVER[i]) && !json_is_false(field_get(request, NEVER[i])))
            return NEVER[i];
    return NULL;
}

static bool check_supported(struct exchange *exchange, const json_t *format)
{
    const char *field = find_unsupported(exchange->request),
               *type = json_get_string(format, "type");
    if (field)
        return refuse(&exchange->refusal, 400, "unsupported_parameter",
                      "\"%s\" is not supported: each request carries all its messages, and gets "
                      "one text at once",
                      field);
    return !type || g_str_equal(type, "text") ||
           refuse(&exchange->refusal, 400, "unsupported_parameter",
                  "the response_format \"%s\" is not supported, only \"text\"", type);
}

bool openai_read(struct exchange *exchange, const json_t *format)
{
    struct order *order = &exchange->order;
    ponder_error *err = &exchange->refusal.error;
    if (order->messages->len == 0)
        return error_set(err, PONDER_ERROR_INPUT, "there are no messages");
    if (!read_model(exchange))
        return false;
    bool chore = is_chore(last_message(order)->text);
    if (chore)
        order->kind = ORDER_PLAIN;

    /* With no seed, asking again gives another answer, as chat programs expect. */
    order->seed = g_random_int();
    exchange->created = g_get_real_time() / G_USEC_PER_SEC;
    exchange->id = g_uuid_string_random();
    return check_supported(exchange, chore ? NULL : format) && exchange_read_stream(exchange) &&
           read_sampling(order, exchange->request, err) &&
           order_read_options(order, exchange->request, err) &&
           (order->kind == ORDER_PLAIN || take_task(order, err));
}

/* ---- Models ---- */

static void list_model(json_t *list, const char *name)
{
    json_array_append_new(list, json_pack("{so ss si ss}", "id", json_from_text(name), "object",
                                          "model", "created", 0, "owned_by", "ponder"));
}

json_t *openai_models(const struct service *service, enum order_kind kind)
{
    json_t *list = json_array();
    if (kind != ORDER_ASK)
        list_model(list, MODEL_SOLVE);
    if (kind != ORDER_SOLVE && service->source)
        list_model(list, MODEL_ASK);
    if (kind == ORDER_PLAIN)
        list_model(list, ponder_model_name(service->model));
    return json_pack("{ss so}", "object", "list", "data", list);
}
