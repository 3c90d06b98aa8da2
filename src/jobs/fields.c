#include "jobs/fields.h"

#include <string.h>

bool fields_has_text(const json_t *list, const char *text)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (strcmp(json_string_value(json_array_get(list, i)), text) == 0)
            return true;
    return false;
}

/* Tables written from Python hold lists as ['a', "b"], which is also how GVariant spells them. */
static char **split_cell(const char *text, const char *separator)
{
    g_autoptr(GVariant) list =
        *text == '[' ? g_variant_parse(G_VARIANT_TYPE_STRING_ARRAY, text, NULL, NULL, NULL) : NULL;
    if (list)
        return g_variant_dup_strv(list, NULL);
    return separator ? g_strsplit(text, separator, -1) : g_strdupv((char *[]){(char *)text, NULL});
}

static void add_all(json_t *list, const json_t *value, const char *separator)
{
    if (json_is_string(value)) {
        g_auto(GStrv) texts = split_cell(json_string_value(value), separator);
        for (char **text = texts; *text; text++)
            if (*g_strstrip(*text))
                json_array_append_new(list, json_string(*text));
    } else if (json_is_boolean(value)) {
        json_array_append_new(list, json_string(json_is_true(value) ? "yes" : "no"));
    } else if (json_is_array(value)) {
        for (size_t i = 0; i < json_array_size(value); i++)
            add_all(list, json_array_get(value, i), NULL);
    } else if (json_is_object(value)) {
        add_all(list, json_object_get(value, "text"), NULL);
        add_all(list, json_object_get(value, "value"), NULL);
        add_all(list, json_object_get(value, "aliases"), NULL);
    }
}

void fields_add_texts(json_t *list, const json_t *value, const char *separator)
{
    g_autoptr(json_t) all = json_copy(list);
    add_all(all, value, separator);
    json_array_clear(list);

    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_array_size(all); i++)
        if (g_hash_table_add(seen, (char *)json_string_value(json_array_get(all, i))))
            json_array_append(list, json_array_get(all, i));
}

char *fields_strip_layout(const char *text)
{
    static const char *const ENDINGS[] = {"\\noindent", "\\end{problem}", "\\\\", " ", "\t", "\r",
                                          "\n"};
    size_t length = strlen(text);
    for (size_t i = 0; i < G_N_ELEMENTS(ENDINGS);) {
        size_t size = strlen(ENDINGS[i]);
        bool ends = length >= size && memcmp(text + length - size, ENDINGS[i], size) == 0;
        length -= ends ? size : 0;
        i = ends ? 0 : i + 1;
    }
    return g_strchug(g_strndup(text, length));
}

char *fields_maths_answer(const json_t *value)
{
    g_autoptr(json_t) parts = json_array();
    add_all(parts, value, NULL);
    g_autoptr(GString) joined = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(parts); i++)
        g_string_append_printf(joined, "%s%s", i ? ", " : "",
                               json_string_value(json_array_get(parts, i)));

    const char *mark = g_strrstr(joined->str, "####");
    bool is_last_line = mark && !strchr(mark, '\n');
    g_autofree char *answer = fields_strip_layout(is_last_line ? mark + 4 : joined->str);
    return *answer ? g_steal_pointer(&answer) : NULL;
}
