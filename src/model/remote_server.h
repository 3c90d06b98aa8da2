/* One server: what it says of itself, what it has shown that it can do, and one completion. */
#pragma once

#include <stdatomic.h>

#include "base/http.h"
#include "base/json.h"
#include "model/model.h"

/* Nearly every context holds a prompt of fewer tokens than this. */
#define SHORT_PROMPT_TOKENS 1000

enum dialect { DIALECT_OPENAI, DIALECT_LLAMA_CPP, DIALECT_VLLM, DIALECT_SGLANG, DIALECT_OLLAMA };

enum prefill {
    PREFILL_UNKNOWN,
    PREFILL_NONE,   /* a last message of the assistant's is refused, or taken as finished */
    PREFILL_PLAIN,  /* it is continued */
    PREFILL_ECHOED, /* it is continued, and comes back at the start of the reply */
};

/* What a server has shown by its replies. */
enum quirk {
    QUIRK_NO_MAX_TOKENS = 1 << 0,
    QUIRK_NO_TEMPERATURE = 1 << 1,
    QUIRK_NO_TOP_P = 1 << 2,
    QUIRK_NO_SEED = 1 << 3,
    QUIRK_NO_STOP = 1 << 4,
    QUIRK_NO_LOGPROBS = 1 << 5,
    QUIRK_FEW_LOGPROBS = 1 << 6,
    QUIRK_NO_SCHEMA = 1 << 7,
    QUIRK_NO_PATTERN = 1 << 8,
    QUIRK_NO_THINKING_SWITCH = 1 << 9,
    QUIRK_NO_SYSTEM_ROLE = 1 << 10,
    QUIRK_IGNORES_MAX_TOKENS = 1 << 11,
    QUIRK_THINKS = 1 << 12, /* it reasons before it replies, and will not be told not to */
};

/* What the servers of one model share. */
struct server_settings {
    http_client *client;
    char *api_key;
    char *model;           /* NULL to take a server's only one */
    size_t context_tokens; /* the user's word for it, or 0 */
    double timeout_seconds;
};

struct server {
    const struct server_settings *settings;
    char *url;   /* up to and including /v1 */
    char *shown; /* the same, fit for a message */

    GMutex asking; /* held while the server is asked about itself, so that it is asked once */
    atomic_bool known;
    /* These are set before `known`, and then stay. */
    enum dialect dialect;
    char *model;
    char *fingerprint;     /* whatever it tells that would change with the weights */
    size_t context_tokens; /* 0 if it does not say */
    int slots;             /* how many requests it is worth sending at once */

    _Atomic enum prefill prefill;
    atomic_uint quirks;
    atomic_bool omits_logprobs;      /* it did so the last time that it was asked for them */
    atomic_uint least_token_percent; /* a smaller share of our estimate may be a truncation */
    atomic_size_t tried_tokens; /* so may a count as high as this, if the context is not known */
};

/* One attempt at a piece of work on one server. */
struct call {
    const ponder_cancel *cancel;
    ponder_usage *usage; /* tokens are added to it */
    int attempt;         /* from 0 */

    long status; /* of the last response, or 0 if none came */
    ponder_error error;
    bool transient;      /* the failure may pass, or spare another server */
    double wait_seconds; /* if so, how long to leave this one alone */
};

/* What to generate. */
struct query {
    const struct message *messages;
    size_t n_messages;
    const char *prefill;        /* the start of the reply, if server_can_prefill(); or NULL */
    const char *pattern;        /* from remote_pattern(), or NULL */
    const char *const *choices; /* asks for the JSON {"choice": one of them}; or NULL */
    const char *const *stops;   /* only a saving: the reply may run past them */
    size_t max_tokens;
    double temperature;
    double top_p;
    uint64_t seed;
    bool logprobs;
};

typedef struct {
    char *text;           /* without the prefill and any reasoning; never NULL after a success */
    bool cut_off;         /* the model had not finished */
    bool thought;         /* it reasoned first */
    size_t tokens;        /* of `text` alone, estimated if need be */
    size_t prompt_tokens; /* 0 if the server does not say */
    json_t *logprobs;     /* an array of {token, top_logprobs: [{token, logprob}]}, or NULL */
} completion;

void completion_clear(completion *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(completion, completion_clear)

/* ---- remote_server.c ---- */

/* The URL up to and including /v1, from one as people type it: a bare host, a whole endpoint, or
 * this machine with no scheme. */
char *server_base_url(const char *typed, ponder_error *err);

/* `url` is from server_base_url(). Nothing is sent yet. */
void server_init(struct server *server, const char *url, const struct server_settings *settings);
void server_clear(struct server *server);

/* Asks the server what it is and what it serves, unless that is known. All below need it. */
bool server_identify(struct server *server, struct call *call);

/* Takes `asking`, unless the call is cancelled first. */
bool server_lock_asking(struct server *server, struct call *call);

const char *server_software(const struct server *server);

/* Finds out, with one short completion the first time. */
bool server_can_prefill(struct server *server, bool *can, struct call *call);

/* Whether the server takes a query's `pattern`, for all we know. */
bool server_can_force(const struct server *server);

/* Sends `body`, or a GET if that is NULL, to `path`: under the server's URL if it is relative,
 * and otherwise beside its /v1. `reply` is NULL unless the response is JSON. Fails, and judges the
 * failure, unless the status is 200 and the reply an object that holds no error.
 * Takes over `body`. */
bool server_send(const struct server *server, const char *path, json_t *body, json_t **reply,
                 struct call *call);

/* ---- remote_chat.c ---- */

/* Generates, working round what the server refuses. A prompt that it calls too long fails with
 * PONDER_ERROR_CONTEXT. One that it quietly truncates is PONDER_ERROR_MODEL: the context is not
 * what the search was told, and the user must hear of that. */
bool server_complete(struct server *server, const struct query *query, completion *result,
                     struct call *call);
