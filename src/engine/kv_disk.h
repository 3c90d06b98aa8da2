/* The pages of a search's fixed instructions, kept on disk so that a new process need not read
 * them again. It is only ever a short cut: a file that cannot be read or written is done without.
 */
#pragma once

#include "engine/kv.h"

struct kv_disk {
    const char *identity; /* of everything that decides the keys and values, but for the tokens */
    size_t page_bytes;
    size_t limit_bytes; /* past it, the files that were used longest ago go */
};

/* Extends a sequence, which must be a prefix of the `n` tokens, over all of them if they were
 * saved. `n` is a whole number of pages. */
bool kv_disk_load(const struct kv_disk *disk, struct kv_cache *cache, struct kv_sequence *sequence,
                  const int32_t *tokens, size_t n);

/* Saves the first `n` tokens of a sequence. */
void kv_disk_save(const struct kv_disk *disk, const struct kv_sequence *sequence,
                  const int32_t *tokens, size_t n);
