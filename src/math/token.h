/* The tokens of LaTeX, plain notation and the prose around them.
 *
 * One lexer serves the finder, the parser and the step checker. It drops what only sets the look
 * (\left, \text{}, dollar signs, Markdown's stars) and notes it on the tokens instead. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "math/fold.h"

enum token_kind {
    T_END,
    T_NUMBER,
    T_LETTER, /* a variable; `code` tells which */
    T_PI,
    T_INFINITY,
    T_EMPTY_SET,
    T_FRACTION,
    T_ROOT, /* `code` is the degree */
    T_BINOMIAL,
    T_FUNCTION, /* `code` is an enum function */
    T_SERIES,   /* `code` is '+' or '*' */
    T_MATRIX,
    T_OPEN,     /* `code` is '(', '[', '{' or an enum bracket, as for T_CLOSE */
    T_CURRENCY, /* `code` as for T_UNIT; the kinds from T_NUMBER to here can start a value */
    T_CLOSE,
    T_MATRIX_END,
    T_CELL,
    T_ROW,
    T_BAR,
    T_SIGN,    /* `code` is '+', '-' or an enum sign */
    T_PRODUCT, /* `code` is '*', '/', or '\\' if the divisor comes first */
    T_OVER,    /* \over, \choose or "out of": `code` is '/' or 'C' */
    T_POWER,
    T_SUBSCRIPT,
    T_RELATION,     /* `code` is an enum relation */
    T_SET_OPERATOR, /* `code` is '|', '&' or '-' */
    T_BANG,
    T_COLON,
    T_COMMA,
    T_SEMICOLON,
    T_CONJUNCTION, /* `code` is '&' for "and" and '|' for "or" */
    T_IMPLIES,
    T_WORD,  /* `code` is an enum role */
    T_UNIT,  /* `code` is for vocabulary_unit() */
    T_SCALE, /* "million": `code` is the power of ten */
    T_STOP,  /* the end of a sentence */
    T_NEWLINE,
    T_ELLIPSIS,
    T_OTHER,
    /* These are in the vocabulary but never reach a reader. */
    T_SPACE,
    T_IGNORED,
    T_SETTING, /* ignored with its argument, as \color{red} is */
    T_STYLE,   /* `code` tells whether its braces hold text */
};

enum bracket { BRACKET_SET = 1, BRACKET_ANGLE, BRACKET_FLOOR, BRACKET_CEILING };
enum sign { SIGN_PLUS_MINUS = 1, SIGN_MINUS_PLUS };
enum relation { REL_EQ, REL_ABOUT, REL_IN, REL_NE, REL_LT, REL_LE, REL_GT, REL_GE };

enum function {
    FN_SIN,
    FN_COS,
    FN_TAN,
    FN_COT,
    FN_SEC,
    FN_CSC,
    FN_ASIN,
    FN_ACOS,
    FN_ATAN,
    FN_SINH,
    FN_COSH,
    FN_TANH,
    FN_EXP,
    FN_LN,
    FN_LOG,
    FN_ABS,
    FN_FLOOR,
    FN_CEILING,
    FN_FACTORIAL,
};

/* What a word does to the numbers near it. */
enum role {
    ROLE_NONE,
    ROLE_SHORT,        /* a word of two letters, which could be two variables: "by" */
    ROLE_ABBREVIATION, /* its full stop ends no sentence */
    ROLE_ORDINAL,      /* the "th" of 5th */
    ROLE_OF,
    ROLE_PER,
    ROLE_SQUARE, /* before a unit */
    ROLE_CUBIC,
    ROLE_SQUARED, /* after a unit or a number */
    ROLE_CUBED,
    ROLE_DURING,   /* "after 3 days" is a circumstance, not a result */
    ROLE_KNOWN,    /* so is "the 3 boxes" */
    ROLE_WHEN,     /* and so is its clause, if a result comes before it */
    ROLE_TOTAL,    /* "total of" */
    ROLE_PART,     /* "step 2" names a part of the text */
    ROLE_COMES_TO, /* in "3 pens cost $6" the result follows it */
    ROLE_BECAUSE,  /* starts a remark */
    ROLE_THEN,     /* starts a conclusion */
    ROLE_NOT,
    ROLE_WAIT,  /* takes back what was just said */
    ROLE_CHECK, /* starts a check of an answer that was already given */
    ROLE_OPTION,
    ROLE_OPERATION, /* "half", "twice": arithmetic that is not written out */
    ROLE_MODULO,    /* "mod", "remainder", "base": arithmetic by other rules */
    ROLE_UNMEANT,   /* "contradiction", "binary": its sentence's sums are not plain claims */
};

