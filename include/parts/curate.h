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
