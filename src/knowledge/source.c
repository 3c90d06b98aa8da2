#include "knowledge/source.h"

#include <string.h>

#include "base/cancel.h"
#include "base/error.h"

#define QUERY_MAX_BYTES 100000
/* How far down the ranking source_titles() looks for titles that it has not seen. */
#define TITLES_MAX_DEPTH 500

struct ponder_hits {
    GArray *items;
    GStringChunk *strings;
};

ponder_hits *hits_new(void)
{
    ponder_hits *hits = g_new(ponder_hits, 1);
    hits->items = g_array_new(FALSE, FALSE, sizeof(ponder_hit));
    hits->strings = g_string_chunk_new(4096);
    return hits;
}

static const char *keep(ponder_hits *hits, const char *text)
{
    return text ? g_string_chunk_insert(hits->strings, text) : "";
}

void hits_add(ponder_hits *hits, const ponder_hit *hit)
{
    ponder_hit copy = *hit;
    copy.id = keep(hits, hit->id);
    copy.title = keep(hits, hit->title);
    copy.text = keep(hits, hit->text);
    copy.origin = keep(hits, hit->origin);
    g_array_append_val(hits->items, copy);
}

size_t ponder_hits_count(const ponder_hits *hits)
{
    return hits->items->len;
}

const ponder_hit *ponder_hits_get(const ponder_hits *hits, size_t index)
{
    return index < hits->items->len ? &g_array_index(hits->items, ponder_hit, index) : NULL;
}

void ponder_hits_free(ponder_hits *hits)
{
    if (!hits)
        return;
    g_array_unref(hits->items);
    g_string_chunk_free(hits->strings);
    g_free(hits);
}

ponder_kind source_kinds(ponder_source *source)
{
    return source->methods->kinds(source);
}

ponder_hits *ponder_source_search(ponder_source *source, const char *query, ponder_kind kinds,
                                  size_t limit, const ponder_cancel *cancel, ponder_error *err)
{
    if (!cancel_check(cancel, err))
        return NULL;
    if (strlen(query) > QUERY_MAX_BYTES) {
        error_set(err, PONDER_ERROR_INPUT, "the query is longer than %d bytes", QUERY_MAX_BYTES);
        return NULL;
    }
    kinds &= source_kinds(source);
    if (!kinds || limit == 0)
        return hits_new();
    /* A model may end its query in the middle of a character. */
    g_autofree char *valid = g_utf8_make_valid(query, -1);
    return source->methods->search(source, valid, kinds, limit, cancel, err);
}

static ponder_hits *first_of_each_title(const ponder_hits *hits, size_t limit)
{
    ponder_hits *distinct = hits_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < ponder_hits_count(hits) && ponder_hits_count(distinct) < limit; i++) {
        const ponder_hit *hit = ponder_hits_get(hits, i);
        if (g_hash_table_add(seen, (char *)hit->title))
            hits_add(distinct, hit);
    }
    return distinct;
}

ponder_hits *source_titles(ponder_source *source, const char *query, size_t limit,
                           const ponder_cancel *cancel, ponder_error *err)
{
    for (size_t depth = limit;; depth *= 4) {
        g_autoptr(ponder_hits) hits =
            ponder_source_search(source, query, PONDER_PASSAGES, depth, cancel, err);
        if (!hits)
            return NULL;
        g_autoptr(ponder_hits) distinct = first_of_each_title(hits, limit);
        if (ponder_hits_count(distinct) == limit || ponder_hits_count(hits) < depth ||
            depth * 4 > TITLES_MAX_DEPTH)
            return g_steal_pointer(&distinct);
    }
}

ponder_hits *source_page(ponder_source *source, const char *title, const char *near_id,
                         const ponder_cancel *cancel, ponder_error *err)
{
    if (!cancel_check(cancel, err))
        return NULL;
    if (!(source_kinds(source) & PONDER_PASSAGES) || !g_utf8_validate(title, -1, NULL))
        return hits_new();
    return source->methods->page(source, title, near_id, cancel, err);
}

void ponder_source_close(ponder_source *source)
{
    if (source)
        source->methods->close(source);
}
