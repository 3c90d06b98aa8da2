#include "math/answer.h"

#include <glib.h>
#include <string.h>

static char *last_box(const char *text)
{
    const char *box = g_strrstr(text, "\\boxed{");
    if (!box)
        return NULL;
    const char *start = box + strlen("\\boxed{");
    int depth = 1;
    for (const char *p = start; *p; p++) {
        depth += (*p == '{') - (*p == '}');
        if (depth == 0)
            return g_strndup(start, p - start);
    }
    return NULL;
}

/* The first or the last number in the text. */
static char *number_in(const char *text, bool first)
{
    char *found = NULL;
    for (const char *p = text; *p && !(first && found); p++) {
        if (!g_ascii_isdigit(*p))
            continue;
        const char *start = p > text && p[-1] == '-' ? p - 1 : p;
        while (g_ascii_isdigit(p[1]) || (p[1] && strchr(".,/", p[1]) && g_ascii_isdigit(p[2])))
            p++;
        g_free(found);
        found = g_strndup(start, p + 1 - start);
    }
    return found;
}

char *answer_find(const char *text, bool *stated)
{
    const char *thought_end = g_strrstr(text, "</think>");
    if (thought_end)
        text = thought_end;
    const char *marker = g_strrstr(text, "####");
    if (!marker)
        marker = g_strrstr(text, "answer is");
    char *answer = last_box(text);
    if (!answer && marker)
        answer = number_in(marker, true);
    if (stated)
        *stated = answer != NULL;
    return answer ? answer : number_in(text, false);
}

bool answer_same(const char *a, const char *b)
{
    if (!a || !b)
        return false;
    char *a_end, *b_end;
    bool same_number = g_ascii_strtod(a, &a_end) == g_ascii_strtod(b, &b_end);
    return strcmp(a, b) == 0 || (same_number && !*a_end && !*b_end);
}

bool answer_grade(const char *gold, const char *prediction)
{
    if (!prediction)
        return false;
    g_autofree char *expected = answer_find(gold, NULL);
    g_autofree char *found = answer_find(prediction, NULL);
    return answer_same(gold, prediction) || answer_same(expected, found);
}
