/* Solving a maths problem: the public face, and the two methods that do not search. */
#include "base/names.h"
#include "math/answer.h"
#include "solve/methods.h"

static const char *const METHODS[] = {
    [PONDER_SOLVE_VOTE] = "vote",
    [PONDER_SOLVE_PAPER] = "paper",
    [PONDER_SOLVE_SINGLE] = "single",
    [PONDER_SOLVE_TREE] = "tree",
    NULL,
};

const char *ponder_solve_method_name(ponder_solve_method method)
{
    return (size_t)method < G_N_ELEMENTS(METHODS) ? METHODS[method] : NULL;
}

bool ponder_solve_method_parse(const char *name, ponder_solve_method *method, ponder_error *err)
{
    size_t index = 0;
    if (!names_find(METHODS, name, "method", &index, err))
        return false;
    *method = (ponder_solve_method)index;
    return true;
}

ponder_solve_options ponder_solve_options_default(void)
{
    return (ponder_solve_options){
        .method = PONDER_SOLVE_TREE, .rollouts = 8, .samples = 8, .max_tokens = 1024};
}

/* The votes for each step that is the first to spell its answer so, and 0 for the others. Most
 * solutions repeat a spelling, and only different spellings need to be compared. */
static double *tally(const ponder_trace *trace)
{
    size_t n = trace->steps->len;
    g_autoptr(GHashTable) first_with = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree double *copies = g_new0(double, n);
    for (size_t i = 1; i < n; i++) {
        char *answer = trace_step(trace, i)->answer;
        if (answer && !g_hash_table_contains(first_with, answer))
            g_hash_table_insert(first_with, answer, &copies[i]);
        if (answer)
            ++*(double *)g_hash_table_lookup(first_with, answer);
    }

    double *votes = g_memdup2(copies, n * sizeof *votes);
    for (size_t a = 1; a < n; a++) {
        for (size_t b = 1; b < a && copies[a] > 0; b++) {
            if (copies[b] > 0 &&
                answer_same(trace_step(trace, a)->answer, trace_step(trace, b)->answer)) {
                votes[a] += copies[b];
                votes[b] += copies[a];
            }
        }
    }
    return votes;
}

static struct verdict vote(solve_search *search, size_t samples, double temperature)
{
    if (search_plan(search, 1))
        search_sample(search, samples, temperature);
    g_autofree double *votes = tally(search->trace);
    return search_choose(search->trace, votes);
}

static struct verdict run_method(solve_search *search)
{
    switch (search->options->method) {
    case PONDER_SOLVE_VOTE:
        return vote(search, search->options->samples, SOLVE_TEMPERATURE);
    case PONDER_SOLVE_SINGLE:
        return vote(search, 1, 0);
    case PONDER_SOLVE_PAPER:
        return paper_solve(search);
    case PONDER_SOLVE_TREE:
        break;
    }
    return tree_solve(search);
}

static ponder_solve_result *result_new(ponder_trace *trace, struct verdict verdict)
{
    ponder_candidate *candidates = g_new(ponder_candidate, trace->steps->len);
    size_t n = 0;
    for (size_t i = 1; i < trace->steps->len; i++) {
        const struct step *node = trace_step(trace, i);
        if (node->kind == STEP_SOLUTION && node->text)
            candidates[n++] = (ponder_candidate){node->text, node->answer};
    }

    const struct step *winner = verdict.winner;
    ponder_solve_result *result = g_new(ponder_solve_result, 1);
    *result = (ponder_solve_result){
        .answer = winner ? winner->answer : NULL,
        .solution = winner ? winner->text : NULL,
        .confidence = verdict.confidence,
        .candidates = candidates,
        .n_candidates = n,
        .stop = trace->stop,
        .usage = trace->usage,
        .trace = trace,
        .votes = winner ? search_count_votes(trace, winner) : 0,
    };
    return result;
}

ponder_solve_result *ponder_solve(ponder_model *model, const char *problem,
                                  const ponder_solve_options *options, ponder_error *err)
{
    const ponder_solve_options defaults = ponder_solve_options_default();
    g_auto(solve_search) search = {0};
    if (!search_start(&search, model, problem, options ? options : &defaults, err))
        return NULL;
    struct verdict verdict = run_method(&search);
    if (!meter_finish(&search.meter, err) && !verdict.winner)
        return NULL;

    trace_finish(search.trace, verdict.winner, search.meter.stop, &search.meter.usage);
    return result_new(g_steal_pointer(&search.trace), verdict);
}

void ponder_solve_result_free(ponder_solve_result *result)
{
    if (!result)
        return;
    g_free((void *)result->candidates);
    trace_free((ponder_trace *)result->trace);
    g_free(result);
}
