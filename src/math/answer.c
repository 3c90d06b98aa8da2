#include "math/answer.h"

#include <string.h>

#include "base/error.h"
#include "math/compare.h"
#include "math/find.h"
#include "math/parse.h"
#include "math/span.h"

enum { MAX_READINGS = 4, MAX_PLAIN_DIGITS = 18 };

/* An answer as text, and as a tree for each way to read it. The first is the usual way. */
struct readings {
    const struct node *text;
    const struct node *trees[MAX_READINGS + 1]; /* the extra one is for parse_unconditional() */
    int count;
};

char *answer_find(const char *text, bool *stated)
{
    g_autofree char *visible = find_visible_text(text);
    char *answer = visible ? find_stated_answer(visible) : NULL;
    if (stated)
        *stated = answer != NULL;
    return answer || !visible ? answer : find_last_result(visible);
}

/* Like answer_find(), but the text may also be an answer already. Empty if it has none. */
static char *answer_of(char *visible)
{
    char *answer = find_stated_answer(visible);
    if (answer)
        return answer;
    size_t length = strlen(g_strstrip(visible));
    if (length <= MAX_ANSWER_BYTES) {
        g_auto(token_list) tokens = tokens_read(visible, length, READ_LETTER_UNITS);
        if (span_is_bare(&tokens))
            return g_strdup(visible);
    } else if (!strchr(visible, ' ')) {
        return g_strdup(visible); /* one long formula, whose last number would mislead */
    }
    answer = find_last_result(visible);
    return answer ? answer : g_strdup(visible);
}

/* Where the ", k ∈ Z" or "for all x ∈ R" that ends an equation starts; `end` if there is none. */
static struct token *before_domain(struct token *first, struct token *end)
{
    if (end - first < 4 || end[-3].kind != T_LETTER || !token_is(end - 2, T_RELATION, REL_IN) ||
        !(token_is(end - 1, T_LETTER, 'R') || token_is(end - 1, T_LETTER, 'Z')))
        return end;
    struct token *start = end - 3;
    while (start > first && (token_is_word(start - 1) || start[-1].kind == T_COMMA))
        start--;
    bool is_used = false;
    for (const struct token *t = first; t < start; t++) {
        if (t->kind == T_RELATION && t->code != REL_EQ) /* n > 3, n ∈ Z is not n > 3 */
            return end;
        is_used |= token_is(t, T_LETTER, end[-3].code);
    }
    return is_used && start < end - 3 ? start : end;
}

/* Drops punctuation and a domain at the end, and the working before a last "⇒". Returns the first
 * token. */
static const struct token *trim(token_list *tokens, int *count)
{
    struct token *first = tokens->at, *end = first + tokens->count;
    while (end > first && (end[-1].kind == T_STOP || end[-1].kind == T_NEWLINE ||
                           end[-1].kind == T_COMMA || end[-1].kind == T_SEMICOLON))
        (--end)->kind = T_END;
    end = before_domain(first, end);
    end->kind = T_END;
    for (struct token *t = first; t < end; t++)
        if (t->kind == T_IMPLIES || (t == first && t->kind == T_RELATION && t->code <= REL_ABOUT))
            first = t + 1;
    *count = (int)(end - first);
    return first;
}

/* A left side that is outside the grammar, such as an integral, does not hide the result. */
static const struct node *parse_result(forest *trees, const struct token *first, int count)
{
    const struct node *tree = parse_answer(trees, first, count);
    for (int i = 0; i < count; i++)
        if (token_is(first + i, T_WORD, ROLE_BECAUSE)) /* the last equation is only a condition */
            return tree;
    for (int i = count - 1; !tree && i > 0; i--)
        if (token_is(first + i, T_RELATION, REL_EQ))
            return node_binary(trees, N_RELATION, REL_EQ, parse_as_text(trees, first, i),
                               parse_answer(trees, first + i + 1, count - i - 1));
    return tree;
}

/* The equation of "f(x) = x + c, where c is any number", or NULL. It cuts the tokens short. */
static const struct node *parse_unconditional(forest *trees, token_list *tokens)
{
    bool is_equation = false;
    for (struct token *t = tokens->at; t->kind != T_END; t++) {
        is_equation |= token_is(t, T_RELATION, REL_EQ);
        if (is_equation && token_is(t, T_WORD, ROLE_BECAUSE)) {
            t -= t[-1].kind == T_COMMA;
            t->kind = T_END;
            return parse_answer(trees, tokens->at, (int)(t - tokens->at));
        }
    }
    return NULL;
}

/* Whether the tree is an amount and then its unit: 2m may be metres, but 2m + 1 may not. */
static bool ends_in_unit(const struct node *tree)
{
    while (tree && (tree->kind == N_NEGATE || tree->kind == N_RELATION ||
                    (tree->kind == N_ARITHMETIC && tree->code == '*')))
        tree = tree->child[tree->count - 1];
    return tree && tree->kind == N_MEASURE;
}

