/* The back end on the built-in engine, as its own folder and its tests see it. */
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

/* NULL if the model has another back end. */
struct local *local_of(const ponder_model *model);
