/* The files of a model for the built-in engine, and of its adapter. They are opened in two steps,
 * so that what the engine cannot run is refused before any weights are downloaded. */
#pragma once

#include "engine/adapter.h"
#include "model/hub.h"
#include "model/local/chat.h"

typedef struct local_files {
    char *name; /* as it was asked for */
    hub_repo *repo;
    struct config config;
    struct tokenizer *tokenizer;
    struct chat *chat;
    struct adapter *adapter; /* or NULL */
    char *fingerprint;       /* of the model's own weights, once they are fetched */
} local_files;

/* Reads and checks all but the model's weights. `options` must outlive the next step. */
struct local_files *local_files_open(const ponder_model_options *options, ponder_error *err);

/* Fetches the weights, and fails if the adapter was made for others. */
bool local_files_fetch_weights(struct local_files *files, ponder_error *err);

void local_files_close(struct local_files *files);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(local_files, local_files_close)
