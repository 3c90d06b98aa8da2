/* One completion from one server, whatever it refuses, ignores or hides. */
#include "model/remote_server.h"

#include "base/error.h"
#include "model/remote_text.h"
#include "model/remote_wire.h"

/* The cap counts reasoning too, so a model that must reason gets this much on top. */
#define THINKING_TOKENS 4096
#define LEAST_CAP_TOKENS 16
#define PADDING "a b c d e f g h i j k l m n o p\n"
#define PADDING_TOKENS 16
/* No context is so small that it would truncate a shorter prompt. */
#define LEAST_CHECKED_TOKENS 256

void completion_clear(completion *result)
{
    g_free(result->text);
    json_decref(result->logprobs);
    *result = (completion){0};
}

static bool overflow(struct call *call)
{
    call->transient = false;
    call->error.status = PONDER_ERROR_CONTEXT;
    return error_prefix(&call->error, "the prompt is too long");
}

/* Sends the query until the server stops finding fault with it. What had to be left out is
 * remembered only if that did the trick. */
static bool negotiate(struct server *server, struct query query, unsigned quirks,
                      completion *result, struct call *call)
{
    if (quirks & QUIRK_THINKS)
        query.max_tokens += THINKING_TOKENS;
    for (;;) {
        g_autoptr(json_t) reply = NULL;
        if (server_send(server, wire_path(server), wire_request(server, &query, quirks), &reply,
                        call)) {
            call->transient = !wire_read(server, &query, reply, result, call->usage);
            if (call->transient)
                return error_set(&call->error, PONDER_ERROR_MODEL,
                                 "%s answered without a whole completion", server->shown);
            bool ran_over = result->tokens > 2 * query.max_tokens;
            server->quirks |= quirks | (ran_over ? QUIRK_IGNORES_MAX_TOKENS : 0);
            return true;
        }

        long status = call->status;
        bool bad_request = status == 400 || status == 422;
        if (bad_request && wire_blames_cap_size(reply) && query.max_tokens > LEAST_CAP_TOKENS) {
            query.max_tokens /= 2;
            continue;
        }
        if (status == 413 || (status != 429 && wire_is_overflow(reply)))
            return overflow(call);
        /* Some servers answer all that they dislike with a 500, but so does one that is unwell. */
        if (!bad_request && status != 500 && status != 501)
            return false;
        g_autoptr(json_t) request = wire_request(server, &query, quirks);
        unsigned blamed = wire_blame(request, reply, bad_request);
        if (!(blamed & ~quirks))
            return false;
        quirks |= blamed;
    }
}

static bool count_prompt(struct server *server, const struct message *messages, size_t n,
                         const char *prefill, size_t *tokens, struct call *call)
{
    struct query query = {
        .messages = messages, .n_messages = n, .prefill = prefill, .max_tokens = 1};
    g_auto(completion) result = {0};
    bool ok = negotiate(server, query, server->quirks, &result, call);
    *tokens = result.prompt_tokens;
    return ok;
}

/* The estimate is high, most of all for a short prompt, which few contexts could not hold. Such a
 * one is given the benefit of the doubt, and spared a round trip. */
static size_t percent_of_estimate(const struct query *query, size_t counted)
{
    size_t estimate = remote_estimate_prompt(query->messages, query->n_messages);
    return (estimate < SHORT_PROMPT_TOKENS ? 150 : 100) * counted / estimate;
}

/* Whether the server's count of the prompt is low, as round as the size of a context, or more
 * than it has shown that it can hold. */
static bool may_be_truncated(const struct server *server, const struct query *query, size_t counted)
{
    unsigned least = server->least_token_percent;
    bool is_round = counted > 500 && (counted + 1) % 512 <= 1;
    bool is_untried = counted >= server->tried_tokens && !server->context_tokens &&
                      !server->settings->context_tokens;
    return counted > 0 && least > 0 &&
           (is_round || is_untried || percent_of_estimate(query, counted) < least) &&
           remote_estimate_prompt(query->messages, query->n_messages) >= LEAST_CHECKED_TOKENS;
}

/* Half as much again as `counted`, so that a growing dialogue is checked only a few times. */
static char *pad(const char *text, size_t counted)
{
    GString *padded = g_string_new(PADDING);
    for (size_t i = 0; i < counted / 2 / PADDING_TOKENS; i++)
        g_string_append(padded, PADDING);
    return g_string_free(g_string_append(padded, text), FALSE);
}

/* That proves nothing: tokenizers differ. The proof is that words added to the oldest turn, which
 * is the first to go, leave the count as it was, though a shorter prompt does lower it. */
static bool check_whole(struct server *server, const struct query *query, size_t counted,
                        struct call *call)
{
    g_autofree struct message *padded =
        g_memdup2(query->messages, query->n_messages * sizeof *padded);
    struct message *oldest = &padded[query->n_messages > 1 && padded[0].role == ROLE_SYSTEM];
    g_autofree char *text = pad(oldest->text, counted);
    oldest->text = text;
    size_t longer = 0;
    if (!count_prompt(server, padded, query->n_messages, query->prefill, &longer, call)) {
        if (call->error.status != PONDER_ERROR_CONTEXT)
            return false;
        server->least_token_percent = 0; /* it refuses rather than truncates */
        return true;
    }
    if (longer != counted) {
        server->tried_tokens = MAX(server->tried_tokens, MAX(longer, counted + 1));
        size_t least = MAX(1, percent_of_estimate(query, counted) * 9 / 10);
        server->least_token_percent = MIN(server->least_token_percent, (unsigned)least);
        return true;
    }

    size_t shorter = 0;
    if (!count_prompt(server, &(struct message){ROLE_USER, "Hi"}, 1, NULL, &shorter, call))
        return false;
    if (shorter >= counted) {
        server->least_token_percent = 0; /* its counts mean nothing */
        return true;
    }
    return error_set(
        &call->error, PONDER_ERROR_MODEL,
        "%s silently truncated a prompt to %zu tokens; give the server a longer "
        "context (for Ollama, OLLAMA_CONTEXT_LENGTH), or state its size with --context",
        server->shown, counted);
}

bool server_complete(struct server *server, const struct query *query, completion *result,
                     struct call *call)
{
    unsigned quirks = server->quirks;
    if (!negotiate(server, *query, quirks, result, call))
        return false;

    if (result->thought && !(quirks & QUIRK_THINKS)) {
        server->quirks |= QUIRK_THINKS;
        /* The reasoning may have used up the cap, or run into a stop. */
        if (result->cut_off || !*result->text) {
            completion_clear(result);
            if (!negotiate(server, *query, server->quirks, result, call))
                return false;
        }
    }
    /* Null content, or reasoning that never came to an end, is not an answer. */
    result->cut_off |= result->thought && !*result->text;
    size_t counted = result->prompt_tokens;
    if (!may_be_truncated(server, query, counted))
        return true;

    /* One check may clear all the samples of a prompt. */
    if (!server_lock_asking(server, call))
        return false;
    bool whole =
        !may_be_truncated(server, query, counted) || check_whole(server, query, counted, call);
    g_mutex_unlock(&server->asking);
    return whole;
}
