/* What stands behind the model interface. Only back ends see it: those of src/model, the recorder
 * of training data, and the tests' scripted model. */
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
    char *weights_id;
    bool is_tuned;
};

/* Takes over `self`, and copies the strings. */
ponder_model *model_new(const struct backend *backend, void *self, const char *name,
                        const char *identity, size_t context_tokens);

/* A model that stands in front of `inner`, with its name, identity, context and weights. */
ponder_model *model_wrap(const struct backend *backend, void *self, const ponder_model *inner);

/* Marks a reply as complete: makes its parts valid UTF-8 and joins them into its text. */
void reply_finish(struct reply *reply);
