/* The rounds of one search, each a request and its reply, taken down as they pass. The search is
 * the real one and the recorder is its model, so a prompt in training cannot differ from one in
 * use.
 */
#pragma once

#include "base/trace.h"
#include "model/model.h"

/* Without a model there is no tokenizer, so text is measured by this, on the safe side. */
#define TEACHER_BYTES_PER_TOKEN 3

/* Where the replies come from. */
struct teacher {
    /* If set, the model replies, at no less than this temperature. */
    ponder_model *model;
    double temperature;

    /* Otherwise this does. It fills in the text of each free part and the index of each choice; the
     * last step of the trace is the one that the reply is for. It returns false for a reply that is
     * wrong on purpose, which the dialogue shows but nobody should learn. */
    bool (*reply)(void *data, const ponder_trace *trace, const struct request *request,
                  struct reply *reply);
    void *data;
};

/* For one search of one decomposition. */
typedef struct recorder recorder;

recorder *recorder_new(struct teacher teacher);
void recorder_free(recorder *self);

/* What the search is to be given. */
ponder_model *recorder_model(const recorder *self);
ponder_listener recorder_listener(recorder *self);

/* The rounds worth learning, as a new array of {step, prompt, completion}, while the search's
 * result lasts. Their prompts are those that a tuned model is sent: they have no worked examples.
 */
json_t *recorder_rounds(const recorder *self);

/* Whether a stored round has a prompt and a completion of the right shape. */
bool rounds_is_whole(const json_t *round);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(recorder, recorder_free)
