/* MCTSr (Zhang et al., arXiv 2406.07394) on evidence that a small model cannot fake. A node is a
 * whole solution; it is scored, criticised and rewritten, with the paper's Q, UCT and back-up.
 * We depart from the paper in these ways:
 *
 *   1. A reward is a verifier's chance that the solution is right, or else one token's probability.
 *      A written grade costs more than the solution, and says less.
 *   2. The critique is made from that evidence: it names the false steps, or the most doubtful one.
 *   3. A rewrite keeps the steps before that one and is not shown the rest. Shown its solution and
 *      the critique, the model mostly copies the solution, at four times the cost.
 *   4. There are many roots and no dummy. A fresh start is one more arm for UCT to choose.
 *   5. Rollouts run in rounds, as one batch each.
 *   6. The answer is chosen by a reward-weighted vote, and the search ends once it is safe.
 *
 * The constants were chosen on GSM8K's training problems with SmolLM2-1.7B. */
#include <math.h>

#include "base/usage.h"
#include "math/answer.h"
#include "solve/branch.h"
#include "solve/mctsr.h"
#include "solve/methods.h"
#include "solve/prompts.h"
#include "solve/review.h"

/* Two solutions settle half of all problems. Each later round is twice as large. */
#define FIRST_ROUND 2
#define LARGEST_ROUND 16

/* A rewrite of one of the best nodes is worth its cost, and of the others it is not. */
#define ROLLOUTS_PER_REWRITE 4

/* On the scale of the rewards, where the paper's 1.4 is all but greedy. */
#define EXPLORATION 100

/* A vote weighs its chance to this power, and "none of these is right" has a weight of its own.
 * An answer's share of the whole is then a calibrated confidence. */
#define VOTE_POWER 1.5
#define WEIGHT_OF_NONE 0.22
#define SAFE_CONFIDENCE 0.75

/* Whatever the caller's limits, no round starts that would take the tokens written past this share
 * of `samples` times `max_tokens`: by default about a minute's work for two cores. */
#define DEFAULT_BUDGET_SHARE 0.6

struct node {
    struct step *step;
    struct review review; /* zeroed unless it is finished */
    size_t root;          /* the index of its root */
    size_t answer;        /* of the first node with the same answer */
    bool is_outranked;    /* by another of its family with that answer */
};

struct tree {
    solve_search *search;
    const ponder_verifier *verifier; /* or NULL */
    ponder_model *judge;             /* or NULL */
    bool is_open;
    struct node *nodes; /* in the order of the trace, without its task */
    size_t n_nodes, n_roots;
};

static struct node *node_of(const struct tree *tree, const struct step *step)
{
    return step->kind == STEP_TASK ? NULL : &tree->nodes[step->index - 1];
}

static bool is_finished(const struct node *node)
{
    return node->review.text != NULL;
}

/* A solution that has no answer where one was asked for is worth nothing. */
static double reward(const struct tree *tree, const struct node *node)
{
    bool counts = is_finished(node) && (node->step->answer || tree->is_open);
    return counts ? REWARD_MAX * (2 * review_chance(&node->review) - 1) : -REWARD_MAX;
}

/* ---- Selection: wider or deeper ---- */

/* A fresh start is an arm that is always new, and is expected to do as the roots have done. */
static double uct_of_fresh_start(const struct tree *tree, size_t n_scored)
{
    double sum = 0, n = 0;
    for (size_t i = 0; i < n_scored; i++) {
        sum += tree->nodes[i].root == i ? tree->nodes[i].step->q : 0;
        n += tree->nodes[i].root == i;
    }
    return sum / n + mctsr_bonus(n, 1, EXPLORATION);
}

/* The node to rewrite, or NULL to start afresh. Mending a false step is sure to remove an error,
 * so that comes first. */
static struct node *select_node(const struct tree *tree, size_t n_scored, bool may_doubt)
{
    double n_roots = 0;
    for (size_t i = 0; i < n_scored; i++)
        n_roots += tree->nodes[i].root == i;
    struct node *best = NULL;
    double best_uct = n_scored > 0 ? uct_of_fresh_start(tree, n_scored) : 0;
    for (struct node *node = tree->nodes; node < tree->nodes + n_scored; node++) {
        const struct step *step = node->step;
        if (node->review.has_false_step && step->children->len == 0)
            return node;
        if (!may_doubt || !node->review.critique || mctsr_is_closed(step))
            continue;
        double parent_visits =
            step->parent->kind == STEP_TASK ? n_roots : step->parent->rewards->len;
        double uct =
            step->q_backed_up + mctsr_bonus(parent_visits, step->rewards->len, EXPLORATION);
        if (uct > best_uct) {
            best = node;
            best_uct = uct;
        }
    }
    return best;
}

