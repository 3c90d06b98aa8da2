/* Taking a short answer from pages. Both methods end this way. */
#pragma once

#include "ask/evidence.h"
#include "base/trace.h"
#include "model/meter.h"

/* Has the model read `pages`, and fills in the step: it is STEP_DONE only if the answer is whole
 * and the pages bear it out. Pages that do not fit the context are first removed from the end of
 * the array. Returns false if the search must stop. */
bool reader_run(struct meter *meter, analyzer *words, const char *question, GPtrArray *pages,
                struct step *step);

/* Refuses a question that leaves no room to read a page. */
bool reader_check_room(struct meter *meter, const char *question);
