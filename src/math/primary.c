/* The primaries of the grammar: numbers, variables, and all that has brackets or arguments. */
#include "math/parser.h"

/* "3/4" with no spaces is one number, so that 6 / 3/4 is 8 and 3/4 km is a length. */
static bool is_slash_fraction(const struct token *t)
{
    bool is_tight = is_whole(t) && token_is(t + 1, T_PRODUCT, '/') && t[1].text[0] == '/' &&
                    is_whole(t + 2) && !t[1].spaced && !t[2].spaced;
    bool is_bound = t[-1].kind == T_POWER || t[-1].kind == T_SUBSCRIPT || t[-1].kind == T_ROOT ||
                    t[-1].kind == T_FUNCTION || t[-2].kind == T_FRACTION ||
                    (token_is(t - 1, T_PRODUCT, '/') && t[-1].text[0] == '/' && !t->spaced) ||
                    (t[-1].kind == T_SIGN && t[-2].kind == T_POWER);
    return is_tight && !is_bound && t[3].kind != T_POWER && t[3].kind != T_BANG;
}

/* Whether a fraction of two whole numbers comes next, as after the 2 of 2\frac{1}{3}. */
static bool is_numeric_fraction(const struct token *t)
{
    if (t->kind != T_FRACTION)
        return is_slash_fraction(t);
    t++;
    for (int i = 0; i < 2; i++) {
        bool braced = token_is(t, T_OPEN, '{');
        if (!is_whole(t + braced) || (braced && t[2].kind != T_CLOSE))
            return false;
        t += braced ? 3 : 1;
    }
    return t->kind != T_POWER;
}

/* number = digits ["/" digits | fraction | "_" primary] */
static tree number(struct parser *p)
{
    const struct token *first = p->at;
    bool is_fraction = is_slash_fraction(first);
    tree node = numeral(p);
    if (is_fraction && accept(p, T_PRODUCT))
        return combine(p, '/', node, numeral(p));
    if (accept(p, T_SUBSCRIPT))
        return node_binary(p->trees, N_BASE, 0, node, nested(p, rule_primary));
    bool is_argument = first[-1].kind == T_POWER || first[-1].kind == T_ROOT ||
                       first[-1].kind == T_SUBSCRIPT || first[-2].kind == T_FRACTION;
    if (is_whole(first) && !is_argument && is_numeric_fraction(p->at))
        return combine(p, '+', node, nested(p, rule_primary));
    return node;
}

/* What follows the C of C(n, k) or C_n^k. Anything else leaves the parser where it was. */
static tree choice(struct parser *p)
{
    const struct token *t = p->at;
    tree n = NULL, k = NULL;
    if (accept(p, T_SUBSCRIPT)) {
        n = nested(p, rule_primary);
        k = n && accept(p, T_POWER) ? nested(p, rule_primary) : NULL;
    } else if (token_is(t, T_OPEN, '(')) {
        tree pair = nested(p, rule_primary);
        bool is_pair = pair && pair->kind == N_TUPLE && pair->count == 2;
        n = is_pair ? pair->child[0] : NULL;
        k = is_pair ? pair->child[1] : NULL;
    }
    if (!k)
        p->at = t;
    return combine(p, 'C', n, k);
}

/* variable = "C" choice | letter ["_" primary] | ("f" | "g") brackets */
static tree variable(struct parser *p)
{
    int letter = take_code(p);
    tree chosen = letter == 'C' ? choice(p) : NULL;
    if (chosen)
        return chosen;
    if (accept(p, T_SUBSCRIPT))
        return node_unary(p->trees, N_UNKNOWN, -letter, nested(p, rule_primary));
    if ((letter == 'f' || letter == 'g') && token_is(p->at, T_OPEN, '('))
        return node_unary(p->trees, N_UNKNOWN, letter, nested(p, rule_primary));
    return node_new(p->trees, N_VARIABLE, letter);
}

