#include "base/sheet.h"

#include <string.h>

/* "September 5th" has this many. */
#define DATE_MAX_LETTERS 11

static bool needs_mark(const char *text)
{
    while (*text == '\'')
        text++;
    gunichar first = g_utf8_get_char(text);
    if (first && (g_utf8_strchr("=+-@＝＋－＠", -1, first) || g_unichar_isspace(first) ||
                  g_unichar_iscntrl(first)))
        return true;
    size_t letters = 0, digits = 0;
    for (const char *p = text; *p; p = g_utf8_next_char(p)) {
        gunichar c = g_utf8_get_char(p);
        letters += g_unichar_isalpha(c) ? g_unichar_iswide(c) ? 3 : 1 : 0;
        digits += g_unichar_isdigit(c);
    }
    return (digits > 0 && letters <= DATE_MAX_LETTERS) || g_ascii_strcasecmp(text, "true") == 0 ||
           g_ascii_strcasecmp(text, "false") == 0;
}

void sheet_add_text(GString *sheet, const char *text)
{
    g_string_append(sheet, needs_mark(text) ? "\"'" : "\"");
    for (const char *p = text; *p; p++)
        g_string_append_len(sheet, *p == '"' ? "\"\"" : p, *p == '"' ? 2 : 1);
    g_string_append(sheet, "\",");
}

void sheet_add_number(GString *sheet, uint64_t number)
{
    g_string_append_printf(sheet, "%" G_GUINT64_FORMAT ",", number);
}

void sheet_end_row(GString *sheet)
{
    g_string_append(g_string_truncate(sheet, sheet->len - 1), SHEET_ROW_END);
}

const char *sheet_text_of(const char *cell)
{
    return cell + (*cell == '\'' && needs_mark(cell));
}

#define MONTH "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"

bool sheet_has_changed(const char *cell)
{
    return strpbrk(cell, "#-") && g_regex_match_simple("^(#[A-Z][A-Z/0]+[!?]?|[0-9]+-" MONTH
                                                       "|" MONTH "-[0-9]+|[0-9.,]+-)$",
                                                       cell, 0, 0);
}
