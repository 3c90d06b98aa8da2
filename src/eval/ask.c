/* Scoring the methods that answer questions from a source. */
#include "base/results.h"
#include "base/trace.h"
#include "eval/run.h"
#include "jobs/evidence.h"
#include "jobs/overlap.h"
#include "jobs/settings.h"

static const struct metric METRICS[] = {
    {"f1", "f1", "F1", true},
    {"em", "em", "EM", true},
    {"recall", "recall", "recall", true},
    {"recall_read", "recall_read", "read", true},
    {"answered", "answered", "answered", true},
    {"entries", "entries", "entries", false},
    {"steps", "steps", "steps", false},
    {"backtracks", "backtracks", "backtracks", false},
};

static json_t *ask_one(const struct run *run, size_t method, const char *question,
                       const ponder_cancel *cancel, ponder_error *err)
{
    ponder_ask_options options = ((const ponder_ask_options *)run->task_options)[method];
    options.search = run_search_options(&options.search, question, cancel);
    g_autoptr(ponder_ask_result) found =
        ponder_ask(run->model, run->source, question, &options, err);
    if (!found)
        return NULL;

    json_t *sources = trace_sources_json(found->sources, found->n_sources);
    json_t *retrieved = json_array();
    for (size_t i = 0; i < found->n_retrieved; i++) {
        const ponder_retrieved *entry = &found->retrieved[i];
        json_array_append_new(retrieved, json_pack("{ss ss sb}", "id", entry->id, "title",
                                                   entry->title, "read", entry->read));
    }
    json_t *result = json_pack("{ss? ss? so so sI si si}", "answer", found->answer, "explanation",
                               found->explanation, "sources", sources, "retrieved", retrieved,
                               "entries", (json_int_t)found->n_retrieved, "steps", found->steps,
                               "backtracks", found->backtracks);
    return run_add_outcome(run, result, options.search.seed, found->stop, &found->usage,
                           found->trace);
}

/* The best EM and the best F1 over the gold answers, as SQuAD and MuSiQue take them. */
static struct overlap best_overlap(const struct question *question, const json_t *result)
{
    const json_t *answer = json_object_get(result, "answer");
    if (question->unanswerable)
        return (struct overlap){json_is_null(answer), json_is_null(answer)};

    struct overlap best = {false, 0};
    for (size_t i = 0; json_is_string(answer) && i < json_array_size(question->answers); i++) {
        const char *gold = json_string_value(json_array_get(question->answers, i));
        struct overlap score = overlap_score(gold, json_string_value(answer));
        best = (struct overlap){best.exact || score.exact, MAX(best.f1, score.f1)};
    }
    return best;
}

static void grade(const struct run *run, const struct question *question, json_t *result)
{
    (void)run;
    struct overlap best = best_overlap(question, result);
    json_object_update_new(result, json_pack("{sb sf sb}", "em", best.exact, "f1", best.f1,
                                             "answered", !!json_get_string(result, "answer")));
    if (evidence_count(question) == 0)
        return;

    const json_t *retrieved = json_object_get(result, "retrieved");
    g_autoptr(json_t) read = json_array();
    for (size_t i = 0; i < json_array_size(retrieved); i++)
        if (json_is_true(json_object_get(json_array_get(retrieved, i), "read")))
            json_array_append(read, json_array_get(retrieved, i));
    json_object_update_new(
        result, json_pack("{sf sf}", "recall", evidence_recall(question, retrieved, SIZE_MAX),
                          "recall_read", evidence_recall(question, read, SIZE_MAX)));
}

static struct method describe(const ponder_ask_options *options)
{
    return (struct method){.name = ponder_ask_method_name(options->method),
                           .size = options->method == PONDER_ASK_DQ ? options->max_steps : 0,
                           .settings = settings_of_ask(options)};
}

ponder_report *ponder_eval_ask(ponder_model *model, ponder_source *source,
                               const ponder_dataset *dataset, const ponder_ask_options *methods,
                               size_t count, const ponder_eval_options *options, ponder_error *err)
{
    struct run run;
    if (!run_init(&run, PONDER_EVAL_ASK, dataset, count, options, err))
        return NULL;
    for (size_t i = 0; i < count; i++)
        run.methods[i] = describe(&methods[i]);
    run.model = model;
    run.source = source;
    run.metrics = METRICS;
    run.n_metrics = G_N_ELEMENTS(METRICS);
    run.task_options = methods;
    run.search = ask_one;
    run.grade = grade;
    return run_finish(&run, err);
}
