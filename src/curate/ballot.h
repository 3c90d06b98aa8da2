/* The answers to one question, and the two ways in which they become one. */
#pragma once

#include "base/json.h"
#include "curate/claim.h"
#include "curate/meaning.h"
#include "model/meter.h"

struct answer {
    char *text;
    claim *claim;
    uint32_t logged, sampled; /* how often the log has it, and the model wrote it */
};

struct ballot {
    const char *question;
    const context *context;
    const struct meaning *meaning;
    const ponder_cancel *cancel;
    GArray *answers; /* of struct answer: all different, none abstaining, the log's first */
    size_t samples;  /* that were drawn, whatever came of them */
};

static inline const struct answer *ballot_at(const struct ballot *ballot, size_t index)
{
    return &g_array_index(ballot->answers, struct answer, index);
}

/* How many answers a result lists for a person to choose from. */
#define CANDIDATES_LISTED 3

static inline json_t *candidate_new(const char *text, uint64_t logged, uint64_t sampled)
{
    return json_pack("{ss sI sI}", "answer", text, "log", (json_int_t)logged, "model",
                     (json_int_t)sampled);
}

/* Both add to `result` the fields that docs/curate.md lists: "answer" if there is one to store,
 * and otherwise the "reason" why it is held. */

/* Votes on a fact. */
bool vote_count(const struct ballot *ballot, double margin, json_t *result, ponder_error *err);

#define HELD_FOR_CONFLICT "the answers conflict"

/* Fewer answers than this cannot show what people think. */
#define OPINION_MIN_ANSWERS 3

/* Merges the viewpoints, and has the meter's model, if it has one, summarise the main ones. */
bool opinion_summarise(const struct ballot *ballot, struct meter *meter, json_t *result,
                       ponder_error *err);
