#include "math/side.h"

#include "math/vocabulary.h"

bool side_is_arithmetic(const struct token *t)
{
    return t->kind == T_SIGN || t->kind == T_PRODUCT || t->kind == T_POWER ||
           (t->kind == T_COLON && t->spaced && t[1].spaced && t[-1].kind == T_NUMBER &&
            t[1].kind == T_NUMBER); /* Russian 12 : 4 */
}

/* The "of" in "25% of 80" and "3/4 of the 12". */
static bool is_of_product(const struct token *t)
{
    if (!token_is(t, T_WORD, ROLE_OF) ||
        !token_starts_value(t + 1 + token_is(t + 1, T_WORD, ROLE_KNOWN)))
        return false;
    bool after_percent = vocabulary_dimension(t - 1) == DIM_PERCENT;
    bool after_fraction =
        t[-1].kind == T_CLOSE || (t[-1].kind == T_NUMBER && token_is(t - 2, T_PRODUCT, '/'));
    return after_percent || after_fraction;
}

/* The "is" of "9 plus 6 is 15", but not of "9 plus 6 is 2 more than 13". */
static bool is_spoken_equals(const struct token *t)
{
    return token_reads(t, "is") && t[-1].kind == T_NUMBER && side_is_arithmetic(t - 2) &&
           g_ascii_isalpha(t[-2].text[0]) && t[1].kind == T_NUMBER &&
           (t[2].kind == T_STOP || t[2].kind == T_COMMA || t[2].kind == T_NEWLINE ||
            t[2].kind == T_END);
}

static void recast_token(struct token *t, enum token_kind kind, int code)
{
    t->kind = kind;
    t->code = code;
}

void side_recast(token_list *tokens, const char *source, unsigned readings)
{
    for (struct token *t = tokens->at; t->kind != T_END; t++) {
        bool is_ordinal = t->kind == T_NUMBER && token_is(t + 1, T_WORD, ROLE_ORDINAL);
        bool is_per = token_is(t, T_PRODUCT, '/') &&
                      (token_is_word(t + 1) || (t[1].kind == T_LETTER && token_is_word(t - 1)));
        bool is_label = t->kind == T_LETTER && !t->formula && token_is_word(t - 1) &&
                        (token_is_word(t + 1) || token_is(t - 1, T_WORD, ROLE_PER));
        bool joins_words = t->kind == T_CONJUNCTION && token_is_word(t - 1) && token_is_word(t + 1);
        bool is_variable = t->kind == T_UNIT && t->length == 1 && g_ascii_isalpha(t->text[0]) &&
                           !t->quoted && (t->formula || (!t->spaced && t[-1].kind == T_NUMBER));
        bool may_be_list =
            t->formula && !(readings & READ_RUSSIAN) && token_decimal_comma(t, source);
        if (is_of_product(t))
            recast_token(t, T_PRODUCT, '*');
        else if (is_spoken_equals(t))
            recast_token(t, T_RELATION, REL_EQ);
        else if (is_per)
            recast_token(t, T_WORD, ROLE_PER);
        else if (is_ordinal || is_label || joins_words)
            recast_token(t, T_WORD, ROLE_NONE);
        else if (is_variable || may_be_list) /* 2m + 3 = 7, and $3^2=9,4^2=16$ */
            recast_token(t, T_LETTER, t->text[0]);
    }
}

const struct token *side_after_note(const struct token *t)
{
    if (!token_is(t, T_OTHER, '<'))
        return t;
    for (const struct token *end = t; end->kind != T_END && end < t + MAX_SIDE_TOKENS; end++)
        if (token_is(end, T_OTHER, '>'))
            return end + 1;
    return t;
}

static bool is_sum_token(const struct token *t)
{
    return token_starts_value(t) || token_ends_value(t) || side_is_arithmetic(t) ||
           t->kind == T_BANG || t->kind == T_SUBSCRIPT || t->kind == T_BAR;
}

/* Whether two neighbours, with only labels between them, cannot be parts of one sum. */
static bool parts_sums(const struct token *left, const struct token *right)
{
    bool has_words = right > left + 1 + token_is_unit_sign(left + 1);
    if (has_words && left->formula != right->formula && !side_is_arithmetic(left) &&
        right->formula && !right[1].spaced)
        return true; /* subtracting 4 gives $-7 + 2 = -5$ */
    bool ends_function = left[-2].kind == T_FUNCTION && token_is_operator(left - 1); /* \log_2 8 */
    if (!token_ends_value(left) || !token_starts_value(right) || ends_function)
        return false;
    if (has_words || (right > left + 1 && !right->formula))
        return right > left + 2 || !vocabulary_is_smaller_part(left + 1, right);
    bool is_mixed = token_is(right + 1, T_PRODUCT, '/') && !right[1].spaced;
    return left->formula != right->formula ||
           (left->kind == T_NUMBER &&
            (right->kind == T_CURRENCY || (right->kind == T_NUMBER && !is_mixed)));
}

