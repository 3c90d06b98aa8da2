/* The back end on the built-in engine. It opens in two steps, so that a model which it cannot run
 * is refused before its weights are downloaded. */
#pragma once

#include "model/local/chat.h"
#include "model/local/scheduler.h"

typedef struct local {
    struct config config;
    struct tokenizer *tokenizer;
    struct chat *chat;
    struct vocabulary vocabulary;
    struct scheduler_parts parts;
    struct scheduler *scheduler;
    bool may_guess;
} model_local;

/* Reads and checks all of the folder but the weights, which may be absent. */
struct local *local_new(const char *folder, ponder_error *err);
void local_free(struct local *local);

/* Loads the weights and starts the engine. It takes over `taken`, even if it fails. */
ponder_model *local_start(struct local *taken, const char *folder, const char *name,
                          const ponder_model_options *options, ponder_error *err);

/* NULL if the model has another back end. */
struct local *local_of(const ponder_model *model);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(model_local, local_free)
