/* Making untrusted text safe to show. */
#pragma once

#include <stddef.h>

/* Returns `text` as valid UTF-8 without the control characters that a terminal would obey or
 * that reorder a line. Line feeds and tabs stay. */
char *text_printable(const char *text);

/* The same on one line, with runs of white space collapsed, and cut to `max_bytes` (at least 3)
 * with an ellipsis. */
char *text_one_line(const char *text, size_t max_bytes);

/* How many columns of a terminal one character takes. */
size_t text_char_columns(const char *character);
