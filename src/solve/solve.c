/* Solving a maths problem: by one sample, by a vote, or by MCTSr (Zhang et al., arXiv 2406.07394).
 *
 * `paper` follows the paper's text. It departs from the authors' code, which
 *   1. stops when a node matches the gold answer, where we pick the node with the best Q;
 *   2. hides the parent from the rewriter, where we show the path from the root;
 *   3. backs up one level, where we back up through every ancestor;
 *   4. turns a score of 95 or more into 50, where we take a constant off.
 *
 * A function that returns false has ended the search; the meter says why. */
#include "base/error.h"
#include "base/names.h"
#include "base/task.h"
#include "base/usage.h"
#include "math/answer.h"
#include "model/meter.h"
#include "solve/mctsr.h"
#include "solve/prompts.h"

#define TEMPERATURE 0.7
#define TOP_P 0.95

#define CRITIQUE_TOKENS 256
#define REVIEW_TOKENS 256
#define SCORE_TOKENS 16 /* with its labels */
#define GRADING_TRIES 3

/* A problem is refused if it leaves a solution less than the first, and loses the worked examples
 * if they leave it less than the second. */
#define LEAST_SOLUTION_TOKENS 64
#define AMPLE_SOLUTION_TOKENS 256

/* A rewrite's prompt holds a solution and its critique; with the reply and our two requests, the
 * room after the problem is shared four ways. */
#define REWRITE_SHARES 4

static const char *const METHODS[] = {
    [PONDER_SOLVE_VOTE] = "vote",
    [PONDER_SOLVE_PAPER] = "paper",
    [PONDER_SOLVE_SINGLE] = "single",
    NULL,
};

struct search {
    struct meter meter;
    ponder_trace *trace;
    struct step *task;
    bool examples;
    size_t solution_tokens;
    size_t critique_tokens;
};

/* ---- Writing solutions ---- */

static model_prompt problem_prompt(const struct search *search)
{
    model_prompt prompt = prompt_start(&SOLVING, search->examples);
    prompt_add(&prompt, ROLE_USER, "%s", search->task->text);
    return prompt;
}

static int64_t room_after_problem(const struct search *search)
{
    g_auto(model_prompt) prompt = problem_prompt(search);
    return meter_room(&search->meter, &prompt);
}

/* Sizes the replies to the context. */
static bool plan(struct search *search, const ponder_solve_options *options)
{
    int64_t shares = options->method == PONDER_SOLVE_PAPER ? REWRITE_SHARES : 1;
    search->examples = true;
    int64_t room = room_after_problem(search);
    if (room < shares * AMPLE_SOLUTION_TOKENS) {
        search->examples = false;
        room = room_after_problem(search);
    }
    if (room < shares * LEAST_SOLUTION_TOKENS)
        return meter_refuse_long(&search->meter, "problem", room, shares * LEAST_SOLUTION_TOKENS);

    search->solution_tokens = MIN(options->max_tokens, room / shares);
    search->critique_tokens = MIN(CRITIQUE_TOKENS, room / shares);
    return true;
}

static struct request sampled(struct request request, double temperature)
{
    request.temperature = temperature;
    request.top_p = TOP_P;
    return request;
}

static void take_solution(const struct search *search, struct step *node, const struct reply *reply)
{
    usage_add(&node->usage, &reply->usage);
    if (!reply->text)
        return;
    node->text = g_strstrip(g_strdup(reply->text));
    node->state = reply->parts[0].cut_off ? STEP_CUT_OFF : STEP_DONE;
    node->answer = node->state == STEP_DONE ? answer_find(node->text, NULL) : NULL;
    trace_changed(search->trace, node);
}

