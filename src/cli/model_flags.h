/* The flags that choose a model. */
#pragma once

#include "base/cleanup.h"
#include "cli/cli.h"

typedef struct {
    char *name;
    char *adapter;
    char **urls;
    char *cache_path;
    char *kv_memory;
    int bits;
    int threads;
    int concurrency;
    int context_tokens;
    double request_timeout_seconds;
    bool is_for_engine;
} model_flags;

/* Resets `flags` to the defaults and returns the group that fills them. */
GOptionGroup *model_flags_group(model_flags *flags);

/* The same for training, which has no use for servers or caches. */
GOptionGroup *model_flags_engine_group(model_flags *flags);

/* The options that the flags and the environment come to. They borrow from the flags. */
typedef struct {
    ponder_model_options options;
    char **urls;
    char *api_key;
} model_source;

/* `source` starts zeroed, and the caller clears it either way. */
bool model_flags_read(const model_flags *flags, struct cli *cli, model_source *source,
                      ponder_error *err);

void model_source_clear(model_source *source);

/* Reads the flags, and opens the model. */
ponder_model *model_flags_open(const model_flags *flags, struct cli *cli, ponder_error *err);

void model_flags_clear(model_flags *flags);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(model_source, model_source_clear)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(model_flags, model_flags_clear)
