/* Where the results of a run go: the base, the two CSV files, and the split. */
#pragma once

#include "base/json.h"
#include "curate/log.h"

/* What is known of each kept question, by its rank. */
struct outcome {
    json_t *result;  /* NULL if it has not been run */
    char *by_person; /* the answer of a person's pair in the base, or NULL */
    char *withdrawn; /* an earlier run's answer, which the log now disputes; or NULL */
};

/* The answer that the run stores, or NULL. */
static inline const char *outcome_answer(const struct outcome *outcome)
{
    return outcome->by_person ? NULL : json_get_string(outcome->result, "answer");
}

static inline bool outcome_is(const struct outcome *outcome, const char *kind)
{
    return !outcome->by_person && g_strcmp0(json_get_string(outcome->result, "kind"), kind) == 0;
}

/* Why the run holds it for review, or NULL. */
static inline const char *outcome_held_because(const struct outcome *outcome)
{
    return outcome->by_person ? NULL : json_get_string(outcome->result, "reason");
}

struct run {
    const ponder_log *log;
    const char *kb_path;
    const ponder_curate_options *options;
    ponder_model *model;
    struct outcome *outcomes;
    ponder_curate_result *result;
};

/* Fills `by_person` from the base as it is now, and fails if it could not be written later. */
bool store_look(struct run *run, ponder_error *err);

/* Fills `by_person` again and `withdrawn`, and replaces the earlier pairs for these questions. */
bool store_pairs(struct run *run, ponder_error *err);

/* Fails now for what would keep files_write() from writing later. */
bool files_check(const struct run *run, ponder_error *err);

/* Writes the held and the dropped questions and the split, and puts the paths in the result. */
bool files_write(struct run *run, ponder_error *err);