/* `forbidden` is a set of readings not to try. */
static struct readings read_answer(forest *trees, const char *answer, unsigned forbidden)
{
    static const unsigned ways[MAX_READINGS] = {0, READ_DECIMAL_COMMA, READ_LIST_COMMA,
                                                READ_LETTER_UNITS};
    struct readings readings = {0};
    unsigned ambiguities = 0;
    for (int i = 0; i < MAX_READINGS; i++) {
        if (i > 0 && !(ambiguities & ways[i] & ~forbidden))
            continue;
        /* "2,5 m" needs both of its other readings at once. */
        unsigned way = ways[i] | (ways[i] == READ_DECIMAL_COMMA ? READ_LETTER_UNITS : 0);
        g_auto(token_list) tokens = tokens_read(answer, strlen(answer), way);
        int count;
        const struct token *first = trim(&tokens, &count);
        if (i == 0) {
            readings.text = count ? parse_as_text(trees, first, count) : NULL;
            ambiguities = tokens.ambiguities;
        }
        const struct node *tree = parse_result(trees, first, count);
        if (ways[i] != READ_LETTER_UNITS || ends_in_unit(tree))
            readings.trees[readings.count++] = tree;
        if (i == 0 && (tree = parse_unconditional(trees, &tokens)))
            readings.trees[readings.count++] = tree;
    }
    return readings;
}

static bool some_reading_agrees(const struct comparison *how, const struct readings *a,
                                const struct readings *b)
{
    if (a->text && b->text && strcmp(a->text->text, b->text->text) == 0)
        return true;
    /* One side keeps its usual reading, or 100,200 would be 200,100. */
    for (int i = 0; i < a->count; i++)
        for (int k = 0; k < (i == 0 ? b->count : 1); k++)
            if (compare_trees(how, a->trees[i], b->trees[k]))
                return true;
    return false;
}

static ponder_verdict refuse(ponder_error *err, const char *what, int limit)
{
    error_set(err, PONDER_ERROR_INPUT, "%s is longer than %d bytes", what, limit);
    return PONDER_UNDECIDED;
}

/* Whether it is a whole number, in the one plain way that it can be written. */
static bool is_plain_integer(const char *answer)
{
    const char *digits = answer + (*answer == '-');
    size_t length = strspn(digits, "0123456789");
    return length > 0 && length <= MAX_PLAIN_DIGITS && !digits[length] && *digits != '0';
}

static ponder_verdict compare_answers(const char *a, const char *b, bool grading, ponder_error *err)
{
    if (strcmp(a, b) == 0)
        return PONDER_EQUAL;
    if (is_plain_integer(a) && is_plain_integer(b))
        return PONDER_DIFFERENT;
    if (strlen(a) > MAX_ANSWER_BYTES || strlen(b) > MAX_ANSWER_BYTES)
        return refuse(err, "an answer", MAX_ANSWER_BYTES);

    g_auto(forest) trees = {0};
    g_auto(budget) work = budget_new();
    /* A model may write 6m for six metres; a gold "6m" is six times m. */
    struct readings first =
        read_answer(&trees, a, grading && !strchr(a, ' ') ? READ_LETTER_UNITS : 0);
    struct readings second = read_answer(&trees, b, 0);
    if (some_reading_agrees(&(struct comparison){&work, &trees, grading}, &first, &second))
        return PONDER_EQUAL;
    if (!forest_is_full(&trees) && work.left >= 0 && !work.overflowed)
        return PONDER_DIFFERENT;
    error_set(err, PONDER_ERROR_INPUT, "an answer is too large or too deeply nested to work out");
    return PONDER_UNDECIDED;
}

bool answer_same(const char *a, const char *b)
{
    if (!a || !b)
        return false;
    /* A fixed order makes it symmetric even when the budget runs out. */
    bool swap = strcmp(a, b) > 0;
    return compare_answers(swap ? b : a, swap ? a : b, false, NULL) == PONDER_EQUAL;
}

bool answer_grade(const char *gold, const char *prediction)
{
    return prediction && ponder_check(gold, prediction, NULL) == PONDER_EQUAL;
}

ponder_verdict ponder_check(const char *gold, const char *text, ponder_error *err)
{
    g_autofree char *visible_gold = find_visible_text(gold);
    g_autofree char *visible_text = find_visible_text(text);
    if (!visible_gold || !visible_text)
        return refuse(err, "a text", PONDER_CHECK_MAX_BYTES);
    g_autofree char *expected = answer_of(visible_gold);
    g_autofree char *found = answer_of(visible_text);
    return *expected && *found ? compare_answers(expected, found, true, err) : PONDER_DIFFERENT;
}

char *ponder_answer_find(const char *text)
{
    return answer_find(text, NULL);
}

bool ponder_answer_same(const char *a, const char *b)
{
    return answer_same(a, b);
}
