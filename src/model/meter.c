#include "model/meter.h"

#include <string.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/random.h"
#include "base/usage.h"

/* With less than this for its free text, a request is not worth its prompt. */
#define LEAST_REPLY_TOKENS 16

struct meter meter_start(ponder_model *model, const char *task,
                         const ponder_search_options *options)
{
    return (struct meter){
        .model = model,
        .cancel = cancel_new_child(options->cancel, options->timeout_seconds),
        .budget_tokens = options->budget_tokens,
        .seed = options->seed,
        .affinity = random_bits(options->seed, g_str_hash(task)),
        .started = clock_seconds(),
    };
}

uint64_t meter_seed(const struct meter *meter, uint64_t number)
{
    return random_bits(meter->seed, number);
}

bool meter_stop(struct meter *meter, ponder_stop stop)
{
    meter->stop = stop;
    return false;
}

bool meter_fail(struct meter *meter, const ponder_error *error)
{
    if (error->status == PONDER_ERROR_CANCELLED) {
        bool timed_out = cancel_state(meter->cancel) == CANCEL_TIMED_OUT;
        return meter_stop(meter, timed_out ? PONDER_STOP_TIMEOUT : PONDER_STOP_CANCELLED);
    }
    if (error->status == PONDER_ERROR_CONTEXT && meter->usage.completion_tokens > 0)
        return meter_stop(meter, PONDER_STOP_CONTEXT);
    meter->stop = PONDER_STOP_FAILED;
    return error_copy(&meter->error, error);
}

int64_t meter_room(const struct meter *meter, const model_prompt *prompt)
{
    return (int64_t)model_context_tokens(meter->model) -
           (int64_t)model_count_tokens(meter->model, prompt->messages, prompt->n_messages);
}

bool meter_refuse_long(struct meter *meter, const char *what, int64_t room, int64_t needed)
{
    size_t context = model_context_tokens(meter->model);
    meter->stop = PONDER_STOP_FAILED;
    return error_set(&meter->error, PONDER_ERROR_CONTEXT,
                     "the %s is too long: with room to answer it needs %" G_GINT64_FORMAT
                     " tokens, and the context of %s holds %zu",
                     what, (int64_t)context - room + needed, model_name(meter->model), context);
}

/* The most that a request can cost beside its free text. What will be cached is not known ahead,
 * so only fixed messages that the back end has just had in its cache are taken to be free. */
static int64_t fixed_cost(const struct meter *meter, const struct request *request)
{
    size_t tokens = model_count_tokens(meter->model, request->messages, request->n_messages);
    if (request->n_fixed_messages > 0 && request->messages[0].text == meter->cached_prefix)
        tokens -= model_count_tokens(meter->model, request->messages, request->n_fixed_messages);

    /* A token is at least one byte. */
    for (size_t i = 0; i < request->n_segments; i++) {
        const struct segment *segment = &request->segments[i];
        size_t longest = segment->kind == SEGMENT_LITERAL ? strlen(segment->literal) : 0;
        for (const char *const *choice = segment->choices; choice && *choice; choice++)
            longest = MAX(longest, strlen(*choice));
        tokens += longest;
    }
    return (int64_t)tokens;
}

static int64_t free_text_tokens(const struct request *request)
{
    size_t tokens = 0;
    for (size_t i = 0; i < request->n_segments; i++)
        tokens += request->segments[i].kind == SEGMENT_TEXT ? request->segments[i].max_tokens : 0;
    return (int64_t)tokens;
}

int64_t meter_tokens_left(const struct meter *meter)
{
    if (meter->budget_tokens == 0)
        return INT64_MAX;
    return (int64_t)MIN(meter->budget_tokens, INT64_MAX) - (int64_t)usage_uncached(&meter->usage);
}

/* How many of the requests the budget covers even at their longest. */
static size_t count_covered(const struct meter *meter, const struct request *requests, size_t n)
{
    if (meter->budget_tokens == 0)
        return n;
    int64_t left = meter_tokens_left(meter);
    for (size_t i = 0; i < n; i++) {
        left -= fixed_cost(meter, &requests[i]) + free_text_tokens(&requests[i]);
        if (left < 0)
            return i;
    }
    return n;
}

static bool run_wave(struct meter *meter, const struct request *requests, struct reply *replies,
                     size_t n)
{
    g_autofree struct request *stamped = g_memdup2(requests, n * sizeof *requests);
    for (size_t i = 0; i < n; i++) {
        uint64_t next = meter_seed(meter, meter->n_requests++);
        stamped[i].seed = requests[i].seed ? requests[i].seed : next;
        stamped[i].affinity = meter->affinity;
    }

    ponder_error error;
    bool ok = model_run(meter->model, stamped, replies, n, meter->cancel, &error);
    for (size_t i = 0; i < n; i++) {
        usage_add(&meter->usage, &replies[i].usage);
        if (replies[i].usage.cached_tokens > 0)
            meter->cached_prefix = requests[i].messages[0].text;
    }
    return ok || meter_fail(meter, &error);
}

/* Runs one request with its free text shortened to what is left. Most replies end well before
 * their limit, so it will probably finish. */
static bool run_shortened(struct meter *meter, const struct request *request, struct reply *reply)
{
    int64_t left = meter_tokens_left(meter) - fixed_cost(meter, request);
    if (left < LEAST_REPLY_TOKENS)
        return meter_stop(meter, PONDER_STOP_BUDGET);

    g_autofree struct segment *segments =
        g_memdup2(request->segments, request->n_segments * sizeof *segments);
    for (size_t i = 0; i < request->n_segments; i++)
        segments[i].max_tokens = MAX(1, segments[i].max_tokens * left / free_text_tokens(request));
    struct request shortened = *request;
    shortened.segments = segments;
    if (!run_wave(meter, &shortened, reply, 1))
        return false;

    for (size_t i = 0; i < reply->n_parts; i++) {
        if (reply->parts[i].cut_off) {
            g_clear_pointer(&reply->text, g_free);
            return meter_stop(meter, PONDER_STOP_BUDGET);
        }
    }
    return true;
}

bool meter_run(struct meter *meter, const struct request *requests, struct reply *replies, size_t n)
{
    memset(replies, 0, n * sizeof *replies);
    for (size_t done = 0; done < n;) {
        size_t covered = count_covered(meter, requests + done, n - done);
        if (covered > 0 ? !run_wave(meter, requests + done, replies + done, covered)
                        : !run_shortened(meter, &requests[done], &replies[done]))
            return false;
        done += MAX(covered, 1);
    }
    return true;
}

bool meter_run_on(struct meter *meter, ponder_model *model, const struct request *requests,
                  struct reply *replies, size_t n)
{
    ponder_model *own = meter->model;
    const char *own_prefix = meter->cached_prefix;
    meter->model = model;
    meter->cached_prefix = model == own ? own_prefix : NULL;
    bool ok = meter_run(meter, requests, replies, n);
    meter->model = own;
    meter->cached_prefix = model == own ? meter->cached_prefix : own_prefix;
    return ok;
}

bool meter_finish(struct meter *meter, ponder_error *err)
{
    g_clear_pointer(&meter->cancel, ponder_cancel_free);
    meter->usage.seconds = clock_seconds() - meter->started;
    return meter->stop != PONDER_STOP_FAILED || error_copy(err, &meter->error);
}
