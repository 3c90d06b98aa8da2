#include "math/span.h"

#include "math/spelled.h"
#include "math/vocabulary.h"

enum { MAX_WORDS_IN_SUM = 4, MAX_WORDS_IN_ANSWER = 8 };

struct span {
    const struct token *first, *end;
    const struct token *resume; /* where to look for the next, so that no token is read often */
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
           (token_reads(t, "!") && !t->formula && !token_is_operator(t + 1) &&
            t[1].kind != T_CLOSE);
}

/* "because", or the "as" of "9, as 3 is too small". */
static bool starts_remark(const struct token *t)
{
    return token_is(t, T_WORD, ROLE_BECAUSE) || (t[-1].kind == T_COMMA && token_reads(t, "as"));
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
    return (token_starts_value(t) && !in_name) ||
           ((t->quoted || (t->bold && !t[-1].bold && t[1].kind == T_STOP)) && token_is_word(t));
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
    if (token_is_separator(t) || t->kind == T_CLOSE)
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
        return vocabulary_is_smaller_part(last, t);
    if (t->kind == T_NUMBER && t->spaced)
        return last->kind == T_NUMBER && token_is(t + 1, T_PRODUCT, '/') && !t[1].spaced;
    return !t->spaced || (t->kind != T_LETTER && t->kind != T_OPEN && t->kind != T_CURRENCY &&
                          t->formula == last->formula);
}

/* The expression that starts at `first`, cut back to where its brackets last balanced. */
static struct span expression(const struct token *first, const struct token *limit)
{
    const struct token *t = first, *end = first, *last_open = NULL;
    for (int depth = 0; t < limit && (t == first || continues(t, depth)); t++) {
        bool opens = t->kind == T_OPEN || t->kind == T_MATRIX;
        depth += opens - (t->kind == T_CLOSE || t->kind == T_MATRIX_END);
        last_open = opens ? t : last_open;
        bool can_end =
            token_ends_value(t) || token_is_word(t) || t->kind == T_BANG || t->kind == T_BAR;
        if (can_end && (depth <= 0 || t->formula))
            end = t + 1;
    }
    return (struct span){first, end, end > first ? end : last_open ? last_open + 1 : t};
}

/* "3, 5 and 7" is one answer if nothing follows it; in "17, 3 more than before" it is 17. */
static struct span with_list(struct span head, const struct token *limit)
{
    struct span item = head;
    while (item.end < limit && token_is_separator(item.end)) {
        const struct token *t = item.end + 1 + (item.end[1].kind == T_CONJUNCTION);
        struct span next = t < limit && starts_span(t) ? expression(t, limit) : (struct span){0};
        if (next.end == next.first)
            break;
        item = next;
    }
    const struct token *end = item.end;
    if (end == limit || token_is_separator(end) || end->kind == T_OTHER ||
        token_is(end, T_WORD, ROLE_BECAUSE))
        return (struct span){head.first, end, end};
    return (struct span){head.first, head.end, MAX(head.end, item.first)};
}

/* The next span from `t`, which is empty if there is none before `limit`. */
static struct span next_span(const struct token *t, const struct token *limit)
{
    while (t < limit) {
        struct span span = starts_span(t) ? expression(t, limit) : (struct span){t, t, t + 1};
        if (span.end > t)
            return with_list(span, limit);
        t = span.resume;
    }
    return (struct span){limit, limit, limit};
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
    int64_t dimension = vocabulary_dimension(last);
    bool is_year = last == span.first && last->end - last->start == 4 && last->length == 4 &&
                   strchr("12", last->text[0]) && !token_is_word(span.end) &&
                   token_reads(before, "in");
    bool is_time = dimension == DIM_TIME || dimension == DIM_MONTHS || is_year;
    bool is_ordinal =
        span.end->kind == T_WORD && !span.end->spaced && g_ascii_isalpha(span.end->text[0]);
    return token_is(before, T_WORD, ROLE_KNOWN) || is_ordinal ||
           (token_is(before, T_WORD, ROLE_DURING) && is_time);
}

/* "(C)" or "option C". */
static bool is_option(struct span span)
{
    bool is_bracketed = token_is(span.first, T_OPEN, '(');
    const struct token *letter = span.first + is_bracketed;
    return letter->kind == T_LETTER && letter->code >= 'A' && letter->code <= 'E' &&
           letter + 1 + is_bracketed == span.end &&
           (is_bracketed || token_is(letter - 1, T_WORD, ROLE_OPTION));
}

static bool has_equals(struct span span)
{
    for (const struct token *t = span.first; t < span.end; t++)
        if (token_is(t, T_RELATION, REL_EQ))
            return true;
    return false;
}

