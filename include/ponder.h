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

#include "parts/models.h"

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

#include "parts/ask.h"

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

#include "parts/teach.h"

#include "parts/train.h"

#include "parts/curate.h"

#include "parts/compare.h"

#ifdef __cplusplus
}
#endif

#endif