/* Has the model write a solution for each of `n` nodes, in one batch. */
static bool write_solutions(struct search *search, const model_prompt *prompt, double temperature,
                            struct step *const *nodes, size_t n)
{
    const struct segment solution = {.kind = SEGMENT_TEXT, .max_tokens = search->solution_tokens};
    g_autofree struct request *requests = g_new(struct request, n);
    g_autofree struct reply *replies = g_new(struct reply, n);
    for (size_t i = 0; i < n; i++)
        requests[i] = sampled(prompt_request(prompt, &solution, 1), temperature);

    bool ok = meter_run(&search->meter, requests, replies, n);
    for (size_t i = 0; i < n; i++) {
        take_solution(search, nodes[i], &replies[i]);
        reply_clear(&replies[i]);
    }
    return ok;
}

/* Grows `n` solutions straight from the problem, as the task's first children. */
static bool sample(struct search *search, size_t n, double temperature)
{
    for (size_t i = 0; i < n; i++)
        trace_add(search->trace, search->task, STEP_SOLUTION);
    g_auto(model_prompt) prompt = problem_prompt(search);
    return write_solutions(search, &prompt, temperature,
                           (struct step **)search->task->children->pdata, n);
}

/* ---- MCTSr ---- */

/* Each grade starts from a fresh context: it sees the problem and one solution. */
static model_prompt grade_prompt(const struct search *search, const struct step *node)
{
    g_autofree char *text = grading_prompt(search->task->text, node->text);
    for (bool examples = true;; examples = false) {
        model_prompt prompt = prompt_start(&GRADING, examples);
        prompt_add(&prompt, ROLE_USER, "%s", text);
        if (!examples || meter_room(&search->meter, &prompt) >= REVIEW_TOKENS + 2 * SCORE_TOKENS)
            return prompt;
        prompt_clear(&prompt);
    }
}

/* Asks for one grade of each of two nodes, either of which may be NULL, and sets to NULL those
 * whose score could be read. */
static bool try_grading(struct search *search, struct step *nodes[2])
{
    const struct segment grade[] = {
        {.kind = SEGMENT_LITERAL, .literal = REVIEW_LABEL},
        {.kind = SEGMENT_TEXT,
         .stops = (const char *[]){"\n" SCORE_LABEL, SCORE_LABEL, NULL},
         .max_tokens = MIN(REVIEW_TOKENS, search->critique_tokens)},
        {.kind = SEGMENT_LITERAL, .literal = "\n" SCORE_LABEL},
        {.kind = SEGMENT_TEXT, .stops = (const char *[]){"\n", NULL}, .max_tokens = SCORE_TOKENS},
    };
    struct step **asked[2];
    model_prompt prompts[2];
    struct request requests[2];
    size_t n = 0;
    for (size_t i = 0; i < 2; i++) {
        if (!nodes[i])
            continue;
        asked[n] = &nodes[i];
        prompts[n] = grade_prompt(search, nodes[i]);
        requests[n] = sampled(prompt_request(&prompts[n], grade, G_N_ELEMENTS(grade)), TEMPERATURE);
        n++;
    }

    struct reply replies[2];
    bool ok = meter_run(&search->meter, requests, replies, n);
    for (size_t i = 0; i < n; i++) {
        struct step *node = *asked[i];
        const struct part *score = replies[i].text ? &replies[i].parts[3] : NULL;
        double reward = 0;
        usage_add(&node->usage, &replies[i].usage);
        if (score && mctsr_read_reward(score->text, score->cut_off, &reward)) {
            mctsr_add_reward(node, reward);
            *asked[i] = NULL;
        }
        reply_clear(&replies[i]);
        prompt_clear(&prompts[i]);
    }
    return ok;
}

/* Adds a reward to each of two nodes. One that the model never manages to grade keeps the rewards
 * that it has, or gets the lowest if it has none. */
static bool grade(struct search *search, struct step *first, struct step *second)
{
    struct step *ungraded[] = {first, second};
    for (int tries = 0; tries < GRADING_TRIES && (ungraded[0] || ungraded[1]); tries++)
        if (!try_grading(search, ungraded))
            return false;

    struct step *both[] = {first, second};
    for (size_t i = 0; i < 2; i++)
        if (both[i]->rewards->len == 0)
            mctsr_add_reward(both[i], -REWARD_MAX);
    trace_changed(search->trace, second);
    for (const struct step *node = first; node != search->task; node = node->parent)
        if (node != second)
            trace_changed(search->trace, node);
    return true;
}

