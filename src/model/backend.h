/* What stands behind the model interface. Only src/model and the tests' scripted model see it. */
#pragma once

#include "model/model.h"

struct backend {
    /* As model_run(). The requests are valid, and each reply comes zeroed but for its `parts`,
     * `n_parts` and `probabilities`, which are allocated. It calls reply_finish() on each reply
     * that it completes, and counts tokens and calls; model_run() adds the seconds. */
    bool (*run)(void *self, const struct request *requests, struct reply *replies, size_t n,
                const ponder_cancel *cancel, ponder_error *err);
    size_t (*count_tokens)(void *self, const struct message *messages, size_t n);
    void (*close)(void *self);
};

struct ponder_model {
    const struct backend *backend;
    void *self;
    char *name;
    char *identity;
    size_t context_tokens;
    size_t state_size;
};

/* Takes over `self`, and copies the strings. */
ponder_model *model_new(const struct backend *backend, void *self, const char *name,
                        const char *identity, size_t context_tokens);

/* Marks a reply as complete: makes its parts valid UTF-8 and joins them into its text. */
void reply_finish(struct reply *reply);
