/* The one interface to a source of facts.
 *
 * D&Q's retrievers map onto it like this:
 *     QuestionRetriever  ponder_source_search() for PONDER_PAIRS; a hit's title is the question
 *     AnswerRetriever    that hit's text
 *     ArticleRetriever   source_titles()
 *     PageRetriever      source_page()
 * Every function may be called from several threads at once. */
#pragma once

#include <glib.h>

#include "ponder.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ponder_source, ponder_source_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ponder_hits, ponder_hits_free)

/* The kinds of entry that the source holds at all; 0 if it is empty. */
ponder_kind source_kinds(ponder_source *source);

/* The best passage of each of up to `limit` different titles. */
ponder_hits *source_titles(ponder_source *source, const char *query, size_t limit,
                           const ponder_cancel *cancel, ponder_error *err);

/* The passages that bear `title`, in reading order; none if there is no such page. Of a page with
 * more than SOURCE_PAGE_PASSAGES, it gives those around the passage `near_id`, which may be NULL.
 */
ponder_hits *source_page(ponder_source *source, const char *title, const char *near_id,
                         const ponder_cancel *cancel, ponder_error *err);

#define SOURCE_PAGE_PASSAGES 200

/* ---- For those who implement a source ---- */

/* `search` is called only with valid UTF-8, a positive limit and kinds that the source holds. */
struct source_methods {
    ponder_kind (*kinds)(ponder_source *source);
    ponder_hits *(*search)(ponder_source *source, const char *query, ponder_kind kinds,
                           size_t limit, const ponder_cancel *cancel, ponder_error *err);
    ponder_hits *(*page)(ponder_source *source, const char *title, const char *near_id,
                         const ponder_cancel *cancel, ponder_error *err);
    void (*close)(ponder_source *source);
};

/* The first member of each implementation's own struct. */
struct ponder_source {
    const struct source_methods *methods;
};

ponder_hits *hits_new(void);

/* Appends a copy of `hit`, in which a NULL string stands for "". */
void hits_add(ponder_hits *hits, const ponder_hit *hit);
