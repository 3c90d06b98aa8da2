/* Whether two trees are the same answer. */
#pragma once

#include "math/tree.h"
#include "math/value.h"

struct comparison {
    budget *work;
    forest *trees;
    bool grading; /* the first tree is gold: allow for rounding, and for what a prediction adds */
};

/* False too when it cannot be settled; the budget then tells why. */
bool compare_trees(const struct comparison *how, const struct node *a, const struct node *b);
