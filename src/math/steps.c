/* Checking the arithmetic of a worked solution.
 *
 * At each "=", the sum before it and the result after it are cut out of their sentence and given
 * to the parser of answers, which takes words after a number as its label. A step is false only if
 * no fair reading makes it true: calling a sound step false misleads more than missing one. */
#include "math/steps.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "math/evaluate.h"
#include "math/find.h"
#include "math/parse.h"
#include "math/side.h"
#include "math/vocabulary.h"

enum {
    MAX_SOLUTION_BYTES = 64 * 1024,
    TOKEN_STEPS = 2,        /* the work of cutting and parsing one */
    MAX_JUDGED_PLACES = 10, /* further ones may be the noise of a binary float */
    MAX_RESULT_BYTES = 30,
    LEAST_ROUNDED = 1000, /* a model cannot divide numbers of this size for itself */
};

struct checker {
    budget work;
    GArray *found;
    size_t offset;     /* of the tokens' source in the solution */
    bool drops_scales; /* for the step in hand */
};

/* Whether the token hides a value, or brings rules of its own, so that its sum cannot be judged. */
static bool is_unclear(const struct token *t)
{
    if (t->kind == T_NUMBER) /* 0900 is a time, and 0.111... may not go on as it starts */
        return (t->length == 4 && t->text[0] == '0' && t->text[1] != '.') ||
               t->text[t->length - 1] == ')';
    if (t->kind == T_FUNCTION && t->code <= FN_ATAN) /* in degrees or in radians? */
        return vocabulary_dimension(t + 2 + (t[1].kind == T_OPEN)) != DIM_ANGLE;
    return t->kind == T_LETTER || token_is(t, T_WORD, ROLE_MODULO) ||
           (token_is(t, T_WORD, ROLE_OPERATION) && t[-1].kind == T_NUMBER &&
            t[1].kind != T_PRODUCT) || /* 3 quarters + 2 dimes */
           vocabulary_dimension(t) == DIM_BEFORE_NOON ||
           vocabulary_dimension(t) == DIM_AFTER_NOON;
}

/* The side's tree, or NULL if it has unknowns or is outside the grammar. */
static const struct node *parse_side(struct checker *checker, forest *trees, struct side side)
{
    struct token tokens[MAX_SIDE_TOKENS + 2 * TOKEN_PADDING];
    memset(tokens, 0, TOKEN_PADDING * sizeof *tokens);
    struct token *first = tokens + TOKEN_PADDING, *end = first;
    for (const struct token *t = side.first; (t = side_after_note(t)) < side.end; t++) {
        if (is_unclear(t))
            return NULL;
        bool is_filler =
            token_is(t, T_WORD, ROLE_KNOWN) && end > first && side_is_arithmetic(end - 1);
        if (!is_filler && !(t->kind == T_SCALE && checker->drops_scales))
            *end++ = *t;
    }
    memset(end, 0, TOKEN_PADDING * sizeof *end);
    if (end == first || !budget_spend(&checker->work, TOKEN_STEPS * (end - first)))
        return NULL;
    const struct node *tree = parse_answer(trees, first, (int)(end - first));
    return tree && !tree->has_variable ? tree : NULL;
}

static bool has_operation(struct side side)
{
    for (const struct token *t = side.first; t < side.end; t++)
        if ((side_is_arithmetic(t) && t > side.first &&
             !(t->kind == T_POWER && token_is_word(t - 1))) ||
            (t->kind >= T_FRACTION && t->kind <= T_BINOMIAL) || t->kind == T_BANG)
            return true;
    return false;
}

static bool has_dimension(const struct node *node, int64_t dimension)
{
    bool found = node->kind == N_MEASURE && node->dimension == dimension;
    for (int i = 0; !found && i < node->count; i++)
        found = has_dimension(node->child[i], dimension);
    return found;
}

/* Whether `stated`, written as `result`, is `exact` or a rounding of it. A quotient may also be
 * rounded up or down to a whole number of buses, and an endless decimal may be cut short. */
static bool is_fair(budget *work, const struct node *sum, const value *exact,
                    const struct node *result, const value *stated)
{
    int order;
    if (!value_compare(work, exact, stated, &order) || order == 0)
        return true;
    const struct node *literal = evaluate_literal(result);
    if (!literal)
        return false;
    int places = MIN(evaluate_places(literal), MAX_JUDGED_PLACES);
    bool is_quotient = sum->kind == N_RATIO || (sum->kind == N_ARITHMETIC && sum->code == '/');
    bool is_cut_short = places > 0 && order == value_sign(exact);
    return evaluate_is_near(work, exact, stated, places,
                            is_cut_short || (is_quotient && places == 0) ? 2 : 1);
}

/* The ways in which a solution may mean the units of a step. */
struct unit_reading {
    enum units_as sum, result;
};

