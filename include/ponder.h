/* ponder: a small language model that searches before it answers.
 *
 *     ponder_error err;
 *     ponder_model_options options = ponder_model_options_default();
 *     ponder_model *model = ponder_model_open(&options, &err);
 *     ponder_solve_result *result =
 *         model ? ponder_solve(model, "What is 15% of 240?", NULL, &err) : NULL;
 *     if (!result)
 *         fprintf(stderr, "%s\n", err.message);
 *     else
 *         puts(result->answer ? result->answer : "no answer");
 *     ponder_solve_result_free(result);
 *     ponder_model_close(model);
 *
 * After `make`, build it with -Iinclude -Lbuild -lponder.
 *
 * Ownership: a returned `const` pointer is borrowed from the object that gave it; anything else
 * is the caller's, to release with the matching _free or _close, which accept NULL.
 * Errors: a function that can fail returns false or NULL and fills its trailing `err`, which may
 * be NULL. The library never prints and never exits. All text is UTF-8. */
#ifndef PONDER_H
#define PONDER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PONDER_API __attribute__((visibility("default")))

/* ---- Errors, cancellation and progress ---- */

typedef enum {
    PONDER_OK,
    PONDER_ERROR_INPUT,     /* an argument or an input file is wrong */
    PONDER_ERROR_CONTEXT,   /* a prompt is longer than the model's context */
    PONDER_ERROR_MODEL,     /* a model is missing, damaged or unsupported, or its server failed */
    PONDER_ERROR_STORE,     /* a base, cache or output file cannot be read or written */
    PONDER_ERROR_NETWORK,   /* a host cannot be reached */
    PONDER_ERROR_CANCELLED, /* the caller cancelled, or a time limit passed */
} ponder_status;

typedef struct {
    ponder_status status;
    char message[512]; /* one line: what failed, on what, and what to try */
} ponder_error;

/* The library's version, such as "0.1.0". */
PONDER_API const char *ponder_version(void);

/* Releases a string that the library returned as `char *`. */
PONDER_API void ponder_string_free(char *string);

/* Stops the long calls that were given it. One may serve any number of calls and threads. */
typedef struct ponder_cancel ponder_cancel;

PONDER_API ponder_cancel *ponder_cancel_new(void);
/* Safe to call from any thread and from a signal handler. It cannot be undone. */
PONDER_API void ponder_cancel_request(ponder_cancel *cancel);
PONDER_API void ponder_cancel_free(ponder_cancel *cancel);

typedef enum { PONDER_UNIT_ITEMS, PONDER_UNIT_BYTES } ponder_unit;

/* Hears how a long task is going. `total` is 0 while unknown; the last report of a task has
 * `done` equal to `total`. Calls never overlap, but may come from any thread. */
typedef struct {
    void (*report)(void *data, const char *task, uint64_t done, uint64_t total, ponder_unit unit);
    void *data;
} ponder_progress;

/* ---- Models ---- */

#define PONDER_DEFAULT_MODEL "HuggingFaceTB/SmolLM2-1.7B-Instruct"

/* What a piece of work cost. `prompt_tokens` includes `cached_tokens`. */
typedef struct {
    uint64_t calls;
    uint64_t prompt_tokens;
    uint64_t cached_tokens;
    uint64_t completion_tokens;
    double seconds;
} ponder_usage;

typedef struct {
    /* A Hugging Face `owner/name`, a folder of safetensors, a GGUF file, or with `urls` the name
     * that the servers know. NULL means PONDER_DEFAULT_MODEL, or with `urls` their only model. */
    const char *name;
    const char *cache_path; /* a file that records replies and replays them, or NULL */

    /* The built-in engine. */
    int bits;               /* width of the weights: 16, 8 or 4 */
    int threads;            /* 0 for as many as this process may use */
    size_t kv_memory_bytes; /* most memory for attention's keys and values; 0 for the default */

    /* OpenAI-compatible servers. */
    const char *const *urls; /* NULL-terminated, such as "http://localhost:11434/v1"; or NULL */
    const char *api_key;     /* or NULL */
    int concurrency;         /* most requests in flight; 0 for the default */
    double request_timeout_seconds; /* longest wait for one reply; 0 for the default */
    int context_tokens; /* the context of a server that does not report one; 0 to ask it */

    /* These two are used only while the model opens. */
    ponder_progress progress;
    const ponder_cancel *cancel;

    /* The folder or Hugging Face name of a LoRA adapter in PEFT's format, or NULL. Only the
     * built-in engine takes one. With no `name`, the model is the one that the adapter was made
     * for. */
    const char *adapter;
} ponder_model_options;

/* A language model. Any number of threads may use one at once; it batches their requests. */
typedef struct ponder_model ponder_model;

PONDER_API ponder_model_options ponder_model_options_default(void);

/* Opens a model, downloading and converting it first if need be. Returns NULL and fills `err` if
 * it is missing, damaged or unsupported. */
PONDER_API ponder_model *ponder_model_open(const ponder_model_options *options, ponder_error *err);

/* No call may still be using the model. */
PONDER_API void ponder_model_close(ponder_model *model);

#define PONDER_BENCH_MAX_BRANCHES 1024