static tree words(struct parser *p)
{
    const struct token *first = p->at;
    while (token_is_word(p->at) || p->at->kind == T_LETTER)
        p->at++;
    return parse_as_text(p->trees, first, (int)(p->at - first));
}

static struct node *copy_items(struct parser *p, enum node_kind kind, int code, tree inside)
{
    struct node *node = node_new(p->trees, kind, code);
    if (inside->kind != N_LIST)
        return node_append(p->trees, node, inside);
    for (int i = 0; i < inside->count; i++)
        node = node_append(p->trees, node, inside->child[i]);
    return node;
}

/* [[1, 2], [3, 4]] as a matrix, or NULL if the items are not such rows. */
static tree as_matrix(struct parser *p, tree rows)
{
    for (int i = 0; i < rows->count; i++) {
        tree row = rows->child[i];
        if (row->kind != N_TUPLE || row->code != (CLOSED_BELOW | CLOSED_ABOVE) ||
            row->count != rows->child[0]->count)
            return NULL;
    }
    int columns = rows->child[0]->count;
    struct node *node = node_new(p->trees, N_MATRIX, columns);
    for (int i = 0; i < rows->count * columns; i++)
        node = node_append(p->trees, node, rows->child[i / columns]->child[i % columns]);
    return node;
}

/* Skips the "x |" or "x ∈ R :" of a set that is given by a condition. */
static bool accept_set_builder(struct parser *p)
{
    const struct token *t =
        p->at +
        (token_is(p->at + 1, T_RELATION, REL_IN) && token_is(p->at + 2, T_LETTER, 'R') ? 3 : 1);
    if (p->at->kind != T_LETTER || (t->kind != T_BAR && t->kind != T_COLON))
        return false;
    p->at = t + 1;
    return true;
}

/* brackets = open [lists] close, where an interval's two brackets may differ */
static tree brackets(struct parser *p)
{
    int open = take_code(p);
    if (open == BRACKET_SET && accept_code(p, T_CLOSE, open))
        return node_new(p->trees, N_SET, 0);
    bool is_condition = open == BRACKET_SET && accept_set_builder(p);
    bool inside_bars = p->inside_bars;
    p->inside_bars = false;
    tree inside = rule_lists(p);
    p->inside_bars = inside_bars;
    if (!inside || p->at->kind != T_CLOSE)
        return NULL;

    int close = take_code(p);
    bool is_list = inside->kind == N_LIST && !is_condition;
    tree cells = is_list && open == '[' ? as_matrix(p, inside) : NULL;
    if (cells)
        return cells;
    if (is_list && (open == '(' || open == '[') && (close == '(' || close == '['))
        return copy_items(p, N_TUPLE,
                          (open == '[' ? CLOSED_BELOW : 0) | (close == '[' ? CLOSED_ABOVE : 0),
                          inside);
    if (open != close)
        return NULL;
    switch (open) {
    case BRACKET_SET:
        return is_condition ? inside : copy_items(p, N_SET, 0, inside);
    case BRACKET_ANGLE:
        return copy_items(p, N_TUPLE, 0, inside);
    case BRACKET_FLOOR:
        return apply(p, FN_FLOOR, inside);
    case BRACKET_CEILING:
        return apply(p, FN_CEILING, inside);
    default:
        return is_list ? copy_items(p, N_LIST, '{', inside) : inside;
    }
}

static tree absolute_value(struct parser *p)
{
    bool inside_bars = p->inside_bars;
    p->at++;
    p->inside_bars = true;
    tree inside = rule_sum(p);
    p->inside_bars = inside_bars;
    return accept(p, T_BAR) ? apply(p, FN_ABS, inside) : NULL;
}

/* matrix = "\begin{pmatrix}" sum {("&" | "\\") sum} ["\\"] "\end{pmatrix}" */
static tree matrix(struct parser *p)
{
    struct node *node = node_new(p->trees, N_MATRIX, 0);
    p->at++;
    do {
        int before = node ? node->count : 0;
        do
            node = node_append(p->trees, node, rule_sum(p));
        while (node && accept(p, T_CELL));
        if (!node || (before > 0 && node->count - before != node->code))
            return NULL;
        node->code = node->count - before;
    } while (accept(p, T_ROW) && p->at->kind != T_MATRIX_END);
    return accept(p, T_MATRIX_END) ? node : NULL;
}

