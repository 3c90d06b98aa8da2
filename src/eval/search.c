/* Scoring retrieval alone: one query a question, and no model. */
#include "base/cancel.h"
#include "base/error.h"
#include "eval/run.h"
#include "jobs/evidence.h"
#include "jobs/overlap.h"
#include "knowledge/source.h"

/* Recall is also given for each of these depths that lies below k. */
static const size_t DEPTHS[] = {1, 2, 5, 10, 20, 50, 100};

#define DEPTH_METRIC(k)                                                                            \
    {                                                                                              \
        "recall_at_" #k, "recall_at_" #k, "@" #k, true                                             \
    }
static const struct metric METRICS[] = {
    {"recall", "recall", "recall", true},
    {"all_found", "all_found", "all found", true},
    DEPTH_METRIC(1),
    DEPTH_METRIC(2),
    DEPTH_METRIC(5),
    DEPTH_METRIC(10),
    DEPTH_METRIC(20),
    DEPTH_METRIC(50),
    DEPTH_METRIC(100),
};
#define FIRST_DEPTH (G_N_ELEMENTS(METRICS) - G_N_ELEMENTS(DEPTHS))

static json_t *search_one(const struct run *run, size_t method, const char *query,
                          const ponder_cancel *cancel, ponder_error *err)
{
    double start = clock_seconds();
    g_autoptr(ponder_hits) found = ponder_source_search(run->source, query, PONDER_ANY_KIND,
                                                        run->methods[method].size, cancel, err);
    ponder_usage usage = {.seconds = clock_seconds() - start};
    if (!found)
        return NULL;

    json_t *hits = json_array();
    for (size_t i = 0; i < ponder_hits_count(found); i++) {
        const ponder_hit *hit = ponder_hits_get(found, i);
        json_array_append_new(
            hits, json_pack("{ss ss ss}", "id", hit->id, "title", hit->title, "text", hit->text));
    }
    return json_pack("{so so}", "hits", hits, "usage", json_from_usage(&usage));
}

/* The place of the first hit that holds a gold answer, or SIZE_MAX. */
static size_t answer_rank(const struct question *question, const json_t *hits)
{
    for (size_t i = 0; i < json_array_size(hits); i++) {
        const char *text = json_get_string(json_array_get(hits, i), "text");
        for (size_t j = 0; j < json_array_size(question->answers); j++)
            if (overlap_contains(text, json_string_value(json_array_get(question->answers, j))))
                return i;
    }
    return SIZE_MAX;
}

static void grade(const struct run *run, const struct question *question, json_t *result)
{
    const json_t *hits = json_object_get(result, "hits");
    bool by_answer = evidence_count(question) == 0;
    size_t rank = by_answer ? answer_rank(question, hits) : SIZE_MAX;
    /* The texts would make the results many times larger, and the ids lead to them. */
    for (size_t i = 0; i < json_array_size(hits); i++)
        json_object_del(json_array_get(hits, i), "text");
    if (by_answer && question->unanswerable)
        return;

    double recall = by_answer ? rank < SIZE_MAX : evidence_recall(question, hits, SIZE_MAX);
    json_object_update_new(result,
                           json_pack("{sf sb}", "recall", recall, "all_found", recall == 1));
    for (size_t i = FIRST_DEPTH; i < run->n_metrics; i++) {
        size_t depth = DEPTHS[i - FIRST_DEPTH];
        json_object_set_new(
            result, METRICS[i].field,
            json_real(by_answer ? rank < depth : evidence_recall(question, hits, depth)));
    }
}

ponder_report *ponder_eval_search(ponder_source *source, const ponder_dataset *dataset, size_t k,
                                  const ponder_eval_options *options, ponder_error *err)
{
    struct run run;
    if (!run_init(&run, PONDER_EVAL_SEARCH, dataset, 1, options, err))
        return NULL;
    if (k < 1 || k > PONDER_EVAL_MAX_HITS) {
        error_set(err, PONDER_ERROR_INPUT, "k must be from 1 to %d, not %zu", PONDER_EVAL_MAX_HITS,
                  k);
        return NULL;
    }
    run.methods[0] = (struct method){"top", (int)k, json_pack("{si}", "k", (int)k)};
    run.source = source;
    run.metrics = METRICS;
    run.n_metrics = FIRST_DEPTH;
    for (size_t i = 0; i < G_N_ELEMENTS(DEPTHS); i++)
        run.n_metrics += DEPTHS[i] < k;
    /* Queries that overlapped would slow each other, and the rate would mean nothing. */
    run.options.parallel = 1;
    run.search = search_one;
    run.grade = grade;
    return run_finish(&run, err);
}
