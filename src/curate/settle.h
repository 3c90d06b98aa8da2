/* What becomes of one question. */
#pragma once

#include "base/json.h"
#include "curate/log.h"

#define CURATE_TASK "curate"

/* Returns the fields of its result (docs/curate.md). `model` is NULL if no samples are drawn. */
json_t *settle_question(const ponder_log *log, const struct question *question, ponder_model *model,
                        const ponder_curate_options *options, const ponder_cancel *cancel,
                        ponder_error *err);

/* About how many uncached tokens that takes. */
uint64_t settle_estimate(const ponder_log *log, const struct question *question,
                         const ponder_curate_options *options);
