/* Searching a wiki.
 *
 * Wikimedia's wikis rank well and ration requests, so their order stands, a hit is taken from the
 * introduction that comes with the results, and a search is mostly one request. MediaWiki's own
 * search keeps titles apart from text and may not rank at all, so there ponder gathers candidates
 * from several queries, ranks them itself, and reads the best pages for their best passage. */
#include "knowledge/wiki.h"

#include <stdlib.h>
#include <string.h>

#include "knowledge/terms.h"
#include "knowledge/wiki_page.h"
#include "knowledge/wiki_queries.h"

/* TextExtracts gives no more introductions than this in one reply. */
#define MAX_PAGES 20
#define MAX_RATIONED_QUERIES 4
/* A query of more key words is hardly ever within one title. */
#define MAX_TITLE_WORDS 4
/* What a title adds, in words of the question, if the question holds all of it. */
#define NAMED_TITLE_BONUS 4.0

#define SEARCH_PARAMETERS                                                                          \
    WIKI_PAGE_PROPERTIES "&exintro=1&exlimit=max&generator=search&gsrlimit=" G_STRINGIFY(MAX_PAGES)

struct wiki {
    ponder_source base;
    wiki_api *api;
    bool wikimedia;
};

struct candidate {
    json_t *page;
    ponder_hits *passages;
    size_t best;       /* among the passages */
    size_t words_seen; /* the wiki found this many of the question's words in the page */
    double score;
};

typedef struct {
    const struct wiki *wiki;
    const ponder_cancel *cancel;
    analyzer *analyzer;
    GHashTable *terms; /* the question's, but for stop words */
    GArray *candidates;
} lookup;

static void candidate_clear(void *data)
{
    struct candidate *candidate = data;
    json_decref(candidate->page);
    ponder_hits_free(candidate->passages);
}

static void lookup_clear(lookup *self)
{
    analyzer_free(self->analyzer);
    g_hash_table_unref(self->terms);
    g_array_unref(self->candidates);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(lookup, lookup_clear)

static struct candidate *candidate_at(const lookup *self, size_t i)
{
    return &g_array_index(self->candidates, struct candidate, i);
}

static const char *title_of(const json_t *page)
{
    return json_get_string(page, "title");
}

/* ---- Ranking ---- */

static GHashTable *terms_of(analyzer *words, const char *text, size_t length)
{
    g_autoptr(GArray) tokens = g_array_new(FALSE, FALSE, sizeof(struct token));
    analyzer_split(words, text, length, tokens);
    GHashTable *terms = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < tokens->len; i++)
        if (!(g_array_index(tokens, struct token, i).flags & TOKEN_STOP))
            g_hash_table_add(terms, g_array_index(tokens, struct token, i).term);
    return terms;
}

/* How many of the question's terms are in `terms` and not in `except`, which may be NULL. */
static size_t count_shared(const lookup *self, GHashTable *terms, GHashTable *except)
{
    size_t n = 0;
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, self->terms);
    for (void *term; g_hash_table_iter_next(&iter, &term, NULL);)
        n += g_hash_table_contains(terms, term) && !(except && g_hash_table_contains(except, term));
    return n;
}

/* Picks the passage with the most of the question's terms beyond the title's, and scores it. */
static void judge(const lookup *self, struct candidate *candidate)
{
    const char *title = title_of(candidate->page);
    g_autoptr(GHashTable) in_title = terms_of(self->analyzer, title, strlen(title));
    size_t most = 0;
    candidate->best = 0;
    for (size_t i = 0; i < ponder_hits_count(candidate->passages); i++) {
        const char *text = ponder_hits_get(candidate->passages, i)->text;
        g_autoptr(GHashTable) in_text = terms_of(self->analyzer, text, strlen(text));
        size_t shared = count_shared(self, in_text, in_title);
        if (shared > most) {
            most = shared;
            candidate->best = i;
        }
    }

    /* People leave out the "(film)" of a title. */
    g_autoptr(GHashTable) in_name = terms_of(self->analyzer, title, strcspn(title, "("));
    double named = (double)count_shared(self, in_name, NULL) / MAX(g_hash_table_size(in_name), 1);
    size_t found = MAX(most + count_shared(self, in_title, NULL), candidate->words_seen);
    candidate->score = (double)found + NAMED_TITLE_BONUS * named * named;
}

