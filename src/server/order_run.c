/* Doing an order, and telling its observer. */
#include "server/order.h"

#include "base/cancel.h"
#include "base/error.h"
#include "base/results.h"
#include "base/text.h"
#include "base/trace_rows.h"
#include "base/usage.h"
#include "front/results.h"
#include "server/follow_up.h"

struct run {
    const struct order *order;
    const struct service *service;
    const ponder_cancel *cancel;
    const struct observer *observer;
    struct outcome *outcome;
    GPtrArray *told; /* the last thought about each step */
};

static void tell_start(const struct run *run, const ponder_trace *trace)
{
    g_autofree char *task = text_one_line(trace_step(trace, 0)->text, SIZE_MAX);
    bool restated = run->order->kind == ORDER_ASK && run->order->messages->len > 0;
    g_autofree char *line = g_strdup_printf("Searching (%s)%s%s", trace->method,
                                            restated ? ": " : "", restated ? task : "");
    run->observer->thought(run->observer->data, line);
}

static void on_step(void *data, const ponder_trace *trace, size_t index)
{
    const struct run *run = data;
    const struct observer *observer = run->observer;
    if (observer->step)
        observer->step(observer->data, trace, index);

    /* Nothing is said of the root, so that a task that is refused has no progress. */
    if (!observer->thought || index == 0)
        return;
    if (run->told->len == 0)
        tell_start(run, trace);
    g_ptr_array_set_size(run->told, (int)trace->steps->len);
    if (trace_step(trace, index)->state == STEP_RUNNING)
        return;
    char *line = trace_describe(trace_step(trace, index));
    g_autofree char *before = run->told->pdata[index];
    run->told->pdata[index] = line;
    if (g_strcmp0(line, before) != 0)
        observer->thought(observer->data, line);
}

static ponder_search_options search_options(struct run *run)
{
    return (ponder_search_options){.seed = run->order->seed,
                                   .budget_tokens = (uint64_t)run->order->budget_tokens,
                                   .cancel = run->cancel,
                                   .listener = {on_step, run}};
}

/* Takes over `result` and `text`. */
static void end_search(const struct run *run, const ponder_trace *trace, json_t *result, char *text)
{
    struct outcome *outcome = run->outcome;
    outcome->result = result;
    outcome->trace = run->observer->step ? trace_json(trace) : NULL;
    outcome->text = text;
    outcome->cut_off =
        trace->stop != PONDER_STOP_DONE && !trace_step(trace, 0)->answer && !trace->is_open;
    usage_add(&outcome->usage, &trace->usage);
    if (run->observer->text)
        run->observer->text(run->observer->data, text);
}

static bool run_solve(struct run *run, ponder_error *err)
{
    ponder_solve_options options = run->order->solve;
    options.scoring = run->service->scoring;
    options.prompts = run->service->prompts;
    options.search = search_options(run);
    g_autofree char *problem = follow_up_problem(run->order->messages, run->order->text);
    ponder_error error = {0};
    g_autoptr(ponder_solve_result) result =
        ponder_solve(run->service->model, problem, &options, &error);
    if (!result)
        return error_copy(err, &error);
    if (result->stop == PONDER_STOP_FAILED)
        run->outcome->failure = error;
    end_search(run, result->trace, result_solve_json(result), result_solve_text(result));
    return true;
}

static bool run_ask(struct run *run, ponder_error *err)
{
    ponder_model *model = run->service->model;
    g_autofree char *question = follow_up_question(model, run->order->messages, run->order->text,
                                                   run->cancel, &run->outcome->usage, err);
    if (!question)
        return false;
    ponder_ask_options options = run->order->ask;
    options.search = search_options(run);
    g_autoptr(ponder_ask_result) result =
        ponder_ask(model, run->service->source, question, &options, err);
    if (result)
        end_search(run, result->trace, result_ask_json(result), result_ask_text(result));
    return result != NULL;
}

static bool run_search(struct run *run, ponder_error *err)
{
    ponder_hits *hits =
        ponder_source_search(run->service->source, run->order->text, PONDER_ANY_KIND,
                             (size_t)run->order->k, run->cancel, err);
    if (!hits)
        return false;
    run->outcome->result = result_hits_json(hits);
    ponder_hits_free(hits);
    return true;
}

static bool run_check(struct run *run, ponder_error *err)
{
    (void)err;
    run->outcome->result = result_check_json(run->order->gold, run->order->text, true);
    result_check_add_answer(run->outcome->result, run->order->text);
    return true;
}

static bool run_plain(struct run *run, ponder_error *err)
{
    const struct order *order = run->order;
    ponder_chat_options options = order->plain;
    options.max_tokens = (int)MIN(options.max_tokens, order->budget_tokens);
    options.seed = order->seed;
    options.stops = order->stops;
    options.cancel = run->cancel;
    options.piece = run->observer->text;
    options.piece_data = run->observer->data;
    ponder_chat_result *result =
        ponder_chat(run->service->model, (const ponder_message *)order->messages->data,
                    order->messages->len, &options, err);
    if (!result)
        return false;
    *run->outcome = (struct outcome){
        .text = g_strdup(result->text), .cut_off = result->cut_off, .usage = result->usage};
    ponder_chat_result_free(result);
    return true;
}

bool order_run(const struct order *order, const struct service *service,
               const ponder_cancel *cancel, const struct observer *observer,
               struct outcome *outcome, ponder_error *err)
{
    static bool (*const RUN[])(struct run *, ponder_error *) = {
        [ORDER_SOLVE] = run_solve, [ORDER_ASK] = run_ask,     [ORDER_SEARCH] = run_search,
        [ORDER_CHECK] = run_check, [ORDER_PLAIN] = run_plain,
    };
    g_autoptr(ponder_cancel) timed = cancel_new_child(cancel, order->timeout_seconds);
    g_autoptr(GPtrArray) told = g_ptr_array_new_with_free_func(g_free);
    return RUN[order->kind](&(struct run){order, service, timed, observer, outcome, told}, err);
}

void outcome_clear(struct outcome *outcome)
{
    json_decref(outcome->result);
    json_decref(outcome->trace);
    g_free(outcome->text);
    *outcome = (struct outcome){0};
}
