/* A small model often finishes one page too early. A lead is an unread page that the question, or
 * a page in hand, names by its title, or a stored question made of their words. A name that follows
 * a word of the question ("directed by") is looked up, and goes first. Opening a lead takes no
 * judgement, and so no turn. */
#pragma once

#include "ask/tools.h"

/* Drops the strays from `pages`, and looks for leads among the entries found for `question` and in
 * the lists that still stand, opens the first few as calls under `parent`, and appends their pages
 * to `pages`, along with those of the leads that were followed before. Fails if the source does. */
bool leads_follow(struct tools *tools, const char *question, GPtrArray *pages, ponder_trace *trace,
                  struct step *parent, ponder_error *err);

/* Sets `absent` to a name in the question that neither `pages` nor the source's best entries for it
 * mention, if it finds one. No answer could then be accepted. Fails if the source does. */
bool leads_find_absent_name(struct tools *tools, const char *question, const GPtrArray *pages,
                            char **absent, ponder_error *err);