static enum rank rank_of(struct span span, bool in_remark, const struct token *limit)
{
    bool is_reference = token_is(span.first - 1, T_WORD, ROLE_PART) && span.end == span.first + 1;
    if (token_is(span.first - 1, T_WORD, ROLE_NOT) || is_reference)
        return RANK_NONE;
    if (span.first->kind == T_EMPTY_SET && !span.first->formula) /* "the other has no solution" */
        return RANK_LETTER;
    bool has_value = false;
    for (const struct token *t = span.first; t < span.end; t++)
        has_value |= (token_starts_value(t) && t->kind != T_LETTER && t->kind != T_OPEN) ||
                     (t->formula && token_is_operator(t) && t->kind != T_SUBSCRIPT);
    if (!has_value && !is_option(span))
        return span.first->formula || span.first->bold || span.first->quoted ? RANK_LETTER
                                                                             : RANK_NONE;
    if (in_remark || (is_circumstance(span) && !has_equals(span)) || is_operand(span, limit))
        return RANK_ASIDE;
    return span.first->bold ? RANK_BOLD : RANK_PLAIN;
}

/* A working in brackets after the result: "12 apples (3 * 4)". */
static bool is_gloss(struct span span, struct span result)
{
    return token_is(span.first, T_OPEN, '(') && !span.first->formula &&
           span.first - result.end <= 2 && !token_is(span.first - 1, T_WORD, ROLE_SHORT);
}

/* What the words so far make of the rest of their clause. */
struct clause {
    int brackets;
    bool has_candidate; /* a span that could be the result */
    bool has_price;     /* and one that is money */
    bool has_sum;       /* what follows a sum describes it: "40 / 10 = 4 packs of 10" */
    bool is_remark;
};

/* Whether `t` starts the terms on which a result holds, as in "48 cm when the side is 12 cm",
 * "$90 for 5 tickets" or "120 ways to arrange 5 books". */
static bool starts_terms(const struct token *t, const struct clause *clause)
{
    if (token_reads(t, "for"))
        return clause->has_price && t[1].kind == T_NUMBER;
    return token_is(t, T_WORD, ROLE_WHEN) || token_reads(t, "if") || token_reads(t, "after") ||
           (token_is(t, T_WORD, ROLE_PER) && t[1].kind == T_NUMBER) ||
           (token_reads(t, "to") && t[1].kind == T_WORD && t[2].kind == T_NUMBER);
}

static void follow_clause(struct clause *clause, const struct token *t)
{
    clause->brackets += (t->kind == T_OPEN) - (t->kind == T_CLOSE);
    clause->is_remark |= starts_remark(t) || (clause->has_candidate && starts_terms(t, clause));
    bool ends = t->kind == T_COMMA && !(clause->is_remark && t[1].kind == T_CONJUNCTION);
    bool concludes = token_is(t, T_WORD, ROLE_THEN) && !token_reads(t - 1, "after");
    if (ends || concludes || t->kind == T_SEMICOLON || token_is(t, T_WORD, ROLE_TOTAL))
        *clause = (struct clause){.brackets = clause->brackets};
    if (token_reads(t, "is") && t[1].formula && !t->formula) /* the x for which $x^2 = 4$ is $2$ */
        clause->has_sum = false;
}

/* The last span of the best rank in a sentence. */
static enum rank best_span(const struct token *t, const struct token *limit, struct span *best)
{
    enum rank best_rank = RANK_NONE;
    struct clause clause = {0};
    while (t < limit) {
        struct span span = next_span(t, limit);
        for (; t < span.first; t++) {
            follow_clause(&clause, t);
            if (token_reads(t, "so") &&
                best_rank == RANK_PLAIN) /* a conclusion beats its grounds */
                best_rank = RANK_ASIDE;
        }
        if (span.first == limit)
            break;
        bool is_sum = has_equals(span) || token_is(span.first - 1, T_RELATION, REL_EQ);
        bool is_remark = clause.brackets > 0 || clause.is_remark || (clause.has_sum && !is_sum) ||
                         (best_rank >= RANK_PLAIN && is_gloss(span, *best));
        enum rank rank = rank_of(span, is_remark, limit);
        if (rank != RANK_NONE && rank >= best_rank) {
            *best = span;
            best_rank = rank;
        }
        if (rank >= RANK_PLAIN) {
            clause.has_candidate = true;
            clause.has_price |= span.first->kind == T_CURRENCY;
            clause.has_sum |= is_sum;
        }
        t = span.resume;
    }
    return best_rank;
}

static const struct token *sentence_end(const struct token *t)
{
    while (!ends_sentence(t))
        t++;
    return t;
}

/* Of "2x &= 14 \\ x &= 7" only the last row is the answer, but "x &= 1 \\ y &= 2" has two parts. */
static const struct token *last_row(struct span span)
{
    const struct token *row = span.first;
    for (const struct token *t = row; t + 1 < span.end; t++) {
        bool is_next_unknown = row->kind == T_LETTER && row[1].kind == T_RELATION &&
                               t[1].kind == T_LETTER && t[1].code != row->code;
        if ((t->kind == T_COMMA && t->text[0] == '\\' && !is_next_unknown) || t->kind == T_IMPLIES)
            row = t + 1;
    }
    return row;
}

/* Of "3 + 4 = 7" only the 7 is the answer. */
static const struct token *after_working(const struct token *first, const struct token *end)
{
    const struct token *result = first;
    for (const struct token *t = first; t < end; t++) {
        if (t->kind == T_LETTER || token_is_separator(t))
            return first;
        if (token_is(t, T_RELATION, REL_EQ) && t + 1 < end)
            result = t + 1;
    }
    return result;
}

