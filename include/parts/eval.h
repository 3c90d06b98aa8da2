/* ---- Evaluation ---- */

/* A mean, and the ends of its 95% interval. */
typedef struct {
    double value;
    double low;
    double high;
} ponder_estimate;

typedef enum { PONDER_EVAL_SOLVE, PONDER_EVAL_ASK, PONDER_EVAL_SEARCH } ponder_eval_task;

/* A file of questions, and which of them to take: the `last` so many, less the first `skip` of
 * those, up to `limit`. Zero leaves a step out. */
typedef struct {
    const char *path;
    size_t last;
    size_t skip;
    size_t limit;
} ponder_dataset_file;

typedef struct {
    ponder_eval_task task;
    /* Columns with unusual names, as "question=Frage,answer=Antwort" (docs/eval.md); or NULL. */
    const char *columns;
    const char *group_column; /* scores are also given for each of its values */
    const char *encoding;     /* NULL for UTF-8 */
    /* Keep the paragraphs that the files carry, for ponder_dataset_source(). */
    bool own_paragraphs;
    ponder_progress progress;
    const ponder_cancel *cancel;
} ponder_dataset_options;

/* Questions with their gold answers. Once read it does not change, and threads may share it. */
typedef struct ponder_dataset ponder_dataset;

PONDER_API ponder_dataset_options ponder_dataset_options_default(ponder_eval_task task);

/* Reads and pools `count` files of JSON, JSON Lines, CSV or TSV. Returns NULL and fills `err`,
 * naming the line, if a question lacks what the task needs to score it. */
PONDER_API ponder_dataset *ponder_dataset_read(const ponder_dataset_file *files, size_t count,
                                               const ponder_dataset_options *options,
                                               ponder_error *err);
PONDER_API void ponder_dataset_free(ponder_dataset *dataset);

/* A temporary base of the paragraphs of a data set that was read with `own_paragraphs`: those of
 * every row of its files, taken or not. Closing the source deletes it. */
PONDER_API ponder_source *ponder_dataset_source(const ponder_dataset *dataset,
                                                const ponder_kb_options *options,
                                                ponder_error *err);

#define PONDER_MAX_PARALLEL 1024
#define PONDER_EVAL_MAX_HITS 1000

typedef struct {
    /* Each result is appended to this file, and the results already in it are not run again. */
    const char *out_path;
    /* With no `out_path`, a folder that keeps the results until the run is complete; or NULL. */
    const char *resume_folder;
    /* Any text that changes when the source does, so that two sources' results never mix. */
    const char *source_identity;
    int parallel; /* most items at once */
    ponder_progress progress;
    const ponder_cancel *cancel;
} ponder_eval_options;

/* The scores of one run. */
typedef struct ponder_report ponder_report;

PONDER_API ponder_eval_options ponder_eval_options_default(void);

/* These three run each of `count` methods, or one query for `k` hits, on every question of a data
 * set that was read for that task. `options` may be NULL. A search gets its question and a seed
 * made from its method's seed and that question; a method's own `cancel` is ignored.
 *
 * An item that fails counts as wrong. They return NULL and fill `err` if the run is cancelled, if
 * the model or the source fails throughout, or if `out_path` holds anything but this run. */
PONDER_API ponder_report *ponder_eval_solve(ponder_model *model, const ponder_dataset *dataset,
                                            const ponder_solve_options *methods, size_t count,
                                            const ponder_eval_options *options, ponder_error *err);
PONDER_API ponder_report *ponder_eval_ask(ponder_model *model, ponder_source *source,
                                          const ponder_dataset *dataset,
                                          const ponder_ask_options *methods, size_t count,
                                          const ponder_eval_options *options, ponder_error *err);
PONDER_API ponder_report *ponder_eval_search(ponder_source *source, const ponder_dataset *dataset,
                                             size_t k, const ponder_eval_options *options,
                                             ponder_error *err);

/* The main score of a method, by its place in the run: accuracy, F1 or recall. */
PONDER_API ponder_estimate ponder_report_score(const ponder_report *report, size_t method);

/* How every plot begins, which tells an old one from a file that must not be replaced. */
#define PONDER_SVG_START "<svg class='ponder-plot'"

/* The whole report as one line of JSON (docs/eval.md), as tables for people, and as a plot of the
 * main score against tokens. */
PONDER_API char *ponder_report_json(const ponder_report *report);
PONDER_API char *ponder_report_text(const ponder_report *report);
PONDER_API char *ponder_report_svg(const ponder_report *report);

PONDER_API void ponder_report_free(ponder_report *report);
