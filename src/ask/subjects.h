/* In an encyclopedia, pages that share a question's words abound, and a small model answers from
 * any of them. But each page there has a subject, which tells more than the words do. */
#pragma once

#include "ask/evidence.h"

/* False if the pages are mostly articles ("Moonfall is a novel ...") that only brush the question:
 *   - its names are scattered over pages that it does not name and that do not name one another;
 *   - it compares two things, and one has no article among them; or
 *   - it names none of them, they do not name one another, and none has most of its words. */
bool subjects_bear_on(analyzer *words, const GPtrArray *pages, const char *question);
