/* Finding the caller's columns among the names that a file uses. */
#include <string.h>

#include "base/error.h"
#include "base/records_formats.h"

#define REMEMBERED_KEYS 1000

/* "Gold Titles:" and "gold_titles" have one plain form. A leading '_' counts, as in "_id". */
static char *plain_name(const char *name)
{
    g_autofree char *normal = g_utf8_normalize(name, -1, G_NORMALIZE_NFKC);
    g_autofree char *folded = g_utf8_casefold(normal ? normal : "", -1);
    GString *plain = g_string_new(*folded == '_' ? "_" : "");
    bool in_word = false, in_gap = false;
    for (const char *p = folded; *p; p = g_utf8_next_char(p)) {
        gunichar c = g_utf8_get_char(p);
        if (!g_unichar_isalnum(c) && !g_unichar_ismark(c)) {
            in_gap = in_word;
            continue;
        }
        if (in_gap)
            g_string_append_c(plain, '_');
        g_string_append_unichar(plain, c);
        in_word = true, in_gap = false;
    }
    return g_string_free(plain, FALSE);
}

static char **plain_names(const char *list)
{
    char **names = g_strsplit(list, "|", -1);
    for (char **name = names; *name; name++) {
        g_autofree char *given = *name;
        *name = plain_name(given);
    }
    return names;
}

static bool fail_mapping(const struct columns *columns, const char *item, ponder_error *err)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < columns->count; i++)
        g_string_append_printf(known, "%s%s", i ? ", " : "", columns->names[i][0]);
    return error_set(err, PONDER_ERROR_INPUT,
                     "--columns takes ROLE=NAME or ROLE=NUMBER, not \"%s\"; the roles are %s", item,
                     known->str);
}

/* A name that the user gives a role has that role alone. */
static void withdraw_name(struct columns *columns, const char *name)
{
    for (size_t i = 0; i < columns->count; i++)
        for (char **other = columns->names[i]; *other; other++)
            if (strcmp(*other, name) == 0)
                **other = '\0';
}

static bool apply_mapping(struct columns *columns, const char *mapping, ponder_error *err)
{
    g_auto(GStrv) items = g_strsplit(mapping, ",", -1);
    const char *chosen[COLUMNS_MAX] = {0};
    for (char **item = items; *item; item++) {
        const char *equals = strchr(*item, '=');
        g_autofree char *role = g_strstrip(g_strndup(*item, equals ? equals - *item : 0));
        size_t i = 0;
        while (i < columns->count && strcmp(columns->names[i][0], role) != 0)
            i++;
        if (i == columns->count || !equals || !equals[1])
            return fail_mapping(columns, *item, err);
        guint64 position = 0;
        if (g_ascii_string_to_unsigned(equals + 1, 10, 1, 10000, &position, NULL))
            columns->positions[i] = position, columns->has_positions = true;
        else
            chosen[i] = equals + 1;
    }
    for (size_t i = 0; i < columns->count; i++) {
        if (!chosen[i])
            continue;
        if (columns->has_positions)
            return error_set(err, PONDER_ERROR_INPUT, "--columns takes names or numbers, not both");
        char *name = plain_name(chosen[i]);
        withdraw_name(columns, name);
        g_strfreev(columns->names[i]);
        columns->names[i] = g_memdup2((char *[]){name, NULL}, 2 * sizeof name);
    }
    return true;
}

bool columns_init(struct columns *columns, const struct records_options *options, ponder_error *err)
{
    *columns = (struct columns){0};
    columns->ranks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (const char *const *list = options->columns; list && *list; list++) {
        g_assert(columns->count < COLUMNS_MAX);
        columns->names[columns->count++] = plain_names(*list);
    }
    return !options->mapping || apply_mapping(columns, options->mapping, err);
}

void columns_clear(struct columns *columns)
{
    for (size_t i = 0; i < columns->count; i++)
        g_strfreev(columns->names[i]);
    g_clear_pointer(&columns->ranks, g_hash_table_unref);
}

const uint8_t *columns_ranks(struct columns *columns, const char *key)
{
    uint8_t *ranks = g_hash_table_lookup(columns->ranks, key);
    if (ranks)
        return ranks;
    if (g_hash_table_size(columns->ranks) >= REMEMBERED_KEYS)
        g_hash_table_remove_all(columns->ranks);

    g_autofree char *plain = plain_name(key);
    ranks = memset(g_malloc(COLUMNS_MAX), COLUMN_NO_MATCH, COLUMNS_MAX);
    for (size_t i = 0; i < columns->count && *plain; i++)
        for (uint8_t rank = 0; columns->names[i][rank] && ranks[i] == COLUMN_NO_MATCH; rank++)
            if (strcmp(columns->names[i][rank], plain) == 0)
                ranks[i] = rank;
    g_hash_table_insert(columns->ranks, g_strdup(key), ranks);
    return ranks;
}

bool columns_know(struct columns *columns, const char *key)
{
    const uint8_t *ranks = columns_ranks(columns, key);
    for (size_t i = 0; i < columns->count; i++)
        if (ranks[i] != COLUMN_NO_MATCH)
            return true;
    return false;
}
