/* D&Q's reliable QA base (arXiv 2311.07491): the most frequent questions of a log, each with an
 * answer that a vote or a summary has settled.
 *
 * Departures from the paper:
 *   1. The log's own answers vote, and outweigh the model (vote.c).
 *   2. A fact without a clear majority is held for a person, and not stored.
 *   3. An encoder merges the viewpoints, and checks the model's summary of them (opinion.c). */
#include <string.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/usage.h"
#include "curate/outputs.h"
#include "curate/settle.h"
#include "jobs/runner.h"
#include "model/model.h"

#define DEFAULT_SAMPLES 5
#define DEFAULT_MARGIN 1.5
#define DEFAULT_TEST_SHARE 0.1

ponder_curate_options ponder_curate_options_default(void)
{
    return (ponder_curate_options){.samples = DEFAULT_SAMPLES,
                                   .margin = DEFAULT_MARGIN,
                                   .test_share = DEFAULT_TEST_SHARE,
                                   .parallel = 8};
}

void ponder_curate_result_free(ponder_curate_result *result)
{
    if (!result)
        return;
    g_free(result->held_path);
    g_free(result->dropped_path);
    g_free(result->failure);
    g_free(result);
}

typedef struct {
    struct run run;
    ponder_curate_options options;
    GArray *ranks; /* of the job's items */
} curation;

