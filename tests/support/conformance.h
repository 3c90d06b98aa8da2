/* What every back end must do, whatever it does natively. The tests need a model that follows
 * simple instructions about as well as SmolLM2-135M does. */
#pragma once

#include "ponder.h"

/* Runs the suite as a cmocka group, and returns how many of its tests failed. */
int conformance_run(const char *group, ponder_model *model);
