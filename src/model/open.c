/* From the name of a model to the back end that runs it. */
#include "base/error.h"
#include "model/backend.h"
#include "model/cache.h"
#include "model/gguf.h"
#include "model/local/local.h"
#include "model/remote.h"

ponder_model_options ponder_model_options_default(void)
{
    return (ponder_model_options){.bits = 8};
}

static ponder_model *open_backend(const ponder_model_options *options, ponder_error *err)
{
    if (options->concurrency < 0 || options->context_tokens < 0 || options->threads < 0) {
        error_set(err, PONDER_ERROR_INPUT, "concurrency, context and threads cannot be negative");
        return NULL;
    }
    bool has_urls = options->urls && *options->urls;
    if (!has_urls && !(options->name && gguf_is_file(options->name)))
        return local_open(options, err);
    if (options->adapter) {
        error_set(err, PONDER_ERROR_INPUT, "only the built-in engine takes --adapter; %s",
                  has_urls ? "load the adapter in the server, and give -m its name there"
                           : "give -m the model's Hugging Face name or folder, not a GGUF file");
        return NULL;
    }
    return has_urls ? remote_open(options, err) : remote_open_gguf(options, err);
}

ponder_model *ponder_model_open(const ponder_model_options *options, ponder_error *err)
{
    ponder_model *model = open_backend(options, err);
    return model && options->cache_path ? cache_open(model, options->cache_path, err) : model;
}