static void curation_clear(curation *self)
{
    for (size_t rank = 0; self->run.outcomes && rank < self->run.log->questions->len; rank++) {
        json_decref(self->run.outcomes[rank].result);
        g_free(self->run.outcomes[rank].by_person);
        g_free(self->run.outcomes[rank].withdrawn);
    }
    g_free(self->run.outcomes);
    g_clear_pointer(&self->ranks, g_array_unref);
    ponder_curate_result_free(self->run.result);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(curation, curation_clear)

/* ---- Planning ---- */

static bool check_options(const ponder_curate_options *options, ponder_error *err)
{
    if (options->samples < 0 || options->samples > PONDER_CURATE_MAX_SAMPLES)
        return error_set(err, PONDER_ERROR_INPUT, "the samples must be from 0 to %d, not %d",
                         PONDER_CURATE_MAX_SAMPLES, options->samples);
    if (!(options->margin > 0))
        return error_set(err, PONDER_ERROR_INPUT, "the margin must be above 0");
    return (options->test_share > 0 && options->test_share < 1) ||
           error_set(err, PONDER_ERROR_INPUT, "the test share must be between 0 and 1");
}

static bool plan(curation *self, const ponder_log *log, const char *kb_path,
                 const ponder_curate_options *options, ponder_error *err)
{
    self->options = options ? *options : ponder_curate_options_default();
    self->ranks = g_array_new(FALSE, FALSE, sizeof(size_t));
    self->run = (struct run){.log = log,
                             .kb_path = kb_path,
                             .options = &self->options,
                             .outcomes = g_new0(struct outcome, log->questions->len),
                             .result = g_new0(ponder_curate_result, 1)};
    if (!check_options(&self->options, err) || !store_look(&self->run, err) ||
        !files_check(&self->run, err))
        return false;

    ponder_curate_result *result = self->run.result;
    result->asked = log->asked;
    result->groups = log->n_groups;
    result->dropped = log->dropped->len;
    result->questions = log->questions->len + log->dropped->len;
    for (size_t rank = 0; rank < log->questions->len; rank++) {
        if (self->run.outcomes[rank].by_person) {
            result->kept++;
            continue;
        }
        g_array_append_val(self->ranks, rank);
        result->estimated_tokens +=
            settle_estimate(log, log->questions->pdata[rank], &self->options);
    }
    return true;
}

ponder_curate_result *ponder_curate_plan(const ponder_log *log, const char *kb_path,
                                         const ponder_curate_options *options, ponder_error *err)
{
    g_auto(curation) self = {0};
    return plan(&self, log, kb_path, options, err) ? g_steal_pointer(&self.run.result) : NULL;
}

/* ---- The job ---- */

static const struct question *question_of(const curation *self, size_t item)
{
    return self->run.log->questions->pdata[g_array_index(self->ranks, size_t, item)];
}

static json_t *run_item(void *data, size_t item, const ponder_cancel *cancel, ponder_error *err)
{
    const curation *self = data;
    return settle_question(self->run.log, question_of(self, item), self->run.model, &self->options,
                           cancel, err);
}

static void take_result(void *data, size_t item, json_t *result)
{
    curation *self = data;
    self->run.outcomes[question_of(self, item)->rank].result = json_incref(result);
}

static void count_outcomes(struct run *run)
{
    ponder_curate_result *result = run->result;
    result->kept = 0;
    for (size_t rank = 0; rank < run->log->questions->len; rank++) {
        const struct outcome *outcome = &run->outcomes[rank];
        const char *error = outcome->by_person ? NULL : json_get_string(outcome->result, "error");
        result->facts += outcome_answer(outcome) && outcome_is(outcome, "fact");
        result->opinions += outcome_answer(outcome) && outcome_is(outcome, "opinion");
        result->held += outcome_held_because(outcome) != NULL;
        result->dropped += outcome_is(outcome, "unclear");
        result->kept += outcome->by_person != NULL;
        result->failed += error != NULL;
        if (error && !result->failure)
            result->failure = g_strdup(error);
        ponder_usage usage = json_to_usage(json_object_get(outcome->result, "usage"));
        usage_add(&result->usage, &usage);
    }
}

static bool finish(void *data, ponder_error *err)
{
    struct run *run = &((curation *)data)->run;
    if (!store_pairs(run, err))
        return error_prefix(err, "nothing was stored");
    count_outcomes(run);
    return files_write(run, err);
}

static void add_item(GArray *items, const struct question *question)
{
    g_autoptr(json_t) whole = json_pack("[s]", question->gist);
    for (size_t i = 0; i < question->answers->len; i++) {
        const struct logged_answer *answer =
            &g_array_index(question->answers, struct logged_answer, i);
        json_array_append_new(
            whole, json_sprintf("%" G_GINT64_MODIFIER "x %u", answer->hash, answer->count));
    }
    job_items_add(items, question->shown.text, whole, 0);
}

static json_t *settings_of(const curation *self)
{
    const ponder_curate_options *options = &self->options;
    g_autofree char *seed = g_strdup_printf("%" G_GUINT64_FORMAT, options->seed);
    return json_pack("{ss ss? ss? ss si sf ss}", "task", CURATE_TASK, "model",
                     self->run.model ? model_identity(self->run.model) : NULL, "aggregator",
                     options->aggregator ? model_identity(options->aggregator) : NULL, "encoder",
                     encoder_identity(self->run.log->meaning.model), "samples", options->samples,
                     "margin", options->margin, "seed", seed);
}

ponder_curate_result *ponder_curate(ponder_model *model, const ponder_log *log, const char *kb_path,
                                    const ponder_curate_options *options, ponder_error *err)
{
    g_auto(curation) self = {0};
    if (!plan(&self, log, kb_path, options, err))
        return NULL;
    if (self.options.samples > 0 && !model) {
        error_set(err, PONDER_ERROR_INPUT, "samples need a model; with none, ask for 0 of them");
        return NULL;
    }
    self.run.model = self.options.samples > 0 ? model : NULL;

    g_autoptr(GArray) items = job_items_new();
    for (size_t i = 0; i < self.ranks->len; i++)
        add_item(items, question_of(&self, i));
    g_autoptr(json_t) settings = settings_of(&self);
    struct job job = {
        .task = CURATE_TASK,
        .items = items,
        .parallel = self.options.parallel,
        .settings = settings,
        .path = self.options.out_path,
        .resume_folder = self.options.resume_folder,
        .items_may_change = true,
        .run = run_item,
        .take = take_result,
        .finish = finish,
        .data = &self,
        .progress = self.options.progress,
        .cancel = self.options.cancel,
    };
    size_t resumed = 0;
    double start = clock_seconds();
    if (!job_run(&job, &resumed, err))
        return NULL;
    self.run.result->resumed = resumed;
    self.run.result->usage.seconds = clock_seconds() - start;
    return g_steal_pointer(&self.run.result);
}
