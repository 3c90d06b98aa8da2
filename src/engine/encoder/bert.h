/* A sentence-transformers BERT model on the engine's kernels. */
#pragma once

#include "engine/encoder/bert_config.h"
#include "engine/encoder/vocabulary.h"
#include "engine/weight_cache.h"

struct linear {
    struct matrix weights;
    const float *bias;
};

struct layer_norm {
    const float *weight;
    const float *bias;
};

struct bert_layer {
    struct linear query, key, value, attention_out;
    struct layer_norm attention_norm;
    struct linear up, down;
    struct layer_norm output_norm;
};

typedef struct bert {
    struct bert_config config;
    struct vocabulary vocabulary;
    struct matrix words;
    const float *positions;
    const float *token_types;
    struct layer_norm embedding_norm;
    struct bert_layer *layers;

    /* A hash of the model as it was published, which neither its place nor the engine changes. */
    GChecksum *fingerprint;
    struct pool *pool;
    struct weight_cache *weights;
    GMappedFile *vocabulary_file;
} engine_bert;

/* The first opening converts the weights and the tokenizer into the cache; later ones map them. */
struct bert *bert_open(const char *folder, int threads, const ponder_progress *progress,
                       const ponder_cancel *cancel, ponder_error *err);
void bert_close(struct bert *bert);

/* Writes a row of config.width floats for each text. Safe on several threads at once. */
bool bert_embed(const struct bert *bert, const char *const *texts, size_t n, float *vectors,
                const ponder_cancel *cancel, ponder_error *err);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(engine_bert, bert_close)
