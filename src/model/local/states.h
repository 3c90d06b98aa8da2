/* Keeping the model's hidden states while it writes, and pooling them line by line. */
#pragma once

#include "engine/config.h"
#include "model/model.h"

struct states;

struct states *states_new(const struct config *config);
void states_free(struct states *states);

/* Hears the residual stream of the text's token number `token` before each layer. */
void states_hear(struct states *states, size_t token, size_t layer, const float *stream);

/* Pools the first `n` tokens, whose texts are given, and leaves the lines in the reply. The first
 * `lead` bytes are no part of its text. */
void states_pool(const struct states *states, const char *const *texts, size_t n, size_t lead,
                 struct reply *reply);
