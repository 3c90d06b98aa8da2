/* The value of a tree at one of a fixed row of seeded points. */
#pragma once

#include "math/tree.h"
#include "math/value.h"

enum { POINT_COUNT = 11 };

struct binding;

enum units_as {
    UNITS_IGNORED,      /* 5% is 5, and 2 km is 2 */
    UNITS_PERCENT_ONLY, /* 0.05 and 2 */
    UNITS_CONVERTED,    /* 0.05 and 2000 */
};

struct point {
    budget *work;
    int index; /* below POINT_COUNT; it gives each variable its value */
    enum units_as units;
    const struct binding *bindings; /* the counters of the series that are being added up */
};

/* Returns false if the tree is no number, has no value at this point, or costs too much. */
bool evaluate(struct point point, const struct node *node, value *result);

/* Whether `exact` is within `halves` halves of the last place of the written number `rounded`,
 * which has `places` decimals. */
bool evaluate_is_near(budget *work, const value *exact, const value *rounded, int places,
                      int halves);

/* The number under any sign and unit, if `node` is one written number; else NULL. */
const struct node *evaluate_literal(const struct node *node);

/* The decimal places of a written number, with its exponent counted in. */
int evaluate_places(const struct node *literal);
