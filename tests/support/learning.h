/* The parts of training, put together without its loop. */
#pragma once

#include "teach/sft_read.h"

typedef struct {
    struct local_files *files;
    struct sft_data *data;
    struct pool *pool;
    struct lora *lora;
    struct learner *learner;
} learning;

/* Reads a model and data; it must succeed. */
learning learning_read(const ponder_model_options *model, const char *data);

/* Starts the engine, with the model's adapter, or else with a random one in which B is not zero. */
void learning_start(learning *it, const ponder_model_options *model, size_t tape_bytes);

/* Runs `n` examples from `first` on as one batch. Gradients add up from call to call. */
struct tally learning_run(learning *it, size_t first, size_t n, bool wants_gradients);

void learning_clear(learning *it);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(learning, learning_clear)
