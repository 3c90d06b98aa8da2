/* MCTSr as its paper describes it (Zhang et al., arXiv 2406.07394).
 *
 * It departs from the authors' code, which
 *   1. stops when a node matches the gold answer, where we pick the node with the best Q;
 *   2. hides the parent from the rewriter, where we show the path from the root;
 *   3. backs up one level, where we back up through every ancestor;
 *   4. turns a score of 95 or more into 50, where we take a constant off. */
#include <string.h>

#include "base/usage.h"
#include "solve/mctsr.h"
#include "solve/methods.h"
#include "solve/prompts.h"

#define CRITIQUE_TOKENS 256
#define REVIEW_TOKENS 256
#define SCORE_TOKENS 16 /* with its labels */
#define GRADING_TRIES 3

/* A rewrite's prompt holds a solution and its critique; with the reply and our two requests, the
 * room after the problem is shared four ways. */
#define REWRITE_SHARES 4

static size_t critique_tokens(const solve_search *search)
{
    return MIN(CRITIQUE_TOKENS, search->share_tokens);
}

/* Each grade starts from a fresh context: it sees the problem and one solution. */
static model_prompt grade_prompt(const solve_search *search, const struct step *node)
{
    g_autofree char *text = grading_prompt(search->task->text, node->text);
    struct message messages[1 + N_GRADING_EXAMPLES] = {{ROLE_SYSTEM, search->prompts.grading}};
    memcpy(messages + 1, GRADING_EXAMPLES, sizeof GRADING_EXAMPLES);
    const struct preamble preamble = {messages, G_N_ELEMENTS(messages)};
    for (bool examples = true;; examples = false) {
        model_prompt prompt = prompt_start(&preamble, examples);
        prompt_add(&prompt, ROLE_USER, "%s", text);
        if (!examples || meter_room(&search->meter, &prompt) >= REVIEW_TOKENS + 2 * SCORE_TOKENS)
            return prompt;
        prompt_clear(&prompt);
    }
}

/* Asks for one grade of each of two nodes, either of which may be NULL, and sets to NULL those
 * whose score could be read. */
static bool try_grading(solve_search *search, struct step *nodes[2])
{
    const struct segment grade[] = {
        {.kind = SEGMENT_LITERAL, .literal = REVIEW_LABEL},
        {.kind = SEGMENT_TEXT,
         .stops = (const char *[]){"\n" SCORE_LABEL, SCORE_LABEL, NULL},
         .max_tokens = MIN(REVIEW_TOKENS, critique_tokens(search))},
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
        requests[n] = search_sampled(prompt_request(&prompts[n], grade, G_N_ELEMENTS(grade)),
                                     SOLVE_TEMPERATURE);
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
static bool grade(solve_search *search, struct step *first, struct step *second)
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
static void add_history(const solve_search *search, model_prompt *prompt, const struct step *node,
                        size_t depth)
{
    if (depth > 0 && node->critique) {
        add_history(search, prompt, node->parent, depth - 1);
        prompt_add(prompt, ROLE_ASSISTANT, "%s", node->critique);
        prompt_add(prompt, ROLE_USER, "%s", search->prompts.rewrite);
    }
    prompt_add(prompt, ROLE_ASSISTANT, "%s", node->text);
    prompt_add(prompt, ROLE_USER, "%s", search->prompts.critique);
}

static model_prompt prompt_with_history(const solve_search *search, const struct step *node,
                                        size_t depth)
{
    model_prompt prompt = search_prompt(search);
    add_history(search, &prompt, node, depth);
    return prompt;
}

/* The problem with as much history as leaves room for a critique and then a rewrite. */
static model_prompt history_prompt(const solve_search *search, const struct step *node)
{
    size_t depth = 0, too_deep = 1;
    for (const struct step *step = node; step->critique; step = step->parent)
        too_deep++;
    const struct message request = {ROLE_USER, search->prompts.rewrite};
    size_t needed = critique_tokens(search) + search->solution_tokens +
                    model_count_tokens(search->meter.model, &request, 1);
    while (too_deep - depth > 1) {
        size_t middle = (depth + too_deep) / 2;
        g_auto(model_prompt) prompt = prompt_with_history(search, node, middle);
        if (meter_room(&search->meter, &prompt) >= (int64_t)needed)
            depth = middle;
        else
            too_deep = middle;
    }
    return prompt_with_history(search, node, depth);
}

static bool write_critique(solve_search *search, const model_prompt *prompt, struct step *child)
{
    const struct segment critique = {.kind = SEGMENT_TEXT, .max_tokens = critique_tokens(search)};
    struct request request =
        search_sampled(prompt_request(prompt, &critique, 1), SOLVE_TEMPERATURE);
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
static bool rollout(solve_search *search)
{
    struct step *parent = mctsr_select(search->trace);
    struct step *child = trace_add(search->trace, parent, STEP_SOLUTION);
    g_auto(model_prompt) prompt = history_prompt(search, parent);
    if (!write_critique(search, &prompt, child))
        return false;

    prompt_add(&prompt, ROLE_ASSISTANT, "%s", child->critique);
    prompt_add(&prompt, ROLE_USER, "%s", search->prompts.rewrite);
    return search_write(search, &prompt, SOLVE_TEMPERATURE, &child, 1) &&
           grade(search, child, parent);
}

static void grow_tree(solve_search *search, int rollouts)
{
    if (!search_sample(search, 1, SOLVE_TEMPERATURE))
        return;
    struct step *dummy = trace_add(search->trace, search->task, STEP_DUMMY);
    dummy->text = g_strdup(DUMMY_SOLUTION);
    dummy->state = STEP_DONE;

    bool going = grade(search, search->task->children->pdata[0], dummy);
    for (int i = 0; going && i < rollouts; i++)
        going = rollout(search);
}

struct verdict paper_solve(solve_search *search)
{
    if (search_plan(search, REWRITE_SHARES))
        grow_tree(search, search->options->rollouts);

    /* A node that the search stopped before grading ranks below all that were graded. */
    g_autofree double *own_q = g_new(double, search->trace->steps->len);
    for (size_t i = 0; i < search->trace->steps->len; i++) {
        const struct step *node = trace_step(search->trace, i);
        own_q[i] = node->rewards->len > 0 ? node->q : -REWARD_MAX - 1;
    }
    return search_choose(search->trace, own_q);
}