static int higher_first(const void *a, const void *b)
{
    double difference = ((const struct candidate *)b)->score - ((const struct candidate *)a)->score;
    return (difference > 0) - (difference < 0);
}

/* ---- Gathering ---- */

static bool is_wanted(const lookup *self, const json_t *page)
{
    /* A disambiguation page states no facts, and the search finds what it lists. */
    if (!wiki_page_exists(page) ||
        json_object_get(json_object_get(page, "pageprops"), "disambiguation"))
        return false;
    for (size_t i = 0; i < self->candidates->len; i++)
        if (strcmp(title_of(candidate_at(self, i)->page), title_of(page)) == 0)
            return false;
    return true;
}

static int by_index(const void *a, const void *b)
{
    json_int_t left = json_integer_value(json_object_get(*(json_t *const *)a, "index"));
    json_int_t right = json_integer_value(json_object_get(*(json_t *const *)b, "index"));
    return (left > right) - (left < right);
}

static bool gather(lookup *self, const char *query, bool in_titles, ponder_error *err)
{
    const char *parameters =
        in_titles ? SEARCH_PARAMETERS "&gsrwhat=title" : SEARCH_PARAMETERS "&gsrwhat=text";
    /* A wiki with CirrusSearch has no search of titles, as its search of text covers them. */
    g_autoptr(json_t) reply = wiki_api_get(self->wiki->api, parameters, "gsrsearch", query,
                                           "search-title-disabled", self->cancel, err);
    if (!reply)
        return false;

    g_autoptr(GPtrArray) pages = g_ptr_array_new();
    for (size_t i = 0; i < MIN(json_array_size(wiki_reply_pages(reply)), MAX_PAGES); i++)
        g_ptr_array_add(pages, json_array_get(wiki_reply_pages(reply), i));
    g_ptr_array_sort(pages, by_index);

    g_autoptr(GHashTable) asked = terms_of(self->analyzer, query, strlen(query));
    for (size_t i = 0; i < pages->len; i++) {
        if (!is_wanted(self, pages->pdata[i]))
            continue;
        struct candidate candidate = {.page = json_incref(pages->pdata[i]),
                                      .passages = wiki_extract_passages(pages->pdata[i]),
                                      .words_seen = count_shared(self, asked, NULL)};
        judge(self, &candidate);
        g_array_append_val(self->candidates, candidate);
    }
    return true;
}

static bool gather_ranked(lookup *self, const wiki_queries *queries, ponder_error *err)
{
    size_t n = MIN(queries->ladder->len, MAX_RATIONED_QUERIES);
    for (size_t i = 0; i < n && self->candidates->len == 0; i++)
        if (!gather(self, queries->ladder->pdata[i], false, err))
            return false;
    return true;
}

static bool gather_unranked(lookup *self, const wiki_queries *queries, size_t limit,
                            ponder_error *err)
{
    for (size_t i = 0; i < queries->ladder->len && self->candidates->len < limit; i++) {
        const char *query = queries->ladder->pdata[i];
        g_auto(GStrv) words = g_strsplit(query, " ", -1);
        if (!gather(self, query, false, err) ||
            (g_strv_length(words) <= MAX_TITLE_WORDS && !gather(self, query, true, err)))
            return false;
    }
    for (size_t i = 0; i < queries->names->len; i++)
        if (!gather(self, queries->names->pdata[i], true, err))
            return false;
    g_array_sort(self->candidates, higher_first);
    return true;
}

