#include "ask/stored.h"

#include <string.h>

/* Applied in order. A mark beside a digit, or one such as + and #, carries meaning and stays. */
static const struct {
    const char *pattern;
    const char *replacement;
} REWRITES[] = {
    {"[’`]", "'"},
    {"\\b(what|who|where|when|how)'s\\b", "\\1 is"},
    {"\\b(is|are|was|were|do|does|did|has|have)n't\\b", "\\1 not"},
    {"[.,:、](?!\\d)|(?<!\\d)[,:、]|(?<=\\p{L})-(?=\\p{L})|(?<!\\d)[!'\"]|"
     "[?;。“”‘《》「」¿¡]",
     " "},
    {"\\s+", " "},
    {" ?(\\p{Han}) ?", "\\1"},
    {"^ ?(please |请问)?|(?<=.)( please|[呢呀啊])? ?$", ""},
};

char *wording_key(const char *text)
{
    /* Only the width is folded: a compatibility form such as ² is not its plain digit. */
    g_autofree char *composed = g_utf8_normalize(text, -1, G_NORMALIZE_DEFAULT_COMPOSE);
    g_autoptr(GString) narrow = g_string_new(NULL);
    for (const char *p = composed; p && *p; p = g_utf8_next_char(p)) {
        gunichar c = g_utf8_get_char(p);
        g_string_append_unichar(narrow, c >= 0xFF01 && c <= 0xFF5E ? c - 0xFF01 + '!' : c);
    }
    char *key = g_utf8_casefold(narrow->str, -1);
    for (size_t i = 0; key && i < G_N_ELEMENTS(REWRITES); i++) {
        g_autoptr(GRegex) regex = g_regex_new(REWRITES[i].pattern, 0, 0, NULL);
        g_autofree char *before = key;
        key = g_regex_replace(regex, before, -1, 0, REWRITES[i].replacement, 0, NULL);
    }
    return key ? key : g_strdup(text);
}

const ponder_hit *stored_match(const ponder_hits *pairs, const char *question)
{
    if (ponder_hits_count(pairs) == 0)
        return NULL;
    g_autofree char *asked = wording_key(question);
    g_autofree char *answer = NULL;
    const ponder_hit *match = NULL;
    for (size_t i = 0; i < ponder_hits_count(pairs); i++) {
        const ponder_hit *pair = ponder_hits_get(pairs, i);
        g_autofree char *stored = wording_key(pair->title);
        if (strcmp(stored, asked) != 0 || !*pair->text)
            continue;
        g_autofree char *said = wording_key(pair->text);
        if (match && strcmp(said, answer) != 0)
            return NULL;
        if (!match) {
            match = pair;
            answer = g_steal_pointer(&said);
        }
    }
    return match;
}
