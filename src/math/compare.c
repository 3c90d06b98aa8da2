#include "math/compare.h"

#include <string.h>

#include "math/evaluate.h"
#include "math/region.h"
#include "math/vocabulary.h"

enum {
    ROUNDED_MIN_DIGITS = 5, /* 2.6667 is 8/3, but 0.33 is not 1/3 */
    ROUNDED_MIN_PLACES = 2,
    ENDLESS_PLACES = 7, /* a decimal this long stands for one that goes on */
    DOUBLE_DIGITS = 15, /* a gold answer this long was printed from a binary float */
    MAX_ITEMS = 512,
    COMPARISON_STEPS = 2,
};

typedef const struct node *tree;
typedef const struct comparison *rules;

static bool same_in_order(rules how, tree a, tree b)
{
    if (a->count != b->count)
        return false;
    for (int i = 0; i < a->count; i++)
        if (!compare_trees(how, a->child[i], b->child[i]))
            return false;
    return true;
}

/* ---- Numbers and expressions ---- */

static int significant_digits(tree literal)
{
    int digits = 0;
    for (const char *p = literal->text + strspn(literal->text, "0."); *p && *p != 'e'; p++)
        digits += *p != '.';
    return digits;
}

static bool is_endless(budget *work, const value *v)
{
    g_auto(value) shifted = value_new();
    g_auto(value) places = value_new();
    value_set_fraction(&shifted, 10, 1);
    value_set_fraction(&places, ENDLESS_PLACES - 1, 1);
    return value_combine(work, &shifted, '^', &places) && value_combine(work, &shifted, '*', v) &&
           !value_is_integer(&shifted);
}

/* Whether `written`, whose value is `rounded`, is a long enough rounding of `exact`. */
static bool is_rounding(budget *work, tree written, const value *rounded, const value *exact)
{
    tree literal = evaluate_literal(written);
    return literal && significant_digits(literal) >= ROUNDED_MIN_DIGITS &&
           evaluate_places(literal) >= ROUNDED_MIN_PLACES && is_endless(work, exact) &&
           evaluate_is_near(work, exact, rounded, evaluate_places(literal), 1);
}

/* 3244047.0999999996 is a program's way to say 3244047.1. */
static bool is_float_of(budget *work, tree gold, const value *printed, const value *exact)
{
    tree literal = evaluate_literal(gold);
    int digits = literal ? significant_digits(literal) : 0;
    if (digits < DOUBLE_DIGITS || digits > DOUBLE_DIGITS + 2 ||
        evaluate_places(literal) < ROUNDED_MIN_PLACES)
        return false;
    return evaluate_is_near(work, exact, printed,
                            evaluate_places(literal) - (digits - DOUBLE_DIGITS), 2);
}

/* For what has no value that can be computed, such as ∞ or a tower of powers. */
static bool same_shape(rules how, tree a, tree b)
{
    if (a->kind != b->kind || a->code != b->code || a->dimension != b->dimension ||
        g_strcmp0(a->text, b->text) != 0)
        return false;
    if (same_in_order(how, a, b))
        return true;
    return a->kind == N_ARITHMETIC && (a->code == '+' || a->code == '*') &&
           compare_trees(how, a->child[0], b->child[1]) &&
           compare_trees(how, a->child[1], b->child[0]);
}

static bool same_value(rules how, tree a, tree b, bool converts)
{
    g_auto(value) x = value_new();
    g_auto(value) y = value_new();
    bool varies = a->has_variable || b->has_variable;
    int agreed = 0;
    for (int i = 0; i < (varies ? POINT_COUNT : 1); i++) {
        struct point point = {
            .work = how->work, .index = i, .units = converts ? UNITS_CONVERTED : UNITS_IGNORED};
        int order;
        if (!evaluate(point, a, &x) || !evaluate(point, b, &y) ||
            !value_compare(how->work, &x, &y, &order))
            continue;
        if (order != 0)
            return how->grading && !converts &&
                   (is_rounding(how->work, a, &x, &y) || is_rounding(how->work, b, &y, &x) ||
                    is_float_of(how->work, a, &x, &y));
        agreed++;
    }
    return agreed >= (varies ? 2 : 1) ? how->work->left >= 0 : same_shape(how, a, b);
}

