/* The opening of a search, for a model that was not tuned to take turns. */
#pragma once

#include "ask/search.h"

/* Returns false if the search has ended: with an answer, for a name that the source lacks, or for
 * the reason in the meter. Otherwise the dialogue holds what was last read, for the model to go on
 * from. */
bool plan_run(struct search *search);
