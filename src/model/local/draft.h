/* Prompt look-up: guessing that a text goes on as it did the last time it read like this. A rewrite
 * copies its parent and an answer copies its passage, so the guess is often right. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Writes up to `limit` tokens that may follow `tokens`, and returns how many. */
size_t draft_guess(const int32_t *tokens, size_t n, int32_t *draft, size_t limit);
