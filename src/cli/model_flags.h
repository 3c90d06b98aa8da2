/* The flags that choose a model. */
#pragma once

#include "base/cleanup.h"
#include "cli/cli.h"

typedef struct {
    char *name;
    char **urls;
    char *cache_path;
    char *kv_memory;
    int bits;
    int threads;
    int concurrency;
    int context_tokens;
} model_flags;

/* Resets `flags` to the defaults and returns the group that fills them. */
GOptionGroup *model_flags_group(model_flags *flags);

/* Opens the model that the flags and the environment name. */
ponder_model *model_flags_open(const model_flags *flags, struct cli *cli, ponder_error *err);

void model_flags_clear(model_flags *flags);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(model_flags, model_flags_clear)
