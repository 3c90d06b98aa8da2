#include "cli/synopsis.h"

#include <string.h>

static void flag_free(void *data)
{
    struct synopsis_flag *flag = data;
    g_free(flag->name);
    g_free(flag->value);
    g_strfreev(flag->words);
    g_free(flag->group);
    g_free(flag->description);
    g_free(flag);
}

static struct synopsis *node_new(const char *above, const char *name, const char *summary)
{
    struct synopsis *synopsis = g_new(struct synopsis, 1);
    *synopsis = (struct synopsis){
        .path = g_strconcat(above, *above ? " " : "", name, NULL),
        .name = name,
        .summary = summary,
        .actions = g_ptr_array_new_with_free_func((GDestroyNotify)synopsis_free),
        .flags = g_ptr_array_new_with_free_func(flag_free),
    };
    return synopsis;
}

struct synopsis *synopsis_new(void)
{
    struct synopsis *root = node_new("", "", CLI_SUMMARY);
    synopsis_add_actions(root, CLI_COMMANDS);
    return root;
}

void synopsis_free(struct synopsis *synopsis)
{
    g_ptr_array_unref(synopsis->actions);
    g_ptr_array_unref(synopsis->flags);
    g_free(synopsis->path);
    g_free(synopsis->usage);
    g_free(synopsis->description);
    g_free(synopsis);
}

void synopsis_add_actions(struct synopsis *synopsis, const struct cli_action *actions)
{
    for (const struct cli_action *action = actions; action->name; action++) {
        struct cli cli = {.synopsis = node_new(synopsis->path, action->name, action->summary)};
        g_ptr_array_add(synopsis->actions, cli.synopsis);
        action->run(&cli, 1, (char *[]){(char *)action->name, NULL});
    }
}

/* A group that did not take part in the match is NULL. */
static char *fetch(const GMatchInfo *match, int group)
{
    g_autofree char *text = g_match_info_fetch(match, group);
    return text && *text ? g_steal_pointer(&text) : NULL;
}

static struct synopsis_flag *flag_new(const GMatchInfo *match, const char *group)
{
    g_autofree char *letter = fetch(match, 1);
    struct synopsis_flag *flag = g_new(struct synopsis_flag, 1);
    *flag = (struct synopsis_flag){.letter = letter ? *letter : 0,
                                   .name = fetch(match, 2),
                                   .value = fetch(match, 3),
                                   .description = g_match_info_fetch(match, 4),
                                   .group = g_strdup(group)};
    if (flag->value && g_regex_match_simple("^[a-z0-9-]+(\\|[a-z0-9-]+)+$", flag->value, 0, 0))
        flag->words = g_strsplit(flag->value, "|", -1);
    return flag;
}

/* GLib shows a group's flags in one way only, as the text of --help. Its headings are in English,
 * since main() takes only the character set from the locale. */
void synopsis_add_syntax(struct synopsis *synopsis, const struct syntax *syntax,
                         GOptionContext *context)
{
    synopsis->usage = g_strdup(syntax->usage);
    synopsis->description = g_strdelimit(g_strdup(syntax->summary), "\n", ' ');

    g_option_context_set_summary(context, NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_autofree char *help = g_option_context_get_help(context, FALSE, NULL);
    g_auto(GStrv) lines = g_strsplit(help, "\n", -1);
    g_autoptr(GRegex) entry =
        g_regex_new("^  (?:-(.), )?--([^ =]+)(?:=(.+?))?  +(.*)$", G_REGEX_RAW, 0, NULL);
    const char *group = NULL;
    int n_own = 0;
    for (char **line = lines; *line; line++) {
        g_autoptr(GMatchInfo) match = NULL;
        if (g_regex_match(entry, *line, 0, &match)) {
            g_ptr_array_insert(synopsis->flags, group ? -1 : n_own++, flag_new(match, group));
        } else if (g_str_has_suffix(*line, ":")) {
            *strrchr(*line, ':') = '\0';
            group = g_strv_contains((const char *[]){"Application Options", "Options", NULL}, *line)
                        ? NULL
                        : *line;
        }
    }
}

GPtrArray *synopsis_flatten(const struct synopsis *synopsis)
{
    GPtrArray *all = g_ptr_array_new();
    g_ptr_array_add(all, (void *)synopsis);
    for (size_t i = 0; i < synopsis->actions->len; i++)
        g_ptr_array_extend_and_steal(all, synopsis_flatten(synopsis->actions->pdata[i]));
    return all;
}