/* Keeps the first `limit` candidates, and reads each whole unless its introduction must do. */
static bool read_candidates(lookup *self, size_t limit, ponder_error *err)
{
    g_array_set_size(self->candidates, MIN(self->candidates->len, limit));
    for (size_t i = 0; i < self->candidates->len; i++) {
        struct candidate *candidate = candidate_at(self, i);
        if (self->wiki->wikimedia && ponder_hits_count(candidate->passages) > 0)
            continue;
        ponder_hits_free(candidate->passages);
        candidate->passages =
            wiki_read_page(self->wiki->api, title_of(candidate->page), self->cancel, err);
        if (!candidate->passages)
            return false;
        judge(self, candidate);
    }
    if (!self->wiki->wikimedia)
        g_array_sort(self->candidates, higher_first);
    return true;
}

/* ---- The source ---- */

static ponder_hits *search(ponder_source *source, const char *question, ponder_kind kinds,
                           size_t limit, const ponder_cancel *cancel, ponder_error *err)
{
    (void)kinds;
    g_auto(lookup) self = {.wiki = (struct wiki *)source,
                           .cancel = cancel,
                           .analyzer = analyzer_new(0),
                           .candidates = g_array_new(FALSE, TRUE, sizeof(struct candidate))};
    g_array_set_clear_func(self.candidates, candidate_clear);
    self.terms = terms_of(self.analyzer, question, strlen(question));

    limit = MIN(limit, MAX_PAGES);
    g_auto(wiki_queries) queries = wiki_queries_make(question);
    bool gathered = self.wiki->wikimedia ? gather_ranked(&self, &queries, err)
                                         : gather_unranked(&self, &queries, limit, err);
    if (!gathered || !read_candidates(&self, limit, err))
        return NULL;

    ponder_hits *hits = hits_new();
    for (size_t i = 0; i < self.candidates->len; i++) {
        const struct candidate *candidate = candidate_at(&self, i);
        if (ponder_hits_count(candidate->passages) == 0)
            continue;
        ponder_hit hit = *ponder_hits_get(candidate->passages, candidate->best);
        hit.score = 1.0 / (double)(ponder_hits_count(hits) + 1);
        hits_add(hits, &hit);
    }
    return hits;
}

static ponder_hits *page(ponder_source *source, const char *title, const char *near_id,
                         const ponder_cancel *cancel, ponder_error *err)
{
    g_autoptr(ponder_hits) all = wiki_read_page(((struct wiki *)source)->api, title, cancel, err);
    if (!all || ponder_hits_count(all) <= SOURCE_PAGE_PASSAGES)
        return g_steal_pointer(&all);

    size_t n = ponder_hits_count(all);
    size_t first = 0;
    for (size_t i = SOURCE_PAGE_PASSAGES / 2; i < n; i++)
        if (g_strcmp0(ponder_hits_get(all, i)->id, near_id) == 0)
            first = MIN(i - SOURCE_PAGE_PASSAGES / 2, n - SOURCE_PAGE_PASSAGES);
    ponder_hits *stretch = hits_new();
    for (size_t i = 0; i < SOURCE_PAGE_PASSAGES; i++)
        hits_add(stretch, ponder_hits_get(all, first + i));
    return stretch;
}

static ponder_kind kinds_held(ponder_source *source)
{
    (void)source;
    return PONDER_PASSAGES;
}

static void close_wiki(ponder_source *source)
{
    wiki_api_free(((struct wiki *)source)->api);
    g_free(source);
}

ponder_source *wiki_new(const wiki_site *site)
{
    static const struct source_methods methods = {
        .kinds = kinds_held, .search = search, .page = page, .close = close_wiki};
    struct wiki *self = g_new(struct wiki, 1);
    *self = (struct wiki){{&methods}, wiki_api_new(site), site->wikimedia};
    return &self->base;
}

ponder_source *ponder_wiki_open(const char *wiki, ponder_error *err)
{
    g_auto(wiki_site) site = {0};
    return wiki_site_init(&site, wiki, g_getenv("PONDER_WIKI_CONTACT"), err) ? wiki_new(&site)
                                                                             : NULL;
}
