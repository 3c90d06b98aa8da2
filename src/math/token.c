#include "math/token.h"

#include <string.h>

#include "math/lexer.h"

static int origin(const struct lexer *lexer, const char *p)
{
    return fold_origin(&lexer->list->folded, p - lexer->text);
}

struct token *lexer_emit(struct lexer *lexer, enum token_kind kind, int code, size_t length)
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

/* ---- Braces, formulas and environments ---- */

static void open_brace(struct lexer *lexer, bool is_style)
{
    if (is_style)
        skip_markup(lexer, 1);
    else
        lexer_emit(lexer, T_OPEN, '{', 1);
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
        lexer_emit(lexer, T_CLOSE, '{', 1);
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
        lexer_emit(lexer, T_UNIT, vocabulary_find("$", 1)->code, 1);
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
        lexer_emit(lexer, T_OTHER, 0, length);
    } else if (is_array || g_strstr_len(name, name_length, "matrix")) {
        if (begins && is_array)
            length += braced_length(lexer->p + length);
        lexer->matrices = MAX(lexer->matrices + (begins ? 1 : -1), 0);
        lexer_emit(lexer, begins ? T_MATRIX : T_MATRIX_END, 0, length);
    } else {
        set_formula(lexer, begins, length);
    }
}

/* Outside a matrix, a new line of a formula goes on with a chain of equals or starts an item. */
static void read_line_break(struct lexer *lexer)
{
    const char *next = lexer->p + 2 + strspn(lexer->p + 2, " \t\r\n&");
    if (lexer->matrices)
        lexer_emit(lexer, T_ROW, 0, 2);
    else if (g_ascii_isalnum(*next))
        lexer_emit(lexer, T_COMMA, 0, 2);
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

void lexer_emit_meaning(struct lexer *lexer, const struct meaning *meaning, size_t length)
{
    const char *next = lexer->p + length;
    if (!meaning) {
        lexer_emit(lexer, T_OTHER, 0, length);
    } else if (meaning->kind == T_SPACE) {
        skip_space(lexer, length);
    } else if (meaning->kind == T_IGNORED) {
        bool no_bracket =
            *next == '.' && (looking_at(lexer, "\\left") || looking_at(lexer, "\\right"));
        skip_markup(lexer, length + no_bracket);
    } else if (meaning->kind == T_SETTING) {
        skip_markup(lexer, length + braced_length(next));
    } else if (meaning->kind == T_STYLE) {
        skip_markup(lexer, after_blanks(next) - lexer->p);
        if (*lexer->p == '{') {
            open_brace(lexer, true);
            lexer->quoted = meaning->code;
        }
    } else {
        lexer_emit(lexer, meaning->kind, meaning->code,
                   length + takes_full_stop(meaning, next, length));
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
        lexer_emit_meaning(lexer, vocabulary_find(lexer->p, length), length);
}

/* Two stars are a power between two values, and Markdown's bold anywhere else. */
static void read_stars(struct lexer *lexer)
{
    const char *next = lexer->spaced ? after_blanks(lexer->p + 2) : lexer->p + 2;
    bool evenly_spaced = lexer->spaced == (lexer->p[2] == ' ');
    bool before_value = g_ascii_isalnum(*next) || *next == '(' || *next == '-';
    if (!lexer->bold && evenly_spaced && before_value && token_ends_value(previous(lexer))) {
        lexer_emit(lexer, T_POWER, 0, 2);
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
            lexer_emit_meaning(lexer, vocabulary_find("°", strlen("°")), strlen(degrees[i]));
            return;
        }
    }
    size_t length = g_utf8_next_char(lexer->p) - lexer->p;
    const struct token *last = previous(lexer);
    bool is_factorial = *lexer->p == '!' && !lexer->spaced && last->kind == T_NUMBER;
    if (looking_at(lexer, "+/-"))
        length = 3;
    else if ((lexer->p[1] == '=' && strchr("<>=!", *lexer->p) && !is_factorial) ||
             looking_at(lexer, "=>"))
        length = 2;
    if (looking_at(lexer, "...") && (last->kind == T_COMMA || token_is_operator(last)))
        lexer_emit(lexer, T_ELLIPSIS, 0, 3);
    else if (looking_at(lexer, "<<") || looking_at(lexer, ">>"))
        lexer_emit(lexer, T_OTHER, *lexer->p, 2);
    else
        lexer_emit_meaning(lexer, vocabulary_find(lexer->p, length), length);
}

/* ---- Any token ---- */

static void read_number(struct lexer *lexer)
{
    if (lexer->arguments > 0 && *lexer->p != '.') {
        lexer_emit(lexer, T_NUMBER, 0, 1);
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
    struct token *token = lexer_emit(lexer, T_NUMBER, 0, end - lexer->p);
    token->text = spelling;
    token->length = length;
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
    lexer_emit(lexer, T_NEWLINE, 0, 1);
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
        lexer_read_latin(lexer);
    else if (*p == '\\')
        read_command(lexer);
    else if (*p == '$')
        read_dollar(lexer);
    else if (*p == '{')
        open_brace(lexer, false);
    else if (*p == '}')
        close_brace(lexer);
    else if (*p == '&')
        lexer_emit(lexer, T_CELL, 0, 1);
    else if (*p == '*' && p[1] == '*')
        read_stars(lexer);
    else if ((*p & 0x80) && g_unichar_isalpha(g_utf8_get_char(p)))
        lexer_read_foreign(lexer);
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
    list.store =
        g_array_sized_new(FALSE, TRUE, sizeof(struct token), length / 3 + 2 * TOKEN_PADDING + 1);
    list.numerals = g_malloc0(list.folded.text->len + 1);
    g_array_set_size(list.store, TOKEN_PADDING);

    struct lexer lexer = {
        .list = &list, .text = list.folded.text->str, .numerals.readings = readings};
    lexer.has_semicolon = strchr(lexer.text, ';') != NULL;
    for (lexer.p = lexer.text; *lexer.p;)
        read_token(&lexer);

    list.count = (int)list.store->len - TOKEN_PADDING;
    g_array_set_size(list.store, list.store->len + TOKEN_PADDING);
    list.at = &g_array_index(list.store, struct token, TOKEN_PADDING);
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

const char *token_decimal_comma(const struct token *token, const char *source)
{
    const char *start = source + token->start;
    size_t length = token->end - token->start;
    if (token->kind != T_NUMBER || !memchr(token->text, '.', token->length) ||
        memchr(start, '.', length))
        return NULL;
    const char *comma = memchr(start, ',', length);
    return comma && g_ascii_isdigit(comma[1]) ? comma : NULL;
}

unsigned tokens_prose_readings(const char *text, size_t length)
{
    bool is_russian = memchr(text, '\xD0', length) != NULL;
    return READ_PROSE | READ_DECIMAL_COMMA | READ_LETTER_UNITS | (is_russian ? READ_RUSSIAN : 0);
}
