/* Reading the values in a question's record, in the shapes that data sets give them. */
#pragma once

#include "base/json.h"

/* Appends the texts in `value` to the array `list`, trimmed and each once. The value may be text,
 * true or false ("yes" or "no"), a list, a list spelled out in a table's cell, or an object with
 * "text", "value" or "aliases". A `separator`, if not NULL, splits plain text. */
void fields_add_texts(json_t *list, const json_t *value, const char *separator);

bool fields_has_text(const json_t *list, const char *text);

/* Returns `text` without the LaTeX that only laid out the page that it was cut from. */
char *fields_strip_layout(const char *text);

/* The gold answer to a maths problem, or NULL if `value` has none. A list is one answer in several
 * parts, and a solution that ends in "#### answer" gives that answer. */
char *fields_maths_answer(const json_t *value);