/* A unit that only one side states is taken for granted. So 25% is 25, and also 0.25. */
static bool same_quantity(rules how, tree a, tree b)
{
    if (a->measure && b->measure) {
        if (a->measure->dimension != b->measure->dimension)
            return false;
        return same_value(how, a, b,
                          !same_value(how, a->measure->child[1], b->measure->child[1], false));
    }
    tree measure = a->measure ? a->measure : b->measure;
    return same_value(how, a, b, false) ||
           (measure && (measure->dimension == DIM_PERCENT || measure->dimension == 0) &&
            same_value(how, a, b, true));
}

static bool same_ratio(rules how, tree a, tree b)
{
    if (a->count != b->count)
        return false;
    if (a->code && b->code) /* 4:30 is not 2:15 */
        return same_in_order(how, a, b);
    for (int i = 1; i < a->count; i++)
        if (!compare_trees(how, node_arithmetic(how->trees, '/', a->child[0], a->child[i]),
                           node_arithmetic(how->trees, '/', b->child[0], b->child[i])))
            return same_in_order(how, a, b);
    return true;
}

/* ---- Equations and inequalities ---- */

static bool is_equation(tree node)
{
    return node->kind == N_RELATION && node->code <= REL_IN;
}

/* The first member of a chain such as x = 1 + 2 = 3. */
static tree subject(tree relation)
{
    while (relation->kind == N_RELATION)
        relation = relation->child[0];
    return relation;
}

/* Whether the left side of an equation only names the result: x, f(x), |AB|, (p, q), a : b. */
static bool is_name(tree node)
{
    if (node->kind == N_VARIABLE || node->kind == N_UNKNOWN || node->kind == N_TEXT)
        return true;
    bool joins_names = node->kind == N_TUPLE || node->kind == N_RATIO ||
                       (node->kind == N_FUNCTION && node->code == FN_ABS) ||
                       (node->kind == N_ARITHMETIC && (node->code == '*' || node->code == '/'));
    for (int i = 0; joins_names && i < node->count; i++)
        joins_names = is_name(node->child[i]);
    return joins_names;
}

static bool is_zero(tree node)
{
    return node->kind == N_NUMBER && strcmp(node->text, "0") == 0;
}

/* Whether the equation answers with its right side. A prediction may restate what was asked, as
 * in a + b = 7; but "... = 0" is the usual form of an equation that is itself the answer. */
static bool states_result(tree equation, bool is_prediction)
{
    tree left = subject(equation), right = equation->child[1];
    return is_name(left) || (!left->has_variable && !right->has_variable) ||
           (is_prediction && !is_zero(right));
}

/* What an equation gives before it rounds: the 1/3 of x = 1/3 ≈ 0.33. NULL if nothing. */
static tree unrounded(tree equation)
{
    tree before = equation->child[0];
    if (equation->code != REL_ABOUT || is_name(before))
        return NULL;
    return before->kind == N_RELATION ? before->child[1] : before;
}

static tree difference(rules how, tree left, tree right)
{
    return node_binary(how->trees, N_ARITHMETIC, '-', left, right);
}

/* The sign of the constant a / b, or 0 if that is not constant. */
static int proportion(rules how, tree a, tree b)
{
    tree quotient = node_binary(how->trees, N_ARITHMETIC, '/', a, b);
    g_auto(value) first = value_new();
    g_auto(value) next = value_new();
    int agreed = 0, order = 0;
    for (int i = 0; quotient && i < POINT_COUNT; i++) {
        if (!evaluate((struct point){.work = how->work, .index = i}, quotient,
                      agreed ? &next : &first))
            continue;
        if (agreed++ && (!value_compare(how->work, &first, &next, &order) || order != 0))
            return 0;
    }
    return agreed >= 2 && how->work->left >= 0 ? value_sign(&first) : 0;
}

static bool is_y_for(tree name, tree function)
{
    return name->kind == N_VARIABLE && name->code == 'y' && function->kind == N_UNKNOWN &&
           function->code > 0;
}

