#include "cli/model_flags.h"

#include <string.h>
#include <sys/resource.h>

#include "base/environment.h"
#include "base/error.h"

#define WANTED_DESCRIPTORS 10240
#define MAX_CONCURRENCY 16384

static GOptionGroup *common_group(model_flags *flags, bool is_for_engine)
{
    *flags =
        (model_flags){.bits = ponder_model_options_default().bits, .is_for_engine = is_for_engine};
    const GOptionEntry entries[] = {
        {"model", 'm', 0, G_OPTION_ARG_FILENAME, &flags->name,
         is_for_engine ? "A Hugging Face name or a folder"
                       : "A Hugging Face name, a folder, a GGUF file, or a server's model",
         "MODEL"},
        {"adapter", 0, 0, G_OPTION_ARG_FILENAME, &flags->adapter,
         is_for_engine ? "Go on from this adapter" : "A LoRA adapter, ponder's or PEFT's", "DIR"},
        {"bits", 0, 0, G_OPTION_ARG_INT, &flags->bits, "Width of the weights (8)",
         is_for_engine ? "16|8" : "16|8|4"},
        {"threads", 0, 0, G_OPTION_ARG_INT, &flags->threads, "Threads (all that are allowed)", "N"},
        {0},
    };
    GOptionGroup *group = g_option_group_new("model", "Model:", "Show model flags", NULL, NULL);
    g_option_group_add_entries(group, entries);
    return group;
}

GOptionGroup *model_flags_engine_group(model_flags *flags)
{
    return common_group(flags, true);
}

GOptionGroup *model_flags_group(model_flags *flags)
{
    GOptionGroup *group = common_group(flags, false);
    const GOptionEntry entries[] = {
        {"cache", 0, 0, G_OPTION_ARG_FILENAME, &flags->cache_path,
         "Record replies in FILE and replay them", "FILE"},
        {"kv-memory", 0, 0, G_OPTION_ARG_FILENAME, &flags->kv_memory,
         "Most memory for keys and values, such as 500M (2G)", "SIZE"},
        {"url", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags->urls,
         "An OpenAI-compatible server; repeat for several", "URL"},
        {"concurrency", 0, 0, G_OPTION_ARG_INT, &flags->concurrency,
         "Most requests in flight to servers", "N"},
        {"context", 0, 0, G_OPTION_ARG_INT, &flags->context_tokens,
         "The context of a server that does not report one", "TOKENS"},
        {"request-timeout", 0, 0, G_OPTION_ARG_DOUBLE, &flags->request_timeout_seconds,
         "Longest wait for one reply of a server (600)", "SECONDS"},
        {0},
    };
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

static GStrv split_urls(const char *list)
{
    g_auto(GStrv) words = g_strsplit_set(list, ", \t\r\n", -1);
    g_autoptr(GStrvBuilder) urls = g_strv_builder_new();
    for (char **word = words; *word; word++)
        if (**word)
            g_strv_builder_add(urls, *word);
    return g_strv_builder_end(urls);
}

/* Each request in flight holds a socket, and the usual soft limit is low. */
static void allow_more_sockets(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < WANTED_DESCRIPTORS) {
        files.rlim_cur = MIN(files.rlim_max, WANTED_DESCRIPTORS);
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

bool model_flags_read(const model_flags *flags, struct cli *cli, model_source *source,
                      ponder_error *err)
{
    const char *name = flags->name ? flags->name : environment_get("PONDER_MODEL");
    /* Someone who points at a model on this machine does not mean their usual server. */
    bool is_local = flags->is_for_engine || flags->adapter ||
                    (flags->name && g_file_test(flags->name, G_FILE_TEST_EXISTS));
    if (flags->urls)
        source->urls = g_strdupv(flags->urls);
    else if (!is_local && environment_get("PONDER_URL"))
        source->urls = split_urls(environment_get("PONDER_URL"));
    if (source->urls)
        allow_more_sockets();

    ponder_model_options *options = &source->options;
    *options = ponder_model_options_default();
    options->name = name;
    options->adapter = flags->adapter;
    options->urls = (const char *const *)source->urls;
    options->api_key = source->api_key = environment_api_key(options->urls);
    options->cache_path = flags->cache_path;
    options->bits = flags->bits;
    options->threads = flags->threads;
    options->concurrency = flags->concurrency;
    options->context_tokens = flags->context_tokens;
    options->request_timeout_seconds = flags->request_timeout_seconds;
    options->progress = cli_progress(cli);
    options->cancel = cli->cancel;
    if (!cli_check_range("--request-timeout", flags->request_timeout_seconds, 0, 1e6, err) ||
        !cli_check_range("--concurrency", flags->concurrency, 0, MAX_CONCURRENCY, err))
        return false;
    return !flags->kv_memory || parse_size(flags->kv_memory, &options->kv_memory_bytes, err);
}

ponder_model *model_flags_open(const model_flags *flags, struct cli *cli, ponder_error *err)
{
    g_auto(model_source) source = {0};
    return model_flags_read(flags, cli, &source, err) ? ponder_model_open(&source.options, err)
                                                      : NULL;
}

void model_source_clear(model_source *source)
{
    g_strfreev(source->urls);
    g_free(source->api_key);
}

void model_flags_clear(model_flags *flags)
{
    g_free(flags->name);
    g_free(flags->adapter);
    g_strfreev(flags->urls);
    g_free(flags->cache_path);
    g_free(flags->kv_memory);
}