static tree two_arguments(struct parser *p, int op)
{
    p->at++;
    tree first = nested(p, rule_primary);
    return first ? combine(p, op, first, nested(p, rule_primary)) : NULL;
}

/* root = "\sqrt" ["[" sum "]"] primary */
static tree root(struct parser *p)
{
    tree degree = node_integer(p->trees, take_code(p));
    if (token_is(p->at, T_OPEN, '['))
        degree = nested(p, rule_primary);
    tree exponent = combine(p, '/', node_integer(p->trees, 1), degree);
    return combine(p, '^', nested(p, rule_primary), exponent);
}

/* argument = brackets | factor {factor}, as far as the next function: \sin 2x \cos x */
static tree argument(struct parser *p)
{
    if (p->at->kind == T_OPEN)
        return nested(p, rule_primary);
    tree node = nested(p, rule_factor);
    while (node && (p->at->kind == T_LETTER || p->at->kind == T_PI))
        node = combine(p, '*', node, nested(p, rule_factor));
    return node;
}

static bool is_minus_one(tree node)
{
    return node->kind == N_NEGATE && node->child[0]->kind == N_NUMBER &&
           strcmp(node->child[0]->text, "1") == 0;
}

/* call = function ["_" primary] ["^" primary] argument */
static tree call(struct parser *p)
{
    enum function function = take_code(p);
    tree base = NULL, raised = NULL;
    if (function == FN_LOG &&
        !(base = accept(p, T_SUBSCRIPT) ? nested(p, rule_primary) : node_integer(p->trees, 10)))
        return NULL;
    if (accept(p, T_POWER) && !(raised = nested(p, rule_primary)))
        return NULL;
    if (raised && function <= FN_TAN && is_minus_one(raised))
        return apply(p, FN_ASIN + function, argument(p));

    tree node = apply(p, base ? FN_LN : function, argument(p));
    if (base)
        node = combine(p, '/', node, apply(p, FN_LN, base));
    return raised ? combine(p, '^', node, raised) : node;
}

/* series = ("\sum" | "\prod") "_" "{" letter "=" sum "}" "^" primary term */
static tree series(struct parser *p)
{
    struct node *node = node_new(p->trees, N_SERIES, take_code(p));
    tree from = accept(p, T_SUBSCRIPT) ? nested(p, rule_primary) : NULL;
    if (!from || from->kind != N_RELATION || from->code != REL_EQ ||
        from->child[0]->kind != N_VARIABLE || !accept(p, T_POWER))
        return NULL;
    node = node_append(p->trees, node_append(p->trees, node, from->child[0]), from->child[1]);
    node = node_append(p->trees, node, nested(p, rule_primary));
    return node_append(p->trees, node, rule_term(p));
}

static tree constant(struct parser *p, enum node_kind kind)
{
    p->at++;
    return node_new(p->trees, kind, 0);
}

tree rule_primary(struct parser *p)
{
    switch (p->at->kind) {
    case T_NUMBER:
        return number(p);
    case T_LETTER:
        return variable(p);
    case T_WORD:
    case T_UNIT:
        return words(p);
    case T_PI:
        return constant(p, N_PI);
    case T_INFINITY:
        return constant(p, N_INFINITY);
    case T_EMPTY_SET:
        return constant(p, N_SET);
    case T_OPEN:
        return brackets(p);
    case T_BAR:
        return absolute_value(p);
    case T_MATRIX:
        return matrix(p);
    case T_FRACTION:
        return two_arguments(p, '/');
    case T_BINOMIAL:
        return two_arguments(p, 'C');
    case T_ROOT:
        return root(p);
    case T_FUNCTION:
        return call(p);
    case T_SERIES:
        return series(p);
    default:
        return NULL;
    }
}
