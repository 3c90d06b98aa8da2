#include "eval/run.h"

#include <math.h>
#include <string.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/json.h"
#include "base/usage.h"
#include "eval/report.h"
#include "jobs/runner.h"
#include "jobs/settings.h"
#include "model/model.h"

#define DEFAULT_PARALLEL 8

static const char *const TASK_NAMES[] = {"solve", "ask", "search"};

/* Items are numbered method by method, and each method is a stage of the job: a later one then
 * finds the earlier ones' replies in the cache, and no two share the clock. */
struct work {
    const struct run *run;
    size_t n_questions;
    struct tally tallies[MAX_METHODS];
};

ponder_eval_options ponder_eval_options_default(void)
{
    return (ponder_eval_options){.parallel = DEFAULT_PARALLEL};
}

bool run_init(struct run *run, ponder_eval_task task, const ponder_dataset *dataset,
              size_t n_methods, const ponder_eval_options *options, ponder_error *err)
{
    *run = (struct run){.task = task, .dataset = dataset, .n_methods = n_methods};
    run->options = options ? *options : ponder_eval_options_default();
    if (dataset->task != task)
        return error_set(err, PONDER_ERROR_INPUT, "the data set was read for %s, not for %s",
                         TASK_NAMES[dataset->task], TASK_NAMES[task]);
    if (n_methods < 1 || n_methods > MAX_METHODS)
        return error_set(err, PONDER_ERROR_INPUT, "a run takes from 1 to %d methods, not %zu",
                         MAX_METHODS, n_methods);
    return true;
}

ponder_search_options run_search_options(const ponder_search_options *search, const char *text,
                                         const ponder_cancel *cancel)
{
    ponder_search_options options = *search;
    options.seed = job_seed(search->seed, text);
    options.cancel = cancel;
    return options;
}

json_t *run_add_outcome(const struct run *run, json_t *result, uint64_t seed, ponder_stop stop,
                        const ponder_usage *usage, const ponder_trace *trace)
{
    json_object_update_new(result,
                           json_pack("{sI ss so}", "seed", (json_int_t)seed, "stop",
                                     ponder_stop_name(stop), "usage", json_from_usage(usage)));
    if (run->options.out_path) {
        g_autofree char *text = ponder_trace_json(trace);
        json_object_set_new(result, "trace", json_loads(text, JSON_ALLOW_NUL, NULL));
    }
    return result;
}

static json_t *run_item(void *data, size_t item, const ponder_cancel *cancel, ponder_error *err)
{
    const struct work *work = data;
    const struct run *run = work->run;
    size_t method = item / work->n_questions;
    const struct question *question = dataset_question(run->dataset, item % work->n_questions);
    g_autoptr(json_t) found = run->search(run, method, question->text, cancel, err);
    /* What a search had found when its model failed is not the method's answer. */
    if (!found ||
        g_strcmp0(json_get_string(found, "stop"), ponder_stop_name(PONDER_STOP_FAILED)) == 0)
        return NULL;

    json_t *result = json_pack("{ss ss? ss sO}", "method", work->tallies[method].label, "id",
                               question->id, "question", question->text, "gold", question->answers);
    json_object_update(result, found);
    run->grade(run, question, result);
    return result;
}

static double number_in(const json_t *value)
{
    if (json_is_boolean(value))
        return json_is_true(value);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static void take_result(void *data, size_t item, json_t *result)
{
    struct work *work = data;
    const struct run *run = work->run;
    struct tally *tally = &work->tallies[item / work->n_questions];
    size_t index = item % work->n_questions;
    const struct question *question = dataset_question(run->dataset, index);

    if (json_get_string(result, "error")) {
        run->grade(run, question, result);
        json_array_set_new(tally->failures, index,
                           json_pack("{ss ss? ss sb}", "item", question->key, "id", question->id,
                                     "error", json_get_string(result, "error"), "retry",
                                     json_is_true(json_object_get(result, "retry"))));
    }
    for (size_t i = 0; i < run->n_metrics; i++)
        tally->values[i * work->n_questions + index] =
            number_in(json_object_get(result, run->metrics[i].field));
    ponder_usage usage = json_to_usage(json_object_get(result, "usage"));
    usage_add(&tally->usage, &usage);
    const char *stop = json_get_string(result, "stop");
    tally->n_cut_short += stop && strcmp(stop, ponder_stop_name(PONDER_STOP_DONE)) != 0;
}

static struct tally tally_new(const struct run *run, size_t index)
{
    const struct method *method = &run->methods[index];
    size_t n_questions = run->dataset->questions->len;
    struct tally tally = {
        .label = method->size ? g_strdup_printf("%s:%d", method->name, method->size)
                              : g_strdup(method->name),
        .values = g_new(double, run->n_metrics *n_questions),
        .failures = json_array(),
    };
    for (size_t i = 0; i < n_questions; i++)
        json_array_append_new(tally.failures, json_null());
    return tally;
}

/* What the whole file of results shares. A difference here gets a message that names it. */
static json_t *run_settings(const struct run *run)
{
    json_t *settings = settings_of_run(TASK_NAMES[run->task], run->model, run->dataset,
                                       run->options.source_identity);
    json_object_update(settings, run->methods[0].settings);
    return settings;
}

static void add_item(GArray *items, const struct work *work, size_t item)
{
    size_t method = item / work->n_questions;
    const struct question *question =
        dataset_question(work->run->dataset, item % work->n_questions);
    g_autoptr(json_t) given =
        json_pack("[OsOOO]", work->run->methods[method].settings, question->text, question->answers,
                  question->titles, question->ids);
    g_autofree char *key = g_strconcat(work->tallies[method].label, " ", question->key, NULL);
    job_items_add(items, key, given, method);
}

static ponder_report *run_job(struct work *work, ponder_error *err)
{
    const struct run *run = work->run;
    g_autoptr(GArray) items = job_items_new();
    for (size_t i = 0; i < run->n_methods * work->n_questions; i++)
        add_item(items, work, i);

    g_autoptr(json_t) settings = run_settings(run);
    g_autofree char *task = g_strconcat("eval ", TASK_NAMES[run->task], NULL);
    struct job job = {
        .task = task,
        .items = items,
        .parallel = run->options.parallel,
        .settings = settings,
        .path = run->options.out_path,
        .resume_folder = run->options.resume_folder,
        .run = run_item,
        .take = take_result,
        .data = work,
        .progress = run->options.progress,
        .cancel = run->options.cancel,
    };
    double start = clock_seconds();
    size_t resumed;
    if (!job_run(&job, &resumed, err))
        return NULL;
    json_t *facts = json_pack("{ss sI sf}", "task", TASK_NAMES[run->task], "resumed",
                              (json_int_t)resumed, "elapsed_seconds", clock_seconds() - start);
    json_set_text(facts, "model", run->model ? model_name(run->model) : NULL);
    return report_new(run, work->tallies, facts);
}

ponder_report *run_finish(struct run *run, ponder_error *err)
{
    struct work work = {.run = run, .n_questions = run->dataset->questions->len};
    for (size_t i = 0; i < run->n_methods; i++)
        work.tallies[i] = tally_new(run, i);

    ponder_report *report = run_job(&work, err);

    for (size_t i = 0; i < run->n_methods; i++) {
        g_free(work.tallies[i].label);
        g_free(work.tallies[i].values);
        json_decref(work.tallies[i].failures);
        json_decref(run->methods[i].settings);
    }
    return report;
}
