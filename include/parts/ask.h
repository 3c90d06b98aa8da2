/* ---- Answering a question from a source ---- */

typedef enum {
    PONDER_ASK_DQ,       /* decompose and query: a depth-first search with tools */
    PONDER_ASK_ONE_SHOT, /* one retrieval, then one reading */
} ponder_ask_method;

PONDER_API const char *ponder_ask_method_name(ponder_ask_method method);
PONDER_API bool ponder_ask_method_parse(const char *name, ponder_ask_method *method,
                                        ponder_error *err);

/* Whether prompts carry their worked examples. */
typedef enum {
    PONDER_EXAMPLES_AUTO, /* unless the model has an adapter */
    PONDER_EXAMPLES_ALWAYS,
    PONDER_EXAMPLES_NEVER,
} ponder_examples;

#define PONDER_MAX_STEPS 1000
#define PONDER_MAX_DECOMPOSITIONS 64

typedef struct {
    ponder_ask_method method;
    int max_steps; /* most turns, those that were taken back included */
    int samples;   /* decompositions of D&Q that run together and vote; each has `max_steps` */
    ponder_search_options search;
    ponder_examples examples;
    bool no_plan;         /* the model takes every turn of D&Q, as it does without examples */
    bool no_backtracking; /* no result is taken back, to measure what backtracking adds */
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
