/* ponder: a small language model that searches before it answers.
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
    int bits;               /* width of the weights: 8 or 4 */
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

#include "parts/chat.h"
#include "parts/doctor.h"
#include "parts/encoder.h"
#include "parts/knowledge.h"
#include "parts/math.h"
#include "parts/sources.h"

#include "parts/search.h"

#include "parts/eval.h"

#ifdef __cplusplus
}
#endif

#endif
