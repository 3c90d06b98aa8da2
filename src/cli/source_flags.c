#include "cli/source_flags.h"

#include <sys/stat.h>

#include "base/error.h"

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

GOptionGroup *source_flags_group(source_flags *flags)
{
    *flags = (source_flags){0};
    const GOptionEntry entries[] = {
        {"kb", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->kb_paths,
         "A base made by `ponder kb add`; repeat for several", "FILE"},
        {"wiki", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->wikis,
         "A Wikipedia's language code, or any MediaWiki's api.php", "en|URL"},
        {"opensearch", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->opensearch_urls,
         "An OpenSearch index", "URL/INDEX"},
        {0},
    };
    GOptionGroup *group =
        g_option_group_new("sources", "Sources:", "Show source flags", NULL, NULL);
    g_option_group_add_entries(group, entries);
    source_flags_add_ranking(flags, group);
    return group;
}

void source_flags_add_ranking(source_flags *flags, GOptionGroup *group)
{
    const GOptionEntry entries[] = {
        {"no-links", 0, 0, G_OPTION_ARG_NONE, &flags->no_links,
         "Do not follow a base's links from one title to another", NULL},
        {"no-meaning", 0, 0, G_OPTION_ARG_NONE, &flags->no_meaning,
         "Search a base by words alone, without its encoder", NULL},
        {"encoder", 0, 0, G_OPTION_ARG_FILENAME, &flags->encoder,
         "Where the base's encoder is now, if it has moved", "MODEL"},
        {"encoder-url", 0, 0, G_OPTION_ARG_FILENAME, &flags->encoder_url,
         "The server of the base's encoder, if it has one", "URL"},
        {0},
    };
    g_option_group_add_entries(group, entries);
}

bool source_flags_given(const source_flags *flags)
{
    return flags->kb_paths || flags->wikis || flags->opensearch_urls;
}

ponder_encoder_options source_flags_encoder(const source_flags *flags)
{
    const char *url = flags->encoder_url ? flags->encoder_url : g_getenv("PONDER_ENCODER_URL");
    return (ponder_encoder_options){.name = flags->encoder,
                                    .url = url && *url ? url : NULL,
                                    .api_key = g_getenv("PONDER_ENCODER_API_KEY")};
}

static bool adopt(GPtrArray *sources, ponder_source *source)
{
    if (source)
        g_ptr_array_add(sources, source);
    return source != NULL;
}

ponder_source *source_flags_open(const source_flags *flags, struct cli *cli, ponder_error *err)
{
    if (!source_flags_given(flags)) {
        error_set(err, PONDER_ERROR_INPUT,
                  "name a source of facts with --kb FILE, --wiki en or --opensearch URL/INDEX");
        return NULL;
    }
    ponder_kb_options options = ponder_kb_options_default();
    options.follow_links = !flags->no_links;
    options.use_meaning = !flags->no_meaning;
    options.encoder = source_flags_encoder(flags);
    options.progress = cli_progress(cli);
    options.cancel = cli->cancel;

    g_autoptr(GPtrArray) sources =
        g_ptr_array_new_with_free_func((GDestroyNotify)ponder_source_close);
    for (char **path = flags->kb_paths; path && *path; path++)
        if (!adopt(sources, ponder_kb_open(*path, &options, err)))
            return NULL;
    for (char **url = flags->opensearch_urls; url && *url; url++)
        if (!adopt(sources, ponder_opensearch_open(*url, cli->cancel, err)))
            return NULL;
    for (char **wiki = flags->wikis; wiki && *wiki; wiki++)
        if (!adopt(sources, ponder_wiki_open(*wiki, err)))
            return NULL;
    g_ptr_array_set_free_func(sources, NULL);
    return ponder_source_join((ponder_source *const *)sources->pdata, sources->len);
}

/* A base is known by its size and the time of its last change. The whole is hashed, since a URL
 * may hold a password. */
char *source_flags_identity(const source_flags *flags)
{
    g_autoptr(GString) all = g_string_new(NULL);
    for (char **path = flags->kb_paths; path && *path; path++) {
        struct stat info = {0};
        stat(*path, &info);
        g_string_append_printf(all, "%lld %lld.%ld\n", (long long)info.st_size,
                               (long long)info.st_mtim.tv_sec, info.st_mtim.tv_nsec);
    }
    for (char **url = flags->wikis; url && *url; url++)
        g_string_append_printf(all, "%s\n", *url);
    for (char **url = flags->opensearch_urls; url && *url; url++)
        g_string_append_printf(all, "%s\n", *url);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, all->str, -1);
    return g_strdup_printf("%.16s%s%s", hash, flags->no_links ? " --no-links" : "",
                           flags->no_meaning ? " --no-meaning" : "");
}

void source_flags_clear(source_flags *flags)
{
    g_strfreev(flags->kb_paths);
    g_strfreev(flags->wikis);
    g_strfreev(flags->opensearch_urls);
    g_free(flags->encoder);
    g_free(flags->encoder_url);
}
