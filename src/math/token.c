#include "math/token.h"

#include <string.h>

#include "math/numeral.h"
#include "math/vocabulary.h"

enum { MAX_BRACES = 128, PADDING = 4 };

/* What a closing brace must restore. */
struct brace {
    bool is_style; /* its braces are dropped */
    bool quoted;
    int arguments;
};

struct lexer {
    token_list *list;
    const char *text, *p;
    struct numeral_context numerals;
    const char *lead; /* where the markup that belongs to the next token starts, or NULL */
    bool spaced, bold, quoted;
    bool has_semicolon; /* so that commas need not part items */
    int formula, formulas;
    int brackets, matrices;
    int arguments; /* how many \frac still wants: without braces each is one character */
    int depth;
    struct brace braces[MAX_BRACES];
};

static struct token *previous(const struct lexer *lexer)
{
    return &g_array_index(lexer->list->store, struct token, lexer->list->store->len - 1);
}

static int origin(const struct lexer *lexer, const char *p)
{
    return fold_origin(&lexer->list->folded, p - lexer->text);
}

static struct token *emit(struct lexer *lexer, enum token_kind kind, int code, size_t length)
{
    struct token token = {
        .kind = kind,
        .code = code,
        .text = lexer->p,
        .length = (int)length,
        .start = origin(lexer, lexer->lead ? lexer->lead : lexer->p),
        .end = origin(lexer, lexer->p + length),
        .formula = lexer->formula,
        .spaced = lexer->spaced,
        .bold = lexer->bold,
        .quoted = lexer->quoted,
    };
    g_array_append_val(lexer->list->store, token);
    lexer->p += length;
    lexer->lead = NULL;
    lexer->spaced = false;
    lexer->arguments = kind == T_FRACTION || kind == T_BINOMIAL ? 2 : MAX(lexer->arguments - 1, 0);
    if (kind == T_OPEN && code != '{')
        lexer->brackets++;
    if (kind == T_CLOSE && code != '{' && lexer->brackets > 0)
        lexer->brackets--;
    return previous(lexer);
}

static void skip_space(struct lexer *lexer, size_t length)
{
    lexer->p += length;
    lexer->spaced = true;
}

static void skip_markup(struct lexer *lexer, size_t length)
{
    if (!lexer->lead)
        lexer->lead = lexer->p;
    lexer->p += length;
}

static bool looking_at(const struct lexer *lexer, const char *prefix)
{
    return strncmp(lexer->p, prefix, strlen(prefix)) == 0;
}

static const char *after_blanks(const char *p)
{
    while (*p == ' ' || *p == '\t')
        p++;
    return p;
}

static size_t letters_at(const char *p)
{
    size_t count = 0;
    while (g_ascii_isalpha(p[count]))
        count++;
    return count;
}

/* ---- Braces, formulas and environments ---- */

static void open_brace(struct lexer *lexer, bool is_style)
{
    if (is_style)
        skip_markup(lexer, 1);
    else
        emit(lexer, T_OPEN, '{', 1);
    if (lexer->depth < MAX_BRACES)
        lexer->braces[lexer->depth] = (struct brace){is_style, lexer->quoted, lexer->arguments};
    lexer->depth++;
    lexer->arguments = 0;
}

static void close_brace(struct lexer *lexer)
{
    struct brace brace = {0};
    if (lexer->depth > 0 && --lexer->depth < MAX_BRACES)
        brace = lexer->braces[lexer->depth];
    if (!brace.is_style)
        emit(lexer, T_CLOSE, '{', 1);
    else if (lexer->lead) /* it was empty */
        lexer->p++;
    else
        previous(lexer)->end = origin(lexer, ++lexer->p);
    lexer->quoted = brace.quoted;
    lexer->arguments = brace.arguments;
}

static void set_formula(struct lexer *lexer, bool inside, size_t length)
{
    lexer->formula = inside ? ++lexer->formulas : 0;
    lexer->p += length;
    lexer->lead = NULL;
}

/* "$5 and $6" is money, and "$5 + x$" a formula. */
static bool dollar_is_money(const struct lexer *lexer)
{
    const char *p = lexer->p + 1;
    if (lexer->p > lexer->text && g_ascii_isdigit(lexer->p[-1]))
        return true;
    const char *close = p + strcspn(p, "$\n");
    bool before_number = g_ascii_isdigit(*after_blanks(p)) || *p == '.' || *p == '<' || *p == '(';
    if (*close != '$')
        return before_number;
    bool has_letters = false;
    for (; p < close; p++)
        has_letters |= g_ascii_isalpha(*p) || (*p & 0x80);
    bool starts_amount = g_ascii_isdigit(close[1]) || close[1] == '<' ||
                         (close[1] == '.' && g_ascii_isdigit(close[2]));
    return before_number && (starts_amount || (close[-1] == ' ' && has_letters));
}

