/* A recursive-descent parser, one function to a rule:
 *
 *   answer   = option | lists
 *   option   = ["option"] ["("] A-E [")" | "." | ":"] [lists]
 *   lists    = list {";" list}
 *   list     = relation {("," | "and" | "or") relation}
 *   relation = sets {("=" | "≈" | "<" | "∈" | ...) sets}
 *   sets     = ratio {("∪" | "∩" | "∖") ratio}
 *   ratio    = sum {":" sum}
 *   sum      = term {("+" | "-" | "±") term}
 *   term     = factor {["*" | "/"] factor}
 *   factor   = ("+" | "-" | "±" | currency) factor | measure
 *   measure  = power {scale} [label {["and"] number label}]
 *   label    = [unit [("/" | "per") unit]] {word}
 *   unit     = ["square" | "cubic"] name ["^" digit | "squared" | "cubed"]
 *   power    = primary {"!"} ["^" exponent]
 *   exponent = {sign} power
 *   primary  = number | variable | words | constant | brackets | "|" sum "|" | matrix
 *            | "\frac" primary primary | "\binom" primary primary | root | call | series
 *
 * A rule that fails returns NULL, and the node constructors pass that on. */
#include "math/parse.h"

#include <limits.h>
#include <string.h>

#include "math/vocabulary.h"

enum { MAX_DEPTH = 100 };

struct parser {
    forest *trees;
    const struct token *at;
    int depth;
    bool inside_bars; /* so the next "|" closes rather than opens */
};

typedef const struct node *tree;

static tree lists(struct parser *p);
static tree sum(struct parser *p);
static tree factor(struct parser *p);
static tree power(struct parser *p);
static tree primary(struct parser *p);

static bool accept(struct parser *p, enum token_kind kind)
{
    bool found = p->at->kind == kind;
    p->at += found;
    return found;
}

static bool accept_code(struct parser *p, enum token_kind kind, int code)
{
    return token_is(p->at, kind, code) && accept(p, kind);
}

static int take_code(struct parser *p)
{
    return p->at++->code;
}

/* Every cycle of the grammar passes through here, which bounds the stack. */
static tree nested(struct parser *p, tree (*rule)(struct parser *))
{
    if (p->depth == MAX_DEPTH)
        p->trees->nodes = INT_MAX;
    if (forest_is_full(p->trees))
        return NULL;
    p->depth++;
    tree node = rule(p);
    p->depth--;
    return node;
}

static tree combine(struct parser *p, int op, tree left, tree right)
{
    return node_arithmetic(p->trees, op, left, right);
}

static tree apply(struct parser *p, enum function function, tree argument)
{
    return node_unary(p->trees, N_FUNCTION, function, argument);
}

static tree with_sign(struct parser *p, int sign, tree node)
{
    if (sign == '+' || !node)
        return node;
    if (sign != '-')
        return node_unary(p->trees, N_EITHER_SIGN, sign, node);
    if (node->kind == N_MATRIX)
        return combine(p, '*', with_sign(p, '-', node_integer(p->trees, 1)), node);
    return node_unary(p->trees, N_NEGATE, 0, node);
}

/* ---- Primaries ---- */

static tree numeral(struct parser *p)
{
    p->at++;
    return node_number(p->trees, p->at[-1].text, p->at[-1].length);
}

static bool is_whole(const struct token *token)
{
    return token->kind == T_NUMBER && !memchr(token->text, '.', token->length);
}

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
        return node_binary(p->trees, N_BASE, 0, node, nested(p, primary));
    bool is_argument = first[-1].kind == T_POWER || first[-1].kind == T_ROOT ||
                       first[-1].kind == T_SUBSCRIPT || first[-2].kind == T_FRACTION;
    if (is_whole(first) && !is_argument && is_numeric_fraction(p->at))
        return combine(p, '+', node, nested(p, primary));
    return node;
}

/* variable = letter ["_" primary] | ("f" | "g") brackets */
static tree variable(struct parser *p)
{
    int letter = take_code(p);
    if (accept(p, T_SUBSCRIPT))
        return node_unary(p->trees, N_UNKNOWN, -letter, nested(p, primary));
    if ((letter == 'f' || letter == 'g') && token_is(p->at, T_OPEN, '('))
        return node_unary(p->trees, N_UNKNOWN, letter, nested(p, primary));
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
    tree inside = lists(p);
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
    tree inside = sum(p);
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
            node = node_append(p->trees, node, sum(p));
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
    tree first = nested(p, primary);
    return first ? combine(p, op, first, nested(p, primary)) : NULL;
}

