/* The reply cache: a back end that replays what another model has already said. */
#pragma once

#include "model/model.h"

/* Returns a model that answers from the file at `path` where it can, and otherwise asks `inner`
 * and records the reply. A replayed reply counts the calls and tokens that it first cost.
 * Any number of models, threads and processes may share a file.
 *
 * Takes over `inner`, and closes it on failure too. A file that is not a reply cache is refused
 * and left as it is. */
ponder_model *cache_open(ponder_model *inner, const char *path, ponder_error *err);
