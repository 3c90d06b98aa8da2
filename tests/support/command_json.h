#pragma once

#include "base/json.h"
#include "support/test.h"

/* The JSON that a command printed. The command must have succeeded; its result is released. */
static inline json_t *command_json(command_result result)
{
    if (result.status != 0)
        fail_msg("status %d: %s", result.status, result.err);
    json_t *json = json_loads(result.out, 0, NULL);
    command_result_clear(&result);
    assert_non_null(json);
    return json;
}
