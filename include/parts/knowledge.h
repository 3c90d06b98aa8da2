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
    const char *const
        *exclude; /* NULL-terminated globs of names to leave out of folders; or NULL */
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