typedef struct {
    size_t prompt_tokens;
    size_t generated_tokens; /* by each branch */
    size_t branches;
    bool unrelated; /* each branch has a prompt of its own */
    const ponder_cancel *cancel;
} ponder_bench_options;

typedef struct {
    double prompt_tokens_per_s;
    double generated_tokens_per_s; /* over all branches */
    const char *kernel;            /* such as "avx2"; valid for ever */
    int threads;
} ponder_bench_result;

PONDER_API ponder_bench_options ponder_bench_options_default(void);

/* Times the built-in engine on made-up tokens. Fails for a model on any other back end. */
PONDER_API bool ponder_bench(ponder_model *model, const ponder_bench_options *options,
                             ponder_bench_result *result, ponder_error *err);

/* ---- Checking a model ---- */

/* Whatever a back end cannot do natively, ponder does with more requests. */
typedef struct {
    char *backend; /* "engine", "llama-server", "Ollama", "vLLM", "SGLang" or "OpenAI-compatible" */
    char *model;
    char *url;           /* with no secret in it; NULL on the engine */
    bool prefill;        /* it goes on from a reply that is begun for it */
    bool logprobs;       /* it gives the probabilities of tokens */
    bool forced_choices; /* it can be held to a list of choices */
    bool thinks;         /* it reasons before each reply, and cannot be told not to */
    size_t context_tokens;
    bool context_assumed; /* neither the server nor the options gave it */
    int concurrency;      /* the requests that ponder sends it at once; 0 on the engine */
    char *sample;         /* what it wrote for a short prompt */
    double tokens_per_s;  /* of that reply, with the time to read its prompt */
} ponder_diagnosis;

/* Opens a model, without its reply cache, and tries out each thing that a search asks of one.
 * Of several servers it examines the first that answers. `options->cancel` stops it at any point.
 * Returns NULL and fills `err` if the model cannot be opened, or cannot generate. */
PONDER_API ponder_diagnosis *ponder_diagnose(const ponder_model_options *options,
                                             ponder_error *err);

PONDER_API void ponder_diagnosis_free(ponder_diagnosis *diagnosis);

/* ---- The plain model ---- */

/* The model's name, for people. */
PONDER_API const char *ponder_model_name(const ponder_model *model);

typedef enum { PONDER_ROLE_SYSTEM, PONDER_ROLE_USER, PONDER_ROLE_ASSISTANT } ponder_role;

/* The text is always text: a control token spelled out in it has no effect. */
typedef struct {
    ponder_role role;
    const char *text;
} ponder_message;

typedef struct {
    int max_tokens;
    double temperature; /* 0 is greedy */
    double top_p;       /* 1 keeps every token */
    uint64_t seed;
    const char *const *stops; /* NULL-terminated, or NULL; a stop is left out of the reply */
    const ponder_cancel *cancel;

    /* If set, it hears the reply in pieces of whole characters that join to its text: as they are
     * written on the built-in engine, and at the end from a server. Calls never overlap, but may
     * come from any thread, and hold up the engine while they last. */
    void (*piece)(void *data, const char *text);
    void *piece_data;
} ponder_chat_options;

typedef struct {
    char *text;
    bool cut_off; /* it ran into `max_tokens` or the context */
    ponder_usage usage;
} ponder_chat_result;

PONDER_API ponder_chat_options ponder_chat_options_default(void);

/* Writes the next turn of a conversation, with no search. Returns NULL and fills `err` if the
 * messages are too long for the model, the model fails or `cancel` fires. `options` may be NULL.
 * Any number of threads may share a model. */
PONDER_API ponder_chat_result *ponder_chat(ponder_model *model, const ponder_message *messages,
                                           size_t n_messages, const ponder_chat_options *options,
                                           ponder_error *err);

PONDER_API void ponder_chat_result_free(ponder_chat_result *result);

/* ---- Checking answers ---- */

/* These need no model. They are safe to call from several threads at once, accept any bytes, and
 * do a bounded amount of work. Text inside a think block never counts. */

/* The longest text that is read. */
#define PONDER_CHECK_MAX_BYTES (1 << 20)

typedef enum {
    PONDER_DIFFERENT, /* also when there is no answer */
    PONDER_EQUAL,
    PONDER_UNDECIDED, /* past a limit on size or work; count it as not equal */
} ponder_verdict;

/* Grades the final answer of `text` against `gold`. Each may be a bare answer or a whole solution.
 * For PONDER_UNDECIDED, `err` names the limit. */
PONDER_API ponder_verdict ponder_check(const char *gold, const char *text, ponder_error *err);

/* The final answer of a solution, or NULL if it has none. Release it with ponder_string_free(). */
PONDER_API char *ponder_answer_find(const char *text);

/* Whether two bare answers are the same. Unlike ponder_check(), it is symmetric and allows for no
 * rounding, which suits counting votes. NULL is the same as nothing. */
PONDER_API bool ponder_answer_same(const char *a, const char *b);

/* A sum in a solution whose stated result is wrong. The offsets are in bytes. */
typedef struct {
    size_t start;        /* of the whole step, such as "9 eggs * $2 = $17" */
    size_t result_start; /* of its stated result, "$17" */
    size_t end;          /* of both */
    char *value;         /* the right result, "18" */
} ponder_false_step;

