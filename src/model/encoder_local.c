/* An encoder on the built-in engine. */
#include "model/encoder_open.h"

#include "base/error.h"
#include "engine/encoder/bert.h"
#include "model/hub.h"

static bool embed(void *bert, const char *const *texts, size_t n, float *vectors,
                  const ponder_cancel *cancel, ponder_error *err)
{
    return bert_embed(bert, texts, n, vectors, cancel, err);
}

static void close_bert(void *bert)
{
    bert_close(bert);
}

static bool fetch_settings(hub_repo *repo, ponder_error *err)
{
    if (!hub_fetch(repo, "config.json", HUB_REQUIRED, err))
        return false;
    for (const char *const *file = BERT_SETTINGS_FILES; *file; file++)
        if (!hub_fetch(repo, *file, HUB_OPTIONAL, err))
            return false;
    return true;
}

static struct bert *fetch_and_open(const char *name, int threads, const ponder_progress *progress,
                                   const ponder_cancel *cancel, ponder_error *err)
{
    g_autoptr(hub_repo) repo = hub_open(name, progress, cancel, err);
    if (!repo || !fetch_settings(repo, err))
        return NULL;

    /* A model that cannot run is refused before its weights are downloaded. */
    struct bert_config config;
    if (!bert_config_read(&config, hub_folder(repo), err)) {
        error_prefix(err, "the encoder %s", name);
        return NULL;
    }
    if (!hub_fetch(repo, "tokenizer.json", HUB_REQUIRED, err) || !hub_fetch_weights(repo, err))
        return NULL;
    struct bert *bert = bert_open(hub_folder(repo), threads, progress, cancel, err);
    if (!bert)
        error_prefix(err, "the encoder %s", name);
    return bert;
}

encoder *encoder_open_local(const ponder_encoder_options *options, const ponder_progress *progress,
                            const ponder_cancel *cancel, ponder_error *err)
{
    static const struct encoder_backend backend = {embed, close_bert};
    const char *name = options->name ? options->name : PONDER_DEFAULT_ENCODER;
    struct bert *bert = fetch_and_open(name, options->threads, progress, cancel, err);
    if (!bert)
        return NULL;

    g_autofree char *lasting_name = g_file_test(name, G_FILE_TEST_IS_DIR)
                                        ? g_canonicalize_filename(name, NULL)
                                        : g_strdup(name);
    g_autofree char *identity =
        g_strdup_printf("bert:%.32s", g_checksum_get_string(bert->fingerprint));
    return encoder_new(&backend, bert, lasting_name, identity, bert->config.width);
}
