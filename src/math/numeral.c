#include "math/numeral.h"

#include <string.h>

#include "math/token.h"

static size_t digits_at(const char *p)
{
    size_t count = 0;
    while (g_ascii_isdigit(p[count]))
        count++;
    return count;
}

static size_t prefix_length(const char *p, const char *prefix)
{
    size_t length = strlen(prefix);
    return *p == *prefix && strncmp(p, prefix, length) == 0 ? length : 0;
}

/* How many groups of three digits follow, each after `separator`. */
static size_t count_groups(const char *p, const char *separator)
{
    size_t groups = 0, length;
    for (; (length = prefix_length(p, separator)) && digits_at(p + length) == 3; p += length + 3)
        groups++;
    return groups;
}

static bool comma_and_digit(const char *p)
{
    return p[0] == ',' && g_ascii_isdigit(p[1]);
}

/* Whether the commas of "12,345" at `p` part thousands, rather than items or decimals. */
static bool commas_group(const char *p, size_t groups, struct numeral_context *context)
{
    const char *end = p + 4 * groups;
    if (comma_and_digit(end))
        return false;
    /* Nobody ends decimals with a zero, or starts an item with one. */
    if ((context->readings & READ_RUSSIAN) && groups == 1 && end[-1] != '0' && *end != '.')
        return false;
    if (p[1] == '0')
        return true;
    context->ambiguities |= READ_LIST_COMMA;
    return !context->bracketed && !(context->readings & READ_LIST_COMMA);
}

/* The separator of the thousands that follow the first digits, or NULL. */
static const char *group_separator(const char *p, struct numeral_context *context)
{
    static const char *const certain[] = {",\\! ", ",\\!", "{,}", "{, }", " {, }", "\\,",
                                          "\\ ",   "\\;",  "~",   " ",    "'"};
    for (size_t i = 0; i < G_N_ELEMENTS(certain); i++)
        if (count_groups(p, certain[i]))
            return certain[i];

    size_t groups = context->in_list ? 0 : count_groups(p, ",");
    if (groups)
        return commas_group(p, groups, context) ? "," : NULL;

    /* 1.275.000 and 1.275,5 can only be continental. */
    groups = count_groups(p, ".");
    bool has_decimals = groups == 1 && comma_and_digit(p + 4) && !context->bracketed &&
                        p[5 + digits_at(p + 5)] != '.';
    return groups > 1 || has_decimals ? "." : NULL;
}

/* India writes 12,34,567. Returns how many of its groups of two come before the last group. */
static size_t count_lakh_groups(const char *p, struct numeral_context *context)
{
    size_t pairs = 0;
    while (p[3 * pairs] == ',' && digits_at(p + 3 * pairs + 1) == 2)
        pairs++;
    const char *last = p + 3 * pairs;
    bool fits = pairs > 0 && !context->in_list && count_groups(last, ",") == 1;
    return fits && commas_group(last, 1, context) ? pairs : 0;
}

/* The length of the decimal mark at `p`, or 0 if there is none. */
static size_t decimal_mark(const char *p, bool grouped, struct numeral_context *context)
{
    if (p[0] == '.')
        return g_ascii_isdigit(p[1]) || prefix_length(p + 1, "\\overline") ||
               prefix_length(p + 1, "\\bar") || prefix_length(p + 1, "\\dot{") ||
               (p[1] == '(' && digits_at(p + 2));
    if (prefix_length(p, "{,}"))
        return g_ascii_isdigit(p[3]) ? 3 : 0;
    if (!comma_and_digit(p) || context->in_list || context->bracketed)
        return 0;
    const char *end = p + 1 + digits_at(p + 1);
    if (comma_and_digit(end) || (end[0] == '.' && g_ascii_isdigit(end[1])))
        return 0;
    if (grouped || (p[1] == '0' && end > p + 2))
        return 1;
    if (p[1] == '0' && !(context->readings & READ_RUSSIAN)) /* -3,0 is two roots */
        return 0;
    context->ambiguities |= READ_DECIMAL_COMMA;
    return (context->readings & READ_DECIMAL_COMMA) != 0;
}

static const char *copy_digits(const char *p, char **out)
{
    while (g_ascii_isdigit(*p))
        *(*out)++ = *p++;
    return p;
}

static const char *copy_repetend(const char *p, char **out)
{
    static const char *const marks[][2] = {
        {"\\overline{", "}"}, {"\\bar{", "}"}, {"\\dot{", "}"}, {"\\overline", ""}, {"\\bar", ""},
    };
    for (size_t i = 0; i <= G_N_ELEMENTS(marks); i++) {
        /* 0.(3) repeats, but 0.5(3) is a product. */
        bool round = i == G_N_ELEMENTS(marks);
        size_t open = round ? (*out)[-1] == '.' && *p == '(' : prefix_length(p, marks[i][0]);
        const char *close = round ? ")" : marks[i][1];
        size_t digits = open ? digits_at(p + open) : 0;
        if (!digits || strncmp(p + open + digits, close, strlen(close)) != 0)
            continue;
        *(*out)++ = '(';
        p = copy_digits(p + open, out);
        *(*out)++ = ')';
        return p + strlen(close);
    }
    return p;
}

/* Reads 0.333... as 0.33(3), and 0.2727... as 0.27(27). The decimals so far end at `*out`. */
static const char *copy_ellipsis(const char *p, const char *decimals, char **out)
{
    enum { LONGEST_PERIOD = 6 };
    size_t length = prefix_length(p, "...") + prefix_length(p, "\\ldots") +
                    prefix_length(p, "\\dots") + prefix_length(p, "\\cdots");
    for (int period = 1; length && period <= LONGEST_PERIOD; period++) {
        int repeated = MAX(2 * period, 3);
        char *last = *out - period;
        if (*out - decimals < repeated ||
            memcmp(*out - repeated, *out - repeated + period, repeated - period) != 0)
            continue;
        memmove(last + 1, last, period);
        *last = '(';
        last[period + 1] = ')';
        *out += 2;
        return p + length;
    }
    return p;
}

static const char *copy_exponent(const char *p, bool has_point, char **out)
{
    if (*p != 'e' && *p != 'E')
        return p;
    bool has_sign = p[1] == '-' || p[1] == '+';
    size_t digits = digits_at(p + 1 + has_sign);
    /* 2e+1 is more likely a sum than a way to write twenty. */
    if (digits == 0 || (p[1] == '+' && digits == 1 && !has_point))
        return p;
    *(*out)++ = 'e';
    if (has_sign)
        *(*out)++ = p[1];
    return copy_digits(p + 1 + has_sign, out);
}

const char *numeral_scan(const char *text, struct numeral_context *context, char *out, int *length)
{
    char *end = out;
    const char *p = copy_digits(text, &end);

    bool may_group = p > text && p - text <= 3 && *text != '0';
    for (size_t pairs = may_group && p - text < 3 ? count_lakh_groups(p, context) : 0; pairs > 0;
         pairs--)
        p = copy_digits(p + 1, &end);
    const char *separator = may_group ? group_separator(p, context) : NULL;
    for (size_t groups = separator ? count_groups(p, separator) : 0; groups > 0; groups--)
        p = copy_digits(p + strlen(separator), &end);

    size_t mark = decimal_mark(p, separator != NULL, context);
    if (mark) {
        *end++ = '.';
        const char *decimals = end, *after = copy_digits(p + mark, &end);
        p = copy_repetend(after, &end);
        if (p == after)
            p = copy_ellipsis(p, decimals, &end);
    }
    p = copy_exponent(p, mark > 0, &end);
    *length = (int)(end - out);
    return p;
}
