/* The official rules, in their order: lower the case, delete ASCII punctuation, delete the
 * articles, split at white space. Case, word and space mean what they do in Python. */
#include "jobs/overlap.h"

#include <glib.h>
#include <string.h>
#include <unicode/ucasemap.h>

static bool is_chinese(gunichar c)
{
    return g_unichar_get_script(c) == G_UNICODE_SCRIPT_HAN;
}

static bool has_chinese(const char *text)
{
    for (const char *p = text; *p; p = g_utf8_next_char(p))
        if (is_chinese(g_utf8_get_char(p)))
            return true;
    return false;
}

static bool is_space(gunichar c)
{
    return g_unichar_isspace(c) || c == '\v' || (c >= 0x1C && c <= 0x1F) || c == 0x85;
}

/* GLib's own lower case follows the user's locale, and a score must not. */
static char *lower_case(const char *text)
{
    UErrorCode status = U_ZERO_ERROR;
    UCaseMap *map = ucasemap_open("", 0, &status);
    size_t room = 3 * strlen(text) + 1;
    char *lower = g_malloc0(room);
    ucasemap_utf8ToLower(map, lower, (int32_t)room, text, -1, &status);
    ucasemap_close(map);
    return lower;
}

static char *drop_punctuation(const char *text, bool by_character)
{
    GString *out = g_string_new(NULL);
    for (const char *p = text; *p; p = g_utf8_next_char(p)) {
        gunichar c = g_utf8_get_char(p);
        if (by_character && is_chinese(c))
            g_string_append_c(g_string_append_unichar(g_string_append_c(out, ' '), c), ' ');
        else if (!((by_character || c < 0x80) && g_unichar_ispunct(c)))
            g_string_append_unichar(out, is_space(c) ? ' ' : c);
    }
    return g_string_free(out, FALSE);
}

static void blank_articles(char *text)
{
    for (char *p = text; *p;) {
        char *end = p;
        while (g_unichar_isalnum(g_utf8_get_char(end)))
            end = g_utf8_next_char(end);
        size_t length = end - p;
        if ((length <= 2 && strncmp(p, "an", length) == 0) ||
            (length == 3 && strncmp(p, "the", length) == 0))
            memset(p, ' ', length);
        p = length ? end : g_utf8_next_char(p);
    }
}

/* The words of `text`, with one space between each two. */
static char *normalise(const char *text, bool by_character)
{
    /* Chinese text has full-width digits and letters too, and its "A" is no article. */
    g_autofree char *narrow = by_character ? g_utf8_normalize(text, -1, G_NORMALIZE_NFKC) : NULL;
    g_autofree char *lower = lower_case(narrow ? narrow : text);
    char *words = drop_punctuation(lower, by_character);
    if (!by_character)
        blank_articles(words);

    char *out = g_strstrip(words);
    for (const char *p = words; *p; p++)
        if (p[0] != ' ' || p[1] != ' ')
            *out++ = *p;
    *out = '\0';
    return words;
}

static double f1_of_words(const char *gold, const char *prediction)
{
    g_auto(GStrv) wanted = g_strsplit(gold, " ", -1);
    g_auto(GStrv) given = g_strsplit(prediction, " ", -1);
    g_autoptr(GHashTable) unmatched = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree size_t *counts = g_new0(size_t, g_strv_length(wanted));
    for (size_t i = 0; wanted[i]; i++) {
        size_t *count = g_hash_table_lookup(unmatched, wanted[i]);
        if (!count)
            g_hash_table_insert(unmatched, wanted[i], count = &counts[i]);
        ++*count;
    }

    double shared = 0;
    for (char **word = given; *word; word++) {
        size_t *count = g_hash_table_lookup(unmatched, *word);
        if (count && *count > 0) {
            --*count;
            shared++;
        }
    }
    return shared > 0 ? 2 * shared / (g_strv_length(wanted) + g_strv_length(given)) : 0;
}

static bool is_verdict(const char *words)
{
    return g_strv_contains((const char *[]){"yes", "no", "noanswer", NULL}, words);
}

struct overlap overlap_score(const char *gold, const char *prediction)
{
    bool by_character = has_chinese(gold);
    g_autofree char *wanted = normalise(gold, by_character);
    g_autofree char *given = normalise(prediction, by_character);
    bool exact = strcmp(wanted, given) == 0;
    if (!exact && (is_verdict(wanted) || is_verdict(given)))
        return (struct overlap){false, 0};
    return (struct overlap){exact, f1_of_words(wanted, given)};
}

bool overlap_contains(const char *text, const char *answer)
{
    bool by_character = has_chinese(text);
    g_autofree char *words = normalise(text, by_character);
    g_autofree char *wanted = normalise(answer, by_character);
    g_autofree char *haystack = g_strconcat(" ", words, " ", NULL);
    g_autofree char *needle = g_strconcat(" ", wanted, " ", NULL);
    return *wanted && strstr(haystack, needle);
}