/* root = "\sqrt" ["[" sum "]"] primary */
static tree root(struct parser *p)
{
    tree degree = node_integer(p->trees, take_code(p));
    if (token_is(p->at, T_OPEN, '['))
        degree = nested(p, primary);
    tree exponent = combine(p, '/', node_integer(p->trees, 1), degree);
    return combine(p, '^', nested(p, primary), exponent);
}

static tree exponent(struct parser *p)
{
    if (p->at->kind != T_SIGN)
        return nested(p, power);
    int sign = take_code(p);
    return with_sign(p, sign, nested(p, exponent));
}

/* argument = brackets | factor {factor}, as far as the next function: \sin 2x \cos x */
static tree argument(struct parser *p)
{
    if (p->at->kind == T_OPEN)
        return nested(p, primary);
    tree node = nested(p, factor);
    while (node && (p->at->kind == T_LETTER || p->at->kind == T_PI))
        node = combine(p, '*', node, nested(p, factor));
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
        !(base = accept(p, T_SUBSCRIPT) ? nested(p, primary) : node_integer(p->trees, 10)))
        return NULL;
    if (accept(p, T_POWER) && !(raised = nested(p, primary)))
        return NULL;
    if (raised && function <= FN_TAN && is_minus_one(raised))
        return apply(p, FN_ASIN + function, argument(p));

    tree node = apply(p, base ? FN_LN : function, argument(p));
    if (base)
        node = combine(p, '/', node, apply(p, FN_LN, base));
    return raised ? combine(p, '^', node, raised) : node;
}

static tree term(struct parser *p);

/* series = ("\sum" | "\prod") "_" "{" letter "=" sum "}" "^" primary term */
static tree series(struct parser *p)
{
    struct node *node = node_new(p->trees, N_SERIES, take_code(p));
    tree from = accept(p, T_SUBSCRIPT) ? nested(p, primary) : NULL;
    if (!from || from->kind != N_RELATION || from->code != REL_EQ ||
        from->child[0]->kind != N_VARIABLE || !accept(p, T_POWER))
        return NULL;
    node = node_append(p->trees, node_append(p->trees, node, from->child[0]), from->child[1]);
    node = node_append(p->trees, node, nested(p, primary));
    return node_append(p->trees, node, term(p));
}

static tree constant(struct parser *p, enum node_kind kind)
{
    p->at++;
    return node_new(p->trees, kind, 0);
}

static tree primary(struct parser *p)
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

/* ---- Powers and units ---- */

static tree power(struct parser *p)
{
    tree node = nested(p, primary);
    while (node && accept(p, T_BANG))
        node = p->at->kind == T_BANG ? NULL : apply(p, FN_FACTORIAL, node);
    if (node && accept(p, T_POWER))
        return combine(p, '^', node, exponent(p));
    return node;
}

/* The 2 of "^2", "^{2}" or "squared"; 1 if there is none. */
static int unit_exponent(struct parser *p)
{
    if (accept_code(p, T_WORD, ROLE_SQUARED))
        return 2;
    if (accept_code(p, T_WORD, ROLE_CUBED))
        return 3;
    bool braced = token_is(p->at + 1, T_OPEN, '{');
    const struct token *digit = p->at + 1 + braced;
    if (p->at->kind != T_POWER || digit->kind != T_NUMBER || digit->length != 1 ||
        (braced && digit[1].kind != T_CLOSE))
        return 1;
    p->at = digit + 1 + braced;
    return digit->text[0] - '0';
}

static tree unit_size(struct parser *p, int code)
{
    const char *size = vocabulary_unit(code)->size;
    return node_number(p->trees, size, (int)strlen(size));
}

/* Returns the size of the unit that comes next, or NULL if none does. */
static tree unit(struct parser *p, int64_t *dimension)
{
    int raised = token_is(p->at, T_WORD, ROLE_SQUARE)  ? 2
                 : token_is(p->at, T_WORD, ROLE_CUBIC) ? 3
                                                       : 1;
    const struct token *name = p->at + (raised > 1);
    if (name->kind != T_UNIT)
        return NULL;
    /* In "degrees Celsius" the second word is the unit. */
    name += vocabulary_unit(name->code)->dimension == DIM_ANGLE && name[1].kind == T_UNIT;
    p->at = name + 1;
    raised *= unit_exponent(p);
    *dimension = vocabulary_unit(name->code)->dimension * raised;
    tree size = unit_size(p, name->code);
    return raised == 1 ? size : combine(p, '^', size, node_integer(p->trees, raised));
}

