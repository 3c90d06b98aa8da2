/* Scoring the methods that solve maths problems. */
#include "base/results.h"
#include "eval/run.h"
#include "jobs/settings.h"
#include "math/answer.h"

static const struct metric METRICS[] = {
    {"correct", "accuracy", "accuracy", true},
    {"any_correct", "pass_any", "pass@any", true},
    {"answered", "answered", "answered", true},
};

static json_t *solve_one(const struct run *run, size_t method, const char *problem,
                         const ponder_cancel *cancel, ponder_error *err)
{
    ponder_solve_options options = ((const ponder_solve_options *)run->task_options)[method];
    options.search = run_search_options(&options.search, problem, cancel);
    g_autoptr(ponder_solve_result) found = ponder_solve(run->model, problem, &options, err);
    if (!found)
        return NULL;

    json_t *candidates = json_array();
    for (size_t i = 0; i < found->n_candidates; i++)
        json_array_append_new(candidates, json_pack("s?", found->candidates[i].answer));
    json_t *result =
        json_pack("{ss? ss? sf so}", "answer", found->answer, "solution", found->solution,
                  "confidence", found->confidence, "candidates", candidates);
    return run_add_outcome(run, result, options.search.seed, found->stop, &found->usage,
                           found->trace);
}

static void grade(const struct run *run, const struct question *question, json_t *result)
{
    (void)run;
    const char *gold = json_string_value(json_array_get(question->answers, 0));
    const char *answer = json_get_string(result, "answer");
    bool correct = answer_grade(gold, answer);
    bool any_correct = correct;
    const json_t *candidates = json_object_get(result, "candidates");
    for (size_t i = 0; i < json_array_size(candidates) && !any_correct; i++)
        any_correct = answer_grade(gold, json_string_value(json_array_get(candidates, i)));
    json_object_update_new(result, json_pack("{sb sb sb}", "correct", correct, "any_correct",
                                             any_correct, "answered", answer != NULL));
}

static struct method describe(const ponder_solve_options *options)
{
    int size = options->method == PONDER_SOLVE_PAPER ? options->rollouts : options->samples;
    return (struct method){ponder_solve_method_name(options->method),
                           options->method == PONDER_SOLVE_SINGLE ? 0 : size,
                           settings_of_solve(options)};
}

ponder_report *ponder_eval_solve(ponder_model *model, const ponder_dataset *dataset,
                                 const ponder_solve_options *methods, size_t count,
                                 const ponder_eval_options *options, ponder_error *err)
{
    struct run run;
    if (!run_init(&run, PONDER_EVAL_SOLVE, dataset, count, options, err))
        return NULL;
    for (size_t i = 0; i < count; i++)
        run.methods[i] = describe(&methods[i]);
    run.model = model;
    run.metrics = METRICS;
    run.n_metrics = G_N_ELEMENTS(METRICS);
    run.task_options = methods;
    run.search = solve_one;
    run.grade = grade;
    return run_finish(&run, err);
}
