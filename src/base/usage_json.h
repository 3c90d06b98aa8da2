/* Reading back what json_from_usage() wrote. */
#pragma once

#include "base/json.h"

/* A field that is missing counts as zero. */
static inline ponder_usage json_to_usage(const json_t *usage)
{
    return (ponder_usage){
        .calls = json_integer_value(json_object_get(usage, "calls")),
        .prompt_tokens = json_integer_value(json_object_get(usage, "prompt_tokens")),
        .cached_tokens = json_integer_value(json_object_get(usage, "cached_tokens")),
        .completion_tokens = json_integer_value(json_object_get(usage, "completion_tokens")),
        .seconds = json_number_value(json_object_get(usage, "seconds")),
    };
}
