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

    /* Used only while the base opens, which may download its encoder. */
    ponder_progress progress;
    const ponder_cancel *cancel;
} ponder_kb_options;

PONDER_API ponder_kb_options ponder_kb_options_default(void);

/* Opens an existing base for searching. It sees what is added later, once that is committed.
 * Returns NULL and fills `err` if the file is missing, foreign or from a newer version. */
PONDER_API ponder_source *ponder_kb_open(const char *path, const ponder_kb_options *options,
                                         ponder_error *err);
