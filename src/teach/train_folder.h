/* The folder that a run writes to: a checkpoint and a plot while it lasts, and then the adapter.
 *
 * The checkpoint and the adapter's weights each hold the run's record in their metadata:
 *
 *     {"settings": {...}, "losses": [one for each step], "validation": [[step, loss], ...]} */
#pragma once

#include "model/local/files.h"
#include "teach/train_adamw.h"

#define TRAIN_CHECKPOINT "checkpoint.safetensors"
#define TRAIN_PLOT "loss.svg"

typedef struct train_folder {
    char *path;
    int lock;
    json_t *record; /* the caller adds to it */
    bool is_finished;
} train_folder;

/* Makes and locks the folder, and reads the record of an earlier run. It fails, and changes
 * nothing, if that had other settings or if files that are not its own would be replaced. */
struct train_folder *train_folder_open(const char *path, json_t *settings, ponder_error *err);
void train_folder_close(struct train_folder *folder);

size_t train_folder_steps(const struct train_folder *folder);

/* Reads the checkpoint, if any step was done. */
bool train_folder_restore(const struct train_folder *folder, struct lora *lora,
                          struct moments moments, ponder_error *err);

/* Writes the checkpoint and the plot, for a run of `steps` in all. */
bool train_folder_save(const struct train_folder *folder, const struct lora *lora,
                       struct moments moments, size_t steps, ponder_error *err);

/* Writes the adapter and the plot, and then removes the checkpoint. */
bool train_folder_finish(const struct train_folder *folder, const struct lora *lora,
                         const struct local_files *model, ponder_error *err);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(train_folder, train_folder_close)
