#include "math/span.h"

#include "math/vocabulary.h"

enum { MAX_WORDS_IN_SUM = 4, MAX_WORDS_IN_ANSWER = 8 };

struct span {
    const struct token *first, *end;
};

/* How likely a span is to be the result of its sentence. */
enum rank { RANK_NONE, RANK_LETTER, RANK_ASIDE, RANK_PLAIN, RANK_BOLD };

static bool same_formula(const struct token *a, const struct token *b)
{
    return a->formula && a->formula == b->formula;
}

static bool ends_sentence(const struct token *t)
{
    if (t->kind == T_STOP)
        return !same_formula(t, t + 1);
    return t->kind == T_END || t->kind == T_NEWLINE ||
           (t->kind == T_BANG && !t->formula && !token_is_operator(t + 1) && t[1].kind != T_CLOSE);
}

static bool is_separator(const struct token *t)
{
    return t->kind == T_COMMA || t->kind == T_CONJUNCTION || t->kind == T_SEMICOLON;
}

static bool is_unit_letter(const struct token *t)
{
    return t->kind == T_UNIT && t->length == 1;
}

static bool starts_span(const struct token *t)
{
    if (t->formula)
        return token_starts_value(t) || t->kind == T_SIGN || t->kind == T_BAR || token_is_word(t);
    if (t->kind == T_SIGN) /* not a bullet, nor the dash of a range */
        return token_starts_value(t + 1) && (!t[1].spaced || t->length > 1) &&
               (t->spaced || !token_ends_value(t - 1));
    /* The 2 of "H2O" is part of a name. */
    bool in_name =
        !t->spaced && t[-1].kind == T_WORD && g_ascii_isalpha(t[-1].text[0]) && t[-1].length > 1;
    return (token_starts_value(t) && !in_name) || (t->quoted && token_is_word(t));
}

/* Whether `t` goes on with the unit, or the scale, of the value before it. */
static bool continues_unit(const struct token *t)
{
    bool is_power_word = t->kind == T_WORD && t->code >= ROLE_SQUARE && t->code <= ROLE_CUBED;
    bool is_per = token_is(t, T_WORD, ROLE_PER) || token_is(t, T_PRODUCT, '/');
    if (is_per)
        return t[-1].kind == T_UNIT && t[1].kind == T_UNIT;
    return t->kind == T_UNIT || t->kind == T_SCALE || is_power_word;
}

/* Whether `t` belongs to the same expression as the token before it, `depth` brackets in. */
static bool continues(const struct token *t, int depth)
{
    const struct token *last = t - 1;
    if (same_formula(last, t) || (t->quoted && !ends_sentence(t)) || continues_unit(t))
        return true;
    if (is_separator(t) || t->kind == T_CLOSE)
        return depth > 0;
    if (t->kind == T_COLON)
        return last->kind == T_NUMBER && t[1].kind == T_NUMBER && t->spaced == t[1].spaced;
    if (t->kind == T_BANG)
        return !ends_sentence(t);
    if (token_is_operator(t))
        return token_starts_value(t + 1) || t[1].kind == T_SIGN;
    if (t->kind == T_MATRIX_END || t->kind == T_CELL || t->kind == T_ROW)
        return true;
    if (!token_starts_value(t))
        return false;
    if (!token_ends_value(last) && !token_is_word(last))
        return true;

    /* Two values side by side: 2x, 3 \pi, 2 1/2, or 2 hours 30 minutes. */
    if (last->kind == T_UNIT)
        return t->kind == T_NUMBER && t[1].kind == T_UNIT &&
               vocabulary_unit(last->code)->dimension == vocabulary_unit(t[1].code)->dimension &&
               t[1].code != last->code;
    if (t->kind == T_NUMBER && t->spaced)
        return last->kind == T_NUMBER && token_is(t + 1, T_PRODUCT, '/') && !t[1].spaced;
    return !t->spaced || (t->kind != T_LETTER && t->kind != T_OPEN && t->kind != T_CURRENCY &&
                          t->formula == last->formula);
}

/* The expression that starts at `first`, cut back to where its brackets last balanced. */
static const struct token *expression_end(const struct token *first, const struct token *limit)
{
    const struct token *end = first;
    int depth = 0;
    for (const struct token *t = first; t < limit && (t == first || continues(t, depth)); t++) {
        depth += (t->kind == T_OPEN || t->kind == T_MATRIX) -
                 (t->kind == T_CLOSE || t->kind == T_MATRIX_END);
        bool can_end =
            token_ends_value(t) || token_is_word(t) || t->kind == T_BANG || t->kind == T_BAR;
        if (can_end && (depth <= 0 || t->formula))
            end = t + 1;
    }
    return end;
}

