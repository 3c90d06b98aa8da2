/* The parts of training, put together without its loop. */
#pragma once

#include "teach/sft_read.h"

#define TRAIN_FIXTURES TESTS_DIR "/data/train"
#define DIALOGUES (TRAIN_FIXTURES "/dialogues.jsonl")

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

/* Copies the files of a folder under TRAIN_FIXTURES to the scratch folder, and returns the path. */
char *train_fixture(void **state, const char *name);

/* Replaces the first `from` in a file, which may be binary, by `to`, of the same length. */
void patch_file(const char *folder, const char *name, const char *from, const char *to);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(learning, learning_clear)