static void read_dollar(struct lexer *lexer)
{
    if (lexer->p[1] == '$')
        set_formula(lexer, !lexer->formula, 2);
    else if (!lexer->formula && dollar_is_money(lexer))
        emit(lexer, T_UNIT, vocabulary_find("$", 1)->code, 1);
    else
        set_formula(lexer, !lexer->formula, 1);
}

/* The length of "{...}" at `p`, if it is short enough for a name or a list of columns. */
static size_t braced_length(const char *p)
{
    const char *close = *p == '{' ? memchr(p, '}', strnlen(p, 32)) : NULL;
    return close ? close + 1 - p : 0;
}

static void read_environment(struct lexer *lexer, size_t command_length)
{
    bool begins = looking_at(lexer, "\\begin");
    const char *name = lexer->p + command_length;
    size_t name_length = braced_length(name), length = command_length + name_length;
    bool is_array = g_strstr_len(name, name_length, "{array") != NULL;
    if (g_strstr_len(name, name_length, "{vmatrix")) {
        emit(lexer, T_OTHER, 0, length);
    } else if (is_array || g_strstr_len(name, name_length, "matrix")) {
        if (begins && is_array)
            length += braced_length(lexer->p + length);
        lexer->matrices = MAX(lexer->matrices + (begins ? 1 : -1), 0);
        emit(lexer, begins ? T_MATRIX : T_MATRIX_END, 0, length);
    } else {
        set_formula(lexer, begins, length);
    }
}

/* Outside a matrix, a new line of a formula goes on with a chain of equals or starts an item. */
static void read_line_break(struct lexer *lexer)
{
    const char *next = lexer->p + 2 + strspn(lexer->p + 2, " \t\r\n&");
    if (lexer->matrices)
        emit(lexer, T_ROW, 0, 2);
    else if (g_ascii_isalnum(*next))
        emit(lexer, T_COMMA, 0, 2);
    else
        skip_space(lexer, 2);
}

/* ---- Commands and symbols ---- */

/* "Mr.", "sq. ft" and "кв. м" do not end a sentence. */
static bool takes_full_stop(const struct meaning *meaning, const char *next, size_t length)
{
    if (meaning->kind != T_WORD || *next != '.')
        return false;
    bool is_short = g_utf8_strlen(next - length, (gssize)length) <= 3;
    return meaning->code == ROLE_ABBREVIATION ||
           (is_short && (meaning->code == ROLE_SQUARE || meaning->code == ROLE_CUBIC));
}

static void emit_meaning(struct lexer *lexer, const struct meaning *meaning, size_t length)
{
    const char *next = lexer->p + length;
    if (!meaning) {
        emit(lexer, T_OTHER, 0, length);
    } else if (meaning->kind == T_SPACE) {
        skip_space(lexer, length);
    } else if (meaning->kind == T_IGNORED) {
        bool no_bracket =
            *next == '.' && (looking_at(lexer, "\\left") || looking_at(lexer, "\\right"));
        skip_markup(lexer, length + no_bracket);
    } else if (meaning->kind == T_STYLE) {
        skip_markup(lexer, after_blanks(next) - lexer->p);
        if (*lexer->p == '{') {
            open_brace(lexer, true);
            lexer->quoted = meaning->code;
        }
    } else {
        emit(lexer, meaning->kind, meaning->code, length + takes_full_stop(meaning, next, length));
    }
}

static void read_command(struct lexer *lexer)
{
    char next = lexer->p[1];
    size_t letters = letters_at(lexer->p + 1);
    size_t length = 1 + (letters ? letters : g_ascii_ispunct(next));
    if (next == '\\')
        read_line_break(lexer);
    else if (next && strchr("([)]", next))
        set_formula(lexer, next == '(' || next == '[', 2);
    else if (length == 1)
        skip_space(lexer, 1);
    else if (looking_at(lexer, "\\begin{") || looking_at(lexer, "\\end{"))
        read_environment(lexer, length);
    else if (looking_at(lexer, "\\quad"))
        skip_space(lexer, strlen("\\quad"));
    else
        emit_meaning(lexer, vocabulary_find(lexer->p, length), length);
}

/* Two stars are a power between two values, and Markdown's bold anywhere else. */
static void read_stars(struct lexer *lexer)
{
    const char *next = lexer->spaced ? after_blanks(lexer->p + 2) : lexer->p + 2;
    bool evenly_spaced = lexer->spaced == (lexer->p[2] == ' ');
    bool before_value = g_ascii_isalnum(*next) || *next == '(' || *next == '-';
    if (!lexer->bold && evenly_spaced && before_value && token_ends_value(previous(lexer))) {
        emit(lexer, T_POWER, 0, 2);
        return;
    }
    lexer->bold = !lexer->bold;
    lexer->p += strspn(lexer->p, "*");
}

