#include "solve/mctsr.h"

#include <math.h>
#include <string.h>

/* Models hand out full marks, so a score above this loses a constant. */
#define SUSPICIOUS_SCORE 95
#define SUSPICION_PENALTY 5

#define EXPLORATION 1.4
#define UCT_EPSILON 1e-6
#define CHILDREN_TO_CLOSE 3

bool mctsr_read_reward(const char *text, bool cut_off, double *reward)
{
    g_autoptr(GRegex) pattern = g_regex_new(
        "^[^\\d\\pL]*?([-−–]?)(\\d+(?:\\.\\d+)?)(?:\\s*(?:/|out of)\\s*(\\d+))?", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, text, 0, &match))
        return false;

    g_auto(GStrv) groups = g_match_info_fetch_all(match);
    bool other_scale = groups[3] && strcmp(groups[3], "100") != 0;
    bool unfinished = cut_off && strcmp(groups[0], text) == 0;
    char *end = NULL;
    double size = g_ascii_strtod(groups[2], &end);
    if (other_scale || unfinished || *end || size > REWARD_MAX)
        return false;

    double score = *groups[1] ? -size : size;
    *reward = score > SUSPICIOUS_SCORE ? score - SUSPICION_PENALTY : score;
    return true;
}

/* Q: halfway between the worst reward and the mean, so one lucky grade counts for little. */
static double value(const GArray *rewards)
{
    double least = INFINITY;
    double sum = 0;
    for (size_t i = 0; i < rewards->len; i++) {
        least = fmin(least, g_array_index(rewards, double, i));
        sum += g_array_index(rewards, double, i);
    }
    return (least + sum / rewards->len) / 2;
}

/* Q': halfway between a node's own Q and the Q' of its best child. */
static double backed_up_value(const struct step *node)
{
    double best = -INFINITY;
    for (size_t i = 0; i < node->children->len; i++) {
        const struct step *child = node->children->pdata[i];
        if (child->rewards->len > 0)
            best = fmax(best, child->q_backed_up);
    }
    return isfinite(best) ? (node->q + best) / 2 : node->q;
}

void mctsr_add_reward(struct step *node, double reward)
{
    g_array_append_val(node->rewards, reward);
    node->q = value(node->rewards);
    for (; node->kind != STEP_TASK; node = node->parent)
        node->q_backed_up = backed_up_value(node);
}

double mctsr_bonus(double parent_visits, double visits, double exploration)
{
    return exploration * sqrt((log(parent_visits) + 1) / (visits + UCT_EPSILON));
}

/* A root has no parent among the nodes, and stands in for it. */
double mctsr_uct(const struct step *node)
{
    const struct step *parent = node->parent->kind == STEP_TASK ? node : node->parent;
    return node->q_backed_up + mctsr_bonus(parent->rewards->len, node->rewards->len, EXPLORATION);
}

bool mctsr_is_closed(const struct step *node)
{
    if (node->children->len < CHILDREN_TO_CLOSE)
        return false;
    for (size_t i = 0; i < node->children->len; i++) {
        const struct step *child = node->children->pdata[i];
        if (child->q >= node->q)
            return true;
    }
    return false;
}

struct step *mctsr_select(const ponder_trace *trace)
{
    struct step *best = NULL;
    for (size_t i = 1; i < trace->steps->len; i++) {
        struct step *node = trace_step(trace, i);
        if (!mctsr_is_closed(node) && (!best || mctsr_uct(node) > mctsr_uct(best)))
            best = node;
    }
    return best;
}
