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
