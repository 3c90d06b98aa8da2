/* Sets of real numbers, however they are written: x > 2, (2, ∞), R ∖ {3}, "x < 1 or x > 5". */
#pragma once

#include "math/tree.h"
#include "math/value.h"

/* Whether both trees describe one set of reals that is not empty. At least one of them must be an
 * inequality or a union, since (1, 2) alone may as well be a point. */
bool region_same(budget *work, const struct node *a, const struct node *b);