/* "3, 5 and 7" is one answer if nothing follows it; in "17, 3 more than before" it is 17. */
static const struct token *list_end(const struct token *first_end, const struct token *limit)
{
    const struct token *end = first_end;
    while (end < limit && is_separator(end)) {
        const struct token *next = end + 1 + (end[1].kind == T_CONJUNCTION);
        const struct token *item_end =
            next < limit && starts_span(next) ? expression_end(next, limit) : next;
        if (item_end == next)
            break;
        end = item_end;
    }
    bool is_last = end == limit || is_separator(end) || end->kind == T_OTHER ||
                   token_is(end, T_WORD, ROLE_BECAUSE);
    return is_last ? end : first_end;
}

/* The next span from `t`, which is empty if there is none before `limit`. */
static struct span next_span(const struct token *t, const struct token *limit)
{
    for (; t < limit; t++) {
        const struct token *end = starts_span(t) ? expression_end(t, limit) : t;
        if (end > t)
            return (struct span){t, list_end(end, limit)};
        /* Brackets that never balance are not tried again from each of them. */
        while (t->kind == T_OPEN && t + 1 < limit && t[1].kind == T_OPEN)
            t++;
    }
    return (struct span){limit, limit};
}

/* Whether more of a sum follows, as after the 3 of "3 red apples + 4 green apples = 7". */
static bool is_operand(struct span span, const struct token *limit)
{
    const struct token *t = span.end;
    while (t < limit && t < span.end + MAX_WORDS_IN_SUM && token_is_word(t))
        t++;
    return t > span.end && t < limit && token_is_operator(t) && token_starts_value(t + 1);
}

static bool is_circumstance(struct span span)
{
    const struct token *before = span.first - 1, *last = span.end - 1;
    int64_t dimension = last->kind == T_UNIT ? vocabulary_unit(last->code)->dimension : 0;
    bool is_time = dimension == DIM_TIME || dimension == DIM_MONTHS;
    bool is_ordinal =
        span.end->kind == T_WORD && !span.end->spaced && g_ascii_isalpha(span.end->text[0]);
    return token_is(before, T_WORD, ROLE_KNOWN) || token_is(before, T_WORD, ROLE_NOT) ||
           is_ordinal || (token_is(before, T_WORD, ROLE_DURING) && is_time);
}

static enum rank rank_of(struct span span, bool in_remark, const struct token *limit)
{
    bool has_value = false;
    for (const struct token *t = span.first; t < span.end; t++)
        has_value |= token_starts_value(t) && t->kind != T_LETTER && t->kind != T_OPEN;
    if (!has_value)
        return span.first->formula || span.first->bold || span.first->quoted ? RANK_LETTER
                                                                             : RANK_NONE;
    if (in_remark || is_circumstance(span) || is_operand(span, limit))
        return RANK_ASIDE;
    return span.first->bold ? RANK_BOLD : RANK_PLAIN;
}

/* The last span of the best rank in a sentence. */
static enum rank best_span(const struct token *t, const struct token *limit, struct span *best)
{
    enum rank best_rank = RANK_NONE;
    int brackets = 0;
    while (t < limit) {
        struct span span = next_span(t, limit);
        for (; t < span.first; t++)
            brackets += (t->kind == T_OPEN) - (t->kind == T_CLOSE);
        if (span.first == limit)
            break;
        /* A working in brackets after the result: "12 apples (3 * 4)". */
        bool is_gloss = token_is(span.first, T_OPEN, '(') && !span.first->formula &&
                        best_rank >= RANK_PLAIN && span.first - best->end <= 2 &&
                        !token_is(span.first - 1, T_WORD, ROLE_SHORT);
        enum rank rank = rank_of(span, brackets > 0 || is_gloss, limit);
        if (rank != RANK_NONE && rank >= best_rank) {
            *best = span;
            best_rank = rank;
        }
        t = span.end;
    }
    return best_rank;
}

static const struct token *sentence_end(const struct token *t)
{
    while (!ends_sentence(t))
        t++;
    return t;
}

/* Of "3 + 4 = 7" only the 7 is the answer. */
static struct span without_working(struct span span)
{
    struct span result = span;
    for (const struct token *t = span.first; t < span.end; t++) {
        if (t->kind == T_LETTER || is_separator(t))
            return span;
        if (token_is(t, T_RELATION, REL_EQ) && t + 1 < span.end)
            result.first = t + 1;
    }
    return result;
}

