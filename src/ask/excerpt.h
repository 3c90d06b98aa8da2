/* A page, cut down to the sentences that the model is given to read. */
#pragma once

#include "knowledge/source.h"
#include "knowledge/terms.h"

/* About 220 tokens in any script. */
#define PAGE_BYTES 900

struct sentence {
    char *id;   /* of its passage or pair */
    char *text; /* exactly as it stands there */
};

/* A page or a stored answer, cut down for reading. */
struct page {
    ponder_kind kind;
    char *title;
    GArray *sentences; /* of struct sentence, in reading order */
    char *text;        /* the sentences joined */
};

/* Keeps up to PAGE_BYTES of the sentences that bear most on `topic`. `listed` is the entry that a
 * search found; `passages` is its whole page, or NULL to read only that entry. */
struct page *page_new(analyzer *words, const ponder_hit *listed, const ponder_hits *passages,
                      const char *topic);

void page_free(struct page *page);

static inline struct sentence *sentence_at(const GArray *sentences, size_t index)
{
    return &g_array_index(sentences, struct sentence, index);
}