static void read_symbol(struct lexer *lexer)
{
    static const char *const degrees[] = {"^\\circ", "^{\\circ}", "^ \\circ", "^{°}", "^°"};
    for (size_t i = 0; *lexer->p == '^' && i < G_N_ELEMENTS(degrees); i++) {
        if (looking_at(lexer, degrees[i])) {
            emit_meaning(lexer, vocabulary_find("°", strlen("°")), strlen(degrees[i]));
            return;
        }
    }
    size_t length = g_utf8_next_char(lexer->p) - lexer->p;
    bool is_factorial = *lexer->p == '!' && !lexer->spaced && previous(lexer)->kind == T_NUMBER;
    if (looking_at(lexer, "+/-"))
        length = 3;
    else if ((lexer->p[1] == '=' && strchr("<>=!", *lexer->p) && !is_factorial) ||
             looking_at(lexer, "=>"))
        length = 2;
    if (looking_at(lexer, "<<") || looking_at(lexer, ">>"))
        emit(lexer, T_OTHER, *lexer->p, 2);
    else
        emit_meaning(lexer, vocabulary_find(lexer->p, length), length);
}

/* ---- Numbers, letters and words ---- */

static void read_number(struct lexer *lexer)
{
    if (lexer->arguments > 0 && *lexer->p != '.') {
        emit(lexer, T_NUMBER, 0, 1);
        return;
    }
    const struct token *last = previous(lexer);
    struct numeral_context *context = &lexer->numerals;
    context->in_list = last->kind == T_COMMA && !lexer->spaced && last[-1].kind == T_NUMBER;
    context->bracketed =
        lexer->brackets > 0 && !lexer->has_semicolon && !(context->readings & READ_PROSE);

    char *spelling = lexer->list->numerals + (lexer->p - lexer->text);
    int length;
    const char *end = numeral_scan(lexer->p, context, spelling, &length);
    struct token *token = emit(lexer, T_NUMBER, 0, end - lexer->p);
    token->text = spelling;
    token->length = length;
}

