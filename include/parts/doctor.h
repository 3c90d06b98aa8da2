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