/* Ways to read notation that has more than one meaning. */
enum reading {
    READ_DECIMAL_COMMA = 1, /* 2,5 is a number */
    READ_LIST_COMMA = 2,    /* 100,200 is two numbers */
    READ_LETTER_UNITS = 4,  /* the m of 5 m is metres */
    READ_RUSSIAN = 8,       /* 3,125 is a little over three */
    READ_PROSE = 16,        /* round brackets hold sums or remarks more often than pairs */
};

struct token {
    enum token_kind kind;
    int code;
    const char *text; /* folded; for a number, as numeral_scan() spells it */
    int length;
    int start, end; /* bytes of the source, with any \left or \text{ } that belongs to it */
    int formula;    /* which formula between dollar signs or \( \) it is in, from 1; else 0 */
    bool spaced;    /* white space comes before it */
    bool bold;      /* in Markdown */
    bool quoted;    /* inside \text{} */
};

enum { TOKEN_PADDING = 4 };

typedef struct {
    struct token
        *at; /* TOKEN_PADDING of T_END lie on either side, so that neighbours always exist */
    int count;
    unsigned ambiguities; /* the readings that would have made a difference */
    GArray *store;
    struct folded folded;
    char *numerals;
} token_list;

/* Never fails: what it does not know is T_OTHER. `readings` is a set of enum reading. */
token_list tokens_read(const char *source, size_t length, unsigned readings);

void tokens_clear(token_list *tokens);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(token_list, tokens_clear)

/* The decimal comma of a number in `source`, which its tokens came from, or NULL. */
const char *token_decimal_comma(const struct token *token, const char *source);

/* The readings that suit running text in this text's language. */
unsigned tokens_prose_readings(const char *text, size_t length);

static inline bool token_is(const struct token *token, enum token_kind kind, int code)
{
    return token->kind == kind && token->code == code;
}

/* Whether the token is written just so. */
static inline bool token_reads(const struct token *token, const char *text)
{
    return (size_t)token->length == strlen(text) && memcmp(token->text, text, token->length) == 0;
}

static inline bool token_is_separator(const struct token *token)
{
    return token->kind == T_COMMA || token->kind == T_CONJUNCTION || token->kind == T_SEMICOLON;
}

static inline bool token_starts_value(const struct token *token)
{
    return token->kind >= T_NUMBER && token->kind <= T_CURRENCY;
}

static inline bool token_ends_value(const struct token *token)
{
    return (token->kind >= T_NUMBER && token->kind <= T_EMPTY_SET) || token->kind == T_CLOSE ||
           token->kind == T_MATRIX_END || token->kind == T_SCALE;
}

static inline bool token_is_word(const struct token *token)
{
    return token->kind == T_WORD || token->kind == T_UNIT;
}

/* A unit that is written as a sign, such as ° or %, which a formula may go on after. */
static inline bool token_is_unit_sign(const struct token *token)
{
    return token->kind == T_UNIT && !token->quoted &&
           !g_unichar_isalpha(g_utf8_get_char(token->text));
}

static inline bool token_is_operator(const struct token *token)
{
    return token->kind >= T_SIGN && token->kind <= T_SET_OPERATOR;
}

/* The relation that holds with the two sides swapped. */
static inline enum relation relation_mirror(enum relation relation)
{
    if (relation < REL_LT)
        return relation;
    return relation < REL_GT ? relation + (REL_GT - REL_LT) : relation - (REL_GT - REL_LT);
}
