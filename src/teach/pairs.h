/* Pairs of a better and a worse solution, from the tree of one search. */
#pragma once

#include "base/json.h"

struct pair {
    const char *chosen;
    const char *rejected;
};

/* A new array of struct pair, which borrow from the `steps` of a checked trace; those that teach
 * most come first. With `gold`, a right solution is set against a wrong one. Without, one with the
 * search's answer is set against one with another answer and a lower value. */
GArray *pairs_find(const json_t *steps, const char *gold);