/* Retells the path to `node`, from at most `depth` ancestors back, and asks for its critique. */
static void add_history(model_prompt *prompt, const struct step *node, size_t depth)
{
    if (depth > 0 && node->critique) {
        add_history(prompt, node->parent, depth - 1);
        prompt_add(prompt, ROLE_ASSISTANT, "%s", node->critique);
        prompt_add(prompt, ROLE_USER, "%s", REWRITE_REQUEST);
    }
    prompt_add(prompt, ROLE_ASSISTANT, "%s", node->text);
    prompt_add(prompt, ROLE_USER, "%s", CRITIQUE_REQUEST);
}

/* The problem with as much history as leaves room for a critique and then a rewrite. */
static model_prompt history_prompt(const struct search *search, const struct step *node)
{
    size_t depth = 0;
    for (const struct step *step = node; step->critique; step = step->parent)
        depth++;
    const struct message request = {ROLE_USER, REWRITE_REQUEST};
    size_t needed = search->critique_tokens + search->solution_tokens +
                    model_count_tokens(search->meter.model, &request, 1);
    for (;; depth--) {
        model_prompt prompt = problem_prompt(search);
        add_history(&prompt, node, depth);
        if (depth == 0 || meter_room(&search->meter, &prompt) >= (int64_t)needed)
            return prompt;
        prompt_clear(&prompt);
    }
}

static bool write_critique(struct search *search, const model_prompt *prompt, struct step *child)
{
    const struct segment critique = {.kind = SEGMENT_TEXT, .max_tokens = search->critique_tokens};
    struct request request = sampled(prompt_request(prompt, &critique, 1), TEMPERATURE);
    struct reply reply;
    bool ok = meter_run(&search->meter, &request, &reply, 1);
    usage_add(&child->usage, &reply.usage);
    if (ok) {
        child->critique = g_strstrip(g_strdup(reply.text));
        trace_changed(search->trace, child);
    }
    reply_clear(&reply);
    return ok;
}

/* Select, criticise, rewrite, and grade the child and its parent: four calls. */
static bool rollout(struct search *search)
{
    struct step *parent = mctsr_select(search->trace);
    struct step *child = trace_add(search->trace, parent, STEP_SOLUTION);
    g_auto(model_prompt) prompt = history_prompt(search, parent);
    if (!write_critique(search, &prompt, child))
        return false;

    prompt_add(&prompt, ROLE_ASSISTANT, "%s", child->critique);
    prompt_add(&prompt, ROLE_USER, "%s", REWRITE_REQUEST);
    return write_solutions(search, &prompt, TEMPERATURE, &child, 1) && grade(search, child, parent);
}

static void grow_tree(struct search *search, int rollouts)
{
    if (!sample(search, 1, TEMPERATURE))
        return;
    struct step *dummy = trace_add(search->trace, search->task, STEP_DUMMY);
    dummy->text = g_strdup(DUMMY_SOLUTION);
    dummy->state = STEP_DONE;

    bool going = grade(search, search->task->children->pdata[0], dummy);
    for (int i = 0; going && i < rollouts; i++)
        going = rollout(search);
}

/* ---- Choosing the answer ---- */

static double count_votes(const ponder_trace *trace, const struct step *node)
{
    size_t votes = 0;
    for (size_t i = 1; i < trace->steps->len; i++)
        votes += answer_same(node->answer, trace_step(trace, i)->answer);
    return (double)votes;
}

/* A node that the search stopped before grading ranks below all that were graded. */
static double own_q(const ponder_trace *trace, const struct step *node)
{
    (void)trace;
    return node->rewards->len > 0 ? node->q : -REWARD_MAX - 1;
}

