/* All the end points of both sides cut the line into cells: the points themselves and the open
 * stretches between them. A region is then a set of cells, one bit each. */
#include "math/region.h"

#include "math/evaluate.h"

enum { MAX_CUTS = 30 };

typedef uint64_t cells;

struct line {
    budget *work;
    value cuts[MAX_CUTS]; /* ascending; cut k is cell 2k + 1 */
    int count;
    int variable; /* the letter that the inequalities are about, once one is seen */
    bool failed;
};

static cells fail(struct line *line)
{
    line->failed = true;
    return 0;
}

static cells everything(const struct line *line)
{
    return ((cells)1 << (2 * line->count + 1)) - 1;
}

/* The cell of a value, which becomes a cut if it is not one yet. */
static int cut(struct line *line, const value *v)
{
    int k = 0, order = 1;
    for (; k < line->count; k++) {
        if (!value_compare(line->work, v, &line->cuts[k], &order))
            return (int)fail(line);
        if (order <= 0)
            break;
    }
    if (order == 0)
        return 2 * k + 1;
    if (line->count == MAX_CUTS)
        return (int)fail(line);
    line->cuts[line->count] = value_new();
    for (int i = line->count++; i > k; i--)
        value_set(&line->cuts[i], &line->cuts[i - 1]);
    value_set(&line->cuts[k], v);
    return 2 * k + 1;
}

static cells cells_beside(const struct line *line, enum relation relation, int cell)
{
    cells at = (cells)1 << cell, below = at - 1, above = everything(line) & ~(below | at);
    const cells by_relation[] = {
        [REL_EQ] = at,         [REL_NE] = below | above, [REL_LT] = below,
        [REL_LE] = below | at, [REL_GT] = above,         [REL_GE] = above | at,
    };
    return by_relation[relation];
}

/* The x for which "x relation bound" holds, or if `absolute` "|x| relation bound". */
static cells bounded(struct line *line, enum relation relation, const struct node *bound,
                     bool absolute)
{
    if (bound->kind == N_INFINITY)
        return relation == REL_LT || relation == REL_LE ? everything(line) : fail(line);
    if (bound->kind == N_NEGATE && bound->child[0]->kind == N_INFINITY)
        return relation == REL_GT || relation == REL_GE ? everything(line) : fail(line);

    g_auto(value) v = value_new();
    if (line->failed || bound->has_variable ||
        !evaluate((struct point){.work = line->work}, bound, &v) || !value_is_real(&v) ||
        (absolute && value_sign(&v) < 0))
        return fail(line);
    cells direct = cells_beside(line, relation, cut(line, &v));
    if (!absolute)
        return direct;
    value_negate(&v);
    cells mirrored = cells_beside(line, relation_mirror(relation), cut(line, &v));
    return relation == REL_NE || relation == REL_LT || relation == REL_LE ? direct & mirrored
                                                                          : direct | mirrored;
}

static cells region(struct line *line, const struct node *node);

static bool is_absolute(const struct node *node)
{
    return node->kind == N_FUNCTION && node->code == FN_ABS;
}

/* Whether `node` is x, |x| or f(x), for the same letter as every time before. */
static bool is_subject(struct line *line, const struct node *node)
{
    if (is_absolute(node))
        node = node->child[0];
    if (node->kind != N_VARIABLE && node->kind != N_UNKNOWN)
        return false;
    if (!line->variable)
        line->variable = node->code;
    return line->variable == node->code;
}

static cells condition(struct line *line, const struct node *node)
{
    const struct node *left = node->child[0], *right = node->child[1];
    cells earlier = everything(line);
    if (left->kind == N_RELATION) {
        earlier = condition(line, left);
        left = left->child[1];
    }
    if (node->code == REL_IN)
        return is_subject(line, left) && !is_absolute(left) ? earlier & region(line, right)
                                                            : fail(line);
    if (is_subject(line, left))
        return earlier & bounded(line, node->code, right, is_absolute(left));
    if (is_subject(line, right))
        return earlier & bounded(line, relation_mirror(node->code), left, is_absolute(right));
    return fail(line);
}

/* "x > 1, x < 5" means both, unless both cannot hold or the list says "or". */
static cells conditions(struct line *line, const struct node *list)
{
    cells any = 0, all = everything(line);
    for (int i = 0; i < list->count; i++) {
        cells item = region(line, list->child[i]);
        any |= item;
        all &= list->child[i]->kind == N_RELATION ? item : 0;
    }
    return list->code == '|' || !all ? any : all;
}

static cells region(struct line *line, const struct node *node)
{
    cells found = 0;
    switch (node->kind) {
    case N_RELATION:
        return condition(line, node);
    case N_LIST:
        return conditions(line, node);
    case N_SET:
        for (int i = 0; i < node->count; i++)
            found |= bounded(line, REL_EQ, node->child[i], false);
        return found;
    case N_TUPLE:
        if (node->count != 2)
            return fail(line);
        found = bounded(line, node->code & CLOSED_BELOW ? REL_GE : REL_GT, node->child[0], false);
        return found &
               bounded(line, node->code & CLOSED_ABOVE ? REL_LE : REL_LT, node->child[1], false);
    case N_SET_OPERATION: {
        found = region(line, node->child[0]);
        cells other = region(line, node->child[1]);
        return node->code == '|' ? found | other : found & (node->code == '&' ? other : ~other);
    }
    default:
        return node->kind == N_VARIABLE && node->code == 'R' ? everything(line) : fail(line);
    }
}

static bool must_be_region(const struct node *node)
{
    for (int i = 0; node->kind == N_LIST && i < node->count; i++)
        if (must_be_region(node->child[i]))
            return true;
    return node->kind == N_SET_OPERATION || (node->kind == N_RELATION && node->code >= REL_IN) ||
           (node->kind == N_VARIABLE && node->code == 'R');
}

bool region_same(budget *work, const struct node *a, const struct node *b)
{
    if (!must_be_region(a) && !must_be_region(b))
        return false;
    struct line line = {.work = work};
    /* The first pass only makes the cuts: each new one renumbers the cells. */
    region(&line, a);
    region(&line, b);
    cells in_a = line.failed ? 0 : region(&line, a);
    bool same = in_a != 0 && in_a == region(&line, b) && !line.failed;
    for (int i = 0; i < line.count; i++)
        value_clear(&line.cuts[i]);
    return same;
}
