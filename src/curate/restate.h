/* Paraphrases that use other words. */
#pragma once

#include "curate/log.h"

/* Merges those of the first `count` groups, which are ranked and not merged, that restate an
 * earlier one. */
bool restate_merge(ponder_log *log, struct group *const *groups, size_t count,
                   const ponder_cancel *cancel, ponder_error *err);
