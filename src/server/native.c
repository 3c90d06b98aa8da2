/* The endpoints under /api, as docs/openapi.json describes them. */
#include "base/trace.h"
#include "server/exchange.h"
#include "server/page.h"

static bool read_request(struct exchange *exchange)
{
    if (order_needs_model(exchange->order.kind)) {
        if (!exchange_read_stream(exchange))
            return false;
        json_object_del(exchange->request, "stream");
    }
    return order_read(&exchange->order, exchange->request, &exchange->refusal.error);
}

static void send_event(struct exchange *exchange, const char *type, json_t *value)
{
    exchange->n_events++;
    stream_event(exchange->stream, NULL, json_pack("{ss so}", "type", type, type, value));
}

static void on_step(void *data, const ponder_trace *trace, size_t index)
{
    struct exchange *exchange = data;
    /* The root waits for its first child, so that a task that is refused gets an error status. */
    if (!exchange->stream || index == 0)
        return;
    if (exchange->n_events == 0) {
        json_t *start = trace_json(trace);
        json_object_set_new(start, "steps",
                            json_pack("[o]", trace_step_json(trace_step(trace, 0))));
        send_event(exchange, "trace", start);
    }
    json_t *step = trace_step_json(trace_step(trace, index));
    page_mark_step(step);
    send_event(exchange, "step", step);
}

static json_t *whole(struct exchange *exchange)
{
    const struct outcome *outcome = &exchange->outcome;
    if (outcome->trace) {
        page_mark_trace(outcome->trace);
        json_object_set(outcome->result, "trace", outcome->trace);
    }
    return json_incref(outcome->result);
}

static void finish(struct exchange *exchange)
{
    if (exchange->n_events == 0)
        send_event(exchange, "trace", json_incref(exchange->outcome.trace));
    send_event(exchange, "result", whole(exchange));
}

static void fail(struct exchange *exchange, json_t *error)
{
    send_event(exchange, "error", error);
}

const struct dialect NATIVE = {
    .read = read_request, .step = on_step, .whole = whole, .finish = finish, .fail = fail};

json_t *native_info(const struct service *service)
{

    json_t *limits = json_pack("{si si si si si si sI si}", "body_bytes", MAX_REQUEST_BYTES,
                               "samples", MAX_SAMPLES, "rollouts", MAX_ROLLOUTS, "max_steps",
                               MAX_STEPS, "max_tokens", MAX_REPLY_TOKENS, "k", MAX_HITS, "budget",
                               (json_int_t)service->limits.budget_tokens, "timeout",
                               service->limits.timeout_seconds);
    return json_pack("{ss so s{so so} sb so}", "version", ponder_version(), "model",
                     json_from_text(ponder_model_name(service->model)), "methods", "solve",
                     order_methods(ORDER_SOLVE), "ask", order_methods(ORDER_ASK), "has_source",
                     service->source != NULL, "limits", limits);
}
