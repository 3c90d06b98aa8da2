/* Training a verifier: the model solves each problem several times, as `tree` has it do, and a
 * head is fitted to tell its right solutions from its wrong ones. */
#include "base/error.h"
#include "base/usage.h"
#include "jobs/runner.h"
#include "jobs/settings.h"
#include "math/answer.h"
#include "model/lines.h"
#include "solve/branch.h"
#include "teach/verifier_fit.h"

#define DEFAULT_SAMPLES 4
#define DEFAULT_PARALLEL 12

/* Fewer problems with both right and wrong solutions teach nothing, and cannot show it. */
#define LEAST_MIXED_PROBLEMS 10

struct training {
    ponder_model *model;
    const ponder_dataset *dataset;
    const ponder_verifier_options *options;
    ponder_verifier_report *report;
    GArray *solutions; /* of struct graded */
    ponder_verifier *verifier;
};

ponder_verifier_options ponder_verifier_options_default(void)
{
    ponder_verifier_options options = {ponder_solve_options_default(),
                                       .parallel = DEFAULT_PARALLEL};
    options.solve.samples = DEFAULT_SAMPLES;
    return options;
}

/* The search is given the problem alone. Grading comes after. */
static json_t *solve_problem(void *data, size_t item, const ponder_cancel *cancel,
                             ponder_error *err)
{
    const struct training *training = data;
    const char *problem = dataset_question(training->dataset, item)->text;
    ponder_solve_options options = training->options->solve;
    options.search =
        (ponder_search_options){.seed = job_seed(options.search.seed, problem), .cancel = cancel};
    g_auto(solve_search) search = {0};
    if (!search_start(&search, training->model, problem, &options, err))
        return NULL;

    size_t n = options.samples;
    g_autofree struct reply *replies = g_new0(struct reply, n);
    g_autofree struct branch *branches = g_new(struct branch, n);
    for (size_t i = 0; i < n; i++)
        branches[i] = (struct branch){"", i};
    if (search_plan(&search, 1))
        branches_write(&search, branches, true, replies, n);

    g_autoptr(json_t) solutions = json_array();
    for (struct reply *reply = replies; reply < replies + n; reply_clear(reply++)) {
        g_autofree char *answer =
            reply->text && !reply->parts[1].cut_off ? answer_find(reply->text, NULL) : NULL;
        if (answer)
            json_array_append_new(
                solutions, json_pack("{ss so}", "answer", answer, "lines",
                                     lines_to_json(reply, model_state_size(training->model))));
    }
    if (!meter_finish(&search.meter, err))
        return NULL;
    return json_pack("{sO so}", "solutions", solutions, "usage",
                     json_from_usage(&search.meter.usage));
}

/* NULL if the record has no whole lines. */
static float *mean_of_lines(const json_t *lines, size_t size)
{
    struct reply reply = {0};
    lines_from_json(lines, size, SIZE_MAX, &reply);
    float *mean = reply.n_lines > 0 ? g_new0(float, size) : NULL;
    for (size_t i = 0; i < reply.n_lines; i++)
        for (size_t k = 0; k < size; k++)
            mean[k] += reply.lines[i].state[k] / (float)reply.n_lines;
    reply_clear(&reply);
    return mean;
}

static void grade_solutions(void *data, size_t item, json_t *result)
{
    const struct training *training = data;
    const struct question *question = dataset_question(training->dataset, item);
    const char *gold = json_string_value(json_array_get(question->answers, 0));
    const json_t *solutions = json_object_get(result, "solutions");
    for (size_t i = 0; i < json_array_size(solutions); i++) {
        const json_t *solution = json_array_get(solutions, i);
        struct graded graded = {
            item, answer_grade(gold, json_get_string(solution, "answer")),
            mean_of_lines(json_object_get(solution, "lines"), model_state_size(training->model))};
        if (!graded.state)
            continue;
        g_array_append_val(training->solutions, graded);
        training->report->right += graded.right;
    }
    ponder_usage usage = json_to_usage(json_object_get(result, "usage"));
    usage_add(&training->report->usage, &usage);
    training->report->failed_problems += json_get_string(result, "error") != NULL;
}

