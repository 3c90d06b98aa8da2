/* The back end on the built-in engine. */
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

ponder_model *local_open(const ponder_model_options *options, ponder_error *err);

/* NULL if the model has another back end. */
struct local *local_of(const ponder_model *model);