static tree measured(struct parser *p, tree amount, tree size, int64_t dimension)
{
    struct node *node = node_binary(p->trees, N_MEASURE, 0, amount, size);
    if (node)
        node->dimension = dimension;
    return node;
}

static bool accept_per(struct parser *p)
{
    return token_is_word(p->at + 1) &&
           (accept_code(p, T_PRODUCT, '/') || accept_code(p, T_WORD, ROLE_PER));
}

/* Words that name no unit say what was counted, which does not change the answer. */
static tree label(struct parser *p, tree amount)
{
    int64_t dimension = 0, per_dimension = 0;
    tree size = unit(p, &dimension);
    tree per = size && accept_per(p) ? unit(p, &per_dimension) : NULL;
    while (accept_per(p) || accept(p, T_WORD) || accept(p, T_UNIT))
        unit_exponent(p);
    if (per && dimension != DIM_DOLLARS) /* "$5 per day" answers as "$5" does */
        return measured(p, amount, combine(p, '/', size, per), dimension - per_dimension);
    return size ? measured(p, amount, size, dimension) : amount;
}

static tree scaled(struct parser *p, tree node)
{
    while (node && p->at->kind == T_SCALE)
        node = combine(
            p, '*', node,
            combine(p, '^', node_integer(p->trees, 10), node_integer(p->trees, take_code(p))));
    return node;
}

static tree measure(struct parser *p)
{
    tree node = scaled(p, power(p));
    /* 3万5千 and "2 million 500 thousand" add up. */
    while (node && p->at[-1].kind == T_SCALE && p->at->kind == T_NUMBER)
        node = combine(p, '+', node, scaled(p, numeral(p)));
    if (!node || !token_is_word(p->at))
        return node;
    int raised = unit_exponent(p);
    node = label(p, raised == 1 ? node : combine(p, '^', node, node_integer(p->trees, raised)));

    /* "2 hours 30 minutes" is one measure, in its first unit. */
    while (node && node->kind == N_MEASURE &&
           vocabulary_is_smaller_part(p->at - 1, p->at + token_is(p->at, T_CONJUNCTION, '&'))) {
        accept(p, T_CONJUNCTION);
        tree part = label(p, numeral(p));
        if (!part || part->dimension != node->dimension)
            return NULL;
        tree more =
            combine(p, '/', combine(p, '*', part->child[0], part->child[1]), node->child[1]);
        node = measured(p, combine(p, '+', node->child[0], more), node->child[1], node->dimension);
    }
    return node;
}

/* ---- Operators, from the tightest ---- */

static tree factor(struct parser *p)
{
    enum token_kind kind = p->at->kind;
    if (kind != T_SIGN && kind != T_CURRENCY)
        return measure(p);
    int code = take_code(p);
    tree node = nested(p, factor);
    if (kind == T_SIGN)
        return with_sign(p, code, node);
    if (!node || node->kind == N_MEASURE)
        return node;
    return measured(p, node, unit_size(p, code), vocabulary_unit(code)->dimension);
}

/* Whether the next factor is multiplied without a sign, as in 2x and (a+b)(a-b). */
static bool is_juxtaposed(const struct parser *p)
{
    const struct token *last = p->at - 1;
    if (token_is_word(last) && !token_is_unit_sign(last))
        return false;
    if (p->at->kind == T_NUMBER)
        return last->kind == T_CLOSE || last->kind == T_BANG;
    return p->at->kind == T_BAR ? !p->inside_bars : token_starts_value(p->at);
}

static tree term(struct parser *p)
{
    tree node = factor(p);
    while (node && (p->at->kind == T_PRODUCT || is_juxtaposed(p))) {
        int op = p->at->kind == T_PRODUCT ? take_code(p) : '*';
        tree next = factor(p);
        node = op == '\\' ? combine(p, '/', next, node) : combine(p, op, node, next);
    }
    return node;
}

static tree sum(struct parser *p)
{
    tree node = term(p);
    while (node && p->at->kind == T_SIGN) {
        int sign = take_code(p);
        node = sign == '-' ? combine(p, '-', node, term(p))
                           : combine(p, '+', node, with_sign(p, sign, term(p)));
    }
    return node;
}

static tree ratio(struct parser *p)
{
    const struct token *t = p->at;
    tree first = sum(p);
    if (!first || p->at->kind != T_COLON)
        return first;
    bool is_clock = p->at == t + 1 && is_whole(t) && t->length <= 2 && is_whole(t + 2) &&
                    t[2].length == 2 && t[2].text[0] < '6';
    struct node *node = node_unary(p->trees, N_RATIO, is_clock, first);
    while (node && accept(p, T_COLON))
        node = node_append(p->trees, node, sum(p));
    return node;
}

