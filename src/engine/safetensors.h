/* Reading the tensors of a model's folder: model.safetensors, or the shards that
 * model.safetensors.index.json lists. */
#pragma once

#include <glib.h>

#include "ponder.h"

typedef struct safetensors engine_safetensors;

struct tensor {
    char *name;
    char *type;     /* as the file spells it, such as "BF16" */
    size_t rows;    /* all dimensions but the last, multiplied; 1 for a vector */
    size_t columns; /* the last dimension */
    int file;
    uint64_t offset;
    uint64_t bytes;
};

/* Reads and checks the headers only. A file that was cut off is refused. */
struct safetensors *safetensors_open(const char *folder, ponder_error *err);
struct safetensors *safetensors_open_file(const char *path, ponder_error *err);
void safetensors_close(struct safetensors *files);

/* Changes when any of the files does. */
const char *safetensors_stamp(const struct safetensors *files);

/* A string from the metadata, or NULL. */
const char *safetensors_metadata(const struct safetensors *files, const char *key);

/* NULL if there is none of that name. */
const struct tensor *safetensors_find(const struct safetensors *files, const char *name);

/* The names of all the tensors, in a list that the caller releases with g_list_free(). */
GList *safetensors_names(const struct safetensors *files);

/* Fails unless the tensor exists with that shape and a type that tensor_read_row() reads. */
const struct tensor *safetensors_require(const struct safetensors *files, const char *name,
                                         size_t rows, size_t columns, ponder_error *err);

/* Reads one row of a required tensor as floats. Safe on several threads at once. */
bool tensor_read_row(const struct tensor *tensor, size_t row, float *out, ponder_error *err);

/* Likewise any `n` neighbouring values, counted over all of the rows. */
bool tensor_read(const struct tensor *tensor, size_t first, size_t n, float *out,
                 ponder_error *err);

/* Adds a few values from the middle of a required tensor to a hash, the same in any type. */
bool tensor_hash_sample(const struct tensor *tensor, GChecksum *hash, ponder_error *err);

/* Says that the tensor holds an infinity or a NaN, and returns false. */
bool tensor_fail_not_finite(const struct tensor *tensor, ponder_error *err);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(engine_safetensors, safetensors_close)