static char *spell(const char *source, struct span span)
{
    span = without_working(span);
    GString *text = g_string_new(NULL);
    int done = 0; /* one character, such as ½, may be several tokens */
    for (const struct token *t = span.first; t < span.end; t++) {
        if (t->spaced && t > span.first && t->start >= done)
            g_string_append_c(text, ' ');
        int start = MAX(t->start, done);
        done = MAX(t->end, done);
        g_string_append_len(text, source + start, done - start);
    }
    return g_string_free(text, FALSE);
}

/* A stated answer that is words: "Tuesday", "twelve", "no". */
static struct span leading_words(const struct token *first, const struct token *limit)
{
    const struct token *end = first;
    while (end < limit && end->kind != T_COMMA && end->kind != T_OTHER && end->kind != T_COLON &&
           !token_is(end, T_WORD, ROLE_BECAUSE))
        end++;
    for (const struct token *t = end; t > first; t--)
        if (vocabulary_spelled_number(first, (int)(t - first)) >= 0 && (t == end || t->spaced))
            return (struct span){first, t};
    bool fits = end - first <= MAX_WORDS_IN_ANSWER && end->kind != T_COLON &&
                !token_is(first, T_WORD, ROLE_NOT);
    return (struct span){first, fits ? end : first};
}

char *span_after_phrase(const char *text, size_t length, unsigned readings, bool direct)
{
    g_auto(token_list) tokens = tokens_read(text, length, readings);
    const struct token *first = tokens.at;
    while (first->kind == T_COLON || first->kind == T_NEWLINE || first->kind == T_OTHER ||
           first->kind == T_COMMA || (first->kind == T_RELATION && first->code <= REL_ABOUT))
        first++;
    const struct token *limit = sentence_end(first);
    if (token_is(first, T_WORD, ROLE_NOT) || (limit->kind == T_STOP && limit->text[0] == '?'))
        return NULL;

    struct span span = next_span(first + token_is(first, T_WORD, ROLE_OPTION), limit);
    bool at_once = span.first < limit && span.first <= first + token_is(first, T_WORD, ROLE_OPTION);
    bool is_subject =
        rank_of(span, false, limit) <= RANK_LETTER && token_is(span.end, T_WORD, ROLE_SHORT);
    if (at_once && !is_subject && !is_operand(span, limit))
        return spell(text, span);
    if (direct)
        return NULL;

    for (const struct token *t = first; t < limit; t++)
        if (token_is(t, T_WORD, ROLE_BECAUSE))
            limit = t;
    bool is_spelled = vocabulary_spelled_number(first, 1) >= 0 && first + 1 == limit;
    if (is_spelled || best_span(first, limit, &span) == RANK_NONE)
        span = leading_words(first, limit);
    return span.end > span.first ? spell(text, span) : NULL;
}

char *span_last(const char *text, size_t length, unsigned readings)
{
    g_auto(token_list) tokens = tokens_read(text, length, readings);
    struct span best = {0};
    enum rank best_rank = RANK_NONE;
    for (const struct token *t = tokens.at; t->kind != T_END;) {
        const struct token *limit = sentence_end(t);
        struct span span;
        enum rank rank = best_span(t, limit, &span);
        if (rank != RANK_NONE && token_is(t, T_WORD, ROLE_CHECK))
            rank = RANK_LETTER;
        if (rank > RANK_LETTER || (rank == RANK_LETTER && best_rank <= RANK_LETTER)) {
            best = span;
            best_rank = rank;
        }
        t = limit + (limit->kind != T_END);
    }
    return best_rank == RANK_NONE ? NULL : spell(text, best);
}

char *span_leading_unit(const char *text, size_t length, unsigned readings)
{
    g_auto(token_list) tokens = tokens_read(text, length, readings);
    const struct token *end = tokens.at;
    while (continues_unit(end) && end->kind != T_SCALE)
        end++;
    /* An exponent would change the unit, and "square" may be followed by anything. */
    bool is_whole = end > tokens.at && end[-1].kind == T_UNIT && !token_is_operator(end) &&
                    !is_unit_letter(end - 1);
    return is_whole ? spell(text, (struct span){tokens.at, end}) : NULL;
}

bool span_is_bare(const token_list *tokens)
{
    bool after_words = false, after_break = false;
    for (const struct token *t = tokens->at; t->kind != T_END; t++) {
        bool is_value = token_starts_value(t) && !t->quoted;
        if (after_break && t->kind != T_NEWLINE && t->kind != T_STOP)
            return false;
        if (is_value && after_words)
            return false;
        after_words |= t->kind == T_WORD && !t->quoted && !t->formula && !continues_unit(t) &&
                       t->text[0] != '\\';
        after_break |= t > tokens->at &&
                       (t->kind == T_NEWLINE || (t->kind == T_STOP && t - tokens->at > 1 &&
                                                 t[-1].kind != T_STOP && t[1].kind != T_STOP));
    }
    return true;
}
