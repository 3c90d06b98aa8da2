/* Telling letters apart: a variable, a product of variables, a unit, a times sign or a word. */
#include "math/lexer.h"
#include "math/spelled.h"

/* Whether the letter is a unit here: "5\text{ m}", "km/h", "20°C", and perhaps "5 m". */
static bool letter_is_unit(struct lexer *lexer, const struct meaning *meaning)
{
    const struct token *last = previous(lexer);
    char letter = *lexer->p;
    if (!meaning || lexer->p[1] == '_' || lexer->p[1] == '(')
        return false;
    if (strchr("CF", letter) && last->kind == T_UNIT)
        return vocabulary_dimension(last) == DIM_ANGLE;
    if (!strchr("mgshlLJW", letter))
        return false;
    if (token_is(last, T_PRODUCT, '/') && token_is_word(last - 1))
        return true;
    if (!token_ends_value(last) || (last->kind == T_LETTER && !lexer->quoted))
        return false;
    if (!lexer->quoted)
        lexer->numerals.ambiguities |= READ_LETTER_UNITS;
    return lexer->quoted || (lexer->numerals.readings & READ_LETTER_UNITS);
}

/* "3 x 4", "3x4" and "3 bags x $4" multiply. */
static bool letter_is_times(const struct lexer *lexer)
{
    const struct token *last = previous(lexer);
    const char *next = after_blanks(lexer->p + 1);
    bool after_value = last->kind == T_NUMBER || last->kind == T_CLOSE || last->kind == T_SCALE ||
                       (lexer->spaced && token_is_word(last));
    bool before_value =
        g_ascii_isdigit(*next) || (*next == '.' && g_ascii_isdigit(next[1])) ||
        (!lexer->formula && *next == '$' && g_ascii_isdigit(next[1 + (next[1] == '.')])) ||
        (!lexer->formula && *next == '(' && lexer->spaced && next > lexer->p + 1);
    return after_value && before_value;
}

/* The power of ten that the letter stands for in "$40k" or "$2M", or 0. */
static int letter_scale(const struct lexer *lexer)
{
    const struct token *last = previous(lexer);
    if (lexer->spaced || last->kind != T_NUMBER || vocabulary_dimension(last - 1) != DIM_DOLLARS)
        return 0;
    return g_ascii_tolower(*lexer->p) == 'k' ? 3 : *lexer->p == 'M' ? 6 : 0;
}

static void read_letter(struct lexer *lexer)
{
    const struct meaning *meaning = vocabulary_find(lexer->p, 1);
    const char *next = after_blanks(lexer->p + 1);
    bool is_article = strchr("aAI", *lexer->p) && !lexer->formula && letters_at(next) > 1;
    bool is_label = lexer->quoted && previous(lexer)->kind == T_NUMBER &&
                    !strchr("ei", *lexer->p) && (lexer->spaced || g_ascii_isupper(*lexer->p));
    if (g_ascii_tolower(*lexer->p) == 'x' && letter_is_times(lexer))
        lexer_emit(lexer, T_PRODUCT, '*', 1);
    else if (letter_scale(lexer))
        lexer_emit(lexer, T_SCALE, letter_scale(lexer), 1);
    else if (letter_is_unit(lexer, meaning))
        lexer_emit_meaning(lexer, meaning, 1);
    else if (is_article || is_label)
        lexer_emit(lexer, T_WORD, ROLE_NONE, 1);
    else
        lexer_emit(lexer, T_LETTER, *lexer->p, 1);
}

/* Whether a run of letters is a product of variables, such as "xy", "abc" or the "by" of ax+by. */
static bool is_product(const struct lexer *lexer, size_t length, const struct meaning *meaning)
{
    const struct token *last = previous(lexer);
    const char *p = lexer->p;
    bool glued = !lexer->spaced && token_ends_value(last) && last->formula == lexer->formula;
    if (lexer->quoted)
        return false;
    if (meaning) {
        bool is_short = length == 2 && meaning->kind == T_WORD && meaning->code != ROLE_NONE;
        bool in_sum = token_is_operator(last) && last[-1].kind != T_NEWLINE &&
                      letters_at(after_blanks(p + 2)) < 2;
        return is_short && ((glued && meaning->code == ROLE_SHORT) || in_sum);
    }
    if (length == 2)
        return true;
    bool ascending = true;
    for (size_t i = 1; i < length; i++)
        ascending &= p[i] > p[i - 1] && !strchr("aeiou", p[i]);
    return length <= 4 && g_ascii_islower(*p) &&
           ((glued && length == 3) || (ascending && (p[1] == p[0] + 1 || lexer->formula)));
}

