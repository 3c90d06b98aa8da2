/* From a request's JSON to an order. */
#include "server/order.h"

#include "base/error.h"
#include "base/names.h"
#include "base/task.h"
#include "server/fields.h"

#define DEFAULT_HITS 5
#define LEAST_TIMEOUT_SECONDS 0.001

/* The first field of each is its text. */
static const char *const *const FIELDS[] = {
    [ORDER_SOLVE] = (const char *const[]){"problem", "method", "samples", "rollouts", "max_tokens",
                                          "seed", "budget", "timeout", NULL},
    [ORDER_ASK] = (const char *const[]){"question", "method", "samples", "max_steps", "seed",
                                        "budget", "timeout", NULL},
    [ORDER_SEARCH] = (const char *const[]){"query", "k", NULL},
    [ORDER_CHECK] = (const char *const[]){"text", "gold", NULL},
};

struct order order_new(enum order_kind kind, const struct limits *limits)
{
    return (struct order){
        .kind = kind,
        .k = DEFAULT_HITS,
        .messages = g_array_new(FALSE, FALSE, sizeof(ponder_message)),
        .owned = g_ptr_array_new_with_free_func(g_free),
        .budget_tokens = limits->budget_tokens,
        .timeout_seconds = limits->timeout_seconds,
        .solve = ponder_solve_options_default(),
        .ask = ponder_ask_options_default(),
        .plain = ponder_chat_options_default(),
    };
}

void order_clear(struct order *order)
{
    g_clear_pointer(&order->text, g_free);
    g_clear_pointer(&order->messages, g_array_unref);
    g_clear_pointer(&order->owned, g_ptr_array_unref);
}

bool order_needs_model(enum order_kind kind)
{
    return kind != ORDER_SEARCH && kind != ORDER_CHECK;
}

bool order_needs_source(enum order_kind kind)
{
    return kind == ORDER_ASK || kind == ORDER_SEARCH;
}

static bool read_solve(ponder_solve_options *options, const json_t *request, ponder_error *err)
{
    const char *method = NULL;
    return field_string(request, "method", &method, err) &&
           (!method || ponder_solve_method_parse(method, &options->method, err)) &&
           field_int(request, "samples", 1, MAX_SAMPLES, &options->samples, err) &&
           field_int(request, "rollouts", 0, MAX_ROLLOUTS, &options->rollouts, err);
}

static bool read_ask(ponder_ask_options *options, const json_t *request, ponder_error *err)
{
    const char *method = NULL;
    return field_string(request, "method", &method, err) &&
           (!method || ponder_ask_method_parse(method, &options->method, err)) &&
           field_int(request, "samples", 1, MAX_SAMPLES, &options->samples, err) &&
           field_int(request, "max_steps", 1, MAX_STEPS, &options->max_steps, err);
}

bool order_read_options(struct order *order, const json_t *request, ponder_error *err)
{
    /* The budget and the time start at their limits, so a request can only lower them. */
    int64_t seed = (int64_t)order->seed;
    bool ok = field_int64(request, "seed", INT64_MIN, INT64_MAX, &seed, err) &&
              field_int64(request, "budget", 1, order->budget_tokens, &order->budget_tokens, err) &&
              field_number(request, "timeout", LEAST_TIMEOUT_SECONDS, order->timeout_seconds,
                           &order->timeout_seconds, err);
    order->seed = (uint64_t)seed;
    return ok && (order->kind != ORDER_SOLVE || read_solve(&order->solve, request, err)) &&
           (order->kind != ORDER_ASK || read_ask(&order->ask, request, err));
}

bool order_read(struct order *order, const json_t *request, ponder_error *err)
{
    const char *const *fields = FIELDS[order->kind];
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)request, name, value)
        if (!names_find(fields, name, "field", &(size_t){0}, err))
            return false;

    const char *text = field_required(request, fields[0], err);
    if (!text)
        return false;
    /* A text to check stays as it is, since the result has offsets in it. */
    order->text = order->kind == ORDER_CHECK ? g_strdup(text) : task_clean(text, fields[0], err);
    return order->text && order_read_options(order, request, err) &&
           field_int(request, "max_tokens", 1, MAX_REPLY_TOKENS, &order->solve.max_tokens, err) &&
           field_int(request, "k", 1, MAX_HITS, &order->k, err) &&
           field_string(request, "gold", &order->gold, err);
}

static const char *method_name(enum order_kind kind, int method)
{
    return kind == ORDER_SOLVE ? ponder_solve_method_name(method) : ponder_ask_method_name(method);
}

json_t *order_methods(enum order_kind kind)
{
    int usual = kind == ORDER_SOLVE ? (int)ponder_solve_options_default().method
                                    : (int)ponder_ask_options_default().method;
    json_t *names = json_pack("[s]", method_name(kind, usual));
    for (int method = 0; method_name(kind, method); method++)
        if (method != usual)
            json_array_append_new(names, json_string(method_name(kind, method)));
    return names;
}