/* The parent is scored again at once, so that the rest of the round sees the visit. Each root has
 * the same seed whatever was rewritten before it, which lets runs share a reply cache. */
static struct branch add_node(struct tree *tree, struct node *parent)
{
    solve_search *search = tree->search;
    struct node *node = &tree->nodes[tree->n_nodes];
    node->root = parent ? parent->root : tree->n_nodes;
    node->step = trace_add(search->trace, parent ? parent->step : search->task, STEP_SOLUTION);
    tree->n_nodes++;
    if (!parent)
        return (struct branch){"", tree->n_roots++};

    node->step->critique = g_strdup(parent->review.critique);
    mctsr_add_reward(parent->step, reward(tree, parent));
    trace_changed(search->trace, node->step);
    return (struct branch){parent->review.sound_start,
                           PONDER_MAX_SAMPLES + tree->n_nodes - tree->n_roots};
}

/* Adds up to `size` nodes, and returns how many. */
static size_t plan_round(struct tree *tree, size_t size, struct branch *branches)
{
    const ponder_solve_options *options = tree->search->options;
    size_t n_scored = tree->n_nodes, n = 0;
    for (; n < size; n++) {
        bool may_rewrite = tree->n_nodes - tree->n_roots < (size_t)options->rollouts;
        struct node *parent =
            may_rewrite ? select_node(tree, n_scored, n < size / ROLLOUTS_PER_REWRITE) : NULL;
        if (!parent && tree->n_roots == (size_t)options->samples)
            break;
        branches[n] = add_node(tree, parent);
    }
    return n;
}

/* ---- Rollouts ---- */

static void take_reply(struct tree *tree, struct node *node, const struct reply *reply)
{
    struct step *step = node->step;
    search_take_solution(tree->search, step, reply, !tree->is_open);
    if (step->state != STEP_DONE || !*step->text)
        return;
    const struct node *parent = node_of(tree, step->parent);
    node->review = review_new(reply, parent ? &parent->review : NULL, tree->verifier);
    const struct node *same = tree->nodes;
    while (same < node && !answer_same(same->step->answer, step->answer))
        same++;
    node->answer = same < node ? same->answer : (size_t)(node - tree->nodes);
}

/* Asks the judge about each finished solution, in the dialogue that wrote it: to the same model,
 * only the question is new. */
static bool judge_nodes(struct tree *tree, struct node *nodes, size_t n)
{
    static const char *const VERDICTS[] = {"Yes", "No", NULL};
    struct node *asked[LARGEST_ROUND];
    model_prompt prompts[LARGEST_ROUND];
    struct request requests[LARGEST_ROUND];
    size_t count = 0;
    for (struct node *node = nodes; node < nodes + n; node++) {
        if (reward(tree, node) == -REWARD_MAX)
            continue;
        prompts[count] = search_prompt(tree->search);
        prompt_add(&prompts[count], ROLE_ASSISTANT, "%s", node->review.text);
        prompt_add(&prompts[count], ROLE_USER, "%s", tree->search->prompts.judging);
        requests[count] = prompt_request(&prompts[count], NULL, 0);
        requests[count].labels = VERDICTS;
        asked[count++] = node;
    }

    struct reply replies[LARGEST_ROUND];
    bool ok = meter_run_on(&tree->search->meter, tree->judge, requests, replies, count);
    for (size_t i = 0; i < count; i++) {
        usage_add(&asked[i]->step->usage, &replies[i].usage);
        if (replies[i].text)
            review_add_opinion(&asked[i]->review, replies[i].probabilities[0]);
        reply_clear(&replies[i]);
        prompt_clear(&prompts[i]);
    }
    return ok;
}

static size_t allowed_tokens(const struct tree *tree)
{
    const ponder_solve_options *options = tree->search->options;
    return (size_t)(DEFAULT_BUDGET_SHARE * MAX(options->samples, 2 * FIRST_ROUND) *
                    options->max_tokens);
}

static void note_progress(const struct tree *tree)
{
    const solve_search *search = tree->search;
    double of_roots = (double)tree->n_roots / search->options->samples;
    double of_tokens = (double)search->meter.usage.completion_tokens / (double)allowed_tokens(tree);
    search->trace->progress = fmin(1, fmax(of_roots, of_tokens));
}

/* A rewrite shares steps with its root, so a family has one vote for each of its answers: that of
 * its best member, and of equals the oldest. */
