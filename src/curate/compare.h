/* What the parts of a comparison share: the rows of a file, the pairs, and the count of verdicts.
 */
#pragma once

#include "base/json.h"
#include "jobs/runner.h"

/* What a judge is shown where a file has no answer. */
#define NO_ANSWER_TEXT "I don't know."

struct answer_row {
    char *question;     /* NULL only in a file that is paired by position */
    char *answer;       /* NULL if there is none */
    json_t *references; /* an array of strings */
    size_t line;
};

enum rows_need { ROWS_NEED_QUESTION = 1, ROWS_NEED_ANSWER = 2 };

/* Reads a file into an array of struct answer_row. A row may leave its answer empty, but `needs`
 * says which columns it must have. `n_failed` counts the items that a file of results has only an
 * error for. */
GPtrArray *answer_rows_read(const ponder_answer_file *file, enum rows_need needs, size_t *n_failed,
                            const ponder_cancel *cancel, ponder_error *err);

/* The same for two spellings of a question that differ only in letter case and white space. */
char *answer_question_key(const char *question);

/* A name for a question's item in a job: how it starts, and a digest of all of it. */
char *answer_item_key(const char *question);

struct answer_pair {
    char *question;
    char *reference;  /* or NULL */
    char *answers[2]; /* A's and B's; never NULL */
};

struct ponder_comparison {
    GPtrArray *pairs;
    ponder_comparison_score known; /* the counts that need no judge */
};

static inline const struct answer_pair *comparison_pair(const ponder_comparison *comparison,
                                                        size_t index)
{
    return comparison->pairs->pdata[index];
}

static inline bool pair_is_identical(const struct answer_pair *pair)
{
    return g_str_equal(pair->answers[0], pair->answers[1]);
}

/* For A. */
enum outcome { OUTCOME_NONE, OUTCOME_WIN, OUTCOME_TIE, OUTCOME_LOSS };

/* Completes `score`, which began as the comparison's `known`, from one outcome for each pair.
 * `n_first` of its `preferences` were for the answer on top. */
void comparison_score(ponder_comparison_score *score, const enum outcome *outcomes, size_t n_first);

/* A job with what `options` says of it. The caller adds the rest. */
struct job comparison_job(const char *task, const ponder_eval_options *options);

/* settings_of_run() for a run that has no data set. */
json_t *comparison_settings(const char *task, const ponder_model *model,
                            const char *source_identity);
