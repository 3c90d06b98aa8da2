#include "knowledge/weights.h"

#include <string.h>

#include "base/json.h"
#include "knowledge/outline.h"

void entry_tokens_fill(struct entry_tokens *out, analyzer *words, const char *title,
                       const char *details, const char *text)
{
    GArray *tokens = g_array_set_size(out->tokens, 0);
    analyzer_split(words, title, strlen(title), tokens);
    g_autoptr(json_t) known = details && *details ? json_loads(details, 0, NULL) : NULL;
    const json_t *spellings = json_object_get(known, "spellings");
    for (size_t i = 0; i < json_array_size(spellings); i++) {
        const json_t *spelling = json_array_get(spellings, i);
        if (json_is_string(spelling))
            analyzer_split(words, json_string_value(spelling), json_string_length(spelling),
                           tokens);
    }
    out->in_title = tokens->len;
    analyzer_split(words, text, strlen(text), tokens);
    out->words = 0;
    for (size_t i = 0; i < tokens->len; i++)
        out->words += !(g_array_index(tokens, struct token, i).flags & TOKEN_STOP);
}

static void add_name(analyzer *words, const char *text, size_t length, GPtrArray *names)
{
    g_autoptr(GArray) tokens = g_array_new(FALSE, FALSE, sizeof(struct token));
    analyzer_split(words, text, length, tokens);
    g_autoptr(GString) name = g_string_new(NULL);
    for (size_t i = 0, count = 0; i < tokens->len && count < NAME_MAX_TERMS; i++) {
        const struct token *token = &g_array_index(tokens, struct token, i);
        if (token->flags & TOKEN_COMPOUND)
            continue;
        if (count++ > 0)
            g_string_append_c(name, ' ');
        g_string_append(name, token->term->text);
    }
    /* Even a title without words has its first name, by which its page is found. */
    if ((name->len > 0 || names->len == 0) &&
        !g_ptr_array_find_with_equal_func(names, name->str, g_str_equal, NULL))
        g_ptr_array_add(names, g_string_free(g_steal_pointer(&name), FALSE));
}

void title_names(analyzer *words, const char *title, GPtrArray *names)
{
    static const char *const qualifiers[] = {TITLE_SEPARATOR, " (", "（", ", "};
    add_name(words, title, strlen(title), names);
    for (size_t i = 0; i < G_N_ELEMENTS(qualifiers); i++) {
        const char *qualifier = strstr(title, qualifiers[i]);
        if (qualifier)
            add_name(words, title, qualifier - title, names);
    }
    const char *heading = g_strrstr(title, TITLE_SEPARATOR);
    if (heading)
        add_name(words, heading, strlen(heading), names);
}
