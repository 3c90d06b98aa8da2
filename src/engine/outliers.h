/* Finding the feed-forward blocks that 4 bits would hurt most.
 *
 * In a few layers, the first token's activations are thousands of times larger than the rest, and
 * so is the effect of rounding the weights that they meet; every later token attends to the result.
 * Those layers show themselves without any data, by one weight far above the others. */
#pragma once

#include "engine/config.h"
#include "engine/safetensors.h"

/* Sets bits[layer] to 8 for the eighth of the layers whose down projection has the most outlying
 * weight, and to 4 for the others. The answer is kept in the cache folder. */
bool outliers_choose_bits(const char *folder, const struct safetensors *files,
                          const struct config *config, uint8_t *bits, const ponder_cancel *cancel,
                          ponder_error *err);
