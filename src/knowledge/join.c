/* Several sources as one. Their scores share no scale, so hits are merged by rank alone. */
#include <string.h>

#include "knowledge/source.h"

struct join {
    ponder_source source;
    size_t count;
    ponder_source *members[];
};

static ponder_kind join_kinds(ponder_source *source)
{
    struct join *join = (struct join *)source;
    ponder_kind kinds = 0;
    for (size_t i = 0; i < join->count; i++)
        kinds |= source_kinds(join->members[i]);
    return kinds;
}

/* Adds `hit` unless another source has given the same title and text. */
static void add_once(ponder_hits *hits, GHashTable *seen, ponder_hit hit, double score)
{
    hit.score = score;
    if (g_hash_table_add(seen, g_strdup_printf("%zu %s%s", strlen(hit.title), hit.title, hit.text)))
        hits_add(hits, &hit);
}

static ponder_hits *join_search(ponder_source *source, const char *query, ponder_kind kinds,
                                size_t limit, const ponder_cancel *cancel, ponder_error *err)
{
    struct join *join = (struct join *)source;
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)ponder_hits_free);
    size_t longest = 0;
    for (size_t i = 0; i < join->count; i++) {
        ponder_hits *list =
            ponder_source_search(join->members[i], query, kinds, limit, cancel, err);
        if (!list)
            return NULL;
        g_ptr_array_add(lists, list);
        longest = MAX(longest, ponder_hits_count(list));
    }

    ponder_hits *hits = hits_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t rank = 0; rank < longest; rank++) {
        for (size_t i = 0; i < join->count && ponder_hits_count(hits) < limit; i++) {
            const ponder_hit *hit = ponder_hits_get(lists->pdata[i], rank);
            if (hit)
                add_once(hits, seen, *hit, 1.0 / (double)(rank + 1));
        }
    }
    return hits;
}

static ponder_hits *join_page(ponder_source *source, const char *title, const char *near_id,
                              const ponder_cancel *cancel, ponder_error *err)
{
    struct join *join = (struct join *)source;
    g_autoptr(ponder_hits) hits = hits_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < join->count; i++) {
        g_autoptr(ponder_hits) page = source_page(join->members[i], title, near_id, cancel, err);
        if (!page)
            return NULL;
        for (size_t j = 0; j < ponder_hits_count(page); j++)
            add_once(hits, seen, *ponder_hits_get(page, j), 0);
    }
    return g_steal_pointer(&hits);
}

static void join_close(ponder_source *source)
{
    struct join *join = (struct join *)source;
    for (size_t i = 0; i < join->count; i++)
        ponder_source_close(join->members[i]);
    g_free(join);
}

ponder_source *ponder_source_join(ponder_source *const *sources, size_t count)
{
    static const struct source_methods methods = {join_kinds, join_search, join_page, join_close};
    if (count == 1)
        return sources[0];
    struct join *join = g_malloc(sizeof *join + count * sizeof *sources);
    join->source.methods = &methods;
    join->count = count;
    memcpy(join->members, sources, count * sizeof *sources);
    return &join->source;
}
