/* The one model interface. A search hands over a batch of requests and blocks for the replies; it
 * never asks which back end it has. */
#pragma once

#include "base/cleanup.h"

enum role { ROLE_SYSTEM, ROLE_USER, ROLE_ASSISTANT };

/* As chat templates, servers and trainers spell them. The list ends with NULL. */
extern const char *const ROLE_NAMES[];

/* The text is always text: a control token spelled out in it has no effect. */
struct message {
    enum role role;
    const char *text;
};

enum segment_kind {
    SEGMENT_LITERAL, /* `literal` is written for the model */
    SEGMENT_CHOICE,  /* the model picks one of `choices` */
    SEGMENT_TEXT,    /* the model writes until a stop, the end of its turn or `max_tokens` */
};

/* One stretch of a reply. Lists end with NULL. */
struct segment {
    enum segment_kind kind;
    const char *literal;
    const char *const *choices;
    const bool *ends_reply;   /* per choice: no later segment follows it; may be NULL */
    const char *const *stops; /* the stop itself is left out of the reply; may be NULL */
    size_t max_tokens;
};

struct request {
    const struct message *messages;
    size_t n_messages;
    /* How many leading messages are fixed instructions and examples, with none of the user's
     * text. The engine keeps their keys and values on disk for the next process. */
    size_t n_fixed_messages;

    const struct segment *segments;
    size_t n_segments;

    /* If set, the segments must all be literals and nothing is generated: the reply holds the
     * probability that each label comes next. Labels must part at one token, as Yes and No do. */
    const char *const *labels;

    double temperature; /* 0 is greedy */
    double top_p;       /* 0 or 1 keeps every token */
    uint64_t seed;
    uint64_t affinity; /* requests with the same value stay on one server, and share its cache */

    /* If set, it sees a free-text segment each time that it grows, on any thread, and may return
     * text for the model to go on from, which the model frees. It must depend on `text` alone.
     * The bytes of a character that is not yet whole stand in `text` as U+FFFD. */
    char *(*insert)(void *data, const char *text);
    void *insert_data;

    /* Whether the reply is to have the `lines` of its last segment, which must be free text. Only
     * a model with a model_state_size() gives them. They cost no tokens. */
    bool wants_states;
};

/* What one segment came to. */
struct part {
    char *text;    /* NULL if an earlier choice ended the reply */
    size_t choice; /* the index picked, in a choice */
    bool cut_off;  /* free text ran into `max_tokens` or the context: it is not a finished answer */
};

/* A line of free text that is not blank, and what the model made of it as it wrote. */
struct line {
    size_t end; /* in the text of its part, in bytes */

    float *state; /* pooled from the hidden states of its tokens */
};

struct reply {
    char *text; /* all the parts, joined; valid UTF-8 */
    struct part *parts;
    size_t n_parts;        /* one per segment */
    double *probabilities; /* one per label, summing to 1 */
    struct line *lines;
    size_t n_lines;
    ponder_usage usage;
};

/* Runs `n` requests together and fills a reply for each. The caller clears every reply, whether
 * or not the call succeeds. After a failure or a cancellation, the requests that had finished
 * have their `text`, the others have NULL, and `usage` counts what was spent.
 * A prompt that leaves no room for a reply fails with PONDER_ERROR_CONTEXT. */
bool model_run(ponder_model *model, const struct request *requests, struct reply *replies, size_t n,
               const ponder_cancel *cancel, ponder_error *err);

void reply_clear(struct reply *reply);

/* The tokens that a prompt and its reply may take together. */
size_t model_context_tokens(const ponder_model *model);

/* The length of a prompt: exact on the engine, an estimate on the high side for a server. */
size_t model_count_tokens(const ponder_model *model, const struct message *messages, size_t n);

/* The length of a line's `state`; 0 if the back end does not show its hidden states. */
size_t model_state_size(const ponder_model *model);

/* The model's name, for people. */
const char *model_name(const ponder_model *model);

/* Changes whenever the same request could get another reply: with the weights, their width or
 * the server's model. It holds no secret. */
const char *model_identity(const ponder_model *model);

/* Tells one set of weights, with its adapter, from another: the same on any machine and at any
 * width. NULL for a server. */
const char *model_weights_id(const ponder_model *model);

/* Whether it was opened with an adapter. */
bool model_is_tuned(const ponder_model *model);
