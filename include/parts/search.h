/* ---- Searches ---- */

/* Why a search ended. Every one of these but the last is a result, not an error. */
typedef enum {
    PONDER_STOP_DONE,      /* the method ran to its end */
    PONDER_STOP_STEPS,     /* `max_steps` turns were taken */
    PONDER_STOP_BUDGET,    /* `budget_tokens` would not cover another request */
    PONDER_STOP_TIMEOUT,   /* `timeout_seconds` passed */
    PONDER_STOP_CANCELLED, /* the caller cancelled */
    PONDER_STOP_CONTEXT,   /* the search outgrew the model's context */
    PONDER_STOP_FAILED,    /* the model failed after an answer had been found; `err` says how */
} ponder_stop;

/* "done", "steps", "budget", "timeout", "cancelled", "context" or "failed". */
PONDER_API const char *ponder_stop_name(ponder_stop stop);

/* The record of one search: a tree of steps. */
typedef struct ponder_trace ponder_trace;

/* The trace as one line of JSON, in the format of docs/trace.md. */
PONDER_API char *ponder_trace_json(const ponder_trace *trace);

/* Hears of each step that is added or changed, on the thread that runs the search. `step` is its
 * index. The trace may be read only during the call. */
typedef struct {
    void (*changed)(void *data, const ponder_trace *trace, size_t step);
    void *data;
} ponder_listener;

/* What both searches take. */
typedef struct {
    uint64_t seed;
    uint64_t budget_tokens; /* most uncached tokens, read or written; 0 for no limit */
    double timeout_seconds; /* 0 for no limit */
    const ponder_cancel *cancel;
    ponder_listener listener;
} ponder_search_options;

/* ---- Solving a maths problem ---- */

typedef enum {
    PONDER_SOLVE_VOTE,   /* the commonest answer among `samples` solutions */
    PONDER_SOLVE_PAPER,  /* MCTSr as published, for `rollouts` rounds */
    PONDER_SOLVE_SINGLE, /* one greedy solution */
} ponder_solve_method;

/* A method's name is that of `--method`. Parsing fails with a message that lists them. */
PONDER_API const char *ponder_solve_method_name(ponder_solve_method method);
PONDER_API bool ponder_solve_method_parse(const char *name, ponder_solve_method *method,
                                          ponder_error *err);

#define PONDER_MAX_ROLLOUTS 1000
#define PONDER_MAX_SAMPLES 1000

typedef struct {
    ponder_solve_method method;
    int rollouts;
    int samples;
    int max_tokens; /* the longest solution; one that is cut off here gives no answer */
    ponder_search_options search;
} ponder_solve_options;

/* One solution that the model wrote. */
typedef struct {
    const char *solution;
    const char *answer; /* NULL if the solution was cut off, or states none */
} ponder_candidate;

typedef struct {
    const char *answer;   /* NULL if no solution reached one */
    const char *solution; /* the solution that gave `answer`, or NULL */
    double confidence;    /* the share of the candidates that agree with `answer` */
    const ponder_candidate *candidates;
    size_t n_candidates;
    ponder_stop stop;
    ponder_usage usage;
    const ponder_trace *trace;
} ponder_solve_result;

PONDER_API ponder_solve_options ponder_solve_options_default(void);

/* Solves a problem. A search that is cancelled, or runs out of time or tokens, returns the best
 * answer so far. Returns NULL and fills `err` if the problem is empty or too long for the model,
 * or the model fails before there is an answer. `options` may be NULL. Any number of threads may
 * search with one model. */
PONDER_API ponder_solve_result *ponder_solve(ponder_model *model, const char *problem,
                                             const ponder_solve_options *options,
                                             ponder_error *err);

/* Releases the result and all that it points to. */
PONDER_API void ponder_solve_result_free(ponder_solve_result *result);

/* ---- Answering a question from a source ---- */

typedef enum {
    PONDER_ASK_DQ,       /* decompose and query: a depth-first search with tools */
    PONDER_ASK_ONE_SHOT, /* one retrieval, then one reading */
} ponder_ask_method;

PONDER_API const char *ponder_ask_method_name(ponder_ask_method method);
PONDER_API bool ponder_ask_method_parse(const char *name, ponder_ask_method *method,
                                        ponder_error *err);

#define PONDER_MAX_STEPS 1000
#define PONDER_MAX_DECOMPOSITIONS 64

typedef struct {
    ponder_ask_method method;
    int max_steps; /* most turns, those that were taken back included */
    int samples;   /* decompositions of D&Q that run together and vote; each has `max_steps` */
    ponder_search_options search;
} ponder_ask_options;

/* Words that stand in the source exactly as quoted. For a QA pair the title is its question. */
typedef struct {
    const char *id;
    const char *title;
    const char *quote;
} ponder_citation;

/* A passage or a QA pair that a search came across. */
typedef struct {
    const char *id;
    const char *title;
    bool read; /* the model saw its text, and not just its title in a list */
} ponder_retrieved;

typedef struct {
    const char *answer;      /* short; NULL if none was found */
    const char *explanation; /* how it was found, or what was tried */
    const ponder_citation *sources;
    size_t n_sources;
    const ponder_retrieved *retrieved; /* each once, in the order first seen, dead ends included */
    size_t n_retrieved;
    int votes; /* the decompositions that reached `answer` */
    int steps; /* of all the decompositions, as are `backtracks` */
    int backtracks;
    ponder_stop stop; /* with anything but PONDER_STOP_DONE, an answer is partial */
    ponder_usage usage;
    const ponder_trace *trace;
} ponder_ask_result;

PONDER_API ponder_ask_options ponder_ask_options_default(void);

/* Answers a question from what `source` holds. Finding nothing is a result with no answer.
 * Returns NULL and fills `err` if the question is empty or too long for the model, or the model or
 * the source fails. `options` may be NULL. Any number of threads may share a model and a source. */
PONDER_API ponder_ask_result *ponder_ask(ponder_model *model, ponder_source *source,
                                         const char *question, const ponder_ask_options *options,
                                         ponder_error *err);

/* Releases the result and all that it points to. */
PONDER_API void ponder_ask_result_free(ponder_ask_result *result);
