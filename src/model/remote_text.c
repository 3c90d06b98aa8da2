#include "model/remote_text.h"

#include <math.h>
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

/* Whether `place` is one of the hashes that open a line of `text`. */
static bool is_heading_mark(const char *text, const char *place)
{
    while (*place == '#' && place > text)
        place--;
    return *place == '#' || *place == '\n';
}

const char *remote_skip_loosely(const char *text, const char *expected)
{
    if (g_str_has_prefix(text, expected))
        return text + strlen(expected) + strspn(text + strlen(expected), "*") / 2 * 2;
    if (!*skip_space(expected))
        return g_ascii_isspace(*text) ? skip_space(text) : NULL;

    const char *want = skip_space(expected);
    bool marked = false;
    while (*want) {
        const char *next = skip_space(text);
        marked |= *next == '#' || *next == '*';
        /* A label may do without its hashes, and a heading without its colon. */
        bool heading_ends = *want == ':' && marked && memchr(text, '\n', (size_t)(next - text));
        if (*next && folded(next) == folded(want)) {
            text = g_utf8_next_char(next);
        } else if (!is_heading_mark(expected, want) && !heading_ends) {
            if (!is_markup(folded(next)))
                return NULL;
            text = g_utf8_next_char(next);
            continue;
        }
        want = skip_space(g_utf8_next_char(want));
    }
    text += strspn(text, "*");
    return g_ascii_isspace(want[-1]) ? skip_space(text) : text;
}

const char *remote_find_loosely(const char *text, const char *expected)
{
    /* A match starts at its first letter or at the markup just before that. To try all of a long
     * run of markup or white space would be slow. */
    gunichar first = folded(expected + strspn(expected, "# \n"));
    for (; *text; text = g_utf8_next_char(text)) {
        bool is_mark = (*text == '#' || *text == '*') && folded(skip_space(text + 1)) == first;
        const char *rest =
            !first || is_mark || folded(text) == first ? remote_skip_loosely(text, expected) : NULL;
        if (rest)
            return rest;
    }
    return NULL;
}

size_t remote_length_to_label(const char *text, const char *label)
{
    const char *exact = strstr(text, skip_space(label));
    const char *end = exact ? exact : text + strlen(text);
    for (const char *line = text; (line = strchr(line, '\n')) && line < end;
         line = skip_space(line))
        if (remote_skip_loosely(line, label))
            return (size_t)(line - text);
    return (size_t)(end - text);
}

static bool splits_word(const char *text, const char *place)
{
    return place > text && g_ascii_isalnum(place[-1]) && g_ascii_isalnum(*place);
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

/* "Moonfall Part 2" starts with the choice "Moonfall", but means "Moonfall, Part 2". */
static const char *extend_choice(const char *rest, const char *const *choices, size_t *choice)
{
    g_autofree char *line = g_strndup(rest, strcspn(rest, "\n"));
    const char *start = choices[*choice];
    double best = 0;
    for (size_t i = 0; choices[i]; i++) {
        double value =
            g_str_has_prefix(choices[i], start) ? likeness(choices[i] + strlen(start), line) : 0;
        if (value >= LEAST_LIKENESS && value > best) {
            best = value;
            *choice = i;
        }
    }
    return best > 0 ? rest + strlen(line) : rest;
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
    return best && !forced ? extend_choice(best, choices, choice) : best;
}

/* The likeness of the stretch of `text` that is most like `choice`, and has as many lines. */
static double best_likeness(const char *choice, const char *text)
{
    double best = 0;
    for (; *text; text = skip_space(text + strcspn(text, "\n"))) {
        const char *end = text + strcspn(text, "\n");
        for (const char *line = choice; (line = strchr(line, '\n')); line++)
            end = skip_space(end) + strcspn(skip_space(end), "\n");
        g_autofree char *stretch = g_strndup(text, (size_t)(end - text));
        best = fmax(best, likeness(choice, stretch));
    }
    return best;
}

bool remote_closest_choice(const char *text, const char *const *choices, size_t *choice)
{
    for (const char *p = text; *p; p = g_utf8_next_char(p))
        if (!splits_word(text, p) && remote_skip_choice(p, choices, false, choice))
            return true;

    double best = 0;
    for (size_t i = 0; choices[i]; i++) {
        double value = best_likeness(choices[i], text);
        if (value > best) {
            best = value;
            *choice = i;
        }
    }
    return best >= LEAST_LIKENESS;
}
