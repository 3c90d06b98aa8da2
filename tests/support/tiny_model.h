/* Tiny models with seeded random weights, in the shape of each family that the engine runs. They
 * write nonsense, quickly and always the same. */
#pragma once

#include "model/model.h"

/* Writes the model into `folder`: the files of tests/data/families/FAMILY, and weights of
 * `type` (BF16, F16 or F32). The values are the same in each type. */
void tiny_model_write(const char *family, const char *folder, const char *type);

/* Writes it under a test's scratch folder, moves the engine's caches there too, and returns the
 * path. */
char *tiny_model_make(void **state, const char *family);

/* Sets `key` of a JSON file in the folder to `value`, which is JSON. A "/" in `key` goes one
 * object deeper. */
void tiny_model_edit(const char *folder, const char *file, const char *key, const char *value);

/* Opens the folder with `options`, or with the defaults if that is NULL; it must succeed. */
ponder_model *tiny_model_open(const char *folder, const ponder_model_options *options);