/* Whether the letter is a unit here: "5\text{ m}", "km/h", "20°C", and perhaps "5 m". */
static bool letter_is_unit(struct lexer *lexer, const struct meaning *meaning)
{
    const struct token *last = previous(lexer);
    char letter = *lexer->p;
    if (!meaning || lexer->p[1] == '_' || lexer->p[1] == '(')
        return false;
    if (strchr("CF", letter) && last->kind == T_UNIT)
        return vocabulary_unit(last->code)->dimension == DIM_ANGLE;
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

static void read_letter(struct lexer *lexer)
{
    const struct meaning *meaning = vocabulary_find(lexer->p, 1);
    const char *next = after_blanks(lexer->p + 1);
    bool is_article = strchr("aAI", *lexer->p) && !lexer->formula && letters_at(next) > 1;
    bool is_label = lexer->quoted && previous(lexer)->kind == T_NUMBER &&
                    !strchr("ei", *lexer->p) && (lexer->spaced || g_ascii_isupper(*lexer->p));
    if (g_ascii_tolower(*lexer->p) == 'x' && letter_is_times(lexer))
        emit(lexer, T_PRODUCT, '*', 1);
    else if (letter_is_unit(lexer, meaning))
        emit_meaning(lexer, meaning, 1);
    else if (is_article || is_label)
        emit(lexer, T_WORD, ROLE_NONE, 1);
    else
        emit(lexer, T_LETTER, *lexer->p, 1);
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
        if (p[length] == '-' && length > 4 && strncmp(p + length - 2, "ty", 2) == 0)
            break; /* "twenty-one" is two words */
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

static void read_latin(struct lexer *lexer)
{
    size_t length = lexer->arguments > 0 ? 1 : word_length(lexer);
    if (length == 1) {
        read_letter(lexer);
        return;
    }
    const struct meaning *meaning = function_called(lexer->p, length);
    if (!meaning)
        meaning = vocabulary_find(lexer->p, length);

    if (is_product(lexer, length, meaning)) {
        while (length--)
            emit(lexer, T_LETTER, *lexer->p, 1);
    } else if (!meaning) {
        emit(lexer, T_WORD, ROLE_NONE, length);
    } else if (looking_at(lexer, "in") && length == 2 &&
               (lexer->p[2] == '}' || lexer->p[2] == '^' || !lexer->p[2])) {
        emit_meaning(lexer, vocabulary_find("inch", 4), length);
    } else {
        bool has_by = meaning->kind == T_PRODUCT && strncmp(lexer->p + length, " by ", 4) == 0;
        emit_meaning(lexer, meaning, length + (has_by ? 3 : 0));
    }
}

static bool is_han(gunichar c)
{
    return c >= 0x2E80 && g_unichar_isalpha(c);
}

/* Chinese has no spaces: a word is the longest that the vocabulary has, or one character. */
static void read_foreign(struct lexer *lexer)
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
    if (!meaning)
        meaning = vocabulary_find(lexer->p, end - lexer->p);
    emit_meaning(lexer, meaning ? meaning : &(struct meaning){T_WORD, ROLE_NONE}, end - lexer->p);
}

static void read_newline(struct lexer *lexer)
{
    /* A blank line ends even a formula that was never closed. */
    if (lexer->formula && lexer->p[1] != '\n') {
        skip_space(lexer, 1);
        return;
    }
    lexer->formula = lexer->brackets = 0;
    lexer->bold = false;
    emit(lexer, T_NEWLINE, 0, 1);
    lexer->spaced = true;
}

static void read_token(struct lexer *lexer)
{
    const char *p = lexer->p;
    bool after_word = p > lexer->text && (g_ascii_isalnum(p[-1]) || p[-1] == '.') &&
                      previous(lexer)->kind != T_PRODUCT;
    if (*p == '\n' && !lexer->matrices)
        read_newline(lexer);
    else if (g_ascii_isspace(*p) || (*p == '&' && !lexer->matrices))
        skip_space(lexer, 1);
    else if (g_ascii_isdigit(*p) || (*p == '.' && g_ascii_isdigit(p[1]) && !after_word))
        read_number(lexer);
    else if (g_ascii_isalpha(*p))
        read_latin(lexer);
    else if (*p == '\\')
        read_command(lexer);
    else if (*p == '$')
        read_dollar(lexer);
    else if (*p == '{')
        open_brace(lexer, false);
    else if (*p == '}')
        close_brace(lexer);
    else if (*p == '&')
        emit(lexer, T_CELL, 0, 1);
    else if (*p == '*' && p[1] == '*')
        read_stars(lexer);
    else if ((*p & 0x80) && g_unichar_isalpha(g_utf8_get_char(p)))
        read_foreign(lexer);
    else
        read_symbol(lexer);
}

/* Some tokens depend on the next: "3 times 4" multiplies, and "3 times a day" does not. */
static void look_ahead(struct token *token)
{
    const struct token *next = token + 1;
    bool is_spelled = token->length > 1 && g_unichar_isalpha(g_utf8_get_char(token->text));
    bool before_value = token_starts_value(next) || next->kind == T_SIGN;
    if (token->kind == T_FUNCTION)
        before_value |= next->kind == T_POWER || next->kind == T_SUBSCRIPT || next->kind == T_BAR;

    if (is_spelled && !before_value && (token_is_operator(token) || token->kind == T_FUNCTION)) {
        token->kind = T_WORD;
        token->code = ROLE_NONE;
    } else if (token->kind == T_UNIT && !is_spelled && before_value) {
        gunichar last = g_utf8_get_char(g_utf8_prev_char(token->text + token->length));
        bool follows_amount = token[-1].kind == T_NUMBER && !token->spaced;
        if (g_unichar_type(last) == G_UNICODE_CURRENCY_SYMBOL && !follows_amount)
            token->kind = T_CURRENCY;
    }
}

token_list tokens_read(const char *source, size_t length, unsigned readings)
{
    token_list list = {.folded = fold(source, length)};
    list.store = g_array_sized_new(FALSE, TRUE, sizeof(struct token), length / 3 + 2 * PADDING + 1);
    list.numerals = g_malloc0(list.folded.text->len + 1);
    g_array_set_size(list.store, PADDING);

    struct lexer lexer = {
        .list = &list, .text = list.folded.text->str, .numerals.readings = readings};
    lexer.has_semicolon = strchr(lexer.text, ';') != NULL;
    for (lexer.p = lexer.text; *lexer.p;)
        read_token(&lexer);

    list.count = (int)list.store->len - PADDING;
    g_array_set_size(list.store, list.store->len + PADDING);
    list.at = &g_array_index(list.store, struct token, PADDING);
    list.ambiguities = lexer.numerals.ambiguities;
    for (int i = list.count - 1; i >= 0; i--)
        look_ahead(&list.at[i]);
    return list;
}

void tokens_clear(token_list *tokens)
{
    g_array_unref(tokens->store);
    fold_clear(&tokens->folded);
    g_free(tokens->numerals);
}

unsigned tokens_prose_readings(const char *text, size_t length)
{
    bool is_russian = memchr(text, '\xD0', length) != NULL;
    return READ_PROSE | READ_DECIMAL_COMMA | READ_LETTER_UNITS | (is_russian ? READ_RUSSIAN : 0);
}
