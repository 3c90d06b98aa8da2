#include "math/spelled.h"

#include <string.h>

enum { MAX_TOKENS = 16, MAX_COUNTED = 9999 };

/* Each table is indexed by value, and each entry lists spellings between spaces. */
static const char *const cardinals[] = {
    " zero ноль нуль 零 ",     " one один одна одно 一 ", " two два две 二 两 ",
    " three три 三 ",          " four четыре 四 ",        " five пять 五 ",
    " six шесть 六 ",          " seven семь 七 ",         " eight восемь 八 ",
    " nine девять 九 ",        " ten десять 十 ",         " eleven одиннадцать ",
    " twelve двенадцать ",     " thirteen тринадцать ",   " fourteen четырнадцать ",
    " fifteen пятнадцать ",    " sixteen шестнадцать ",   " seventeen семнадцать ",
    " eighteen восемнадцать ", " nineteen девятнадцать ",
};
static const char *const tens[] = {
    [2] = " twenty двадцать ", " thirty тридцать ",   " forty сорок ",        " fifty пятьдесят ",
    " sixty шестьдесят ",      " seventy семьдесят ", " eighty восемьдесят ", " ninety девяносто ",
};
static const char *const hundreds[] = {
    [1] = " сто ", " двести ",  " триста ",    " четыреста ", " пятьсот ",
    " шестьсот ",  " семьсот ", " восемьсот ", " девятьсот ",
};
static const char *const parts[] = {
    [2] = " half halves ",
    " third thirds треть трети ",
    " quarter quarters fourth fourths четверть четверти ",
    " fifth fifths ",
    " sixth sixths ",
    " seventh sevenths ",
    " eighth eighths ",
    " ninth ninths ",
    " tenth tenths ",
};

/* The index of the entry that has the word, or -1. */
static int index_of(const char *word, const char *const *table, size_t size)
{
    for (size_t i = 0; word && i < size; i++)
        if (table[i] && strstr(table[i], word))
            return (int)i;
    return -1;
}

#define INDEX_OF(word, table) index_of(word, table, G_N_ELEMENTS(table))

/* The word as the tables have it, or NULL if the token is no word. */
static char *key_of(const struct token *t)
{
    g_autofree char *lower = t->kind == T_WORD ? g_utf8_strdown(t->text, t->length) : NULL;
    return lower ? g_strconcat(" ", lower, " ", NULL) : NULL;
}

/* Not positive if the token is no such word as "thirds". */
static int denominator_of(const struct token *t)
{
    g_autofree char *key = key_of(t);
    return INDEX_OF(key, parts);
}

/* Negative if the token is no such word as "twelve". */
static int value_of(const struct token *t)
{
    g_autofree char *key = key_of(t);
    int value = INDEX_OF(key, cardinals);
    if (value < 0)
        value = 10 * INDEX_OF(key, tens);
    return value < 0 ? 100 * INDEX_OF(key, hundreds) : value;
}

bool spelled_is_number_word(const char *word, size_t length)
{
    struct token token = {.kind = T_WORD, .text = word, .length = (int)length};
    return value_of(&token) >= 0 || denominator_of(&token) > 0;
}

static int64_t scale_of(const struct token *t)
{
    int64_t scale = 1;
    for (int i = 0; i < t->code; i++)
        scale *= 10;
    return scale;
}

static bool is_hyphen(const struct token *t)
{
    return token_is(t, T_SIGN, '-') && !t->spaced && !t[1].spaced;
}

/* All three languages say a small number and then what it counts: "two hundred", 二十. */
static struct spelled whole_number(const struct token *first)
{
    int64_t total = 0, small = 0;
    const struct token *end = first;
    for (const struct token *t = first; t < first + MAX_TOKENS; t++) {
        int value = value_of(t);
        bool counts_tens = value == 10 && small > 0 && small < 10;
        if (t > first && (t->kind == T_SCALE || counts_tens)) {
            int64_t scale = counts_tens ? 10 : scale_of(t);
            int64_t counted = total < scale ? total + small : small;
            if (counted > MAX_COUNTED)
                return (struct spelled){0};
            total = (total < scale ? 0 : total) + counted * scale;
            small = 0;
        } else if (value >= 0 &&
                   (small == 0 || (value < 100 && small % (value < 10 ? 10 : 100) == 0))) {
            small += value;
        } else if (t > first &&
                   (is_hyphen(t) || (token_is(t, T_CONJUNCTION, '&') && t[-1].kind == T_SCALE))) {
            continue;
        } else {
            break;
        }
        end = t + 1;
    }
    return (struct spelled){(int)(end - first), total + small, 1};
}

/* "two thirds", "a half", 三分之二 or 百分之五, or else a whole number. */
static struct spelled fraction(const struct token *first)
{
    struct spelled head = whole_number(first);
    const struct token *next = first + MAX(head.count, first->kind != T_END);
    if (token_reads(next, "分之") && (head.numerator > 0 || first->kind == T_SCALE)) {
        struct spelled above = whole_number(next + 1);
        return (struct spelled){above.count ? (int)(next - first) + 1 + above.count : 0,
                                above.numerator, head.count ? head.numerator : scale_of(first)};
    }
    bool is_article = first->length == 1 && first->text[0] == 'a';
    next += is_hyphen(next);
    int denominator = head.count || is_article ? denominator_of(next) : 0;
    if (denominator <= 0)
        return head;
    return (struct spelled){(int)(next - first) + 1, is_article ? 1 : head.numerator, denominator};
}

struct spelled spelled_number(const struct token *first)
{
    struct spelled head = fraction(first);
    if (head.denominator != 1 || !token_is(first + head.count, T_CONJUNCTION, '&') || !head.count)
        return head;
    struct spelled part = fraction(first + head.count + 1);
    if (!part.count || part.denominator == 1 || part.denominator > 10)
        return head;
    return (struct spelled){head.count + 1 + part.count,
                            head.numerator * part.denominator + part.numerator, part.denominator};
}
