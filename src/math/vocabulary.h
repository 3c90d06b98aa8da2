/* The commands, symbols, words and units that the lexer knows. */
#pragma once

#include <stdint.h>

#include "math/token.h"

struct meaning {
    enum token_kind kind;
    int code;
};

/* Each base dimension has four bits of its own, so dimensions multiply by adding. */
#define DIMENSION(n) (INT64_C(1) << (4 * (n)))
#define DIM_LENGTH DIMENSION(0)
#define DIM_MASS DIMENSION(1)
#define DIM_TIME DIMENSION(2)
#define DIM_MONTHS DIMENSION(3)
#define DIM_ANGLE DIMENSION(4)
#define DIM_PERCENT DIMENSION(5)
/* Units that convert to nothing else, such as currencies, count up from here. */
#define DIM_OTHER(n) (DIMENSION(6) * (n))
#define DIM_DOLLARS DIM_OTHER(1)
#define DIM_BEFORE_NOON DIM_OTHER(6)
#define DIM_AFTER_NOON DIM_OTHER(7)

struct unit {
    const char *spellings;
    int64_t dimension;
    const char *size; /* in base units, as a decimal */
};

/* What a command, symbol or word means, or NULL. Words match in any case. */
const struct meaning *vocabulary_find(const char *text, size_t length);

/* What the phrase of several words at `text` means, or NULL. If there is one, sets `length`. */
const struct meaning *vocabulary_find_phrase(const char *text, size_t *length);

const struct unit *vocabulary_unit(int code);

/* The dimension of a unit; 0 for any other token. */
int64_t vocabulary_dimension(const struct token *token);

/* Whether `next` starts the second part of a measure, as in "2 hours 30 minutes". */
bool vocabulary_is_smaller_part(const struct token *unit, const struct token *next);