/* The length of a word in the Latin alphabet, with its "'s" or "-shirt", or of "p.m". */
static size_t word_length(const struct lexer *lexer)
{
    const char *p = lexer->p;
    size_t length = letters_at(p);
    if (length == 1 && p[1] == '.' && g_ascii_tolower(p[2]) == 'm' && !g_ascii_isalpha(p[3]))
        return 3;
    while (!lexer->formula && (p[length] == '\'' || p[length] == '-')) {
        size_t more = letters_at(p + length + 1);
        if (more == 0 ||
            (p[length] == '-' && (more < 3 || vocabulary_find(p + length + 1, more)) && length < 3))
            break;
        if (p[length] == '-' && spelled_is_number_word(p + length + 1, more))
            break; /* "twenty-one" and "two-thirds" are two words */
        length += 1 + more;
    }
    return length + (length > 2 && p[length] == '\'');
}

/* "sec(x)" is the function that LaTeX calls \sec, and "5 sec" is not. */
static const struct meaning *function_called(const char *name, size_t length)
{
    char command[8] = "\\";
    if (name[length] != '(' || length >= sizeof command)
        return NULL;
    memcpy(command + 1, name, length);
    const struct meaning *meaning = vocabulary_find(command, length + 1);
    return meaning && (meaning->kind == T_FUNCTION || meaning->kind == T_ROOT) ? meaning : NULL;
}

/* The length of the "out of" in "3 out of 10", or 0. */
static size_t out_of_length(const struct lexer *lexer)
{
    size_t length = strlen("out of ");
    return previous(lexer)->kind == T_NUMBER && looking_at(lexer, "out of ") &&
                   g_ascii_isdigit(lexer->p[length])
               ? length - 1
               : 0;
}

void lexer_read_latin(struct lexer *lexer)
{
    if (out_of_length(lexer)) {
        lexer_emit(lexer, T_OVER, '/', out_of_length(lexer));
        return;
    }
    size_t length = lexer->arguments > 0 ? 1 : word_length(lexer);
    if (length == 1) {
        read_letter(lexer);
        return;
    }
    const struct meaning *meaning = function_called(lexer->p, length);
    if (!meaning && lexer->p[length] == ' ')
        meaning = vocabulary_find_phrase(lexer->p, &length);
    if (!meaning)
        meaning = vocabulary_find(lexer->p, length);

    if (is_product(lexer, length, meaning)) {
        while (length--)
            lexer_emit(lexer, T_LETTER, *lexer->p, 1);
    } else if (!meaning) {
        lexer_emit(lexer, T_WORD, ROLE_NONE, length);
    } else if (looking_at(lexer, "in") && length == 2 &&
               (lexer->p[2] == '}' || lexer->p[2] == '^' || !lexer->p[2])) {
        lexer_emit_meaning(lexer, vocabulary_find("inch", 4), length);
    } else {
        lexer_emit_meaning(lexer, meaning, length);
    }
}

static bool is_han(gunichar c)
{
    return c >= 0x2E80 && g_unichar_isalpha(c);
}

/* Chinese has no spaces: a word is the longest that the vocabulary has, or one character. */
void lexer_read_foreign(struct lexer *lexer)
{
    gunichar first = g_utf8_get_char(lexer->p);
    const char *end = g_utf8_next_char(lexer->p);
    const struct meaning *meaning = NULL;
    if (is_han(first) && *end &&
        (meaning = vocabulary_find(lexer->p, g_utf8_next_char(end) - lexer->p)))
        end = g_utf8_next_char(end);
    bool is_greek = g_unichar_get_script(first) == G_UNICODE_SCRIPT_GREEK;
    while (!is_han(first) && !is_greek && g_unichar_isalpha(g_utf8_get_char(end)) &&
           !is_han(g_utf8_get_char(end)))
        end = g_utf8_next_char(end);
    size_t length = end - lexer->p;
    if (!meaning && *end == ' ')
        meaning = vocabulary_find_phrase(lexer->p, &length);
    if (!meaning)
        meaning = vocabulary_find(lexer->p, length);
    lexer_emit_meaning(lexer, meaning ? meaning : &(struct meaning){T_WORD, ROLE_NONE}, length);
}
