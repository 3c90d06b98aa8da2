#include "eval/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/usage.h"
#include "jobs/evidence.h"
#include "jobs/stats.h"

/* A column with more values than this names items rather than kinds of item. */
#define MAX_GROUPS 200

/* Some of the questions: all of them, or those of one level or subject. */
struct subset {
    const struct run *run;
    const struct tally *tallies;
    const GArray *rows; /* of size_t */
};

/* Copies the values that apply, and returns their number. */
static size_t gather(const struct subset *subset, size_t method, size_t metric, double *out)
{
    const double *values =
        subset->tallies[method].values + metric * subset->run->dataset->questions->len;
    size_t n = 0;
    for (size_t i = 0; i < subset->rows->len; i++) {
        double value = values[g_array_index(subset->rows, size_t, i)];
        if (!isnan(value))
            out[n++] = value;
    }
    return n;
}

static json_t *interval_json(ponder_estimate estimate)
{
    return json_pack("[ff]", estimate.low, estimate.high);
}

static json_t *scores_json(const struct subset *subset, size_t method)
{
    json_t *scores = json_pack("{si}", "count", (int)subset->rows->len);
    json_t *intervals = json_object();
    g_autofree double *values = g_new(double, subset->rows->len);
    for (size_t i = 0; i < subset->run->n_metrics; i++) {
        const struct metric *metric = &subset->run->metrics[i];
        size_t n = gather(subset, method, i, values);
        ponder_estimate mean = stats_mean(values, n);
        json_object_set_new(scores, metric->name, n ? json_real(mean.value) : json_null());
        if (i == 0)
            json_object_set_new(scores, "interval", interval_json(mean));
        if (n && metric->is_rate)
            json_object_set_new(intervals, metric->name, interval_json(mean));
    }
    json_object_set_new(scores, "intervals", intervals);
    return scores;
}

/* Whether a rate applies depends on the question alone, so the two rows line up. */
static json_t *paired_json(const struct subset *subset, size_t before, size_t after, size_t metric)
{
    g_autofree double *a = g_new(double, subset->rows->len);
    g_autofree double *b = g_new(double, subset->rows->len);
    size_t n = gather(subset, before, metric, a);
    if (n == 0 || gather(subset, after, metric, b) != n)
        return NULL;
    struct paired paired = stats_paired(a, b, n);
    return json_pack("{sf so sf sI sI}", "difference", paired.difference.value, "interval",
                     interval_json(paired.difference), "p_value", paired.p_value, "wins",
                     (json_int_t)paired.wins, "losses", (json_int_t)paired.losses);
}

static json_t *comparison_json(const struct subset *subset, size_t before, size_t after)
{
    const struct run *run = subset->run;
    json_t *comparison = json_pack("{ss ss ss}", "method", subset->tallies[after].label, "against",
                                   subset->tallies[before].label, "metric", run->metrics[0].name);
    json_object_update_new(comparison, paired_json(subset, before, after, 0));
    for (size_t i = 1; i < run->n_metrics; i++)
        if (run->metrics[i].is_rate)
            json_object_set_new(comparison, run->metrics[i].name,
                                paired_json(subset, before, after, i));
    return comparison;
}

/* ---- Groups ---- */

/* Orders "2" before "10", and otherwise by bytes. */
static int compare_values(const void *left, const void *right, void *unused)
{
    (void)unused;
    size_t a = strspn(left, "0123456789");
    size_t b = strspn(right, "0123456789");
    return a && b && a != b ? (a > b) - (a < b) : strcmp(left, right);
}

/* The rows that have each value of one grouping, in the values' order. */
static GTree *split_rows(const ponder_dataset *dataset, const char *grouping)
{
    GTree *groups = g_tree_new_full(compare_values, NULL, NULL, (GDestroyNotify)g_array_unref);
    for (size_t row = 0; row < dataset->questions->len; row++) {
        const char *value = json_get_string(dataset_question(dataset, row)->groups, grouping);
        value = value ? value : "(none)";
        if (!g_tree_lookup(groups, value))
            g_tree_insert(groups, (char *)value, g_array_new(FALSE, FALSE, sizeof row));
        g_array_append_val(g_tree_lookup(groups, value), row);
    }
    return groups;
}

static json_t *groups_json(const struct subset *all, size_t method)
{
    const ponder_dataset *dataset = all->run->dataset;
    g_autoptr(json_t) groupings = json_object();
    for (size_t row = 0; row < dataset->questions->len; row++)
        json_object_update_missing(groupings, dataset_question(dataset, row)->groups);

    json_t *by = json_object();
    for (void *at = json_object_iter(groupings); at; at = json_object_iter_next(groupings, at)) {
        g_autoptr(GTree) groups = split_rows(dataset, json_object_iter_key(at));
        if (g_tree_nnodes(groups) > MAX_GROUPS)
            continue;
        json_t *scores = json_object();
        for (GTreeNode *node = g_tree_node_first(groups); node; node = g_tree_node_next(node)) {
            struct subset group = {all->run, all->tallies, g_tree_node_value(node)};
            json_object_set_new(scores, g_tree_node_key(node), scores_json(&group, method));
        }
        json_object_set_new(by, json_object_iter_key(at), scores);
    }
    return by;
}

