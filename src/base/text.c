#include "base/text.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

static bool is_bidi_override(gunichar c)
{
    return (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

char *text_printable(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *out = g_string_sized_new(strlen(valid));
    for (const char *p = valid; *p; p = g_utf8_next_char(p)) {
        gunichar c = g_utf8_get_char(p);
        if (c == '\n' || c == '\t' || !(g_unichar_iscntrl(c) || is_bidi_override(c)))
            g_string_append_unichar(out, c);
    }
    return g_string_free(out, FALSE);
}

char *text_one_line(const char *text, size_t max_bytes)
{
    g_autofree char *printable = text_printable(text);
    GString *out = g_string_new(NULL);
    for (const char *p = g_strstrip(printable); *p; p++) {
        if (!g_ascii_isspace(*p))
            g_string_append_c(out, *p);
        else if (!g_ascii_isspace(p[1]))
            g_string_append_c(out, ' ');
    }
    if (out->len > max_bytes) {
        const char *cut = g_utf8_prev_char(out->str + max_bytes - strlen("…") + 1);
        g_string_append(g_string_truncate(out, cut - out->str), "…");
    }
    return g_string_free(out, FALSE);
}

size_t text_char_columns(const char *character)
{
    gunichar c = g_utf8_get_char(character);
    return g_unichar_iszerowidth(c) ? 0 : g_unichar_iswide(c) ? 2 : 1;
}
