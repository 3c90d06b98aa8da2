/* Small files, taken whole. */
#pragma once

#include <glib.h>

#include "ponder.h"

/* False too if the file cannot be read. */
bool file_starts_with(const char *path, const char *start);

/* The file appears whole or not at all. */
bool file_write(const char *path, const char *text, ponder_error *err);
