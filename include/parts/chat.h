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
