/* Where a written number ends, and what its commas, points and spaces mean. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct numeral_context {
    unsigned readings;
    unsigned ambiguities; /* gains the readings that would have made a difference */
    bool bracketed;       /* a comma here usually parts two items, as in [100,200] */
    bool in_list;         /* a digit and a comma come just before */
};

/* Reads the number at `text`, which starts with a digit or with a point and a digit, and returns
 * its end. Writes it to `out`, in no more bytes than it read, as
 *
 *     digits ["." digits ["(" repeating digits ")"]] ["e" [sign] digits]
 */
const char *numeral_scan(const char *text, struct numeral_context *context, char *out, int *length);