typedef struct {
    ponder_false_step *items; /* in the order of the text */
    size_t count;
} ponder_false_steps;

/* Works out the solution's own arithmetic. Roundings, conversions of units and equations in
 * unknowns are not false steps. Returns NULL and fills `err` past a limit on size or work. */
PONDER_API ponder_false_steps *ponder_false_steps_find(const char *solution, ponder_error *err);
PONDER_API void ponder_false_steps_free(ponder_false_steps *steps);

/* ---- Encoders ---- */

#define PONDER_DEFAULT_ENCODER "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

/* Chooses the model that turns a text into a vector of its meaning. All zeros is the default. */
typedef struct {
    /* A sentence-transformers BERT model, as a Hugging Face `owner/name` or a folder; NULL means
     * PONDER_DEFAULT_ENCODER. With `url`, the name that the server knows, which must be given. */
    const char *name;
    const char *url;     /* a server with /embeddings, such as "http://localhost:11434/v1" */
    const char *api_key; /* for that server, or NULL */
    int threads;         /* of the built-in engine; 0 for as many as this process may use */
} ponder_encoder_options;

/* ---- Sources of facts ---- */

/* A knowledge base, a wiki, a search server, or several of them joined. Any number of threads may
 * search one at once. */
typedef struct ponder_source ponder_source;

/* What a source holds. The values combine as bits. */
typedef enum {
    PONDER_PASSAGES = 1, /* pieces of documents */
    PONDER_PAIRS = 2,    /* questions with their answers */
    PONDER_ANY_KIND = 3,
} ponder_kind;

typedef struct {
    ponder_kind kind;
    const char *id;     /* as the input gave it, or else made up by the source */
    const char *title;  /* for a pair, its question */
    const char *text;   /* for a pair, its answer */
    const char *origin; /* the file or URL that it came from */
    double score;       /* higher is better; comparable only within one list */
} ponder_hit;

/* A list of hits, best first. No string in a hit is NULL. */
typedef struct ponder_hits ponder_hits;

PONDER_API size_t ponder_hits_count(const ponder_hits *hits);
PONDER_API const ponder_hit *ponder_hits_get(const ponder_hits *hits, size_t index);
PONDER_API void ponder_hits_free(ponder_hits *hits);

/* Finds up to `limit` entries of the given kinds. The query is plain text, never syntax. No match
 * is an empty list; NULL means that the source failed or `cancel`, which may be NULL, fired. */
PONDER_API ponder_hits *ponder_source_search(ponder_source *source, const char *query,
                                             ponder_kind kinds, size_t limit,
                                             const ponder_cancel *cancel, ponder_error *err);

/* Makes one source of `count` (at least 1) and takes them over. Their hits alternate by rank. */
PONDER_API ponder_source *ponder_source_join(ponder_source *const *sources, size_t count);

/* No call may still be using the source. */
PONDER_API void ponder_source_close(ponder_source *source);

/* ---- The knowledge base: one SQLite file ---- */

typedef struct {
    bool follow_links; /* rank a passage higher when the query or a top passage names its title */
    bool use_meaning;  /* search the vectors too, if the base has any */
    /* The base records its encoder, so `name` is needed only if that has moved. It never records
     * a server's address: `url` must be given again. */
    ponder_encoder_options encoder;

    /* Used only while the base opens, which may download its encoder. */
    ponder_progress progress;
    const ponder_cancel *cancel;
} ponder_kb_options;

PONDER_API ponder_kb_options ponder_kb_options_default(void);

/* Opens an existing base for searching. It sees what is added later, once that is committed.
 * Returns NULL and fills `err` if the file is missing, foreign or from a newer version. */
PONDER_API ponder_source *ponder_kb_open(const char *path, const ponder_kb_options *options,
                                         ponder_error *err);

/* Which entries get a vector, so that they are found by their meaning too. */
typedef enum {
    PONDER_EMBED_AS_BEFORE, /* as the base was last told; pairs in a new base */
    PONDER_EMBED_NONE,
    PONDER_EMBED_PAIRS,
    PONDER_EMBED_ALL,
} ponder_embed;

/* All zeros is the default. */
typedef struct {
    const char *encoding; /* of text files and tables, such as "gbk"; NULL for UTF-8 */
    const char *columns;  /* such as "question=Frage,answer=Antwort", or NULL */
    /* NULL-terminated globs of names to leave out of folders; or NULL. */
    const char *const *exclude;
    ponder_embed embed;
    ponder_encoder_options encoder; /* with no `name`, the one that the base has used */

    /* Hears one line about each thing in the input that is not stored. May be NULL. */
    void (*note)(void *data, const char *message);
    void *note_data;
    ponder_progress progress;
    const ponder_cancel *cancel;
} ponder_kb_add_options;

typedef struct {
    uint64_t documents, passages, pairs; /* read from the files that were new or changed */
    uint64_t files_read, files_unchanged;
    uint64_t files_removed; /* no longer in their folder */
    uint64_t skipped;       /* files and rows, each with a note */
} ponder_kb_changes;

