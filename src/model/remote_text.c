#include "model/remote_text.h"

#include <string.h>

#define ZERO_WIDTH_SPACE "\xE2\x80\x8B"
#define MAX_CONTROL_BYTES 64
#define MESSAGE_TOKENS 6
/* The header of the reply, and the system turn that some templates add. */
#define TEMPLATE_TOKENS 40
#define LEAST_LIKENESS 0.5

/* <|im_end|>, <｜User｜>, </s>, <start_of_turn> and the like, but not x<3 or a < b. */
static bool is_angled_control(const char *text)
{
    if (text[1] == '|' || g_str_has_prefix(text + 1, "｜"))
        return true;
    for (size_t i = 1; i < MAX_CONTROL_BYTES && text[i]; i++) {
        if (text[i] == '>')
            return i > 1 && !g_ascii_isdigit(text[1]);
        if (text[i] == '<' || g_ascii_isspace(text[i]))
            break;
    }
    return false;
}

/* [INST], [/INST], [TOOL_CALLS], [gMASK], [|user|] and [e~[, but not [1], [x] or [note]. */
static bool is_bracketed_control(const char *text)
{
    if (text[1] == '|' || g_str_has_prefix(text, "[e~["))
        return true;
    const char *name = text + 1 + (text[1] == '/' || text[1] == 'g' || text[1] == 's');
    size_t length = strspn(name, G_CSET_A_2_Z "_");
    return length >= 3 && name[length] == ']';
}

char *remote_defuse(const char *text)
{
    GString *safe = g_string_sized_new(strlen(text));
    for (const char *p = text; *(p += strcspn(p, "<[]")); p++) {
        if (*p == '<' ? is_angled_control(p) : *p == '[' ? is_bracketed_control(p) : p[1] == '~') {
            g_string_append(g_string_append_len(safe, text, p + 1 - text), ZERO_WIDTH_SPACE);
            text = p + 1;
        }
    }
    return g_string_free(g_string_append(safe, text), FALSE);
}

void remote_restore(char *text)
{
    char *out = text;
    while (*text) {
        char c = *out++ = *text++;
        if (strchr("<[]", c) && g_str_has_prefix(text, ZERO_WIDTH_SPACE))
            text += strlen(ZERO_WIDTH_SPACE);
    }
    *out = '\0';
}

static const char *skip_space(const char *text)
{
    while (g_ascii_isspace(*text))
        text++;
    return text;
}

const char *remote_skip_thinking(const char *content)
{
    /* A template may have written the opening tag itself, so the closing one is enough. */
    const char *end = strstr(content, "</think>");
    if (end)
        return skip_space(end + strlen("</think>"));
    return g_str_has_prefix(skip_space(content), "<think>") ? content + strlen(content) : content;
}

size_t remote_estimate_text(const char *text)
{
    /* Counted in quarters of a token. Small vocabularies spend a token on each digit, and nearly
     * one on each byte of other scripts; a single space joins the word after it. */
    size_t quarters = 0;
    for (const char *p = text; *p; p++) {
        if (g_ascii_isalpha(*p))
            quarters += p > text && g_ascii_islower(*p) && g_ascii_isalpha(p[-1]) ? 1 : 3;
        else if (*p == ' ')
            quarters += g_ascii_isalpha(p[1]) ? 0 : p[1] == ' ' ? 1 : 4;
        else
            quarters += *p & 0x80 ? 3 : 4;
    }
    return (quarters + 3) / 4;
}

size_t remote_estimate_prompt(const struct message *messages, size_t n)
{
    size_t tokens = TEMPLATE_TOKENS;
    for (size_t i = 0; i < n; i++)
        tokens += MESSAGE_TOKENS + remote_estimate_text(messages[i].text);
    return tokens;
}

static gunichar folded(const char *text)
{
    gunichar c = g_utf8_get_char(text);
    bool full_width = c >= 0xFF01 && c <= 0xFF5E;
    return g_unichar_tolower(full_width ? c - 0xFF01 + '!' : c);
}

static bool is_markup(gunichar c)
{
    return c && g_utf8_strchr("*#`\"'[(“《", -1, c);
}

const char *remote_skip_loosely(const char *text, const char *expected)
{
    if (g_str_has_prefix(text, expected))
        return text + strlen(expected) + strspn(text + strlen(expected), "*") / 2 * 2;
    if (!*skip_space(expected))
        return g_ascii_isspace(*text) ? skip_space(text) : NULL;

    const char *want = skip_space(expected);
    while (*want) {
        text = skip_space(text);
        if (*text && folded(text) == folded(want)) {
            text = g_utf8_next_char(text);
            want = skip_space(g_utf8_next_char(want));
        } else if (is_markup(folded(text))) {
            text = g_utf8_next_char(text);
        } else {
            return NULL;
        }
    }
    text += strspn(text, "*");
    return g_ascii_isspace(want[-1]) ? skip_space(text) : text;
}

const char *remote_find_loosely(const char *text, const char *expected)
{
    /* No match needs to start in white space or markup, and a long run of it would be slow. */
    gunichar first = folded(skip_space(expected));
    for (; *text; text = g_utf8_next_char(text)) {
        const char *rest =
            !first || folded(text) == first ? remote_skip_loosely(text, expected) : NULL;
        if (rest)
            return rest;
    }
    return NULL;
}

static bool splits_word(const char *text, const char *place)
{
    return place > text && g_ascii_isalnum(place[-1]) && g_ascii_isalnum(*place);
}

const char *remote_skip_choice(const char *text, const char *const *choices, bool forced,
                               size_t *choice)
{
    const char *best = NULL;
    for (size_t i = 0; choices[i]; i++) {
        bool exact = g_str_has_prefix(text, choices[i]);
        const char *rest = exact    ? text + strlen(choices[i])
                           : forced ? NULL
                                    : remote_skip_loosely(text, choices[i]);
        if (rest && (forced || !splits_word(text, rest)) &&
            (!best || rest > best || (rest == best && exact))) {
            best = rest;
            *choice = i;
        }
    }
    return best;
}

/* Dice's coefficient on pairs of neighbouring bytes, from 0 to 1. */
static double likeness(const char *a, const char *b)
{
    g_autofree char *x = g_strstrip(g_utf8_casefold(a, -1));
    g_autofree char *y = g_strstrip(g_utf8_casefold(b, -1));
    size_t x_length = strlen(x);
    size_t y_length = strlen(y);
    if (x_length < 2 || y_length < 2)
        return 0;
    size_t shared = 0;
    for (size_t i = 0; i + 1 < x_length; i++)
        shared += strstr(y, (char[]){x[i], x[i + 1], '\0'}) != NULL;
    return 2.0 * (double)MIN(shared, y_length - 1) / (double)(x_length + y_length - 2);
}

bool remote_closest_choice(const char *text, const char *const *choices, size_t *choice)
{
    for (const char *p = text; *p; p = g_utf8_next_char(p))
        if (!splits_word(text, p) && remote_skip_choice(p, choices, false, choice))
            return true;

    double best = 0;
    for (size_t i = 0; choices[i]; i++) {
        double value = likeness(choices[i], text);
        if (value > best) {
            best = value;
            *choice = i;
        }
    }
    return best >= LEAST_LIKENESS;
}
