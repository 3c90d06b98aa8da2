/* Several samples of one prompt from one request. */
#include "model/remote_reply.h"

#include "model/backend.h"

#define MAX_SAMPLES 128 /* OpenAI's limit */

struct sampling {
    const struct request *request;
    struct reply *replies;
    size_t n;
    size_t n_done;
};

static bool is_plain(const struct request *request)
{
    return request->n_segments == 1 && request->segments->kind == SEGMENT_TEXT &&
           !request->segments->stops && !request->insert && request->temperature > 0;
}

bool remote_are_samples(const struct request *requests, size_t n)
{
    for (const struct request *other = requests; other < requests + n; other++)
        if (!is_plain(other) || other->messages != requests->messages ||
            other->n_messages != requests->n_messages || other->segments != requests->segments ||
            other->temperature != requests->temperature || other->top_p != requests->top_p)
            return false;
    return n > 1;
}

static bool sample(struct server *server, void *data, struct call *call)
{
    /* llama-server takes no more than its slots, and counts the tokens of only one. */
    if (server->dialect == DIALECT_LLAMA_CPP || server->dialect == DIALECT_OLLAMA ||
        (server->quirks & (QUIRK_NO_N | QUIRK_THINKS)))
        return true;

    struct sampling *sampling = data;
    const struct request *request = sampling->request;
    struct query query = {.messages = request->messages,
                          .n_messages = request->n_messages,
                          .max_tokens = MIN(request->segments->max_tokens, G_MAXINT),
                          .temperature = request->temperature,
                          .top_p = request->top_p,
                          .seed = request->seed,
                          .n_more = MIN(sampling->n, MAX_SAMPLES) - 1};
    g_auto(completion) result = {0};
    if (!server_complete(server, &query, &result, call))
        return false;
    if (result.n_more == 0)
        server->quirks |= QUIRK_NO_N;

    sampling->n_done = result.n_more + 1;
    for (size_t i = 0; i < sampling->n_done; i++) {
        completion *one = i ? &result.more[i - 1] : &result;
        struct reply *reply = &sampling->replies[i];
        reply->parts[0].cut_off = one->cut_off || (one->thought && !*one->text);
        reply->parts[0].text = g_steal_pointer(&one->text);
        reply->usage.calls = 1;
        reply_finish(reply);
    }
    return true;
}

bool remote_sample(struct fleet *fleet, const struct request *requests, struct reply *replies,
                   size_t n, size_t *n_done, const ponder_cancel *cancel, ponder_error *err)
{
    struct sampling sampling = {requests, replies, n, 0};
    ponder_usage *first = &replies[0].usage;
    bool ok = fleet_run(fleet, requests->affinity, sample, &sampling, first, cancel, err);

    /* The server counts the prompt once, and the samples together. */
    uint64_t share = first->completion_tokens / MAX(1, sampling.n_done);
    for (size_t i = 1; i < sampling.n_done; i++) {
        replies[i].usage.completion_tokens = share;
        first->completion_tokens -= share;
    }
    *n_done = sampling.n_done;
    return ok;
}
