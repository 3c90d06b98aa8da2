#include "math/evaluate.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "math/vocabulary.h"

enum { FIRST_SIGNED_POINT = 6, ROUND_POINT = POINT_COUNT - 1, NODE_STEPS = 2 };

struct binding {
    int letter;
    const value *counter;
    const struct binding *outer;
};

/* By custom these stand for integers, and formulas in them often hold for integers only. */
static bool counts(int letter)
{
    return letter < 128 && strchr("jkmnKMN", letter);
}

/* The points run from integers through fractions below 1 and above it to negative numbers. An
 * integer's values step through every remainder of 2, 3 and 5. The last point is a square and a
 * power of two, which is where the floor and the ceiling of a root or logarithm meet. */
static void sample(int letter, int index, value *result)
{
    if (index == ROUND_POINT) {
        value_set_fraction(result, letter % 2 ? 4 : 16, 1);
        return;
    }
    static const int strides[] = {1, 7, 11, 13};
    uint64_t bits = random_bits(letter, index), own = random_bits(letter, ROUND_POINT);
    if (counts(letter) || index < 2)
        value_set_fraction(result, (long)(3 + own % 23 + (uint64_t)index * strides[letter % 4]), 1);
    else
        value_set_fraction(result, (long)(100 + bits % 800) * (index < 4 ? 1 : index * index / 2),
                           1009);

    /* At the first signed point all are negative; then any two neighbours differ in sign. */
    int turn = index - FIRST_SIGNED_POINT;
    if (turn == 0 || (turn > 0 && (letter >> (turn - 1) & 1)))
        value_negate(result);
}

static bool variable(struct point point, int letter, value *result)
{
    for (const struct binding *binding = point.bindings; binding; binding = binding->outer) {
        if (binding->letter == letter) {
            value_set(result, binding->counter);
            return true;
        }
    }
    if (letter == 'e' || letter == 'i')
        return value_set_constant(point.work, result, (char)letter);
    sample(letter, point.index, result);
    return true;
}

/* An unknown function stands in as (x + a)^3 + b x, with a and b seeded by its name. */
static bool unknown(struct point point, const struct node *node, value *result)
{
    g_auto(value) x = value_new();
    g_auto(value) operand = value_new();
    if (!evaluate(point, node->child[0], &x))
        return false;
    uint64_t bits = random_bits(node->code, point.index);
    value_set_fraction(result, (long)(1 + bits % 9973), 1013);
    value_set_fraction(&operand, 3, 1);
    if (!value_combine(point.work, result, '+', &x) ||
        !value_combine(point.work, result, '^', &operand))
        return false;
    value_set_fraction(&operand, (long)(1 + (bits >> 32) % 9973), 1019);
    return value_combine(point.work, &x, '*', &operand) &&
           value_combine(point.work, result, '+', &x);
}

static bool series(struct point point, const struct node *node, value *result)
{
    g_auto(value) counter = value_new();
    g_auto(value) last = value_new();
    g_auto(value) term = value_new();
    if (!evaluate(point, node->child[1], &counter) || !evaluate(point, node->child[2], &last) ||
        !value_is_integer(&counter) || !value_is_integer(&last) ||
        mpq_cmp(counter.rational, last.rational) > 0)
        return false;

    struct binding binding = {node->child[0]->code, &counter, point.bindings};
    point.bindings = &binding;
    value_set_fraction(result, node->code == '*', 1);
    while (mpq_cmp(counter.rational, last.rational) <= 0) {
        if (!evaluate(point, node->child[3], &term) ||
            !value_combine(point.work, result, node->code, &term))
            return false;
        value_set_fraction(&term, 1, 1);
        if (!value_combine(point.work, &counter, '+', &term))
            return false;
    }
    return true;
}

/* Rules such as ln(x^2) = 2 ln(x) are meant for positive x, so a negative x tests nothing. */
static bool is_outside_domain(struct point point, const struct node *argument, const value *v)
{
    return point.index >= FIRST_SIGNED_POINT && argument->has_variable && value_sign(v) < 0;
}

static bool arithmetic(struct point point, int op, const struct node *node, value *result)
{
    g_auto(value) right = value_new();
    if (!evaluate(point, node->child[0], result) || !evaluate(point, node->child[1], &right))
        return false;
    if (op == '^' && !value_is_integer(&right) && is_outside_domain(point, node->child[0], result))
        return false;
    return value_combine(point.work, result, op, &right);
}

static bool degrees_to_radians(budget *work, value *angle)
{
    g_auto(value) factor = value_new();
    value_set_fraction(&factor, 1, 180);
    return value_combine(work, angle, '*', &factor) && value_set_constant(work, &factor, 'p') &&
           value_combine(work, angle, '*', &factor);
}

static bool function(struct point point, const struct node *node, value *result)
{
    const struct node *argument = node->child[0];
    if (!evaluate(point, argument, result))
        return false;
    if (node->code == FN_LN && is_outside_domain(point, argument, result))
        return false;
    bool in_degrees = argument->measure && argument->measure->dimension == DIM_ANGLE;
    if (node->code <= FN_CSC && in_degrees && !degrees_to_radians(point.work, result))
        return false;
    return value_apply(point.work, result, node->code);
}

bool evaluate(struct point point, const struct node *node, value *result)
{
    if (!budget_spend(point.work, NODE_STEPS))
        return false;
    switch (node->kind) {
    case N_NUMBER:
        return value_set_numeral(point.work, result, node->text);
    case N_VARIABLE:
        return variable(point, node->code, result);
    case N_PI:
        return value_set_constant(point.work, result, 'p');
    case N_UNKNOWN:
        return unknown(point, node, result);
    case N_NEGATE:
        if (!evaluate(point, node->child[0], result))
            return false;
        value_negate(result);
        return true;
    case N_ARITHMETIC:
        return arithmetic(point, node->code, node, result);
    case N_FUNCTION:
        return function(point, node, result);
    case N_SERIES:
        return series(point, node, result);
    case N_MEASURE:
        if (point.units == UNITS_CONVERTED ||
            (point.units == UNITS_PERCENT_ONLY && node->dimension == DIM_PERCENT))
            return arithmetic(point, '*', node, result);
        return evaluate(point, node->child[0], result);
    case N_RATIO:
        return node->count == 2 && arithmetic(point, '/', node, result);
    default:
        return false;
    }
}

bool evaluate_is_near(budget *work, const value *exact, const value *rounded, int places,
                      int halves)
{
    char numeral[32];
    g_snprintf(numeral, sizeof numeral, "%de%d", 5 * halves, -places - 1);
    g_auto(value) tolerance = value_new();
    g_auto(value) error = value_new();
    value_set(&error, exact);
    int order;
    return value_set_numeral(work, &tolerance, numeral) &&
           value_combine(work, &error, '-', rounded) && value_apply(work, &error, FN_ABS) &&
           value_compare(work, &error, &tolerance, &order) &&
           (halves == 1 ? order <= 0 : order < 0);
}

const struct node *evaluate_literal(const struct node *node)
{
    while (node->kind == N_NEGATE || node->kind == N_MEASURE)
        node = node->child[0];
    return node->kind == N_NUMBER && !strchr(node->text, '(') ? node : NULL;
}

int evaluate_places(const struct node *literal)
{
    const char *point = strchr(literal->text, '.'), *exponent = strchr(literal->text, 'e');
    int places = point ? (int)strspn(point + 1, "0123456789") : 0;
    return places - (exponent ? (int)CLAMP(strtol(exponent + 1, NULL, 10), -100000, 100000) : 0);
}
