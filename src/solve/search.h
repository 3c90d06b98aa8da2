/* What the methods of solve share: the state of one search, and having the model write solutions.
 *
 * A function that returns false has ended the search; the meter says why. */
#pragma once

#include "base/trace.h"
#include "model/meter.h"

#define SOLVE_TEMPERATURE 0.7

typedef struct {
    struct meter meter;
    const ponder_solve_options *options;
    ponder_trace *trace;
    struct step *task;
    ponder_prompts prompts;
    bool examples;       /* whether there is room for them */
    size_t share_tokens; /* one share of the room after the problem */
    size_t solution_tokens;
} solve_search;

/* Checks the problem and the options, which must outlive the search, and starts its trace. Unlike
 * the rest, it fails with `err`. The caller clears the search either way. */
bool search_start(solve_search *search, ponder_model *model, const char *problem,
                  const ponder_solve_options *options, ponder_error *err);
void search_clear(solve_search *search);

/* Sizes a solution to one of `shares` parts of the room that the problem leaves. */
bool search_plan(solve_search *search, int64_t shares);

/* The preamble and the problem. */
model_prompt search_prompt(const solve_search *search);

struct request search_sampled(struct request request, double temperature);

/* Fills in a node from a reply whose last part is free text. */
void search_take_solution(const solve_search *search, struct step *node, const struct reply *reply,
                          bool wants_answer);

/* Has the model write a solution for each of `n` nodes, in one batch. */
bool search_write(solve_search *search, const model_prompt *prompt, double temperature,
                  struct step *const *nodes, size_t n);

/* Grows `n` solutions straight from the problem, as the task's first children. */
bool search_sample(solve_search *search, size_t n, double temperature);

/* What a method comes to. */
struct verdict {
    struct step *winner; /* or NULL */
    double confidence;
};

/* The node with an answer that has most merit, and of equals the oldest. `merits` has one for each
 * step. The confidence is the share of the solutions that agree with it. */
struct verdict search_choose(const ponder_trace *trace, const double *merits);

/* How many solutions have the node's answer. */
size_t search_count_votes(const ponder_trace *trace, const struct step *node);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(solve_search, search_clear)
