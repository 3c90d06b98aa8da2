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
