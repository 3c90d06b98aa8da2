/* The one job runner: many items at once, each result saved as it comes, and a stopped run taken
 * up where it left off.
 *
 * The file of results is a journal (base/journal.h). Its header holds the job's `settings`, and
 * each later line is a result with two more fields, "key" and "digest". */
#pragma once

#include "base/json.h"

/* The "format" and "version" in the header of a file of results. */
#define JOB_FORMAT "ponder-results"
#define JOB_VERSION 1

/* This many failures in a row are the fault of the model or the network, not of the items. */
#define JOB_FAILURE_STREAK 8

struct job_item {
    const char *key;    /* unique in the job, and fit to show to a person */
    const char *digest; /* job_digest() of all that the result depends on, `settings` aside */
    size_t stage;       /* never decreasing; an item waits for those of earlier stages to end */
};

/* A new array of struct job_item, which owns their strings. */
GArray *job_items_new(void);

/* Copies `key`. The digest is that of `given`. */
void job_items_add(GArray *items, const char *key, const json_t *given, size_t stage);

struct job {
    const char *task;    /* for the progress bar */
    const GArray *items; /* of struct job_item */
    int parallel;

    json_t *settings; /* an object; a file made with other settings is refused */
    /* Where the results go. If NULL, a file in `resume_folder` holds them until the job is
     * complete. If both are NULL, nothing is saved. */
    const char *path;
    const char *resume_folder;
    /* A saved result whose item is gone or has changed is passed over, and not a reason to refuse
     * the file. The file may then hold several results with one key. */
    bool items_may_change;

    /* Does one item, on any thread, and returns a new object or NULL. What it returns after
     * `cancel` has fired is dropped. The status of a failure decides what follows:
     *   INPUT, CONTEXT   the item is at fault: its result is {"error": message}
     *   MODEL, NETWORK   likewise, with "retry": true, and unsaved so that the next run tries again
     *   STORE            the job stops */
    json_t *(*run)(void *data, size_t item, const ponder_cancel *cancel, ponder_error *err);
    /* Is lent each item's result exactly once, saved or new, in any order. Calls never overlap. */
    void (*take)(void *data, size_t item, json_t *result);
    /* If set, it runs once all are taken. Until it succeeds the job is not complete, so the results
     * stay saved. */
    bool (*finish)(void *data, ponder_error *err);
    void *data;

    ponder_progress progress;
    const ponder_cancel *cancel;
};

/* Returns true once every item has been taken. `resumed`, which may be NULL, gets the number that
 * came from the file. A job may have more items than the run that it resumes, but must have all
 * of those that were saved, unchanged. A file that is refused is left as it is. */
bool job_run(const struct job *job, size_t *resumed, ponder_error *err);

/* A short hash of a value, the same whatever the order of its keys. */
char *job_digest(const json_t *value);

/* The seed for an item, from the run's seed and the item's text alone. It is below 2^53, so it
 * survives any JSON reader. */
uint64_t job_seed(uint64_t seed, const char *text);
