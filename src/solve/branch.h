/* Writing the solutions of `tree`: with a calculator, an eye for loops, and hidden states. */
#pragma once

#include "solve/search.h"

struct branch {
    const char *start; /* may be empty */
    size_t number;     /* with the search's seed, it decides what is sampled */
};

/* Has the model go on from the start of each of `n` branches, in one batch. A reply's parts
 * are its start and the rest; one that looped counts as cut off. The caller clears every reply. */
bool branches_write(solve_search *search, const struct branch *branches, bool with_states,
                    struct reply *replies, size_t n);

/* Whether `text` has fallen into repeating itself. */
bool branch_loops(const char *text);
