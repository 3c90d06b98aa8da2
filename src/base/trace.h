/* The one record of a search: a tree of steps. docs/trace.md describes its JSON.
 *
 * A search adds a step, fills in its fields, and calls trace_changed(). The trace owns every
 * string and array in a step. */
#pragma once

#include "base/json.h"

#define TRACE_FORMAT "ponder-trace"
#define TRACE_VERSION 1

enum step_kind {
    STEP_TASK,     /* the root: the problem or the question */
    STEP_SOLUTION, /* a whole solution */
    STEP_DUMMY,    /* MCTSr's root that gives up */
    STEP_CALL,     /* a turn of D&Q, or the one retrieval of one-shot */
    STEP_READING,  /* the short answer being read from the evidence */
};

enum step_state {
    STEP_RUNNING, /* in a finished trace: the search stopped before this step did */
    STEP_DONE,
    STEP_CUT_OFF,  /* the model ran into its token limit */
    STEP_DEAD_END, /* the call found nothing, or the search backed out of it */
    STEP_REJECTED, /* a repeated call, or an answer that the evidence does not bear out */
};

struct step {
    size_t index;
    struct step *parent; /* NULL at the root */
    GPtrArray *children;
    enum step_kind kind;
    enum step_state state;
    bool chosen;  /* it lies on the way to the answer */
    char *text;   /* the task, the solution, or the analysis or explanation */
    char *answer; /* the short answer that it reaches, or NULL */
    ponder_usage usage;

    /* A solution. The values mean nothing while there are no rewards. */
    char *critique;  /* of its parent: what it was written to mend */
    GArray *rewards; /* of double */
    double q;
    double q_backed_up;

    /* A call. */
    char *tool;
    char *param;
    char *result;       /* as the model saw it */
    GPtrArray *entries; /* the ids of the passages or pairs in the result */
};

struct ponder_trace {
    char *search; /* "solve" or "ask" */
    char *method;
    char *model;
    uint64_t seed;
    GPtrArray *steps; /* in the order made, so a parent comes before its children */
    ponder_listener listener;
    double progress; /* the share of its longest course that the search has run; 0 if unknown */

    /* Set when the search ends. The root's `answer` is that of the search. */
    bool finished;
    bool is_open; /* the task has no short answer, and a solution was chosen for it */
    ponder_stop stop;
    const GArray *sources; /* of ponder_citation, borrowed from the result of an `ask`; or NULL */
    ponder_usage usage;
};

/* Makes a trace that holds only its root. */
ponder_trace *trace_new(const char *search, const char *method, const char *model, const char *task,
                        const ponder_search_options *options);

void trace_free(ponder_trace *trace);

static inline struct step *trace_step(const ponder_trace *trace, size_t index)
{
    return trace->steps->pdata[index];
}

/* Adds a running step, and tells the listener. */
struct step *trace_add(ponder_trace *trace, struct step *parent, enum step_kind kind);

void trace_changed(const ponder_trace *trace, const struct step *step);

/* Ends the search with the answer of `winner`, which may be NULL, and marks the way to it. The
 * listener hears of the root, and then no more. */
void trace_finish(ponder_trace *trace, struct step *winner, ponder_stop stop,
                  const ponder_usage *usage);

json_t *trace_step_json(const struct step *step);
json_t *trace_json(const ponder_trace *trace);
json_t *trace_sources_json(const ponder_citation *sources, size_t n);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ponder_trace, trace_free)
