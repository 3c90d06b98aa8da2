/* The calls that take no judgement, which the search makes itself. A lead is a page that the
 * question leads to by names: one that it names, or one that such a page names in turn.
 *
 * A function that returns false or NULL has ended the search; the meter says why. */
#pragma once

#include "ask/chain.h"
#include "ask/search.h"

/* Searches each kind of entry for `query`, unless that was done before, and returns a new array of
 * struct listed. Each new call goes under `*parent` and takes its place. */
GArray *leads_list(struct search *search, const char *query, struct step **parent);

/* Opens an entry under `parent`, cut down for `question`. */
struct call *leads_open(struct search *search, const ponder_hit *entry, const char *question,
                        struct step *parent);

/* A new array of the pages to read for `question`: its leads, for which it searches under `parent`,
 * and the pages that stand in the dialogue, unless they are strays. */
GPtrArray *leads_follow(struct search *search, const char *question, struct step *parent);

/* Looks for each name of the question that the `listed` entries lack. If the source spells one
 * differently by a slip, and `respell` is set, the question is corrected. If it lacks one, no
 * answer could be accepted: `absent_name` is set, and the search ends. */
bool leads_check_names(struct search *search, const GArray *listed, bool respell);
