/* A small model reads well only when it is given little, and the right little. Of the entries that
 * searches have listed, this picks the few that together bear most on a question. */
#pragma once

#include "ask/evidence.h"

struct listed {
    const ponder_hit *entry;
    size_t rank; /* in the list that has it, from 0 */
    bool chosen; /* the model opened it */
};

/* Appends an entry to an array of struct listed, unless its title and text are there already. */
void listed_add(GArray *listed, const ponder_hit *entry, size_t rank);

/* A new array of the entries to read together, those that the question names first. */
GPtrArray *chain_select(analyzer *words, const char *question, const GArray *listed);

/* A new array of the entries, by how likely each is to hold the answer alone. */
GPtrArray *chain_rank(analyzer *words, const char *question, const GArray *listed);
