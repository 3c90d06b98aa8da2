/* Building the messages of a request. */
#pragma once

#include "model/model.h"

/* The fixed start of a prompt: an instruction, and after it worked examples. */
struct preamble {
    const struct message *messages;
    size_t n_messages;
};

typedef struct {
    struct message *messages;
    size_t n_messages;
    size_t n_fixed_messages;
} model_prompt;

/* Starts with the preamble, which is borrowed; without `examples`, with its instruction alone. */
model_prompt prompt_start(const struct preamble *preamble, bool examples);

void prompt_add(model_prompt *prompt, enum role role, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* A greedy request that borrows the prompt and the segments. */
struct request prompt_request(const model_prompt *prompt, const struct segment *segments,
                              size_t n_segments);

void prompt_clear(model_prompt *prompt);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(model_prompt, prompt_clear)
