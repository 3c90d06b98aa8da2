#pragma once

#include "ponder.h"

/* Tells the listener, if there is one. */
static inline void progress_report(const ponder_progress *progress, const char *task, uint64_t done,
                                   uint64_t total, ponder_unit unit)
{
    if (progress && progress->report)
        progress->report(progress->data, task, done, total, unit);
}