static bool holds(budget *work, const struct node *sum, const struct node *result)
{
    static const struct unit_reading readings[] = {
        {UNITS_PERCENT_ONLY, UNITS_IGNORED},      /* 20% * 50 = 10, and 1/4 * 100 = 25% */
        {UNITS_IGNORED, UNITS_IGNORED},           /* 100% - 40% = 60% */
        {UNITS_PERCENT_ONLY, UNITS_PERCENT_ONLY}, /* 1/4 = 25% */
        {UNITS_CONVERTED, UNITS_CONVERTED},       /* 3 * 20 minutes = 1 hour */
    };
    g_auto(value) exact = value_new();
    g_auto(value) stated = value_new();
    g_auto(value) scale = value_new();
    for (size_t i = 0; i < G_N_ELEMENTS(readings); i++) {
        if (!evaluate((struct point){.work = work, .units = readings[i].sum}, sum, &exact) ||
            !evaluate((struct point){.work = work}, result, &stated) ||
            !evaluate((struct point){.work = work, .units = readings[i].result}, result, &scale))
            return true;
        /* Rounding is judged in the result's own unit. */
        if (value_sign(&stated) != 0 && !(value_combine(work, &scale, '/', &stated) &&
                                          value_combine(work, &exact, '/', &scale)))
            return true;
        if (is_fair(work, sum, &exact, result, &stated))
            return true;
    }
    return false;
}

/* "4 * 30 = 2 hours" counts in minutes without saying so, and "8 * 25 = $2" in cents. */
static bool holds_in_smaller_unit(budget *work, forest *trees, const struct node *sum,
                                  const struct node *result)
{
    int64_t dimension = result->measure ? result->measure->dimension : 0;
    if ((dimension != DIM_TIME && dimension != DIM_DOLLARS) || has_dimension(sum, dimension))
        return false;
    const struct node *smaller =
        node_arithmetic(trees, '*', result, node_integer(trees, dimension == DIM_TIME ? 60 : 100));
    return !smaller || holds(work, sum, smaller);
}

/* "80 + 10% = 88" adds a tenth of 80, which no reading of the units gives. */
static bool adds_percentage(const struct node *sum)
{
    return sum->kind == N_ARITHMETIC && (sum->code == '+' || sum->code == '-') &&
           sum->child[1]->kind == N_MEASURE && sum->child[1]->dimension == DIM_PERCENT &&
           !has_dimension(sum->child[0], DIM_PERCENT);
}

/* The dimension of a sum's value, or 0 if it has none or its terms disagree. */
static int64_t dimension_of(const struct node *node)
{
    if (node->kind != N_ARITHMETIC)
        return node->dimension;
    int64_t left = dimension_of(node->child[0]), right = dimension_of(node->child[1]);
    if (node->code == '*' || node->code == '/')
        return node->code == '*' ? left + right : left - right;
    return left == right ? left : 0;
}

/* Whether a sum is a share, as in "12 / 48 = 30%", rather than one already multiplied by 100. */
static bool is_share(budget *work, const struct node *sum)
{
    g_auto(value) share = value_new();
    g_auto(value) most = value_new();
    value_set_fraction(&most, 2, 1);
    int order;
    return evaluate((struct point){.work = work}, sum, &share) &&
           value_compare(work, &share, &most, &order) && order < 0;
}

/* The right result, in the unit of the stated one if the sum converts to that. */
static char *right_result(budget *work, const struct node *sum, const struct node *result)
{
    const struct node *measure = result->measure;
    bool converts = measure && ((measure->dimension && dimension_of(sum) == measure->dimension) ||
                                (measure->dimension == DIM_PERCENT && is_share(work, sum)));
    struct point point = {.work = work, .units = converts ? UNITS_CONVERTED : UNITS_PERCENT_ONLY};
    g_auto(value) exact = value_new();
    g_auto(value) size = value_new();
    if (!evaluate(point, sum, &exact))
        return NULL;
    if (converts &&
        !(evaluate(point, measure->child[1], &size) && value_combine(work, &exact, '/', &size)))
        return NULL;
    return value_format(work, &exact);
}

static bool ends_sentence(const struct token *t)
{
    return t->kind == T_END || t->kind == T_STOP || t->kind == T_NEWLINE;
}

static bool is_qualified(const struct token *end)
{
    for (const struct token *t = end; t < end + TOKEN_PADDING && !ends_sentence(t); t++)
        if (token_is(t, T_WORD, ROLE_MODULO))
            return true;
    return token_reads(end, "?") ||
           (end->kind == T_COLON && !end[1].spaced && end[1].kind == T_NUMBER);
}

static bool has_scale(struct side side)
{
    for (const struct token *t = side.first; t < side.end; t++)
        if (t->kind == T_SCALE)
            return true;
    return false;
}

