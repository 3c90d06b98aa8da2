#pragma once

#include "ponder.h"

static inline void usage_add(ponder_usage *sum, const ponder_usage *more)
{
    sum->calls += more->calls;
    sum->prompt_tokens += more->prompt_tokens;
    sum->cached_tokens += more->cached_tokens;
    sum->completion_tokens += more->completion_tokens;
    sum->seconds += more->seconds;
}

/* What counts as cost: the tokens that were written, or read and not found in a cache. */
static inline uint64_t usage_uncached(const ponder_usage *usage)
{
    return usage->prompt_tokens - usage->cached_tokens + usage->completion_tokens;
}
