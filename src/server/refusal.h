/* An error as HTTP tells it. */
#pragma once

#include "base/json.h"

struct refusal {
    unsigned status; /* 0 to have it follow from the error */
    const char *code;
    ponder_error error;
};

/* Fills the refusal and returns false. */
bool refuse(struct refusal *refusal, unsigned status, const char *code, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

unsigned refusal_status(const struct refusal *refusal);

/* {message, type, code, param}, as OpenAI has it under "error". */
json_t *refusal_json(const struct refusal *refusal);