/* "1/4 = 15" says what a quarter of something is. */
static bool names_a_share(struct side left, struct side right)
{
    const struct token *t = left.first, *result = side_after_note(right.first);
    result += result->kind == T_CURRENCY;
    bool is_fraction = t->kind == T_NUMBER && token_is(t + 1, T_PRODUCT, '/') &&
                       t[2].kind == T_NUMBER && !t[1].spaced &&
                       (t + 3 == left.end || (t + 4 == left.end && token_is_word(t + 3)));
    return is_fraction && t->length == 1 && t[2].length == 1 && t->text[0] < t[2].text[0] &&
           result->kind == T_NUMBER && result->text[0] > '0' && !token_is_unit_sign(result + 1) &&
           !side_is_arithmetic(result + 1);
}

/* The right result of "left = right", or NULL if it holds or cannot be judged. */
static char *correction(struct checker *checker, struct side left, struct side right)
{
    g_auto(forest) trees = {0};
    const struct node *sum = parse_side(checker, &trees, left);
    const struct node *result = sum ? parse_side(checker, &trees, right) : NULL;
    if (!result || adds_percentage(sum) || holds(&checker->work, sum, result) ||
        holds_in_smaller_unit(&checker->work, &trees, sum, result))
        return NULL;

    /* A running total: 3 + 4 = 7 * 2 = 14. */
    struct side head = side_after(right.first, false);
    const struct node *total = head.end < right.end ? parse_side(checker, &trees, head) : NULL;
    return total && holds(&checker->work, sum, total) ? NULL
                                                      : right_result(&checker->work, sum, result);
}

static void check_step(struct checker *checker, const struct token *equals)
{
    struct side left = side_before(equals);
    if (!has_operation(left))
        return;
    struct side right = side_after(equals + 1, true);
    if (is_qualified(right.end) || names_a_share(left, right))
        return;

    checker->drops_scales = false;
    char *right_value = correction(checker, left, right);
    if (right_value && has_scale(right) && !has_scale(left)) { /* 32 / 2 = $16 million */
        g_free(right_value);
        checker->drops_scales = true;
        right_value = correction(checker, left, right);
    }
    size_t offset = checker->offset;
    ponder_false_step step = {offset + left.first->start, offset + right.first->start,
                              offset + right.end[-1].end, right_value};
    if (right_value)
        g_array_append_val(checker->found, step);
}

/* Checks the sentence at `first`, and returns its end. */
static const struct token *check_sentence(struct checker *checker, const struct token *first)
{
    const struct token *end = first;
    bool is_meant = true;
    for (; !ends_sentence(end); end++)
        is_meant &= !token_is(end, T_WORD, ROLE_UNMEANT);
    for (const struct token *t = first; is_meant && t < end && checker->work.left >= 0; t++)
        if (token_is(t, T_RELATION, REL_EQ))
            check_step(checker, t);
    return end;
}

/* ---- Working out a sum ---- */

static int64_t unit_dimension(const struct token *t)
{
    struct token unit = {.kind = t->kind == T_CURRENCY ? T_UNIT : t->kind, .code = t->code};
    return vocabulary_dimension(&unit);
}

/* Whether the side has two units of one kind, as in "2 hours + 30 minutes" or "50 cents + $2". */
static bool mixes_units(struct side side)
{
    for (const struct token *a = side.first; a < side.end; a++)
        for (const struct token *b = side.first; unit_dimension(a) && b < a; b++)
            if (unit_dimension(a) == unit_dimension(b) && a->code != b->code)
                return true;
    return false;
}

/* Whether the sum's result can be written only one way. "3/4 =" may start a proportion, and the
 * result of "80 + 10%" or "1/4 * 100%" depends on what is meant. */
static bool is_plain(struct side side, const struct node *sum)
{
    const struct token *t = side.first;
    bool is_fraction = side.end - t == 3 && token_is(t + 1, T_PRODUCT, '/') && !t[1].spaced &&
                       t[0].length <= t[2].length;
    bool takes_share =
        sum->kind == N_ARITHMETIC && sum->code == '*' && !token_reads(side.end - 2, "100");
    return !is_fraction && !has_scale(side) && !mixes_units(side) &&
           (takes_share || !has_dimension(sum, DIM_PERCENT));
}

/* A value as a solution would write it, or NULL if that depends on the story: 25 / 6 may be 4.17
 * litres or 5 buses. */
