/* Numbers that are spelled out in English, Russian or Chinese. */
#pragma once

#include <stdint.h>

#include "math/token.h"

struct spelled {
    int count; /* of tokens; 0 if there is no number */
    int64_t numerator, denominator;
};

/* Whether the word is one such as "two" or "thirds". */
bool spelled_is_number_word(const char *word, size_t length);

/* The number that starts at `first`: "twenty-one", "two and a half", "сто пять", 三分之二. */
struct spelled spelled_number(const struct token *first);
