#include "server/exchange.h"

#include "base/cancel.h"
#include "server/fields.h"

struct exchange *exchange_new(const struct service *service, const struct dialect *dialect,
                              enum order_kind kind)
{
    struct exchange *exchange = g_new(struct exchange, 1);
    *exchange = (struct exchange){.service = service,
                                  .dialect = dialect,
                                  .order = order_new(kind, &service->limits),
                                  .thoughts = g_string_new(NULL)};
    return exchange;
}

void exchange_free(struct exchange *exchange)
{
    if (!exchange)
        return;
    gate_leave(&exchange->ticket);
    order_clear(&exchange->order);
    outcome_clear(&exchange->outcome);
    stream_free(exchange->stream);
    json_decref(exchange->request);
    g_string_free(exchange->thoughts, TRUE);
    g_free(exchange->id);
    g_free(exchange);
}

bool exchange_read_stream(struct exchange *exchange)
{
    bool wanted = false;
    if (!field_bool(exchange->request, "stream", &wanted, &exchange->refusal.error))
        return false;
    exchange->stream = wanted ? stream_new() : NULL;
    return true;
}

bool exchange_accept(struct exchange *exchange, const char *body, size_t size, struct gate *gate)
{
    struct refusal *refusal = &exchange->refusal;
    json_error_t problem;
    exchange->request = json_loadb(body, size, JSON_DECODE_ANY, &problem);
    if (!exchange->request && json_error_code(&problem) == json_error_null_character)
        return refuse(refusal, 400, "invalid_json", "a string in the body holds \\u0000");
    if (!exchange->request)
        return refuse(refusal, 400, "invalid_json", "the body is not JSON: %s, at byte %d",
                      problem.text, problem.position);
    if (!json_is_object(exchange->request))
        return refuse(refusal, 400, "invalid_json", "the body must be a JSON object");
    if (!exchange->dialect->read(exchange))
        return false;

    enum order_kind kind = exchange->order.kind;
    if (order_needs_source(kind) && !exchange->service->source)
        return refuse(refusal, 404, "no_source",
                      "this server has no source; start it with --kb, --wiki or --opensearch");
    ponder_error full;
    if (order_needs_model(kind) && !gate_enter(gate, &exchange->ticket, &full))
        return refuse(refusal, 429, "queue_full", "%s", full.message);
    return true;
}

bool exchange_run(struct exchange *exchange, const ponder_cancel *cancel)
{
    const struct dialect *dialect = exchange->dialect;
    struct stream *stream = exchange->stream;
    struct outcome *outcome = &exchange->outcome;
    ponder_error *err = &exchange->refusal.error;
    const struct observer observer = {dialect->step, dialect->thought,
                                      stream ? dialect->text : NULL, exchange};
    bool ok = gate_wait(&exchange->ticket, cancel, err) &&
              order_run(&exchange->order, exchange->service, cancel, &observer, outcome, err);
    /* Before the answer goes out, so that the client's next request finds the place free. */
    gate_leave(&exchange->ticket);

    if (!ok && cancel_state(cancel) != CANCEL_NONE)
        refuse(&exchange->refusal, 503, "shutting_down", "the server is shutting down");
    if (ok && outcome->failure.status)
        json_object_set_new(outcome->result, "error",
                            refusal_json(&(struct refusal){.error = outcome->failure}));
    if (!stream || (!ok && stream_withdraw(stream)))
        return ok;
    if (ok)
        dialect->finish(exchange);
    else
        dialect->fail(exchange, refusal_json(&exchange->refusal));
    stream_close(stream);
    return ok;
}
