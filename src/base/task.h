/* The problem or question that a search is given. */
#pragma once

#include "ponder.h"

/* The longest problem or question; far more than any model's context. */
#define TASK_MAX_BYTES (16 << 20)

/* Checks a problem or a question, which `what` names, and returns it without the byte-order mark,
 * carriage returns and outer white space that a file may have given it. */
char *task_clean(const char *task, const char *what, ponder_error *err);