static void rank_among_kin(const struct tree *tree, struct node *node)
{
    for (struct node *kin = &tree->nodes[node->root]; kin < node && node->step->answer; kin++)
        if (kin->root == node->root && kin->step->answer && kin->answer == node->answer)
            (kin->review.log_odds >= node->review.log_odds ? node : kin)->is_outranked = true;
}

/* Writes and scores the last `n` nodes, and backs their values up. */
static bool run_round(struct tree *tree, const struct branch *branches, size_t n)
{
    struct node *nodes = tree->nodes + tree->n_nodes - n;
    struct reply replies[LARGEST_ROUND];
    bool ok = branches_write(tree->search, branches, tree->verifier != NULL, replies, n);
    for (size_t i = 0; i < n; i++) {
        take_reply(tree, &nodes[i], &replies[i]);
        reply_clear(&replies[i]);
    }
    ok = ok && (!tree->judge || judge_nodes(tree, nodes, n));

    note_progress(tree);
    for (struct node *node = nodes; node < nodes + n; node++) {
        if (!node->step->text)
            continue;
        rank_among_kin(tree, node);
        mctsr_add_reward(node->step, reward(tree, node));
        for (const struct step *step = node->step; step->kind != STEP_TASK; step = step->parent)
            trace_changed(tree->search->trace, step);
    }
    return ok;
}

/* ---- The answer ---- */

static double vote_of(const struct node *node)
{
    bool votes = node->step->answer && !node->is_outranked;
    return votes ? pow(review_chance(&node->review), VOTE_POWER) : 0;
}

/* The best-scored solution of the answer with most weight; with no answers, the best of all. */
static struct verdict choose(const struct tree *tree)
{
    g_autofree double *weights = g_new0(double, tree->n_nodes + 1);
    double total = WEIGHT_OF_NONE;
    for (const struct node *node = tree->nodes; node < tree->nodes + tree->n_nodes; node++) {
        double vote = vote_of(node);
        weights[node->answer] += vote;
        total += vote;
    }

    const struct node *best = NULL;
    double best_weight = 0;
    for (const struct node *node = tree->nodes; node < tree->nodes + tree->n_nodes; node++) {
        double weight = node->step->answer ? weights[node->answer] : 0;
        if (is_finished(node) &&
            (!best || weight > best_weight ||
             (weight == best_weight && node->review.log_odds > best->review.log_odds))) {
            best = node;
            best_weight = weight;
        }
    }
    return (struct verdict){best ? best->step : NULL, best_weight / total};
}

/* How much of a round the default budget covers, if solutions stay as long as they have been. */
static size_t affordable(const struct tree *tree, size_t size)
{
    uint64_t spent = tree->search->meter.usage.completion_tokens, allowed = allowed_tokens(tree);
    if (spent == 0)
        return size;
    return spent < allowed ? MIN(size, (allowed - spent) * tree->n_nodes / spent) : 0;
}

static bool has_step_to_mend(const struct tree *tree)
{
    return select_node(tree, tree->n_nodes, false) != NULL;
}

static void grow(struct tree *tree)
{
    size_t samples = tree->search->options->samples;
    for (size_t size = FIRST_ROUND; tree->n_roots < samples || has_step_to_mend(tree);
         size = MIN(2 * size, LARGEST_ROUND)) {
        struct branch branches[LARGEST_ROUND];
        size_t n = plan_round(tree, affordable(tree, size), branches);
        if (n == 0 || !run_round(tree, branches, n) || choose(tree).confidence >= SAFE_CONFIDENCE)
            return;
    }
}

struct verdict tree_solve(solve_search *search)
{
    const ponder_solve_options *options = search->options;
    const ponder_scoring *scoring = &options->scoring;
    ponder_model *model = search->meter.model;
    ponder_error error;
    if (scoring->verifier && !verifier_check(scoring->verifier, model, &error)) {
        meter_fail(&search->meter, &error);
        return (struct verdict){0};
    }
    bool is_chosen = scoring->verifier || scoring->judge || scoring->self;
    g_autoptr(ponder_verifier) built_in = is_chosen ? NULL : verifier_built_in(model);
    g_autofree struct node *nodes = g_new0(struct node, options->samples + options->rollouts);
    struct tree tree = {.search = search,
                        .verifier = scoring->verifier ? scoring->verifier : built_in,
                        .is_open = prompts_is_open(search->task->text),
                        .nodes = nodes};
    if (!tree.verifier)
        tree.judge = scoring->judge ? scoring->judge : model;

    if (search_plan(search, 1))
        grow(&tree);
    struct verdict verdict = choose(&tree);
    search->trace->is_open = tree.is_open && verdict.winner;
    for (size_t i = 0; i < tree.n_nodes; i++)
        review_clear(&nodes[i].review);
    return verdict;
}