/* x and x_1 name the same thing, for roots are often numbered. So do y and f(x). */
static bool same_name(rules how, tree a, tree b)
{
    bool one_is_numbered = a->code == -b->code && a->code != 0 && a->kind != b->kind;
    return one_is_numbered || is_y_for(a, b) || is_y_for(b, a) || compare_trees(how, a, b);
}

static bool same_equation(rules how, tree a, tree b)
{
    if (!subject(a)->has_variable && !a->child[1]->has_variable)
        return compare_trees(how, a->child[1], b);
    bool words_name_it = subject(a)->kind == N_TEXT || subject(b)->kind == N_TEXT;
    if ((words_name_it && states_result(a, false) && states_result(b, false)) ||
        same_name(how, subject(a), subject(b)))
        if (compare_trees(how, a->child[1], b->child[1]) ||
            compare_trees(how, unrounded(a), b->child[1]) ||
            compare_trees(how, a->child[1], unrounded(b)))
            return true;
    return proportion(how, difference(how, subject(a), a->child[1]),
                      difference(how, subject(b), b->child[1])) != 0;
}

/* Whether two comparisons, each the last link of its chain, say the same. */
static bool same_link(rules how, tree a, tree b)
{
    tree a_left = a->child[0]->kind == N_RELATION ? a->child[0]->child[1] : a->child[0];
    tree b_left = b->child[0]->kind == N_RELATION ? b->child[0]->child[1] : b->child[0];
    bool same_way = a->code == b->code, mirrored = a->code == (int)relation_mirror(b->code);
    if (same_way && compare_trees(how, a_left, b_left) &&
        compare_trees(how, a->child[1], b->child[1]))
        return true;
    if (mirrored && compare_trees(how, a_left, b->child[1]) &&
        compare_trees(how, a->child[1], b_left))
        return true;
    if (!(same_way || mirrored) || !a->has_variable)
        return false;
    int sign =
        proportion(how, difference(how, a_left, a->child[1]), difference(how, b_left, b->child[1]));
    return (sign > 0 && same_way) || (sign < 0 && mirrored);
}

static bool has_links_of(rules how, tree a, tree b)
{
    for (tree link = b; link->kind == N_RELATION; link = link->child[0]) {
        tree match = a;
        while (match->kind == N_RELATION && how->work->left >= 0 && !same_link(how, match, link))
            match = match->child[0];
        if (match->kind != N_RELATION)
            return false;
    }
    return how->work->left >= 0;
}

/* ---- Lists, sets and tuples ---- */

static bool is_collection(tree node)
{
    return node->kind == N_LIST || node->kind == N_SET;
}

/* Whether a list gives values to different letters, as "x = 1, y = 2" does: a tuple by name. */
static bool is_system(tree list)
{
    if (list->kind != N_LIST)
        return false;
    for (int i = 0; i < list->count; i++) {
        if (!is_equation(list->child[i]) || !is_name(subject(list->child[i])))
            return false;
        tree name = subject(list->child[i]), first = subject(list->child[0]);
        if (i > 0 && name->kind != N_ARITHMETIC && name->code == first->code &&
            name->kind != N_TEXT)
            return false;
    }
    return true;
}

/* Adds the items of a collection, with inner lists spread out and each ± giving two. */
static struct node *add_items(rules how, struct node *items, tree node, bool is_top)
{
    if (!items || !node)
        return NULL;
    if (is_top ? is_collection(node)
               : node->kind == N_LIST && node->code != '{' && !is_system(node)) {
        for (int i = 0; i < node->count; i++)
            items = add_items(how, items, node->child[i], false);
        return items;
    }
    if (!node->has_either_sign)
        return node_append(how->trees, items, node);
    items = node_append(how->trees, items, node_choose_sign(how->trees, node, true));
    return node_append(how->trees, items, node_choose_sign(how->trees, node, false));
}

/* Repeats do not matter, except between lists of one length: 1, 1, 2 is not 1, 2, 2. */
static bool same_items(rules how, tree a, tree b)
{
    if (!a || !b || a->count > MAX_ITEMS || b->count > MAX_ITEMS)
        return false;
    bool matched[MAX_ITEMS] = {false}, one_to_one = a->count == b->count;
    for (int i = 0; i < a->count; i++) {
        bool found = false;
        for (int k = 0; k < b->count && !(found && one_to_one); k++)
            if (!(matched[k] && one_to_one) && compare_trees(how, a->child[i], b->child[k]))
                found = matched[k] = true;
        if (!found)
            return false;
    }
    return !memchr(matched, false, b->count);
}

