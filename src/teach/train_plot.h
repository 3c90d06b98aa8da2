#pragma once

#include "base/json.h"

/* The losses in a run's record (train_folder.h), as an SVG plot with room for `steps` steps. */
char *train_plot(const json_t *record, size_t steps);
