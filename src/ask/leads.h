/* A small model often finishes one page too early. A lead is an unread page that the question, or
 * a page in hand, names by its title, or a stored question made of their words. Opening it takes
 * no judgement, and so no turn. */
#pragma once

#include "ask/tools.h"

/* Looks for leads among the entries found for `question` and in the lists that still stand, opens
 * the first few as calls under `parent`, and appends their pages to `pages`, along with those of
 * the leads that were followed before. Fails if the source does. */
bool leads_follow(struct tools *tools, const char *question, GPtrArray *pages, ponder_trace *trace,
                  struct step *parent, ponder_error *err);
