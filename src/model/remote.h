/* The remote back end: a model on OpenAI-compatible servers. */
#pragma once

#include "model/model.h"

/* For a server that does not report its context, unless the user does. */
#define REMOTE_DEFAULT_CONTEXT_TOKENS 8192

/* Opens the model at `options->urls`, of which there is at least one. */
ponder_model *remote_open(const ponder_model_options *options, ponder_error *err);

/* Starts llama-server on the GGUF file at `options->name`, and stops it when the model closes. */
ponder_model *remote_open_gguf(const ponder_model_options *options, ponder_error *err);

/* The model's servers, or NULL if it has another back end. */
struct fleet *remote_fleet(const ponder_model *model);
