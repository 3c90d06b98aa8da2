/* Where a solution gives its final answer. */
#pragma once

#include <stdbool.h>

#include "ponder.h"

enum { MAX_ANSWER_BYTES = 4096 };

/* A copy of the text with spaces for its think blocks and for whatever follows the end of the
 * model's turn, so that offsets still hold. A box that was cut off is left out. NULL if it is
 * longer than PONDER_CHECK_MAX_BYTES. */
char *find_visible_text(const char *text);

/* What the visible text boxes or calls the answer, or NULL. */
char *find_stated_answer(const char *text);

/* Its last formula or number, or NULL. */
char *find_last_result(const char *text);
