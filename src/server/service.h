/* What the HTTP server and the MCP server offer, and within which limits. */
#pragma once

#include <glib.h>

#include "ponder.h"

#define MAX_REQUEST_BYTES (1 << 20)
#define MAX_SAMPLES 64
#define MAX_ROLLOUTS 64
#define MAX_STEPS 64
#define MAX_REPLY_TOKENS 8192
#define MAX_HITS 100

/* The limits that the operator may change. */
struct limits {
    int parallel; /* requests that use the model at once */
    int queue;    /* those that may wait for a turn */
    gint64 budget_tokens;
    int timeout_seconds;
};

/* The time limit lies under the 600 s after which OpenAI's clients give up and start again. */
#define LIMITS_DEFAULT                                                                             \
    ((struct limits){.parallel = 16, .queue = 64, .budget_tokens = 200000, .timeout_seconds = 540})

struct service {
    ponder_model *model;
    ponder_source *source; /* or NULL */
    struct limits limits;
    ponder_scoring scoring;
    const ponder_prompts *prompts; /* or NULL */
};

/* docs/openapi.json, which the build embeds. */
extern const char OPENAPI_JSON[];
