#include "math/fold.h"

#include <stdbool.h>

enum { FRACTION_SLASH = 0x2044, FULL_WIDTH_COMMA = 0xFF0C, REPLACEMENT = 0xFFFD };

/* '^' for a superscript, '_' for a subscript, else 0. */
static char script_of(gunichar c)
{
    if (c == 0xB2 || c == 0xB3 || c == 0xB9 || (c >= 0x2070 && c <= 0x207F))
        return '^';
    return c >= 0x2080 && c <= 0x209C ? '_' : 0;
}

static bool is_vulgar_fraction(gunichar c)
{
    return (c >= 0xBC && c <= 0xBE) || (c >= 0x2150 && c <= 0x215E);
}

static bool is_full_width_digit(gunichar c)
{
    return c >= 0xFF10 && c <= 0xFF19;
}

/* Look-alikes that Unicode does not decompose. */
static gunichar plain_form(gunichar c)
{
    if (c == 0x2212 || (c >= 0x2010 && c <= 0x2013))
        return '-';
    if (c == FRACTION_SLASH || c == 0x2215)
        return '/';
    if (c == 0x2018 || c == 0x2019)
        return '\'';
    if (c == 0xBA) /* the masculine ordinal, typed for a degree sign */
        return 0xB0;
    return g_unichar_type(c) == G_UNICODE_FORMAT ? ' ' : c;
}

static void append_folded(GString *out, gunichar c)
{
    gunichar parts[G_UNICHAR_MAX_DECOMPOSITION_LENGTH] = {plain_form(c)};
    bool is_alphabet = c >= 0xC0 && c < 0x2000; /* й must keep its breve */
    bool is_hangul = c >= 0xAC00 && c <= 0xD7A3;
    bool is_symbol = c >= 0x2190 && c < 0x2300; /* and ≠ its stroke */
    bool is_ligature = c >= 0xFB00 && c < 0xFE00;
    size_t count = 1;
    if (!is_alphabet && !is_hangul && !is_symbol && !is_ligature)
        count = g_unichar_fully_decompose(parts[0], TRUE, parts, G_N_ELEMENTS(parts));

    bool fraction = is_vulgar_fraction(c);
    g_string_append(out, fraction ? "\\frac{" : "");
    for (size_t i = 0; i < count; i++) {
        if (fraction && parts[i] == FRACTION_SLASH)
            g_string_append(out, "}{");
        else
            g_string_append_unichar(out, plain_form(parts[i]));
    }
    g_string_append(out, fraction ? "}" : "");
}

/* The character at `p`. A byte that is not UTF-8 is one replacement character. */
static gunichar decode(const char *p, const char *end, size_t *size)
{
    gunichar c = p < end ? g_utf8_get_char_validated(p, end - p) : 0;
    *size = c > 0x10FFFF ? 1 : g_unichar_to_utf8(c, NULL);
    return c > 0x10FFFF ? REPLACEMENT : c;
}

static bool is_ascii(const char *text, size_t length)
{
    unsigned char bits = 0;
    for (size_t i = 0; i < length; i++)
        bits |= (unsigned char)text[i];
    return bits < 0x80;
}

struct folded fold(const char *source, size_t length)
{
    if (is_ascii(source, length))
        return (struct folded){g_string_new_len(source, length), NULL};

    GString *out = g_string_sized_new(length);
    GArray *origins = g_array_sized_new(FALSE, FALSE, sizeof(int), length + 1);
    const char *end = source + length;
    gunichar previous = 0;
    for (int at = 0; at < (int)length;) {
        size_t size, next_size;
        gunichar c = decode(source + at, end, &size);
        char script = script_of(c);
        if (script && script != script_of(previous))
            g_string_append(out, script == '^' ? "^{" : "_{");
        if (c < 0x80)
            g_string_append_c(out, (char)c);
        else
            append_folded(out, c);
        if (script && script != script_of(decode(source + at + size, end, &next_size)))
            g_string_append_c(out, '}');
        /* A Chinese comma carries its own space, so it never groups ordinary digits. */
        if (c == FULL_WIDTH_COMMA && !is_full_width_digit(previous))
            g_string_append_c(out, ' ');
        while (origins->len < out->len)
            g_array_append_val(origins, at);
        previous = c;
        at += (int)size;
    }
    int last = (int)length;
    g_array_append_val(origins, last);
    return (struct folded){out, origins};
}

int fold_origin(const struct folded *folded, size_t offset)
{
    return folded->origins ? g_array_index(folded->origins, int, offset) : (int)offset;
}

void fold_clear(struct folded *folded)
{
    g_string_free(folded->text, TRUE);
    if (folded->origins)
        g_array_unref(folded->origins);
}