static tree left_chain(struct parser *p, enum token_kind joiner, enum node_kind kind,
                       tree (*operand)(struct parser *))
{
    tree node = operand(p);
    while (node && p->at->kind == joiner) {
        int code = take_code(p);
        node = node_binary(p->trees, kind, code, node, operand(p));
    }
    return node;
}

static tree sets(struct parser *p)
{
    return left_chain(p, T_SET_OPERATOR, N_SET_OPERATION, ratio);
}

static tree relation(struct parser *p)
{
    return left_chain(p, T_RELATION, N_RELATION, sets);
}

/* ---- Lists and whole answers ---- */

static tree only_item_or_all(tree list)
{
    return list && list->count == 1 ? list->child[0] : list;
}

static tree list(struct parser *p)
{
    struct node *node = node_unary(p->trees, N_LIST, 0, relation(p));
    while (node && (p->at->kind == T_COMMA || p->at->kind == T_CONJUNCTION)) {
        accept(p, T_COMMA);
        if (p->at->kind == T_CONJUNCTION && take_code(p) == '|')
            node->code = '|';
        node = node_append(p->trees, node, relation(p));
    }
    return only_item_or_all(node);
}

static tree lists(struct parser *p)
{
    struct node *node = node_new(p->trees, N_LIST, 0);
    do
        node = node_append(p->trees, node, list(p));
    while (node && accept(p, T_SEMICOLON));
    return only_item_or_all(node);
}

static tree to_the_end(struct parser *p)
{
    tree node = lists(p);
    return p->at->kind == T_END ? node : NULL;
}

static tree option(struct parser p)
{
    bool is_named = accept_code(&p, T_WORD, ROLE_OPTION);
    bool is_bracketed = accept_code(&p, T_OPEN, '(');
    int letter =
        is_bracketed && p.at[2].kind == T_END ? (int)g_unichar_toupper(p.at->code) : p.at->code;
    if (!accept(&p, T_LETTER) || letter < 'A' || letter > 'E')
        return NULL;
    struct node *node = node_unary(p.trees, N_OPTION, 0, node_new(p.trees, N_VARIABLE, letter));
    bool is_marked = accept_code(&p, T_CLOSE, '(') || (!is_bracketed && p.at[1].spaced &&
                                                       (accept(&p, T_STOP) || accept(&p, T_COLON)));
    if (p.at->kind == T_END)
        return is_named || is_marked ? node : NULL;
    bool says_more = token_starts_value(p.at) || token_is_word(p.at) || p.at->kind == T_SIGN;
    if (!is_marked || !says_more)
        return NULL;
    tree says = to_the_end(&p);
    return says ? node_append(p.trees, node, says) : node;
}

const struct node *parse_answer(forest *trees, const struct token *tokens, int count)
{
    int64_t spelled = vocabulary_spelled_number(tokens, count);
    if (spelled >= 0)
        return node_integer(trees, spelled);
    struct parser parser = {.trees = trees, .at = tokens};
    tree node = option(parser);
    return node ? node : to_the_end(&parser);
}

const struct node *parse_as_text(forest *trees, const struct token *tokens, int count)
{
    bool only_letters = count > 1 || (count == 1 && g_ascii_tolower((char)tokens->code) <= 'e');
    for (int i = 0; i < count; i++)
        only_letters &= tokens[i].kind == T_LETTER || token_is_word(tokens + i);

    g_autoptr(GString) text = g_string_new(NULL);
    for (const struct token *t = tokens; t < tokens + count; t++) {
        if (token_is_word(t) || (only_letters && t->length == 1)) {
            for (const char *c = t->text; c < t->text + t->length; c = g_utf8_next_char(c))
                g_string_append_unichar(text, g_unichar_tolower(g_utf8_get_char(c)));
        } else if (t->kind == T_NUMBER || t->kind == T_OTHER) {
            g_string_append_c(g_string_append_len(text, t->text, t->length), ' ');
        } else if (t->kind == T_LETTER) {
            g_string_append_unichar(text, t->code);
        } else {
            const char name[] = {'\1', (char)('0' + t->kind), (char)(1 + t->code)};
            g_string_append_len(text, name, sizeof name);
        }
    }
    struct node *node = node_new(trees, N_TEXT, 0);
    if (node) {
        node->text = memcpy(forest_alloc(trees, text->len + 1), text->str, text->len);
        node->length = (int)text->len;
    }
    return node;
}