/* The best of the nodes that have an answer; of equals, the oldest. */
static struct step *choose(const ponder_trace *trace,
                           double (*merit)(const ponder_trace *, const struct step *))
{
    struct step *best = NULL;
    double best_merit = 0;
    for (size_t i = 1; i < trace->steps->len; i++) {
        struct step *node = trace_step(trace, i);
        double node_merit = node->answer ? merit(trace, node) : 0;
        if (node->answer && (!best || node_merit > best_merit)) {
            best = node;
            best_merit = node_merit;
        }
    }
    return best;
}

static ponder_solve_result *result_new(ponder_trace *trace, const struct step *winner)
{
    ponder_candidate *candidates = g_new(ponder_candidate, trace->steps->len);
    size_t n = 0;
    for (size_t i = 1; i < trace->steps->len; i++) {
        const struct step *node = trace_step(trace, i);
        if (node->kind == STEP_SOLUTION && node->text)
            candidates[n++] = (ponder_candidate){node->text, node->answer};
    }

    ponder_solve_result *result = g_new(ponder_solve_result, 1);
    *result = (ponder_solve_result){
        .answer = winner ? winner->answer : NULL,
        .solution = winner ? winner->text : NULL,
        .confidence = winner ? count_votes(trace, winner) / (double)n : 0,
        .candidates = candidates,
        .n_candidates = n,
        .stop = trace->stop,
        .usage = trace->usage,
        .trace = trace,
    };
    return result;
}

/* ---- The public face ---- */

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
        .method = PONDER_SOLVE_VOTE, .rollouts = 8, .samples = 8, .max_tokens = 1024};
}

static bool check_options(const ponder_solve_options *options, ponder_error *err)
{
    if (ponder_solve_method_name(options->method) && options->rollouts >= 0 &&
        options->rollouts <= PONDER_MAX_ROLLOUTS && options->samples >= 1 &&
        options->samples <= PONDER_MAX_SAMPLES && options->max_tokens >= 1)
        return true;
    return error_set(err, PONDER_ERROR_INPUT,
                     "solve needs a known method, 0 to %d rollouts, 1 to %d samples and a positive "
                     "max_tokens; start from ponder_solve_options_default()",
                     PONDER_MAX_ROLLOUTS, PONDER_MAX_SAMPLES);
}

static struct step *run_method(struct search *search, const ponder_solve_options *options)
{
    if (options->method == PONDER_SOLVE_PAPER) {
        grow_tree(search, options->rollouts);
        return choose(search->trace, own_q);
    }
    if (options->method == PONDER_SOLVE_VOTE)
        sample(search, options->samples, TEMPERATURE);
    else
        sample(search, 1, 0);
    return choose(search->trace, count_votes);
}

ponder_solve_result *ponder_solve(ponder_model *model, const char *problem,
                                  const ponder_solve_options *options, ponder_error *err)
{
    const ponder_solve_options defaults = ponder_solve_options_default();
    options = options ? options : &defaults;
    g_autofree char *task = task_clean(problem, "problem", err);
    if (!task || !check_options(options, err))
        return NULL;

    g_autoptr(ponder_trace) trace =
        trace_new("solve", METHODS[options->method], model_name(model), task, &options->search);
    struct search search = {
        .meter = meter_start(model, task, &options->search),
        .trace = trace,
        .task = trace_step(trace, 0),
    };
    struct step *winner = plan(&search, options) ? run_method(&search, options) : NULL;
    if (!meter_finish(&search.meter, err) && !winner)
        return NULL;

    trace_finish(trace, winner, search.meter.stop, &search.meter.usage);
    return result_new(g_steal_pointer(&trace), winner);
}

void ponder_solve_result_free(ponder_solve_result *result)
{
    if (!result)
        return;
    g_free((void *)result->candidates);
    trace_free((ponder_trace *)result->trace);
    g_free(result);
}
