/* Texts as rows and sets of terms. Equal terms of one analyzer are the same pointer. */
#pragma once

#include "knowledge/terms.h"

/* A new array of struct token. */
GArray *tokens_of(analyzer *words, const char *text, size_t length);
struct term *term_at(const GArray *tokens, size_t index);

/* Adds the terms of the tokens that have none of the flags `without`, and returns `set`. */
GHashTable *add_terms(GHashTable *set, analyzer *words, const char *text, unsigned without);

GHashTable *all_terms(analyzer *words, const char *text);

/* The terms that are not stop words, unless there are no others, as in "The Who". */
GHashTable *key_terms(analyzer *words, const char *text);

/* The share of `wanted` that is in `present`. */
double coverage(GHashTable *wanted, GHashTable *present);

bool is_number(const struct term *term);

/* Whether `wanted` has a number that `present` lacks. */
bool has_other_number(GHashTable *wanted, GHashTable *present);

void remove_terms(GHashTable *set, GHashTable *unwanted);
