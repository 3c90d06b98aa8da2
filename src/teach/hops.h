/* The pages that a question needs, as the source has them. */
#pragma once

#include "knowledge/source.h"
#include "teach/match.h"

/* One question, and what may be used to work on it. For one thread. */
struct exercise {
    const struct question *question;
    char *query; /* the question, short enough to search for */
    ponder_source *source;
    analyzer *words;
    const ponder_cancel *cancel;
};

/* The entries that the answer rests on, one for each title: the gold passages if the question names
 * any that the source has, and otherwise those that are found to hold the answer or to lead to it.
 * The list is empty if there are none. Returns NULL and fills `err` if the source fails. */
ponder_hits *hops_find(const struct exercise *exercise, ponder_error *err);

bool hops_have(const ponder_hits *hops, const char *title);

/* The exercise's source, which it borrows, without whatever holds the answer and without the hops.
 * Those that only lead to the answer may be left. */
ponder_source *hops_hide(const struct exercise *exercise, const ponder_hits *hops,
                         bool leave_bridges);