/* Adds files and folders ("-" is standard input) to the base at `target`, creating it if need be,
 * and replaces whatever came from them before. Either all is added or nothing changes. `inputs`
 * ends with NULL; `options` and `changes` may be NULL. One process writes at a time, while any
 * number search. `target` may instead be the URL of an OpenSearch index. */
PONDER_API bool ponder_kb_add(const char *target, const char *const *inputs,
                              const ponder_kb_add_options *options, ponder_kb_changes *changes,
                              ponder_error *err);

/* Removes what came from `source`, a file or a folder that need not exist any more. It is an error
 * if nothing did. `target` is as above; `files_removed` may be NULL. */
PONDER_API bool ponder_kb_remove(const char *target, const char *source, uint64_t *files_removed,
                                 const ponder_cancel *cancel, ponder_error *err);

/* Gives every entry as a line of JSON, without its line end, until `line` returns false. A file of
 * those lines adds back to an equal base. */
PONDER_API bool ponder_kb_export(const char *path, bool (*line)(void *data, const char *json),
                                 void *data, const ponder_cancel *cancel, ponder_error *err);

typedef struct {
    uint64_t documents, passages, pairs;
    uint64_t vectors;
    uint64_t sources; /* the files that these came from */
    uint64_t bytes;
    char encoder[256]; /* "" if there are no vectors */
} ponder_kb_stats;

/* Counts what the base holds. `source`, unless NULL, hears of each file that it came from. */
PONDER_API bool ponder_kb_read_stats(const char *path, ponder_kb_stats *stats,
                                     void (*source)(void *data, const char *name, uint64_t entries),
                                     void *data, ponder_error *err);

/* ---- Wikis and OpenSearch ---- */

/* Opens a MediaWiki. `wiki` is a language code, such as "en", for that Wikipedia, or the URL of
 * any wiki's api.php. Nothing is sent before the first search. All threads share the source's
 * rate limit and cache. The environment's PONDER_WIKI_CONTACT, an e-mail address or a URL, goes
 * into the User-Agent: Wikipedia allows twenty times as many requests with one. */
PONDER_API ponder_source *ponder_wiki_open(const char *wiki, ponder_error *err);

/* Opens an OpenSearch index, named as in "http://localhost:9200/notes". The environment's
 * PONDER_OPENSEARCH_USER and PONDER_OPENSEARCH_PASSWORD are its credentials. Returns NULL and
 * fills `err` if the index cannot be reached, is missing or has no field of text. */
PONDER_API ponder_source *ponder_opensearch_open(const char *url, const ponder_cancel *cancel,
                                                 ponder_error *err);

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
    PONDER_SOLVE_TREE,   /* the default: MCTSr on evidence, until an answer is safe */
} ponder_solve_method;

/* A method's name is that of `--method`. Parsing fails with a message that lists them. */
PONDER_API const char *ponder_solve_method_name(ponder_solve_method method);
PONDER_API bool ponder_solve_method_parse(const char *name, ponder_solve_method *method,
                                          ponder_error *err);

#define PONDER_MAX_ROLLOUTS 1000
#define PONDER_MAX_SAMPLES 1000

/* Scores the solutions of one model from its hidden states. Threads may share it. */
typedef struct ponder_verifier ponder_verifier;

/* Returns NULL and fills `err` if the file is missing, damaged or from a newer version. */
PONDER_API ponder_verifier *ponder_verifier_open(const char *path, ponder_error *err);
/* What such a file holds. */
PONDER_API char *ponder_verifier_json(const ponder_verifier *verifier);
PONDER_API void ponder_verifier_free(ponder_verifier *verifier);

/* Where the rewards of PONDER_SOLVE_TREE come from: the first of these that is set. With none, it
 * is the built-in verifier if that fits the model, and otherwise the model itself. */
typedef struct {
    const ponder_verifier *verifier;
    ponder_model *judge; /* another model, which is asked whether each solution is right */
    bool self;           /* the model is asked that itself */
} ponder_scoring;

typedef struct {
    const char *problem;
    const char *solution;
} ponder_example;

/* Whatever is NULL stays as it is built in, in the language of the problem. */
typedef struct {
    const char *instruction;
    const ponder_example *examples;
    size_t n_examples;
    const char *critique, *rewrite, *grading; /* the three requests of PONDER_SOLVE_PAPER */
    const char *judging; /* a question about the solution before it, to which Yes is praise */
} ponder_prompts;

typedef struct {
    ponder_solve_method method;
    int rollouts;   /* the rewrites; a tree may need fewer */
    int samples;    /* the solutions that start afresh; a tree may need fewer */
    int max_tokens; /* the longest solution; one that is cut off here gives no answer */
    ponder_search_options search;
    ponder_scoring scoring;
    const ponder_prompts *prompts; /* or NULL */
} ponder_solve_options;

/* One solution that the model wrote. */
typedef struct {
    const char *solution;
    const char *answer; /* NULL if the solution was cut off, or states none */
} ponder_candidate;

