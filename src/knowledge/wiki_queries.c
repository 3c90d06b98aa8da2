#include "knowledge/wiki_queries.h"

#include <string.h>

#include "knowledge/terms.h"

/* Wikipedia refuses a query of more than 300 characters. */
#define QUERY_MAX_BYTES 300
#define MAX_KEY_WORDS 32
#define MAX_NAMES 3
#define MAX_SINGLE_WORDS 3

/* Lower case disarms AND, OR and NOT, and the marks that go are those of other operators. */
static void append_word(GString *query, const char *word)
{
    g_autofree char *plain = g_utf8_strdown(word, -1);
    g_strstrip(g_strdelimit(plain, "\"*?~!:\\-()<>|&", ' '));
    if (*plain && query->len + 1 + strlen(plain) <= QUERY_MAX_BYTES)
        g_string_append_printf(query, "%s%s", query->len ? " " : "", plain);
}

static void add_new(GPtrArray *queries, const char *query)
{
    if (*query && !g_ptr_array_find_with_equal_func(queries, query, g_str_equal, NULL))
        g_ptr_array_add(queries, g_strdup(query));
}

static void add_words(GPtrArray *queries, char *const *words, size_t n)
{
    g_autoptr(GString) query = g_string_new(NULL);
    for (size_t i = 0; i < n; i++)
        append_word(query, words[i]);
    add_new(queries, query->str);
}

static bool is_name(const char *word)
{
    gunichar first = g_utf8_get_char(word);
    return g_unichar_isupper(first) || g_unichar_isdigit(first);
}

/* Whether only a space, a hyphen or a full stop lies between `end` and `next`. */
static bool adjoins(const char *end, const char *next)
{
    return next && end + strspn(end, " -.") == next;
}

static int longer_first(const void *a, const void *b)
{
    return (int)strlen(*(char *const *)b) - (int)strlen(*(char *const *)a);
}

static void find_names(GPtrArray *names, const char *question, char *const *words, size_t n)
{
    const char *end = question;
    for (size_t i = 0, start = 0; i < n; i++) {
        const char *at = strstr(end, words[i]);
        end = at ? at + strlen(words[i]) : end;
        if (!is_name(words[i])) {
            start = i + 1;
        } else if (i + 1 == n || !is_name(words[i + 1]) ||
                   !adjoins(end, strstr(end, words[i + 1]))) {
            add_words(names, words + start, i + 1 - start);
            start = i + 1;
        }
    }
    g_ptr_array_sort(names, longer_first);
    g_ptr_array_set_size(names, (int)MIN(names->len, MAX_NAMES));
}

/* Nothing tells how rare a word is on the wiki, so names and long words are taken for rare. */
wiki_queries wiki_queries_make(const char *question)
{
    wiki_queries queries = {g_ptr_array_new_with_free_func(g_free),
                            g_ptr_array_new_with_free_func(g_free)};
    g_auto(GStrv) words = terms_key_words(question);
    size_t n = MIN(g_strv_length(words), MAX_KEY_WORDS);
    find_names(queries.names, question, words, n);

    g_autoptr(GPtrArray) named = g_ptr_array_new();
    g_autoptr(GPtrArray) by_length = g_ptr_array_new();
    for (size_t i = 0; i < n; i++) {
        g_ptr_array_add(by_length, words[i]);
        if (is_name(words[i]))
            g_ptr_array_add(named, words[i]);
    }
    g_ptr_array_sort(by_length, longer_first);

    add_words(queries.ladder, words, n);
    add_words(queries.ladder, (char **)named->pdata, named->len);
    for (size_t i = 0; i < queries.names->len; i++)
        add_new(queries.ladder, queries.names->pdata[i]);
    add_words(queries.ladder, (char **)by_length->pdata, n / 2);
    for (size_t i = 0; i < MIN(n, MAX_SINGLE_WORDS); i++)
        add_words(queries.ladder, (char **)by_length->pdata + i, 1);
    return queries;
}

void wiki_queries_clear(wiki_queries *queries)
{
    g_ptr_array_unref(queries->names);
    g_ptr_array_unref(queries->ladder);
}
