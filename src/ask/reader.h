/* Taking a short answer from pages. Both methods end this way. */
#pragma once

#include "ask/evidence.h"
#include "ask/prompts.h"
#include "base/trace.h"
#include "model/meter.h"

struct reading {
    struct meter *meter;
    const struct protocol *protocol;
    bool examples;
    bool no_reason; /* only the answer is wanted */
    analyzer *words;
    const char *question;
    GPtrArray *pages;  /* loses stored questions about other things, and pages that do not fit */
    struct step *step; /* gets the answer and its reason */
    GArray *citations; /* gets a ponder_citation for each sentence that the answer rests on */
};

/* Computes the answer from the pages, or has the model copy it from them. The step is STEP_DONE
 * only if the answer is whole and they bear it out. Returns false if the search must stop. */
bool reader_run(const struct reading *reading);

/* Refuses a question that leaves no room to read a page. */
bool reader_check_room(struct meter *meter, const struct protocol *protocol, const char *question);