typedef struct {
    const char *answer; /* NULL if no solution reached one */
    /* The solution that gave `answer`, or NULL. A tree gives its best one even with no answer, as
     * for a proof. */
    const char *solution;
    /* For a tree, the chance that `answer` is right; otherwise the share of `votes`. */
    double confidence;
    const ponder_candidate *candidates;
    size_t n_candidates;
    ponder_stop stop;
    ponder_usage usage;
    const ponder_trace *trace;
    size_t votes; /* the candidates that agree with `answer` */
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
    bool no_plan;         /* the model takes every turn of D&Q */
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

/* ---- Evaluation ---- */

/* A mean, and the ends of its 95% interval. */
typedef struct {
    double value;
    double low;
    double high;
} ponder_estimate;

typedef enum { PONDER_EVAL_SOLVE, PONDER_EVAL_ASK, PONDER_EVAL_SEARCH } ponder_eval_task;

/* A file of questions, and which of them to take: the `last` so many, less the first `skip` of
 * those, up to `limit`. Zero leaves a step out. */
typedef struct {
    const char *path;
    size_t last;
    size_t skip;
    size_t limit;
} ponder_dataset_file;

typedef struct {
    ponder_eval_task task;
    /* Columns with unusual names, as "question=Frage,answer=Antwort" (docs/eval.md); or NULL. */
    const char *columns;
    const char *group_column; /* scores are also given for each of its values */
    const char *encoding;     /* NULL for UTF-8 */
    /* Keep the paragraphs that the files carry, for ponder_dataset_source(). */
    bool own_paragraphs;
    ponder_progress progress;
    const ponder_cancel *cancel;
} ponder_dataset_options;

/* Questions with their gold answers. Once read it does not change, and threads may share it. */
typedef struct ponder_dataset ponder_dataset;

PONDER_API ponder_dataset_options ponder_dataset_options_default(ponder_eval_task task);

/* Reads and pools `count` files of JSON, JSON Lines, CSV or TSV. Returns NULL and fills `err`,
 * naming the line, if a question lacks what the task needs to score it. */
PONDER_API ponder_dataset *ponder_dataset_read(const ponder_dataset_file *files, size_t count,
                                               const ponder_dataset_options *options,
                                               ponder_error *err);
PONDER_API void ponder_dataset_free(ponder_dataset *dataset);

/* A temporary base of the paragraphs of a data set that was read with `own_paragraphs`: those of
 * every row of its files, taken or not. Closing the source deletes it. */
PONDER_API ponder_source *ponder_dataset_source(const ponder_dataset *dataset,
                                                const ponder_kb_options *options,
                                                ponder_error *err);

#define PONDER_MAX_PARALLEL 1024
#define PONDER_EVAL_MAX_HITS 1000

typedef struct {
    /* Each result is appended to this file, and the results already in it are not run again. */
    const char *out_path;
    /* With no `out_path`, a folder that keeps the results until the run is complete; or NULL. */
    const char *resume_folder;
    /* Any text that changes when the source does, so that two sources' results never mix. */
    const char *source_identity;
    int parallel; /* most items at once */
    ponder_progress progress;
    const ponder_cancel *cancel;
} ponder_eval_options;

/* The scores of one run. */
typedef struct ponder_report ponder_report;

PONDER_API ponder_eval_options ponder_eval_options_default(void);

/* These three run each of `count` methods, or one query for `k` hits, on every question of a data
 * set that was read for that task. `options` may be NULL. A search gets its question and a seed
 * made from its method's seed and that question; a method's own `cancel` is ignored.
 *
 * An item that fails counts as wrong. They return NULL and fill `err` if the run is cancelled, if
 * the model or the source fails throughout, or if `out_path` holds anything but this run. */
PONDER_API ponder_report *ponder_eval_solve(ponder_model *model, const ponder_dataset *dataset,
                                            const ponder_solve_options *methods, size_t count,
                                            const ponder_eval_options *options, ponder_error *err);
PONDER_API ponder_report *ponder_eval_ask(ponder_model *model, ponder_source *source,
                                          const ponder_dataset *dataset,
                                          const ponder_ask_options *methods, size_t count,
                                          const ponder_eval_options *options, ponder_error *err);
PONDER_API ponder_report *ponder_eval_search(ponder_source *source, const ponder_dataset *dataset,
                                             size_t k, const ponder_eval_options *options,
                                             ponder_error *err);

/* The main score of a method, by its place in the run: accuracy, F1 or recall. */
PONDER_API ponder_estimate ponder_report_score(const ponder_report *report, size_t method);

/* How every plot begins, which tells an old one from a file that must not be replaced. */
#define PONDER_SVG_START "<svg class='ponder-plot'"

/* The whole report as one line of JSON (docs/eval.md), as tables for people, and as a plot of the
 * main score against tokens. */
PONDER_API char *ponder_report_json(const ponder_report *report);
PONDER_API char *ponder_report_text(const ponder_report *report);
PONDER_API char *ponder_report_svg(const ponder_report *report);

PONDER_API void ponder_report_free(ponder_report *report);

/* ---- Training a verifier ---- */

typedef struct {
    /* Its `samples`, `max_tokens`, `prompts` and seed say how each problem is solved. */
    ponder_solve_options solve;
    const char *resume_folder; /* keeps the solutions until the verifier is fitted; or NULL */
    int parallel;              /* most problems at once */
    ponder_progress progress;
    const ponder_cancel *cancel;
} ponder_verifier_options;

typedef struct {
    size_t problems;
    size_t failed_problems; /* too long for the model */
    size_t mixed_problems;  /* with both right and wrong solutions */
    size_t solutions;       /* that reached an answer */
    size_t right;
    /* The chance that a right solution outscores a wrong one, on problems that were held out. */
    ponder_estimate auroc_within; /* among those of one problem */
    double auroc_across;
    ponder_usage usage;
} ponder_verifier_report;

PONDER_API ponder_verifier_options ponder_verifier_options_default(void);

/* Fits a verifier to a model's own solutions of a data set that was read for PONDER_EVAL_SOLVE.
 * Returns NULL and fills `err` if the model is not on the built-in engine, if too few problems get
 * both right and wrong solutions, or if the run is cancelled. */
PONDER_API ponder_verifier *ponder_verifier_train(ponder_model *model,
                                                  const ponder_dataset *dataset,
                                                  const ponder_verifier_options *options,
                                                  ponder_verifier_report *report,
                                                  ponder_error *err);

/* ---- Training data ---- */

typedef struct {
    /* Each trajectory is appended to this file, and those already in it are not made again. */
    const char *out_path;
    const char *source_identity; /* as in ponder_eval_options */
    /* The search. Its `samples` are a teacher's tries at a question: the first is greedy, and they
     * end with one that reaches the gold answer. Its `cancel` and `listener` are ignored. */
    ponder_ask_options ask;

    /* Without a teacher: the share of the questions that take a wrong turn and back out of it, and
     * the share that are asked a second time with their evidence hidden, and so end in Failed. */
    double wrong_turns;
    double unanswerable;

    int parallel; /* most questions that a teacher has at once */
    ponder_progress progress;
    const ponder_cancel *cancel;
} ponder_annotate_options;

typedef struct {
    uint64_t searches; /* one for each question, and one for each with its evidence hidden */
    uint64_t resumed;  /* those that were in the file already */

    uint64_t kept;
    uint64_t backtracked; /* of those kept: they back out of a dead end, and then answer */
    uint64_t declined;    /* of those kept: they rightly end with no answer */
    uint64_t rounds;      /* that those kept teach */

    /* Those not kept. */
    uint64_t no_evidence; /* nothing in the source was found to hold the gold answer */
    uint64_t missed;      /* the search did not reach the gold answer */
    uint64_t no_rounds;   /* it did, with nothing for a model to learn, as for a stored question */
    uint64_t failed;
    ponder_error first_failure;

    ponder_usage usage; /* the teacher's */
} ponder_annotate_counts;

PONDER_API ponder_annotate_options ponder_annotate_options_default(void);

/* Runs ponder_ask() on each question of a data set that was read for PONDER_EVAL_ASK, and keeps the
 * trajectories that reach the gold answer. `teacher` takes the turns, and never sees that answer.
 * If it is NULL, they are made from the answer and its evidence. Returns false and fills `err` if
 * the run is cancelled, if the teacher or the source fails throughout, or if `out_path` holds
 * anything but this run. */
PONDER_API bool ponder_annotate(ponder_model *teacher, ponder_source *source,
                                const ponder_dataset *dataset,
                                const ponder_annotate_options *options,
                                ponder_annotate_counts *counts, ponder_error *err);

#define PONDER_DEFAULT_PAIRS 4

typedef struct {
    /* Gets each row as a line of JSON, without its line end. False stops the export. */
    bool (*line)(void *data, const char *json);
    void *data;
    size_t limit; /* most records to take rows from; 0 for all */
    size_t turns; /* trajectories after this many give only their readings; 0 for none such */
    size_t pairs; /* most DPO pairs from one search; 0 for the default */
    const char *encoding; /* of the files; NULL for UTF-8 */
    const ponder_cancel *cancel;
} ponder_export_options;

typedef struct {
    uint64_t records; /* that were read, such as trajectories or searches */
    uint64_t used;    /* those that gave a row */
    uint64_t rows;
} ponder_export_counts;

/* These write training data in TRL's conversational formats (docs/teach.md): a row for each round
 * that ponder_annotate() kept, or pairs of a better and a worse solution from the traces and
 * results of `solve`. `paths` ends with NULL, and "-" is standard input. They return false and fill
 * `err` if a file is damaged or of another kind, which may be after some rows were given. */
PONDER_API bool ponder_export_sft(const char *const *paths, const ponder_export_options *options,
                                  ponder_export_counts *counts, ponder_error *err);
PONDER_API bool ponder_export_dpo(const char *const *paths, const ponder_export_options *options,
                                  ponder_export_counts *counts, ponder_error *err);

/* ---- Training an adapter ---- */

#define PONDER_MAX_RANK 256

typedef struct {
    /* Of a new adapter. One that goes on from the model options' `adapter` keeps its own. */
    int rank;
    double alpha; /* the adapter's effect is scaled by alpha / rank */

    int epochs;
    int batch;            /* dialogues in a step */
    double learning_rate; /* at its peak; it then falls in a straight line to zero */
    double warmup;        /* the share of the steps over which it rises to that */
    double weight_decay;
    double clip;       /* the largest norm of a step's gradient; 0 for no limit */
    double validation; /* the share of the dialogues that are kept back, to measure the loss on */
    uint64_t seed;

    int max_tokens;       /* of an example; the model's context is a limit too */
    bool skip_long;       /* leave out a row that is too long, rather than fail */
    const char *encoding; /* of the data, or NULL for UTF-8 */
    double save_seconds;  /* between checkpoints; 0 for one at each step */
} ponder_train_options;

typedef struct {
    size_t examples; /* the turns with a loss, those for validation included */
    size_t dialogues;
    size_t validation_dialogues;
    size_t too_long;       /* rows that were left out */
    size_t first_too_long; /* the line of the first of them */
    size_t steps;
    size_t resumed_steps; /* those that an earlier call had done */

    /* In nats a token. The validation losses are NaN if no dialogue was kept back. */
    double loss; /* over the last tenth of the steps */
    double validation_loss_before;
    double validation_loss;

    /* Of this call's steps. Examples that start alike pass through the model together. */
    uint64_t tokens;
    uint64_t passed_tokens;
    double seconds;
} ponder_train_result;

PONDER_API ponder_train_options ponder_train_options_default(void);

/* Trains a LoRA adapter on the built-in engine, on the dialogues in the file `data`, and writes it
 * to the folder `out` in PEFT's format, with a plot of the loss. The progress and cancel of `model`
 * serve the whole call. A run that was stopped in any way goes on from its last checkpoint, to the
 * same bytes. Fails, leaving `out` as it is, if that holds an adapter or a checkpoint from other
 * data or settings. `options` may be NULL. */
PONDER_API bool ponder_train_adapter(const ponder_model_options *model, const char *data,
                                     const char *out, const ponder_train_options *options,
                                     ponder_train_result *result, ponder_error *err);

/* ---- Curating a base from a dialogue log ---- */

typedef struct {
    size_t top;           /* how many questions to keep, the most frequent first */
    const char *columns;  /* such as "question=Frage,answer=Antwort", or NULL */
    const char *encoding; /* NULL for UTF-8 */
    /* Judges what means the same, and gives the base its vectors. */
    ponder_encoder_options encoder;
    ponder_progress progress;
    const ponder_cancel *cancel;
} ponder_log_options;

/* The questions of a dialogue log, grouped and ranked, with the answers that they got. */
typedef struct ponder_log ponder_log;

PONDER_API ponder_log_options ponder_log_options_default(void);

/* Reads and pools the logs at `paths`, which end with NULL; "-" is standard input. docs/curate.md
 * lists the formats. It needs no model. Returns NULL and fills `err`, naming the line, if a file
 * is not a log. `options` may be NULL. */
PONDER_API ponder_log *ponder_log_read(const char *const *paths, const ponder_log_options *options,
                                       ponder_error *err);
PONDER_API void ponder_log_free(ponder_log *log);

typedef struct {
    const char *text;
    uint64_t frequency;
    const char *const *spellings; /* its commonest other wordings, ending with NULL */
} ponder_log_question;

/* The kept question of this rank, from 0; NULL past the last. */
PONDER_API const ponder_log_question *ponder_log_get(const ponder_log *log, size_t rank);

#define PONDER_CURATE_MAX_SAMPLES 32

typedef struct {
    int samples;              /* answers to draw from the model for each question */
    double margin;            /* the votes by which an answer must lead the next */
    ponder_model *aggregator; /* summarises opinions; NULL for the model that answers */
    uint64_t seed;

    /* CSV files for the held and the dropped questions; NULL puts them beside the base. A file
     * with someone's work in it is never replaced: the name gains a number instead. */
    const char *held_path;
    const char *dropped_path;
    const char *split_folder; /* gets train.json and test.json; or NULL */
    double test_share;

    /* As in ponder_eval_options, but the log may change between two runs with one `out_path`. */
    const char *out_path;
    const char *resume_folder;
    int parallel;
    ponder_progress progress;
    const ponder_cancel *cancel;
} ponder_curate_options;

typedef struct {
    uint64_t asked;           /* questions in the log, with their repeats */
    uint64_t groups;          /* different ones */
    uint64_t questions;       /* the most frequent; each is in one of the next six counts */
    uint64_t facts, opinions; /* stored */
    uint64_t held, dropped;
    uint64_t kept;   /* a person's pair already answers them */
    uint64_t failed; /* the model failed; the same call tries them again */
    uint64_t resumed;
    uint64_t estimated_tokens; /* uncached, read or written */
    ponder_usage usage;
    char *held_path, *dropped_path; /* the files written; NULL where there was nothing to list */
    char *failure;                  /* the first, or NULL */
} ponder_curate_result;

PONDER_API ponder_curate_options ponder_curate_options_default(void);

/* What ponder_curate() would take on, with no model and without writing anything: the counts that
 * are known beforehand, and `estimated_tokens`. It fails where that would fail at its start. */
PONDER_API ponder_curate_result *ponder_curate_plan(const ponder_log *log, const char *kb_path,
                                                    const ponder_curate_options *options,
                                                    ponder_error *err);

/* Settles each question of the log, and stores the reliable pairs in the base at `kb_path` in one
 * transaction, creating it if need be. `model` is NULL if `samples` is 0: only the log's answers
 * then vote. Returns NULL and fills `err` if the run is cancelled, the model fails throughout or a
 * file cannot be written. `options` may be NULL. */
PONDER_API ponder_curate_result *ponder_curate(ponder_model *model, const ponder_log *log,
                                               const char *kb_path,
                                               const ponder_curate_options *options,
                                               ponder_error *err);
PONDER_API void ponder_curate_result_free(ponder_curate_result *result);

/* As ponder_export_sft(), for the `out_path` of ponder_curate(): a row for each summary of opinions
 * that the model wrote, to train an aggregator on. */
PONDER_API bool ponder_export_summaries(const char *const *paths,
                                        const ponder_export_options *options,
                                        ponder_export_counts *counts, ponder_error *err);

/* ---- Comparing answers ---- */

#define PONDER_COMPARE_MAX_ROWS 1000000

/* A file of questions and answers (docs/compare.md). All but `path` may be NULL. */
typedef struct {
    const char *path;
    const char *columns;  /* such as "question=Frage,answer=Antwort" */
    const char *encoding; /* NULL for UTF-8 */
    const char *method;   /* whose rows to take, if the file holds several methods' */
} ponder_answer_file;

/* All zeros is the default. */
typedef struct {
    bool by_position;    /* pair the rows in order, and not by their questions */
    bool hide_reference; /* the judge sees no reference answer, even where a file has one */
    /* Hears one line about each kind of row that is left out. May be NULL. */
    void (*note)(void *data, const char *message);
    void *note_data;
    const ponder_cancel *cancel;
} ponder_comparison_options;

/* The questions that two files share, each with both answers. Once read it does not change. */
typedef struct ponder_comparison ponder_comparison;

/* Returns NULL and fills `err` if a file cannot be read, or no question is in both. `options` may
 * be NULL. */
PONDER_API ponder_comparison *ponder_comparison_read(const ponder_answer_file *a,
                                                     const ponder_answer_file *b,
                                                     const ponder_comparison_options *options,
                                                     ponder_error *err);
PONDER_API void ponder_comparison_free(ponder_comparison *comparison);

/* How A fared against B. The rates are shares of the pairs that were judged. */
typedef struct {
    size_t pairs;
    size_t wins, ties, losses; /* their sum is the number judged */
    ponder_estimate win, tie, loss, win_or_tie;
    ponder_estimate lead; /* win less loss */
    double p_value;       /* of the two-sided sign test, for "neither is better" */

    size_t identical;      /* pairs with the same answer twice: ties that need no judge */
    size_t with_reference; /* pairs whose judge is shown a reference answer */
    size_t unanswered[2];  /* pairs in which A, and B, has no answer */
    size_t left_out[2];    /* rows of A, and of B, that are in no pair */

    /* Of the showings in which the judge preferred an answer, how often it was the one on top. */
    size_t preferences;
    ponder_estimate first_preferred;
    /* The rest is for a model alone. */
    size_t seen_twice;
    size_t consistent; /* of those, the pairs on which both orders gave the same verdict */
    ponder_usage usage;
    ponder_error failure; /* why the first pair that is not judged failed */
} ponder_comparison_score;

/* Has a model judge each pair in both orders. A pair that fails is not judged. Saving, resuming
 * and errors are as for ponder_eval_ask(), and it is an error if no pair could be judged. */
PONDER_API bool ponder_compare_by_model(const ponder_comparison *comparison, ponder_model *model,
                                        const ponder_eval_options *options,
                                        ponder_comparison_score *score, ponder_error *err);

/* One pair as a person sees it: nothing tells which file an answer is from. */
typedef struct {
    const char *question;
    const char *reference; /* or NULL */
    const char *first, *second;
    size_t judged, total; /* of the pairs that need a judge */
} ponder_blind_pair;

typedef enum {
    PONDER_CHOOSE_FIRST,
    PONDER_CHOOSE_SECOND,
    PONDER_CHOOSE_TIE,
    PONDER_CHOOSE_SKIP, /* leave this pair for another time */
    PONDER_CHOOSE_BACK, /* show the previous pair again */
    PONDER_CHOOSE_STOP,
} ponder_choice;

/* Shows `choose` each pair that has no verdict in the file at `path`, in a shuffled order, and
 * appends each verdict there before it goes on. A verdict belongs to a question and two answers,
 * whatever files they come from. Stopping early is no error: `score` covers what is judged. */
PONDER_API bool
ponder_compare_by_person(const ponder_comparison *comparison, const char *path,
                         ponder_choice (*choose)(void *data, const ponder_blind_pair *pair),
                         void *data, ponder_comparison_score *score, ponder_error *err);

/* Makes a file of answers to compare, at `options->out_path`: those of ponder_ask(), or of the bare
 * model if `source` is NULL. `questions` is a table, or has one question a line; its own answers
 * are copied as references, and the model never sees them. `method` may be NULL. Saving, resuming
 * and errors are as for ponder_eval_ask(). */
PONDER_API bool ponder_answers_write(ponder_model *model, ponder_source *source,
                                     const ponder_answer_file *questions,
                                     const ponder_ask_options *method,
                                     const ponder_eval_options *options, ponder_error *err);

#ifdef __cplusplus
}
#endif

#endif