static char *spell(const char *source, struct span span)
{
    span.first = after_working(last_row(span), span.end);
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
    const struct token *t = first + spelled_number(first).count;
    bool is_labelled =
        token_is_word(t) && !token_is(t, T_WORD, ROLE_OPERATION) && (t->spaced || t + 1 == end);
    if (t > first && (t == end || is_labelled))
        return (struct span){first, t, t};
    bool fits = end - first <= MAX_WORDS_IN_ANSWER && end->kind != T_COLON &&
                !token_is(first, T_WORD, ROLE_NOT);
    return (struct span){first, fits ? end : first, end};
}

/* Whether the span is what a later result is about: the 3 of "3 pens cost $6". */
static bool comes_to_more(struct span span, const struct token *limit)
{
    bool after_verb = false;
    const struct token *t = span.end;
    for (; t < limit && token_is_word(t); t++)
        after_verb |= token_is(t, T_WORD, ROLE_COMES_TO);
    return after_verb && t < limit && token_starts_value(t);
}

char *span_after_phrase(const char *text, size_t length, unsigned readings, size_t *sentence_length)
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
    bool is_subject = comes_to_more(span, limit) || (rank_of(span, false, limit) <= RANK_LETTER &&
                                                     token_is(span.end, T_WORD, ROLE_SHORT));
    bool is_working = is_operand(span, limit) || after_working(span.first, span.end) > span.first;
    bool is_taken_back = false;
    for (const struct token *t = first; t->kind != T_END; t++)
        is_taken_back |= token_is(t, T_WORD, ROLE_WAIT) && t[1].kind == T_COMMA;
    bool is_numbering = first[-1].kind == T_NEWLINE && first->kind == T_NUMBER &&
                        first->length == 1 && limit == first + 1 && limit->kind == T_STOP &&
                        limit[1].kind != T_END;
    if (is_numbering || is_taken_back)
        return NULL;
    if (at_once && !is_subject && !is_working)
        return spell(text, span);
    *sentence_length = limit->kind == T_END ? length : (size_t)limit->end;

    for (const struct token *t = first + 1; t < limit; t++)
        if (token_is(t, T_WORD, ROLE_BECAUSE))
            limit = t;
    bool is_spelled = first + spelled_number(first).count == limit;
    if (is_spelled || best_span(first, limit, &span) == RANK_NONE)
        span = leading_words(first, limit);
    return span.end > span.first ? spell(text, span) : NULL;
}

bool span_has_working(const char *text, size_t length, unsigned readings)
{
    g_auto(token_list) tokens = tokens_read(text, length, readings);
    bool concludes = false;
    for (const struct token *t = tokens.at; t->kind != T_END && !token_is(t, T_WORD, ROLE_CHECK);
         t++) {
        concludes |= token_is(t, T_WORD, ROLE_THEN) || token_is(t, T_RELATION, REL_EQ);
        if (concludes && t->kind == T_NUMBER)
            return true;
    }
    return false;
}

char *span_last(const char *text, size_t length, unsigned readings, bool *weak)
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
    *weak = best_rank <= RANK_LETTER;
    return best_rank == RANK_NONE ? NULL : spell(text, best);
}

char *span_leading_unit(const char *text, size_t length, unsigned readings)
{
    g_auto(token_list) tokens = tokens_read(text, length, readings);
    const struct token *end = tokens.at;
    while (continues_unit(end) && end->kind != T_SCALE)
        end++;
    /* An exponent would change the unit, and "square" may be followed by anything. */
    bool is_whole =
        end > tokens.at && end[-1].kind == T_UNIT && !token_is_operator(end) && end[-1].length > 1;
    return is_whole ? spell(text, (struct span){tokens.at, end, end}) : NULL;
}

bool span_is_bare(const token_list *tokens)
{
    bool after_words = false, after_break = false;
    for (const struct token *t = tokens->at; t->kind != T_END; t++) {
        bool is_value = token_starts_value(t) && !t->quoted;
        if (after_break && t->kind != T_NEWLINE && t->kind != T_STOP)
            return false;
        if (after_words && (is_value || (t->bold && !t[-1].bold)))
            return false;
        bool is_row_break = t->kind == T_COMMA && t->text[0] == '\\';
        bool is_remark = token_is_separator(t) && t[1].kind == T_WORD && !t[1].quoted &&
                         !t[1].formula && t[1].text[0] != '\\' && token_starts_value(tokens->at);
        if (is_row_break || is_remark)
            return false;
        after_words |= t->kind == T_WORD && !t->quoted && !t->formula && !continues_unit(t) &&
                       t->text[0] != '\\';
        after_break |= t > tokens->at &&
                       (t->kind == T_NEWLINE || (t->kind == T_STOP && t - tokens->at > 1 &&
                                                 t[-1].kind != T_STOP && t[1].kind != T_STOP));
    }
    return true;
}
