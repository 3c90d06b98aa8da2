/* The parts of an English question that describe something in place of naming it, such as "the
 * director of Moonfall". Left to write a sub-question, a small model repeats the whole question or
 * changes what it asks; offered these, it chooses well. */
#pragma once

#include "ask/evidence.h"

/* The question with each relation that hides a step spelled out: "paternal grandmother" becomes
 * "father's mother". */
char *parts_unfold(const char *question);

/* The different descriptions that are built on a name, and are less than what is asked. `found` is
 * a name that was put into the question and must not be cut, or NULL. */
GStrv parts_find(analyzer *words, const char *question, const char *found);

/* The question with a name in place of one of its parts. */
char *parts_replace(const char *question, const char *part, const char *name);
