/* Reading TRL's rows for supervised tuning, as the tokens that the engine would be sent. */
#pragma once

#include "engine/learner.h"
#include "model/local/files.h"

/* Examples that belong together, such as the rounds of one trajectory. */
struct dialogue {
    const struct example *examples;
    size_t n;
};

typedef struct sft_data {
    GArray *examples;  /* struct example */
    GArray *dialogues; /* struct dialogue, in the order of the file */
    size_t longest;    /* in tokens */
    size_t too_long;   /* rows left out */
    size_t first_too_long;
    char *digest; /* of the tokens and the dialogues */
} sft_data;

/* Of `options` it reads max_tokens, skip_long and encoding; of `model`, progress and cancel. */
struct sft_data *sft_read(const char *path, const struct local_files *files,
                          const ponder_train_options *options, const ponder_model_options *model,
                          ponder_error *err);
void sft_free(struct sft_data *data);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sft_data, sft_free)
