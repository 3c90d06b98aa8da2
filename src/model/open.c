/* From the name of a model to the back end that runs it. */
#include "base/error.h"
#include "model/backend.h"
#include "model/cache.h"
#include "model/gguf.h"
#include "model/hub.h"
#include "model/local/local.h"
#include "model/remote.h"

ponder_model_options ponder_model_options_default(void)
{
    return (ponder_model_options){.bits = 8};
}

static ponder_model *open_on_engine(const char *name, const ponder_model_options *options,
                                    ponder_error *err)
{
    g_autoptr(hub_repo) repo = hub_open(name, &options->progress, options->cancel, err);
    if (!repo || !hub_fetch(repo, "config.json", HUB_REQUIRED, err) ||
        !hub_fetch(repo, "tokenizer.json", HUB_REQUIRED, err) ||
        !hub_fetch(repo, "tokenizer_config.json", HUB_REQUIRED, err) ||
        !hub_fetch(repo, "generation_config.json", HUB_OPTIONAL, err) ||
        !hub_fetch(repo, "chat_template.jinja", HUB_OPTIONAL, err))
        return NULL;
    g_autoptr(model_local) local = local_new(hub_folder(repo), err);
    if (!local || !hub_fetch_weights(repo, err))
        return NULL;
    return local_start(g_steal_pointer(&local), hub_folder(repo), name, options, err);
}

static ponder_model *open_backend(const ponder_model_options *options, ponder_error *err)
{
    if (options->concurrency < 0 || options->context_tokens < 0 || options->threads < 0) {
        error_set(err, PONDER_ERROR_INPUT, "concurrency, context and threads cannot be negative");
        return NULL;
    }
    if (options->urls && *options->urls)
        return remote_open(options, err);
    if (options->name && gguf_is_file(options->name))
        return remote_open_gguf(options, err);
    return open_on_engine(options->name ? options->name : PONDER_DEFAULT_MODEL, options, err);
}

ponder_model *ponder_model_open(const ponder_model_options *options, ponder_error *err)
{
    ponder_model *model = open_backend(options, err);
    return model && options->cache_path ? cache_open(model, options->cache_path, err) : model;
}
