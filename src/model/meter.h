/* The model as one search sees it. A meter gives each request its seed and affinity, adds up what
 * is spent, and holds the search to its budget and its time limit.
 *
 * A search that must stop unwinds the same way whatever the cause: its functions return false.
 * At the top, `stop` tells an error from a limit that was reached. */
#pragma once

#include "model/prompt.h"

struct meter {
    ponder_model *model;
    ponder_cancel *cancel; /* the caller's, with the time limit added */
    ponder_usage usage;
    ponder_stop stop;
    ponder_error error;

    uint64_t budget_tokens;
    uint64_t seed;
    uint64_t affinity;
    uint64_t n_requests;
    double started;
    const char *cached_prefix; /* the first message of the last prompt that was found cached */
};

struct meter meter_start(ponder_model *model, const char *task,
                         const ponder_search_options *options);

/* As model_run(), but it returns false when a limit is reached, too. Either way the requests that
 * finished have their `text`, and the caller clears every reply. */
bool meter_run(struct meter *meter, const struct request *requests, struct reply *replies,
               size_t n);

/* The same on another model, out of the same budget. */
bool meter_run_on(struct meter *meter, ponder_model *model, const struct request *requests,
                  struct reply *replies, size_t n);

/* The seed of the search's request of that number. A request that has a seed keeps it. */
uint64_t meter_seed(const struct meter *meter, uint64_t number);

/* Ends the search for `error`, from the model or a source, and returns false. A cancellation or a
 * full context is a reason to stop, not a failure. */
bool meter_fail(struct meter *meter, const ponder_error *error);

/* Ends the search at a limit, and returns false. */
bool meter_stop(struct meter *meter, ponder_stop stop);

/* The tokens that are left for a reply to `prompt`; negative if it overflows the context. */
int64_t meter_room(const struct meter *meter, const model_prompt *prompt);

/* What remains of the budget; INT64_MAX if there is none. */
int64_t meter_tokens_left(const struct meter *meter);

/* Refuses a task, which `what` names, for leaving only `room` tokens of the `needed`. */
bool meter_refuse_long(struct meter *meter, const char *what, int64_t room, int64_t needed);

/* Completes `usage` with the time taken, and releases `cancel`. Returns false and fills `err` if
 * the search failed. */
bool meter_finish(struct meter *meter, ponder_error *err);
