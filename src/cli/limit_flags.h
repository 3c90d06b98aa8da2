/* The flags that bound what the clients of `serve` and `mcp` may ask for. */
#pragma once

#include "cli/cli.h"
#include "server/service.h"

/* Resets `limits` to the defaults and returns the group that fills them. */
GOptionGroup *limit_flags_group(struct limits *limits);

bool limit_flags_check(const struct limits *limits, ponder_error *err);
