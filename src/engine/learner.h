/* The loss of a batch of examples under an adapter, and its gradient. The model's own weights stay
 * as they are. The result does not depend on the number of threads or on the size of the tape.
 * Only one thread may use a learner. */
#pragma once

#include "engine/lora.h"

/* The loss is that of each token after the prompt. There is at least one of either kind. */
struct example {
    int32_t *tokens;
    size_t n;
    size_t n_prompt;
};

struct tally {
    double loss;      /* summed over the targets, in nats */
    size_t n_targets; /* the tokens with a loss */
    size_t n_passed;  /* the tokens that went through the model: those that are shared count once */
};

struct learner_limits {
    size_t most_tokens; /* of an example */
    size_t tape_bytes;  /* what does not fit is computed again on the way back */
};

typedef struct learner engine_learner;

/* `lora` and `pool` must outlive it. Of the options it reads bits, progress and cancel. */
struct learner *learner_open(const char *folder, struct lora *lora, struct pool *pool,
                             struct learner_limits limits, const ponder_model_options *options,
                             ponder_error *err);
void learner_close(struct learner *learner);

struct lesson {
    const struct example *examples;
    size_t n;
    bool wants_gradients;            /* of the summed loss, to be added to the adapter's */
    const ponder_progress *progress; /* hears of `task` as the examples are done; may be NULL */
    const char *task;
    const ponder_cancel *cancel;
};

/* It fails only when cancelled, and after that may only be closed. */
bool learner_run(struct learner *learner, const struct lesson *lesson, struct tally *tally,
                 ponder_error *err);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(engine_learner, learner_close)
