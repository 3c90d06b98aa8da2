/* ---- Training data ---- */

typedef struct {
    /* Each trajectory is appended to this file, and those already in it are not made again. */
    const char *out_path;
    const char *source_identity; /* as in ponder_eval_options */
    /* The search. Its `samples` are a teacher's tries at a question: the first is greedy, and they
     * end with one that reaches the gold answer. Its `cancel` and `listener` are ignored. */
    ponder_ask_options ask;

    /* Without a teacher: the share of the questions that take a wrong turn and back out of it, and
     * the share that are asked a second time with their evidence hidden, and so end in Failed. */
    double wrong_turns;
    double unanswerable;

    int parallel; /* most questions that a teacher has at once */
    ponder_progress progress;
    const ponder_cancel *cancel;
} ponder_annotate_options;

typedef struct {
    uint64_t searches; /* one for each question, and one for each with its evidence hidden */
    uint64_t resumed;  /* those that were in the file already */

    uint64_t kept;
    uint64_t backtracked; /* of those kept: they back out of a dead end, and then answer */
    uint64_t declined;    /* of those kept: they rightly end with no answer */
    uint64_t rounds;      /* that those kept teach */

    /* Those not kept. */
    uint64_t no_evidence; /* nothing in the source was found to hold the gold answer */
    uint64_t missed;      /* the search did not reach the gold answer */
    uint64_t no_rounds;   /* it did, with nothing for a model to learn, as for a stored question */
    uint64_t failed;
    ponder_error first_failure;

    ponder_usage usage; /* the teacher's */
} ponder_annotate_counts;

PONDER_API ponder_annotate_options ponder_annotate_options_default(void);

/* Runs ponder_ask() on each question of a data set that was read for PONDER_EVAL_ASK, and keeps the
 * trajectories that reach the gold answer. `teacher` takes the turns, and never sees that answer.
 * If it is NULL, they are made from the answer and its evidence. Returns false and fills `err` if
 * the run is cancelled, if the teacher or the source fails throughout, or if `out_path` holds
 * anything but this run. */
PONDER_API bool ponder_annotate(ponder_model *teacher, ponder_source *source,
                                const ponder_dataset *dataset,
                                const ponder_annotate_options *options,
                                ponder_annotate_counts *counts, ponder_error *err);

#define PONDER_DEFAULT_PAIRS 4

typedef struct {
    /* Gets each row as a line of JSON, without its line end. False stops the export. */
    bool (*line)(void *data, const char *json);
    void *data;
    size_t limit; /* most records to take rows from; 0 for all */
    size_t turns; /* trajectories after this many give only their readings; 0 for none such */
    size_t pairs; /* most DPO pairs from one search; 0 for the default */
    const char *encoding; /* of the files; NULL for UTF-8 */
    const ponder_cancel *cancel;
} ponder_export_options;

typedef struct {
    uint64_t records; /* that were read, such as trajectories or searches */
    uint64_t used;    /* those that gave a row */
    uint64_t rows;
} ponder_export_counts;

/* These write training data in TRL's conversational formats (docs/teach.md): a row for each round
 * that ponder_annotate() kept, or pairs of a better and a worse solution from the traces and
 * results of `solve`. `paths` ends with NULL, and "-" is standard input. They return false and fill
 * `err` if a file is damaged or of another kind, which may be after some rows were given. */
PONDER_API bool ponder_export_sft(const char *const *paths, const ponder_export_options *options,
                                  ponder_export_counts *counts, ponder_error *err);
PONDER_API bool ponder_export_dpo(const char *const *paths, const ponder_export_options *options,
                                  ponder_export_counts *counts, ponder_error *err);
