/* The calls of one search as the model sees them, and those that it may make next. */
#pragma once

#include "ask/menu.h"
#include "ask/search.h"

/* The last call that stands, or the last of those that gave a page; NULL at the root. */
struct call *dialogue_last(const struct search *search, bool with_page);

/* Adds a step to the trace, under the last call that stands. */
struct step *dialogue_add_step(const struct search *search);

/* A new array of the pages that stand. */
GPtrArray *dialogue_pages(const struct search *search, bool with_strays);

model_prompt dialogue_prompt(const struct search *search, bool examples);

/* Failed: the last call that stands becomes a dead end, and what came after it leaves. Returns
 * false at the root, or if backtracking is off. */
bool dialogue_backtrack(struct search *search);

call_menu dialogue_menu(const struct search *search);