static char *write_value(budget *work, const struct node *node)
{
    g_auto(value) exact = value_new();
    if (!evaluate((struct point){.work = work, .units = UNITS_PERCENT_ONLY}, node, &exact) ||
        !exact.exact)
        return NULL;
    g_autofree char *text = value_format(work, &exact);
    if (!text || strlen(text) > MAX_RESULT_BYTES)
        return NULL;
    double near = mpq_get_d(exact.rational);
    if (!strchr(text, '/') || fabs(near) < 1)
        return g_steal_pointer(&text);
    char decimal[G_ASCII_DTOSTR_BUF_SIZE];
    return fabs(near) < LEAST_ROUNDED
               ? NULL
               : g_strdup(g_ascii_formatd(decimal, sizeof decimal, "%.4f", near));
}

/* 1 for a sum or a difference, 2 for a product or a quotient, and otherwise 0. */
static int precedence(const struct node *node)
{
    if (node->kind != N_ARITHMETIC || !strchr("+-*/", (int)node->code))
        return 0;
    return node->code == '+' || node->code == '-' ? 1 : 2;
}

/* Writes "25 - 5" for 50 / 2 - 5. A model expects that stage, and would take a bare 20 for its
 * first term. Returns the number of terms that were worked out, or -1 if one could not be. */
static int write_terms(budget *work, const struct node *node, int level, GString *text)
{
    if (precedence(node) != level) {
        g_autofree char *term = write_value(work, node);
        if (!term || strchr(term, '/'))
            return -1;
        g_string_append_printf(text, *term == '-' ? " (%s)" : " %s", term);
        return node->kind == N_ARITHMETIC;
    }
    int left = write_terms(work, node->child[0], level, text);
    g_string_append_printf(text, " %c", (int)node->code);
    int right = write_terms(work, node->child[1], -1, text);
    return left < 0 || right < 0 ? -1 : left + right;
}

static char *work_out(struct checker *checker, struct side side)
{
    g_auto(forest) trees = {0};
    const struct node *sum = has_operation(side) ? parse_side(checker, &trees, side) : NULL;
    g_autofree char *result = sum && is_plain(side, sum) ? write_value(&checker->work, sum) : NULL;
    if (!result)
        return NULL;
    g_autoptr(GString) terms = g_string_new(NULL);
    bool has_stage =
        precedence(sum) && write_terms(&checker->work, sum, precedence(sum), terms) > 0;
    return has_stage ? g_strconcat(terms->str, " = ", result, NULL)
                     : g_strconcat(" ", result, NULL);
}

char *steps_calculate(const char *text)
{
    const char *line = strrchr(text, '\n');
    line = line ? line + 1 : text;
    size_t length = strlen(line);
    if (!g_str_has_suffix(line, "=") || length > MAX_SOLUTION_BYTES)
        return NULL;
    unsigned readings = tokens_prose_readings(line, length);
    g_auto(token_list) tokens = tokens_read(line, length, readings);
    side_recast(&tokens, line, readings);
    const struct token *end = tokens.at;
    for (; end->kind != T_END; end++)
        if (token_is(end, T_WORD, ROLE_UNMEANT) || token_is(end, T_WORD, ROLE_MODULO))
            return NULL;
    if (!token_is(end - 1, T_RELATION, REL_EQ))
        return NULL;

    struct checker checker = {.work = budget_new()};
    char *result = work_out(&checker, side_before(end - 1));
    budget_clear(&checker.work);
    return result;
}

ponder_false_steps *ponder_false_steps_find(const char *solution, ponder_error *err)
{
    g_autofree char *visible = find_visible_text(solution);
    size_t skipped = visible ? strspn(visible, " ") : 0;
    if (!visible || strlen(visible + skipped) > MAX_SOLUTION_BYTES) {
        error_set(err, PONDER_ERROR_INPUT, "the solution is longer than %d bytes",
                  MAX_SOLUTION_BYTES);
        return NULL;
    }
    const char *text = visible + skipped;
    size_t length = strlen(text);
    unsigned readings = tokens_prose_readings(text, length);
    g_auto(token_list) tokens = tokens_read(text, length, readings);
    side_recast(&tokens, text, readings);

    struct checker checker = {.work = budget_new(),
                              .found = g_array_new(FALSE, FALSE, sizeof(ponder_false_step)),
                              .offset = skipped};
    for (const struct token *t = tokens.at; t->kind != T_END;)
        t = check_sentence(&checker, t) + 1;
    budget_clear(&checker.work);

    ponder_false_steps *steps = g_new(ponder_false_steps, 1);
    steps->count = checker.found->len;
    steps->items = (ponder_false_step *)g_array_free(checker.found, FALSE);
    if (checker.work.left >= 0)
        return steps;
    ponder_false_steps_free(steps);
    error_set(err, PONDER_ERROR_INPUT, "the solution has too much arithmetic to work out");
    return NULL;
}

void ponder_false_steps_free(ponder_false_steps *steps)
{
    if (!steps)
        return;
    for (size_t i = 0; i < steps->count; i++)
        g_free(steps->items[i].value);
    g_free(steps->items);
    g_free(steps);
}
