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
