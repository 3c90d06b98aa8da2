/* Cutting text into sentences, in any language. */
#pragma once

#include <glib.h>

/* The offset at which each sentence of the first `length` bytes of UTF-8 `text` ends, as an array
 * of size_t. A line end counts as a space, since text files wrap their lines. */
GArray *sentence_ends(const char *text, size_t length);
