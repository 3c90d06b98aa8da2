/* One evaluation: every method on every question, through the job runner. */
#pragma once

#include "jobs/dataset.h"

#define MAX_METHODS 16

/* A number that each result may have. Where a result lacks it, it does not apply to that item. */
struct metric {
    const char *field; /* in a result */
    const char *name;  /* of its mean, in the report */
    const char *title; /* for people */
    bool is_rate;      /* from 0 to 1, rather than a count */
};

struct method {
    const char *name;
    int size;         /* samples, rollouts or steps; 0 if the method has no such number */
    json_t *settings; /* all else that its results depend on; the run takes it over */
};

struct run {
    ponder_eval_task task;
    const ponder_dataset *dataset;
    ponder_model *model; /* or NULL */
    ponder_source *source;
    struct method methods[MAX_METHODS];
    size_t n_methods;
    const struct metric *metrics; /* the main score first */
    size_t n_metrics;
    ponder_eval_options options;
    const void *task_options;

    /* Searches. It is given the question's text alone, and so cannot be swayed by the gold. */
    json_t *(*search)(const struct run *run, size_t method, const char *text,
                      const ponder_cancel *cancel, ponder_error *err);
    /* Adds the scores to what `search` returned, or to a failure: an object with none of that. */
    void (*grade)(const struct run *run, const struct question *question, json_t *result);
};

/* What the results of one method come to. */
struct tally {
    char *label;    /* such as "vote:8" */
    double *values; /* [metric][question]; NAN where the metric does not apply */
    ponder_usage usage;
    json_t *failures; /* for each question, null or its failure */
    size_t n_cut_short;
};

/* Checks the arguments that every task has, and starts to fill a run. */
bool run_init(struct run *run, ponder_eval_task task, const ponder_dataset *dataset,
              size_t n_methods, const ponder_eval_options *options, ponder_error *err);

ponder_report *run_finish(struct run *run, ponder_error *err);

/* The options for a method's search of one question. */
ponder_search_options run_search_options(const ponder_search_options *search, const char *text,
                                         const ponder_cancel *cancel);

/* Adds to `result` what every search reports. */
json_t *run_add_outcome(const struct run *run, json_t *result, uint64_t seed, ponder_stop stop,
                        const ponder_usage *usage, const ponder_trace *trace);
