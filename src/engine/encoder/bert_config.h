/* What the JSON files of a sentence-transformers model say about it. */
#pragma once

#include "ponder.h"

enum bert_pooling { BERT_POOL_MEAN, BERT_POOL_FIRST };

struct bert_config {
    size_t width;
    size_t inner_width; /* of the feed-forward step */
    size_t n_layers;
    size_t n_heads;
    size_t n_words; /* rows of the embedding table */
    size_t n_positions;
    size_t n_token_types;
    size_t max_tokens; /* a longer text is cut */
    float norm_epsilon;
    enum bert_pooling pooling;
};

#define BERT_POOLING_FILE "1_Pooling/config.json"

/* The files that a model may have besides config.json, tokenizer.json and its weights. It ends
 * with NULL. */
extern const char *const BERT_SETTINGS_FILES[];

/* Any setting that would change the vectors and is not built is refused by name. */
bool bert_config_read(struct bert_config *config, const char *folder, ponder_error *err);
