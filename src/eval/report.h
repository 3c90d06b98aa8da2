/* The report of a run. It is held as the JSON of docs/eval.md, and its text and plot are drawn
 * from that. */
#pragma once

#include "eval/run.h"

struct ponder_report {
    json_t *json;
    ponder_eval_task task;
    const struct metric *metrics; /* static */
    size_t n_metrics;
};

/* Takes over `facts`, an object of further fields for the report. */
ponder_report *report_new(const struct run *run, const struct tally *tallies, json_t *facts);

/* The number under `name`, or NAN. */
double report_number(const json_t *object, const char *name);

/* The number under `name`, with the object's "interval". */
ponder_estimate report_estimate(const json_t *object, const char *name);
