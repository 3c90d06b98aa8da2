/* Knowing a question that the base holds with its answer. */
#pragma once

#include "knowledge/source.h"

#define STORED_CANDIDATES 10

/* The pair that asks `question` in the same words. NULL if none does, or two that do disagree. */
const ponder_hit *stored_match(const ponder_hits *pairs, const char *question);

/* What is left of a text without its case, width, spacing, punctuation and courtesies. Nothing is
 * stemmed and no other word is dropped, so texts with equal keys agree in each name, number and
 * negation. */
char *wording_key(const char *text);
