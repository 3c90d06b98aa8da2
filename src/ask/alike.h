/* A yes that the pages of two things state outright. A small model says "no" to many of
 * these, even after it has copied out the very words that agree. */
#pragma once

#include "ask/reader.h"

/* Answers yes to "Are A and B both poets?" or "Are A and B in the same country?", from the opening
 * sentences of their pages. Returns false, having changed nothing, if the question is another or
 * those do not settle it: what they leave out may still be so. */
bool alike_confirm(const struct reading *reading);