/* Whether the words before a sum work on it, as in "half of 8 + 2" or "the total - 5 + 2". */
static bool is_part_of_more(const struct token *first)
{
    const struct token *t = first - 1;
    bool after_unknown_sign = token_is(t, T_OTHER, 0) && t->formula == first->formula &&
                              (first->formula || !first->spaced);
    bool after_colon = t->kind == T_COLON && token_ends_value(t - 1) &&
                       (!first->spaced || (t->formula && t->formula == first->formula));
    bool is_heading = (t->kind == T_UNIT || token_is(t, T_WORD, ROLE_PART)) &&
                      g_ascii_isupper(t->text[0]) && token_is(first + 1, T_SIGN, '-'); /* Day 3 - */
    if (after_unknown_sign || after_colon || is_heading || t->kind == T_OVER ||
        t->kind == T_ELLIPSIS)
        return true;
    if (token_is(first, T_SIGN, '-'))
        return !first->formula && (first[1].spaced || (token_is_word(t) && !first->spaced));
    if (side_is_arithmetic(first))
        return true;
    if (token_is(t, T_WORD, ROLE_OF) && token_is_word(t - 1) && t[-2].kind == T_NUMBER)
        return true; /* 5 boxes of 12 + 3 */
    while (token_is(t, T_WORD, ROLE_OF) || token_is(t, T_WORD, ROLE_KNOWN))
        t--;
    return token_is(t, T_WORD, ROLE_OPERATION);
}

/* A word that is no label: "so", "because", or the "is" of "the sum of 3 days is -48 + 21". */
static bool starts_clause(const struct token *t)
{
    bool before_negative = token_is(t + 1, T_SIGN, '-') && !t[2].spaced;
    return token_is(t, T_WORD, ROLE_THEN) || token_is(t, T_WORD, ROLE_BECAUSE) ||
           (token_is(t, T_WORD, ROLE_SHORT) && before_negative);
}

struct side side_before(const struct token *end)
{
    const struct token *first = end;
    int depth = 0;
    for (const struct token *t = end - 1; is_sum_token(t) || token_is_word(t); t--) {
        if (end - t > MAX_SIDE_TOKENS)
            return (struct side){end, end};
        if (starts_clause(t))
            break;
        if (token_is_word(t))
            continue;
        depth += (t->kind == T_CLOSE) - (t->kind == T_OPEN);
        if (depth < 0 || (first < end && parts_sums(t, first)))
            break;
        first = t;
    }
    bool is_bullet = token_is(first, T_SIGN, '-') && first[1].spaced &&
                     (first[-1].kind == T_NEWLINE || first[-1].kind == T_END);
    while (is_bullet && first < end &&
           (!is_sum_token(first) || (first->kind == T_SIGN && first[1].spaced)))
        first++;
    return (struct side){first < end && is_part_of_more(first) ? end : first, end};
}

struct side side_after(const struct token *first, bool whole)
{
    const struct token *end = first, *last = NULL;
    int depth = 0;
    for (const struct token *t = first; t < first + MAX_SIDE_TOKENS; t++) {
        const struct token *skipped = side_after_note(t);
        if (skipped > t) {
            t = skipped - 1;
            continue;
        }
        if (token_is_word(t) && (last || t->kind == T_UNIT)) {
            end +=
                end == t && (t->kind == T_UNIT || (t->code >= ROLE_PER && t->code <= ROLE_CUBED));
            continue;
        }
        depth += (t->kind == T_OPEN) - (t->kind == T_CLOSE);
        bool is_remark =
            token_is(t, T_OPEN, '(') && t->spaced && last && token_ends_value(last) && !t->formula;
        bool is_operator = last && depth == 0 && side_is_arithmetic(t) && t->kind != T_POWER &&
                           (t->spaced || t->code != '/') && last->kind != T_CURRENCY;
        if (!is_sum_token(t) || depth < 0 || is_remark || (last && parts_sums(last, t)) ||
            (is_operator && !whole) || (last && t->kind == T_LETTER && t > last + 1))
            break;
        last = t;
        if (token_ends_value(t) || (t->kind == T_BANG && t->formula))
            end = t + 1;
    }
    return (struct side){first, end};
}
