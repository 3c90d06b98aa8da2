/* A recursive-descent parser, one function to a rule:
 *
 *   answer   = option | lists
 *   option   = ["option"] ["("] A-E [")" | "." | ":"] [lists]
 *   lists    = list {";" list}
 *   list     = relation {("," | "and" | "or") relation}
 *   relation = sets {("=" | "≈" | "<" | "∈" | ...) sets}
 *   sets     = ratio {("∪" | "∩" | "∖") ratio}
 *   ratio    = sum {":" sum} | sum ("\over" | "\choose" | "out of") sum
 *   sum      = term {("+" | "-" | "±") term}
 *   term     = factor {["*" | "/"] factor}
 *   factor   = ("+" | "-" | "±" | currency) factor | measure
 *   measure  = power {scale} ["(" label ")" | label {["and"] number label}]
 *   label    = [unit [("/" | "per") unit]] {word}
 *   unit     = ["square" | "cubic"] name ["^" digit | "squared" | "cubed"]
 *   power    = primary {"!"} ["^" exponent]
 *   exponent = {sign} power
 *   primary  = number | variable | words | constant | brackets | "|" sum "|" | matrix
 *            | "\frac" primary primary | "\binom" primary primary | root | call | series
 *
 * A rule that fails returns NULL, and the node constructors pass that on. */
#include "math/parse.h"

#include <string.h>

#include "math/parser.h"
#include "math/spelled.h"
#include "math/vocabulary.h"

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

/* ---- Powers and units ---- */

static tree power(struct parser *p);

static tree exponent(struct parser *p)
{
    if (p->at->kind != T_SIGN)
        return nested(p, power);
    int sign = take_code(p);
    return with_sign(p, sign, nested(p, exponent));
}

/* Skips the raised ending of 5^{th}. */
static void skip_ordinal(struct parser *p)
{
    bool braced = token_is(p->at + 1, T_OPEN, '{');
    if (p->at->kind == T_POWER && token_is(p->at + 1 + braced, T_WORD, ROLE_ORDINAL) &&
        (!braced || p->at[3].kind == T_CLOSE))
        p->at += braced ? 4 : 2;
}

static tree power(struct parser *p)
{
    tree node = nested(p, rule_primary);
    skip_ordinal(p);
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
    name += vocabulary_dimension(name) == DIM_ANGLE && name[1].kind == T_UNIT;
    p->at = name + 1;
    raised *= unit_exponent(p);
    *dimension = vocabulary_dimension(name) * raised;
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

/* Russian and Chinese schools put the label in brackets: 48 (штук), 48（个）. But 2(cost) is a
 * product. */
static bool is_bracketed_label(const struct token *open)
{
    if (!token_is(open, T_OPEN, '(') || !token_ends_value(open - 1))
        return false;
    const struct token *t = open + 1;
    while (t->kind == T_UNIT || (t->kind == T_WORD && (open->spaced || (t->text[0] & 0x80))))
        t++;
    return t > open + 1 && token_is(t, T_CLOSE, '(');
}

static tree measure(struct parser *p)
{
    tree node = scaled(p, power(p));
    /* 3万5千 and "2 million 500 thousand" add up. */
    while (node && p->at[-1].kind == T_SCALE && p->at->kind == T_NUMBER)
        node = combine(p, '+', node, scaled(p, numeral(p)));
    if (node && is_bracketed_label(p->at) && accept(p, T_OPEN)) {
        node = label(p, node);
        return accept(p, T_CLOSE) ? node : NULL;
    }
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

tree rule_factor(struct parser *p)
{
    enum token_kind kind = p->at->kind;
    if (kind != T_SIGN && kind != T_CURRENCY)
        return measure(p);
    int code = take_code(p);
    tree node = nested(p, rule_factor);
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

tree rule_term(struct parser *p)
{
    tree node = rule_factor(p);
    while (node && (p->at->kind == T_PRODUCT || is_juxtaposed(p))) {
        int op = p->at->kind == T_PRODUCT ? take_code(p) : '*';
        tree next = rule_factor(p);
        node = op == '\\' ? combine(p, '/', next, node) : combine(p, op, node, next);
    }
    return node;
}

tree rule_sum(struct parser *p)
{
    tree node = rule_term(p);
    while (node && p->at->kind == T_SIGN) {
        int sign = take_code(p);
        node = sign == '-' ? combine(p, '-', node, rule_term(p))
                           : combine(p, '+', node, with_sign(p, sign, rule_term(p)));
    }
    return node;
}

static tree ratio(struct parser *p)
{
    const struct token *t = p->at;
    tree first = rule_sum(p);
    if (first && p->at->kind == T_OVER) {
        int op = take_code(p);
        return combine(p, op, first, rule_sum(p));
    }
    if (!first || p->at->kind != T_COLON)
        return first;
    bool is_clock = p->at == t + 1 && is_whole(t) && t->length <= 2 && is_whole(t + 2) &&
                    t[2].length == 2 && t[2].text[0] < '6';
    struct node *node = node_unary(p->trees, N_RATIO, is_clock, first);
    while (node && accept(p, T_COLON))
        node = node_append(p->trees, node, rule_sum(p));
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

tree rule_lists(struct parser *p)
{
    struct node *node = node_new(p->trees, N_LIST, 0);
    do
        node = node_append(p->trees, node, list(p));
    while (node && accept(p, T_SEMICOLON));
    return only_item_or_all(node);
}

static tree to_the_end(struct parser *p)
{
    tree node = rule_lists(p);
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
    struct spelled spelled = spelled_number(tokens);
    if (count > 0 && spelled.count == count)
        return node_arithmetic(trees, '/', node_integer(trees, spelled.numerator),
                               node_integer(trees, spelled.denominator));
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
