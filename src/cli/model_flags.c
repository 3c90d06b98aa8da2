#include "cli/model_flags.h"

#include <string.h>

#include "base/error.h"

GOptionGroup *model_flags_group(model_flags *flags)
{
    *flags = (model_flags){.bits = ponder_model_options_default().bits};
    const GOptionEntry entries[] = {
        {"model", 'm', 0, G_OPTION_ARG_FILENAME, &flags->name,
         "A Hugging Face name, a folder, a GGUF file, or a server's model", "MODEL"},
        {"cache", 0, 0, G_OPTION_ARG_FILENAME, &flags->cache_path,
         "Record replies in FILE and replay them", "FILE"},
        {"bits", 0, 0, G_OPTION_ARG_INT, &flags->bits, "Width of the weights (8)", "8|4"},
        {"threads", 0, 0, G_OPTION_ARG_INT, &flags->threads, "Threads (all that are allowed)", "N"},
        {"kv-memory", 0, 0, G_OPTION_ARG_FILENAME, &flags->kv_memory,
         "Most memory for keys and values, such as 500M (2G)", "SIZE"},
        {"url", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->urls,
         "An OpenAI-compatible server; repeat for several", "URL"},
        {"concurrency", 0, 0, G_OPTION_ARG_INT, &flags->concurrency,
         "Most requests in flight to servers", "N"},
        {"context", 0, 0, G_OPTION_ARG_INT, &flags->context_tokens,
         "The context of a server that does not report one", "TOKENS"},
        {0},
    };
    GOptionGroup *group = g_option_group_new("model", "Model:", "Show model flags", NULL, NULL);
    g_option_group_add_entries(group, entries);
    return group;
}

static bool parse_size(const char *text, size_t *bytes, ponder_error *err)
{
    char *unit = NULL;
    double amount = g_ascii_strtod(text, &unit);
    int power = g_ascii_toupper(*unit) == 'G' ? 30 : g_ascii_toupper(*unit) == 'M' ? 20 : 0;
    bool has_unit = power && (!unit[1] || !g_ascii_strcasecmp(unit + 1, "B") ||
                              !g_ascii_strcasecmp(unit + 1, "iB"));
    if (!has_unit || !(amount >= 1e-3 && amount <= 1e6))
        return error_set(err, PONDER_ERROR_INPUT,
                         "--kv-memory takes a size such as 500M or 2G, not \"%s\"", text);
    *bytes = (size_t)(amount * (1 << power));
    return true;
}

ponder_model *model_flags_open(const model_flags *flags, struct cli *cli, ponder_error *err)
{
    ponder_model_options options = ponder_model_options_default();
    options.name = flags->name ? flags->name : g_getenv("PONDER_MODEL");
    options.urls = (const char *const *)flags->urls;
    options.cache_path = flags->cache_path;
    options.bits = flags->bits;
    options.threads = flags->threads;
    options.concurrency = flags->concurrency;
    options.context_tokens = flags->context_tokens;
    options.progress = cli_progress(cli);
    options.cancel = cli->cancel;
    if (flags->kv_memory && !parse_size(flags->kv_memory, &options.kv_memory_bytes, err))
        return NULL;
    return ponder_model_open(&options, err);
}

void model_flags_clear(model_flags *flags)
{
    g_free(flags->name);
    g_strfreev(flags->urls);
    g_free(flags->cache_path);
    g_free(flags->kv_memory);
}
