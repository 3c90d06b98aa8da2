#include "ask/term_sets.h"

#include <string.h>

GArray *tokens_of(analyzer *words, const char *text, size_t length)
{
    GArray *tokens = g_array_new(FALSE, FALSE, sizeof(struct token));
    analyzer_split(words, text, length, tokens);
    /* Chinese is compared by its characters, because its words are cut by context. */
    size_t kept = 0;
    for (size_t i = 0; i < tokens->len; i++)
        if (!(g_array_index(tokens, struct token, i).flags & TOKEN_COMPOUND))
            g_array_index(tokens, struct token, kept++) = g_array_index(tokens, struct token, i);
    return g_array_set_size(tokens, kept);
}

struct term *term_at(const GArray *tokens, size_t index)
{
    return g_array_index(tokens, struct token, index).term;
}

GHashTable *add_terms(GHashTable *set, analyzer *words, const char *text, unsigned without)
{
    g_autoptr(GArray) tokens = tokens_of(words, text, strlen(text));
    for (size_t i = 0; i < tokens->len; i++)
        if (!(g_array_index(tokens, struct token, i).flags & without))
            g_hash_table_add(set, term_at(tokens, i));
    return set;
}

GHashTable *all_terms(analyzer *words, const char *text)
{
    return add_terms(g_hash_table_new(NULL, NULL), words, text, 0);
}

GHashTable *key_terms(analyzer *words, const char *text)
{
    GHashTable *set = add_terms(g_hash_table_new(NULL, NULL), words, text, TOKEN_STOP);
    return g_hash_table_size(set) > 0 ? set : add_terms(set, words, text, 0);
}

double coverage(GHashTable *wanted, GHashTable *present)
{
    size_t found = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, wanted);
    for (void *term; g_hash_table_iter_next(&each, &term, NULL);)
        found += g_hash_table_contains(present, term);
    return found > 0 ? (double)found / g_hash_table_size(wanted) : 0;
}

bool is_number(const struct term *term)
{
    return strpbrk(term->text, "0123456789") != NULL;
}

bool has_other_number(GHashTable *wanted, GHashTable *present)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, wanted);
    for (void *term; g_hash_table_iter_next(&each, &term, NULL);)
        if (is_number(term) && !g_hash_table_contains(present, term))
            return true;
    return false;
}

static gboolean is_in(void *term, void *value, void *set)
{
    (void)value;
    return g_hash_table_contains(set, term);
}

void remove_terms(GHashTable *set, GHashTable *unwanted)
{
    g_hash_table_foreach_remove(set, is_in, unwanted);
}