static tree items_of(rules how, tree node)
{
    return add_items(how, node_new(how->trees, N_LIST, 0), node, true);
}

static bool is_ordered(tree node)
{
    return node->kind == N_TUPLE ||
           (node->kind == N_MATRIX && (node->code == 1 || node->code == node->count));
}

/* Whether `list` is compared with `other` in order: "x = 1, y = 2" with (1, 2), or with "1, 2". */
static bool takes_order_of(tree list, tree other)
{
    if (other->kind == N_TUPLE && other->code == 0)
        return is_system(list) || (list->kind == N_LIST && list->code == '{');
    return is_system(list) && other->kind == N_LIST && !is_equation(other->child[0]);
}

/* "y = 3, x = 2" is the point (2, 3). Other lists keep their order. */
static tree in_axis_order(rules how, tree list)
{
    if (!is_system(list))
        return list;
    struct node *sorted = node_new(how->trees, N_LIST, 0);
    for (int axis = 'x'; axis <= 'z'; axis++)
        for (int i = 0; i < list->count; i++)
            if (subject(list->child[i])->code == axis)
                sorted = node_append(how->trees, sorted, list->child[i]);
    return sorted && sorted->count == list->count ? sorted : list;
}

static struct node *add_united(rules how, struct node *parts, tree node)
{
    if (node->kind != N_SET_OPERATION || node->code != '|')
        return node_append(how->trees, parts, node);
    return add_united(how, add_united(how, parts, node->child[0]), node->child[1]);
}

static tree parts_of_union(rules how, tree node)
{
    return add_united(how, node_new(how->trees, N_LIST, 0), node);
}

/* ---- Any two ---- */

static bool same_option(rules how, tree a, tree b)
{
    if (a->kind == b->kind)
        return a->child[0]->code == b->child[0]->code;
    tree option = a->kind == N_OPTION ? a : b;
    for (int i = 0; i < option->count; i++)
        if (compare_trees(how, a == option ? a->child[i] : a, b == option ? b->child[i] : b))
            return true;
    return false;
}

static bool same_structure(rules how, tree a, tree b)
{
    if (takes_order_of(a, b) || takes_order_of(b, a))
        return same_in_order(how, in_axis_order(how, a), in_axis_order(how, b));
    if ((is_system(a) && !is_collection(b)) || (is_system(b) && !is_collection(a)))
        return false;
    if (is_collection(a) || is_collection(b) || a->has_either_sign || b->has_either_sign)
        return same_items(how, items_of(how, a), items_of(how, b));
    if (a->kind != b->kind && is_ordered(a) && is_ordered(b))
        return same_in_order(how, a, b);
    if (a->kind == N_RELATION && b->kind == N_RELATION)
        return has_links_of(how, a, b) && has_links_of(how, b, a);
    if (a->kind == N_SET_OPERATION && b->kind == N_SET_OPERATION && a->code == '|' &&
        b->code == '|')
        return same_items(how, parts_of_union(how, a), parts_of_union(how, b));
    if (a->kind == N_RATIO && b->kind == N_RATIO)
        return same_ratio(how, a, b);
    return same_quantity(how, a, b);
}

bool compare_trees(const struct comparison *how, const struct node *a, const struct node *b)
{
    if (!a || !b || !budget_spend(how->work, COMPARISON_STEPS))
        return false;
    if (a->kind == N_OPTION || b->kind == N_OPTION)
        return same_option(how, a, b);
    if (region_same(how->work, a, b))
        return true;
    if (is_equation(a) && is_equation(b))
        return same_equation(how, a, b);

    if (is_equation(a) && states_result(a, false))
        return compare_trees(how, a->child[1], b) || compare_trees(how, unrounded(a), b);
    if (is_equation(b) && states_result(b, how->grading))
        return compare_trees(how, a, b->child[1]) || compare_trees(how, a, unrounded(b));
    return same_structure(how, a, b);
}
