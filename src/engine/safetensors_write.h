/* Writing a safetensors file of float32 matrices. */
#pragma once

#include "base/json.h"

/* What is added to the name of a file while it is being written. */
#define SAFETENSORS_DRAFT ".part"

struct float_tensor {
    char *name;
    size_t rows;
    size_t columns;
    const float *values;
};

/* `metadata` is an object of strings. The file appears whole or not at all. Only one process may
 * write to a path at a time. */
bool safetensors_write(const char *path, const struct float_tensor *tensors, size_t n,
                       json_t *metadata, ponder_error *err);
