/* What every back end must do, whatever it does natively. The tests need a model that follows
 * simple instructions about as well as SmolLM2-135M does. */
#pragma once

#include "ponder.h"

/* Opens the model and runs the suite as a cmocka group. Returns the number of failures. */
int conformance_run(const char *group, const ponder_model_options *options);
