/* ---- Comparing answers ---- */

#define PONDER_COMPARE_MAX_ROWS 1000000

/* A file of questions and answers (docs/compare.md). All but `path` may be NULL. */
typedef struct {
    const char *path;
    const char *columns;  /* such as "question=Frage,answer=Antwort" */
    const char *encoding; /* NULL for UTF-8 */
    const char *method;   /* whose rows to take, if the file holds several methods' */
} ponder_answer_file;

/* All zeros is the default. */
typedef struct {
    bool by_position;    /* pair the rows in order, and not by their questions */
    bool hide_reference; /* the judge sees no reference answer, even where a file has one */
    /* Hears one line about each kind of row that is left out. May be NULL. */
    void (*note)(void *data, const char *message);
    void *note_data;
    const ponder_cancel *cancel;
} ponder_comparison_options;

/* The questions that two files share, each with both answers. Once read it does not change. */
typedef struct ponder_comparison ponder_comparison;

/* Returns NULL and fills `err` if a file cannot be read, or no question is in both. `options` may
 * be NULL. */
PONDER_API ponder_comparison *ponder_comparison_read(const ponder_answer_file *a,
                                                     const ponder_answer_file *b,
                                                     const ponder_comparison_options *options,
                                                     ponder_error *err);
PONDER_API void ponder_comparison_free(ponder_comparison *comparison);

/* How A fared against B. The rates are shares of the pairs that were judged. */
typedef struct {
    size_t pairs;
    size_t wins, ties, losses; /* their sum is the number judged */
    ponder_estimate win, tie, loss, win_or_tie;
    ponder_estimate lead; /* win less loss */
    double p_value;       /* of the two-sided sign test, for "neither is better" */

    size_t identical;      /* pairs with the same answer twice: ties that need no judge */
    size_t with_reference; /* pairs whose judge is shown a reference answer */
    size_t unanswered[2];  /* pairs in which A, and B, has no answer */
    size_t left_out[2];    /* rows of A, and of B, that are in no pair */

    /* Of the showings in which the judge preferred an answer, how often it was the one on top. */
    size_t preferences;
    ponder_estimate first_preferred;
    /* The rest is for a model alone. */
    size_t seen_twice;
    size_t consistent; /* of those, the pairs on which both orders gave the same verdict */
    ponder_usage usage;
    ponder_error failure; /* why the first pair that is not judged failed */
} ponder_comparison_score;

/* Has a model judge each pair in both orders. A pair that fails is not judged. Saving, resuming
 * and errors are as for ponder_eval_ask(), and it is an error if no pair could be judged. */
PONDER_API bool ponder_compare_by_model(const ponder_comparison *comparison, ponder_model *model,
                                        const ponder_eval_options *options,
                                        ponder_comparison_score *score, ponder_error *err);

/* One pair as a person sees it: nothing tells which file an answer is from. */
typedef struct {
    const char *question;
    const char *reference; /* or NULL */
    const char *first, *second;
    size_t judged, total; /* of the pairs that need a judge */
} ponder_blind_pair;

typedef enum {
    PONDER_CHOOSE_FIRST,
    PONDER_CHOOSE_SECOND,
    PONDER_CHOOSE_TIE,
    PONDER_CHOOSE_SKIP, /* leave this pair for another time */
    PONDER_CHOOSE_BACK, /* show the previous pair again */
    PONDER_CHOOSE_STOP,
} ponder_choice;

/* Shows `choose` each pair that has no verdict in the file at `path`, in a shuffled order, and
 * appends each verdict there before it goes on. A verdict belongs to a question and two answers,
 * whatever files they come from. Stopping early is no error: `score` covers what is judged. */
PONDER_API bool
ponder_compare_by_person(const ponder_comparison *comparison, const char *path,
                         ponder_choice (*choose)(void *data, const ponder_blind_pair *pair),
                         void *data, ponder_comparison_score *score, ponder_error *err);

/* Makes a file of answers to compare, at `options->out_path`: those of ponder_ask(), or of the bare
 * model if `source` is NULL. `questions` is a table, or has one question a line; its own answers
 * are copied as references, and the model never sees them. `method` may be NULL. Saving, resuming
 * and errors are as for ponder_eval_ask(). */
PONDER_API bool ponder_answers_write(ponder_model *model, ponder_source *source,
                                     const ponder_answer_file *questions,
                                     const ponder_ask_options *method,
                                     const ponder_eval_options *options, ponder_error *err);
