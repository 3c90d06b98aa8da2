#include "model/local/files.h"

#include <string.h>

#include "base/error.h"
#include "engine/decoder.h"

static struct adapter *fetch_adapter(const ponder_model_options *options, ponder_error *err)
{
    g_autoptr(hub_repo) repo =
        hub_open(options->adapter, &options->progress, options->cancel, NULL);
    if (!repo) {
        error_set(err, PONDER_ERROR_INPUT, "the adapter %s is not a folder", options->adapter);
        return NULL;
    }
    if (!hub_fetch(repo, ADAPTER_CONFIG, HUB_REQUIRED, err) ||
        !hub_fetch(repo, ADAPTER_WEIGHTS, HUB_REQUIRED, err))
        return NULL;
    struct adapter *adapter = adapter_open(options->adapter, hub_folder(repo), err);
    if (!adapter)
        error_prefix(err, "the adapter %s", options->adapter);
    return adapter;
}

static bool read_model(struct local_files *files, ponder_error *err)
{
    if (!hub_fetch(files->repo, "config.json", HUB_REQUIRED, err) ||
        !hub_fetch(files->repo, "tokenizer.json", HUB_REQUIRED, err) ||
        !hub_fetch(files->repo, "tokenizer_config.json", HUB_REQUIRED, err) ||
        !hub_fetch(files->repo, "generation_config.json", HUB_OPTIONAL, err) ||
        !hub_fetch(files->repo, "chat_template.jinja", HUB_OPTIONAL, err))
        return false;
    const char *folder = hub_folder(files->repo);
    if (!config_read(&files->config, folder, err))
        return false;
    files->tokenizer = tokenizer_open(folder, files->config.vocabulary, err);
    files->chat = files->tokenizer ? chat_open(folder, files->tokenizer, err) : NULL;
    return files->chat != NULL;
}

static bool fail_to_fit(const struct local_files *files, ponder_error *err)
{
    return error_prefix(err, "the adapter %s does not fit %s", files->adapter->name, files->name);
}

struct local_files *local_files_open(const ponder_model_options *options, ponder_error *err)
{
    g_autoptr(local_files) files = g_new0(struct local_files, 1);
    const char *name = options->name;
    if (options->adapter) {
        files->adapter = fetch_adapter(options, err);
        if (!files->adapter)
            return NULL;
        name = name ? name : files->adapter->base_name;
    }
    files->name = g_strdup(name ? name : PONDER_DEFAULT_MODEL);
    files->repo = hub_open(files->name, &options->progress, options->cancel, err);
    if (!files->repo || !read_model(files, err)) {
        if (files->adapter && !options->name)
            error_prefix(err, "the adapter's model (-m names another)");
        return NULL;
    }
    if (files->adapter && !adapter_check(files->adapter, &files->config, err)) {
        fail_to_fit(files, err);
        return NULL;
    }
    return g_steal_pointer(&files);
}

/* The fingerprint of the model that an adapter names, if it is on this machine; or else NULL. */
static char *base_fingerprint(const struct local_files *files)
{
    const struct adapter *adapter = files->adapter;
    if (adapter->base_fingerprint || !adapter->base_name)
        return g_strdup(adapter->base_fingerprint);
    g_autoptr(hub_repo) base = hub_open(adapter->base_name, NULL, NULL, NULL);
    return base && hub_folder(base) ? decoder_fingerprint(hub_folder(base), &files->config, NULL)
                                    : NULL;
}

/* A model's own name, without owner, revision or folders, which copies and mirrors keep. */
static char *short_name(const char *name)
{
    g_autoptr(GRegex) cached = g_regex_new("models--[^/]+--([^/]+)/snapshots/", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *path = g_canonicalize_filename(name, NULL);
    char *last = g_regex_match(cached, path, 0, &match) ? g_match_info_fetch(match, 1)
                                                        : g_path_get_basename(path);
    last[strcspn(last, "@")] = '\0';
    return last;
}

/* Shapes are not enough: a base model and its Instruct version have the same. */
static bool check_base(const struct local_files *files, ponder_error *err)
{
    const char *base = files->adapter->base_name;
    g_autofree char *fingerprint = base_fingerprint(files);
    if (fingerprint)
        return strcmp(fingerprint, files->fingerprint) == 0 ||
               error_set(err, PONDER_ERROR_INPUT,
                         "it was made for another model, the weights of %s",
                         base ? base : "which it does not name");
    if (!base)
        return true;
    g_autofree char *theirs = short_name(base), *ours = short_name(files->name);
    return g_ascii_strcasecmp(theirs, ours) == 0 ||
           error_set(err, PONDER_ERROR_INPUT,
                     "it was made for another model, %s; if the two are the same, correct "
                     "base_model_name_or_path in its " ADAPTER_CONFIG,
                     base);
}

bool local_files_fetch_weights(struct local_files *files, ponder_error *err)
{
    if (!hub_fetch_weights(files->repo, err))
        return false;
    files->fingerprint = decoder_fingerprint(hub_folder(files->repo), &files->config, err);
    if (!files->fingerprint)
        return error_prefix(err, "%s", files->name);
    return !files->adapter || check_base(files, err) || fail_to_fit(files, err);
}

void local_files_close(struct local_files *files)
{
    if (!files)
        return;
    adapter_close(files->adapter);
    chat_free(files->chat);
    tokenizer_free(files->tokenizer);
    hub_close(files->repo);
    g_free(files->fingerprint);
    g_free(files->name);
    g_free(files);
}