/* ---- The whole ---- */

static json_t *method_json(const struct subset *all, size_t method)
{
    const struct tally *tally = &all->tallies[method];
    json_t *failures = json_array();
    for (size_t row = 0; row < all->rows->len; row++)
        if (json_is_object(json_array_get(tally->failures, row)))
            json_array_append(failures, json_array_get(tally->failures, row));

    /* A failed item reports no cost, so the averages leave it out. */
    double n_done = (double)(all->rows->len - json_array_size(failures));
    const ponder_usage *usage = &tally->usage;
    double tokens = (double)usage_uncached(usage);

    json_t *json =
        json_pack("{ss ss}", "method", all->run->methods[method].name, "label", tally->label);
    json_object_update_new(json, scores_json(all, method));
    if (all->run->task == PONDER_EVAL_SEARCH)
        json_object_update_new(json,
                               json_pack("{si sf}", "k", all->run->methods[method].size,
                                         "queries_per_s", n_done / fmax(usage->seconds, 1e-6)));
    else
        json_object_update_new(json, json_pack("{so sf sf sf sI}", "usage", json_from_usage(usage),
                                               "tokens_per_item", tokens / fmax(n_done, 1),
                                               "written_per_item",
                                               (double)usage->completion_tokens / fmax(n_done, 1),
                                               "seconds_per_item", usage->seconds / fmax(n_done, 1),
                                               "cut_short", (json_int_t)tally->n_cut_short));
    json_object_update_new(json,
                           json_pack("{sI so so}", "failed", (json_int_t)json_array_size(failures),
                                     "failures", failures, "by", groups_json(all, method)));
    return json;
}

/* What a reader must know of the data to weigh the scores. */
static json_t *data_json(const struct run *run)
{
    const ponder_dataset *dataset = run->dataset;
    g_autoptr(GHashTable) texts = g_hash_table_new(g_str_hash, g_str_equal);
    int repeats = 0;
    int without_passages = 0;
    for (size_t row = 0; row < dataset->questions->len; row++) {
        repeats += !g_hash_table_add(texts, dataset_question(dataset, row)->text);
        without_passages += evidence_count(dataset_question(dataset, row)) == 0;
    }
    json_t *json = json_pack("{si}", "repeated_questions", repeats);
    if (run->task != PONDER_EVAL_SOLVE)
        json_object_set_new(json, "without_gold_passages", json_integer(without_passages));
    if (dataset->paragraphs)
        json_object_set_new(json, "own_paragraphs",
                            json_integer((json_int_t)json_array_size(dataset->paragraphs)));
    return json;
}

ponder_report *report_new(const struct run *run, const struct tally *tallies, json_t *facts)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (size_t row = 0; row < run->dataset->questions->len; row++)
        g_array_append_val(rows, row);
    struct subset all = {run, tallies, rows};

    json_t *methods = json_array();
    json_t *comparisons = json_array();
    for (size_t i = 0; i < run->n_methods; i++) {
        json_array_append_new(methods, method_json(&all, i));
        for (size_t before = 0; before < i; before++)
            json_array_append_new(comparisons, comparison_json(&all, before, i));
    }

    json_t *json = json_copy(json_array_get(methods, 0));
    json_object_update_new(json, facts);
    json_object_update_new(json, data_json(run));
    json_object_set_new(json, "methods", methods);
    json_object_set_new(json, "comparisons", comparisons);

    ponder_report *report = g_new(ponder_report, 1);
    *report = (ponder_report){json, run->task, run->metrics, run->n_metrics};
    return report;
}

double report_number(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

ponder_estimate report_estimate(const json_t *object, const char *name)
{
    const json_t *interval = json_object_get(object, "interval");
    return (ponder_estimate){report_number(object, name),
                             json_number_value(json_array_get(interval, 0)),
                             json_number_value(json_array_get(interval, 1))};
}

ponder_estimate ponder_report_score(const ponder_report *report, size_t method)
{
    return report_estimate(json_array_get(json_object_get(report->json, "methods"), method),
                           report->metrics[0].name);
}

char *ponder_report_json(const ponder_report *report)
{
    return json_dumps(report->json, JSON_REAL_PRECISION(10));
}

void ponder_report_free(ponder_report *report)
{
    if (!report)
        return;
    json_decref(report->json);
    g_free(report);
}
