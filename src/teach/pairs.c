/* MCTSr's authors take their pairs from the paths that end in a right solution. So do we, first: a
 * rewrite and what it mended differ in little but the fault. We depart from them in two ways:
 *   1. The chosen solution is always a good one. They also rank two wrong ones by their depth.
 *   2. A bad solution off those paths is paired too, so that a tree with no rewrites gives pairs.
 * Each bad solution is rejected once. */
#include "teach/pairs.h"

#include <math.h>

#include "math/answer.h"

enum merit { UNUSED, GOOD, BAD };

struct node {
    const char *text;
    struct node *parent;
    double q; /* NAN if it has none */
    enum merit merit;
    bool paired;
};

struct tree {
    struct node *nodes;
    size_t n_nodes;
    bool has_gold;
    GArray *pairs;
};

static bool has(const json_t *step, const char *field, const char *value)
{
    return g_strcmp0(json_get_string(step, field), value) == 0;
}

/* A solution that was cut off would teach only that stopping early is bad. */
static enum merit judge(const json_t *step, const struct node *node, const char *gold,
                        const char *search_answer)
{
    if (!has(step, "kind", "solution") || !has(step, "state", "done") || !node->text ||
        !*node->text)
        return UNUSED;
    const char *answer = json_get_string(step, "answer");
    if (gold)
        return answer_grade(gold, answer) ? GOOD : BAD;
    if (isnan(node->q))
        return UNUSED;
    return answer && answer_same(answer, search_answer) ? GOOD : BAD;
}

static struct node *read_nodes(const json_t *steps, const char *gold)
{
    const char *search_answer = json_get_string(json_array_get(steps, 0), "answer");
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    struct node *nodes = g_new0(struct node, json_array_size(steps));
    for (size_t i = 1; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        const json_t *q = json_object_get(step, "q");
        nodes[i] = (struct node){
            .text = json_get_string(step, "text"),
            .parent = &nodes[json_integer_value(json_object_get(step, "parent"))],
            .q = q ? json_number_value(q) : NAN,
        };
        nodes[i].merit = judge(step, &nodes[i], gold, search_answer);
        if (nodes[i].merit == BAD && !g_hash_table_add(seen, (char *)nodes[i].text))
            nodes[i].merit = UNUSED;
    }
    return nodes;
}

static bool try_pair(const struct tree *tree, const struct node *good, struct node *bad)
{
    if (good->merit != GOOD || bad->merit != BAD || bad->paired ||
        !(tree->has_gold || good->q > bad->q))
        return false;
    bad->paired = true;
    g_array_append_vals(tree->pairs, &(struct pair){good->text, bad->text}, 1);
    return true;
}

static void pair_kin(const struct tree *tree)
{
    for (struct node *node = tree->nodes + 1; node < tree->nodes + tree->n_nodes; node++)
        for (struct node *above = node->parent; try_pair(tree, node, above);)
            above = above->parent;
    for (struct node *node = tree->nodes + 1; node < tree->nodes + tree->n_nodes; node++)
        try_pair(tree, node->parent, node);
}

static int by_falling_q(const void *a, const void *b)
{
    double x = (*(const struct node *const *)a)->q;
    double y = (*(const struct node *const *)b)->q;
    x = isnan(x) ? -INFINITY : x;
    y = isnan(y) ? -INFINITY : y;
    return (x < y) - (x > y);
}

/* The good solutions take turns, best first, so that the rows do not all repeat one. */
static void pair_the_rest(const struct tree *tree)
{
    g_autoptr(GPtrArray) goods = g_ptr_array_new();
    for (size_t i = 1; i < tree->n_nodes; i++)
        if (tree->nodes[i].merit == GOOD)
            g_ptr_array_add(goods, &tree->nodes[i]);
    g_ptr_array_sort(goods, by_falling_q);

    size_t turn = 0;
    for (size_t i = 1; goods->len > 0 && i < tree->n_nodes; i++)
        turn += try_pair(tree, goods->pdata[turn % goods->len], &tree->nodes[i]) ||
                try_pair(tree, goods->pdata[0], &tree->nodes[i]);
}

GArray *pairs_find(const json_t *steps, const char *gold)
{
    g_autofree struct node *nodes = read_nodes(steps, gold);
    const struct tree tree = {nodes, json_array_size(steps), gold != NULL,
                              g_array_new(FALSE, FALSE, sizeof(struct pair))};
    pair_kin(&tree);
    pair_the_rest(&tree);
    return tree.pairs;
}
