/* The shape of a decoder of the Llama family, from config.json. */
#pragma once

#include <glib.h>

#include "ponder.h"

#define CONFIG_MAX_HEAD_SIZE 256
#define CONFIG_MAX_END_TOKENS 16

struct config {
    size_t n_layers;
    size_t width;
    size_t hidden_width; /* inside the feed-forward block */
    size_t n_heads;
    size_t n_kv_heads;
    size_t head_size;
    size_t vocabulary;
    size_t context;
    float norm_epsilon;
    float frequencies[CONFIG_MAX_HEAD_SIZE / 2]; /* of the rotary embedding, in radians a token */
    bool tied;                                   /* the embeddings are the output layer too */
    bool qkv_bias;                               /* Qwen 2 */
    bool qk_norm;                                /* Qwen 3 */
    int32_t end_tokens[CONFIG_MAX_END_TOKENS];
    size_t n_end_tokens;
};

/* Refuses, by name, every setting that the engine would get wrong. */
bool config_read(struct config *config, const char *folder, ponder_error *err);

/* Fails with a message that names what the engine lacks and says how else to run the model. */
bool unsupported(ponder_error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);