static int by_problem(const void *a, const void *b)
{
    size_t left = ((const struct graded *)a)->problem, right = ((const struct graded *)b)->problem;
    return (left > right) - (left < right);
}

static bool fit(void *data, ponder_error *err)
{
    struct training *training = data;
    ponder_verifier_report *report = training->report;
    g_array_sort(training->solutions, by_problem);
    report->solutions = training->solutions->len;
    if (report->right > 0 && report->right < report->solutions &&
        !verifier_fit(training->verifier, (struct graded *)training->solutions->data,
                      report->solutions, training->options->cancel, report, err))
        return false;
    if (report->mixed_problems >= LEAST_MIXED_PROBLEMS)
        return true;
    return error_set(err, PONDER_ERROR_INPUT,
                     "only %zu problems got both right and wrong solutions (%zu of %zu were "
                     "right), and a verifier needs %d; give more problems or more --samples",
                     report->mixed_problems, report->right, report->solutions,
                     LEAST_MIXED_PROBLEMS);
}

static void graded_clear(void *graded)
{
    g_free((void *)((struct graded *)graded)->state);
}

static bool run_job(struct training *training, ponder_error *err)
{
    g_autoptr(GArray) items = job_items_new();
    for (size_t i = 0; i < training->dataset->questions->len; i++) {
        const struct question *question = dataset_question(training->dataset, i);
        g_autoptr(json_t) text = json_pack("[s]", question->text);
        job_items_add(items, question->key, text, 0);
    }
    const ponder_verifier_options *options = training->options;
    g_autoptr(json_t) settings =
        settings_of_run("train verifier", training->model, training->dataset, NULL);
    json_object_update_new(settings, settings_of_solve(&options->solve));
    json_object_set_new(settings, "samples", json_integer(options->solve.samples));
    const struct job job = {
        .task = "train verifier",
        .items = items,
        .parallel = options->parallel,
        .settings = settings,
        .resume_folder = options->resume_folder,
        .run = solve_problem,
        .take = grade_solutions,
        .finish = fit,
        .data = training,
        .progress = options->progress,
        .cancel = options->cancel,
    };
    return job_run(&job, NULL, err);
}

static bool check_arguments(const ponder_model *model, const ponder_dataset *dataset,
                            const ponder_verifier_options *options, ponder_error *err)
{
    if (model_state_size(model) == 0)
        return error_set(err, PONDER_ERROR_INPUT,
                         "a verifier is trained on hidden states, and only the built-in engine "
                         "shows them; give -m a Hugging Face name or a folder");
    if (dataset->task != PONDER_EVAL_SOLVE)
        return error_set(err, PONDER_ERROR_INPUT, "the data set was not read for solve");
    if (options->solve.samples < 2 || dataset->questions->len < LEAST_MIXED_PROBLEMS)
        return error_set(err, PONDER_ERROR_INPUT,
                         "a verifier needs at least 2 samples of at least %d problems, and does "
                         "best with hundreds",
                         LEAST_MIXED_PROBLEMS);
    return true;
}

ponder_verifier *ponder_verifier_train(ponder_model *model, const ponder_dataset *dataset,
                                       const ponder_verifier_options *options,
                                       ponder_verifier_report *report, ponder_error *err)
{
    *report = (ponder_verifier_report){.problems = dataset->questions->len};
    if (!check_arguments(model, dataset, options, err))
        return NULL;
    g_autoptr(GArray) solutions = g_array_new(FALSE, FALSE, sizeof(struct graded));
    g_array_set_clear_func(solutions, graded_clear);
    g_autoptr(ponder_verifier) verifier = verifier_new(model);
    struct training training = {model, dataset, options, report, solutions, verifier};
    return run_job(&training, err) ? g_steal_pointer(&verifier) : NULL;
}
