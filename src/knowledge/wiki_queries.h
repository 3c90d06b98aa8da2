/* A wiki finds only the pages that have every word of a query, so a question as it was asked
 * seldom finds any. These are the shorter queries to try. None holds any search syntax. */
#pragma once

#include <glib.h>

typedef struct {
    GPtrArray *names;  /* each run of capitalised words, which may well be a title */
    GPtrArray *ladder; /* all the key words, and then ever fewer; no two alike */
} wiki_queries;

wiki_queries wiki_queries_make(const char *question);
void wiki_queries_clear(wiki_queries *queries);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(wiki_queries, wiki_queries_clear)
