#include "engine/kv.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"
#include "engine/matrix.h"
#include "engine/tokenizer.h"

struct page {
    struct page *parent;
    GQueue children;
    GList as_child;
    GList as_spare; /* in the cache's `idle` or `empty` while it has no holder */
    size_t holders;
    size_t n_tokens;
    int32_t tokens[PAGE_TOKENS];
};

struct kv_cache {
    struct page root;
    struct page *pages;
    size_t n_pages;
    size_t page_bytes;
    uint8_t *memory; /* the system backs only what has been written */
    size_t n_touched;
    GQueue empty;
    /* Least recently used first. A sequence lets go of its pages from the last to the first, so
     * each page stands after all its descendants, and the head is always a leaf. */
    GQueue idle;
};

struct kv_cache *kv_cache_new(size_t page_bytes, size_t n_pages, ponder_error *err)
{
    void *memory = mmap(NULL, n_pages * page_bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) {
        error_set(err, PONDER_ERROR_MODEL,
                  "cannot set aside %zu MB for keys and values: %s; lower --kv-memory",
                  n_pages * page_bytes >> 20, g_strerror(errno));
        return NULL;
    }
#ifdef MADV_HUGEPAGE
    madvise(memory, n_pages * page_bytes, MADV_HUGEPAGE);
#endif
    struct kv_cache *cache = g_new0(struct kv_cache, 1);
    cache->pages = g_new0(struct page, n_pages);
    cache->n_pages = n_pages;
    cache->page_bytes = page_bytes;
    cache->memory = memory;
    return cache;
}

void kv_cache_free(struct kv_cache *cache)
{
    if (!cache)
        return;
    munmap(cache->memory, cache->n_pages * cache->page_bytes);
    g_free(cache->pages);
    g_free(cache);
}

size_t kv_pages_left(const struct kv_cache *cache)
{
    return cache->n_pages - cache->n_touched + cache->empty.length + cache->idle.length;
}

static uint16_t *memory_of(const struct kv_cache *cache, const struct page *page)
{
    return (uint16_t *)(void *)(cache->memory + (page - cache->pages) * cache->page_bytes);
}

static struct page *page_at(const struct kv_cache *cache, const struct kv_sequence *sequence,
                            size_t index)
{
    return cache->pages + ((uint8_t *)sequence->memory[index] - cache->memory) / cache->page_bytes;
}

/* The child that shares most tokens with the start of `tokens`; of equals, the latest. */
static struct page *best_child(const struct page *parent, const int32_t *tokens, size_t n,
                               size_t *shared)
{
    struct page *best = NULL;
    *shared = 0;
    for (GList *link = parent->children.head; link && *shared < MIN(n, PAGE_TOKENS);
         link = link->next) {
        struct page *child = link->data;
        size_t count = tokens_in_common(child->tokens, child->n_tokens, tokens, n);
        if (count > *shared) {
            best = child;
            *shared = count;
        }
    }
    return best;
}

/* Walks down the tree, and counts the full pages on the way that some sequence holds. */
static size_t walk(const struct kv_cache *cache, const int32_t *tokens, size_t n, size_t *n_held)
{
    size_t known = 0, shared = PAGE_TOKENS;
    *n_held = 0;
    for (const struct page *page = &cache->root; shared == PAGE_TOKENS; known += shared) {
        page = best_child(page, tokens + known, n - known, &shared);
        *n_held += shared == PAGE_TOKENS && page->holders > 0;
    }
    return known;
}

size_t kv_known(const struct kv_cache *cache, const int32_t *tokens, size_t n)
{
    size_t n_held;
    return walk(cache, tokens, n, &n_held);
}

size_t kv_pages_needed(const struct kv_cache *cache, const int32_t *tokens, size_t n)
{
    size_t n_held;
    walk(cache, tokens, n - 1, &n_held);
    return divide_up(n, PAGE_TOKENS) - n_held;
}

static void hold(struct kv_cache *cache, struct kv_sequence *sequence, struct page *page)
{
    page->holders++;
    sequence->memory = g_renew(uint16_t *, sequence->memory, sequence->n_pages + 1);
    sequence->memory[sequence->n_pages++] = memory_of(cache, page);
}

static struct page *take_page(struct kv_cache *cache)
{
    if (cache->empty.length > 0)
        return g_queue_pop_head_link(&cache->empty)->data;
    if (cache->n_touched < cache->n_pages)
        return &cache->pages[cache->n_touched++];
    if (cache->idle.length == 0)
        return NULL;
    struct page *page = g_queue_pop_head_link(&cache->idle)->data;
    g_queue_unlink(&page->parent->children, &page->as_child);
    return page;
}

bool kv_reserve(struct kv_cache *cache, struct kv_sequence *sequence, size_t length)
{
    while (sequence->n_pages * PAGE_TOKENS < length) {
        struct page *page = take_page(cache);
        if (!page)
            return false;
        struct page *parent =
            sequence->n_pages ? page_at(cache, sequence, sequence->n_pages - 1) : &cache->root;
        *page = (struct page){.parent = parent, .as_child.data = page, .as_spare.data = page};
        g_queue_push_head_link(&parent->children, &page->as_child);
        hold(cache, sequence, page);
    }
    return true;
}

void kv_attach(struct kv_cache *cache, struct kv_sequence *sequence, const int32_t *tokens,
               size_t n)
{
    struct page *page = &cache->root;
    size_t shared;
    while ((page = best_child(page, tokens + sequence->length, n - sequence->length, &shared))) {
        /* A part-filled page that nobody holds can simply be continued. */
        bool is_whole = shared == page->n_tokens && (shared == PAGE_TOKENS || page->holders == 0);
        if (!is_whole)
            break;
        if (page->holders == 0)
            g_queue_unlink(&cache->idle, &page->as_spare);
        hold(cache, sequence, page);
        sequence->length += shared;
        if (shared < PAGE_TOKENS)
            return;
    }

    /* The new page may be the very one that is copied, evicted; its memory is then right as is. */
    if (page && kv_reserve(cache, sequence, sequence->length + shared)) {
        memmove(sequence->memory[sequence->n_pages - 1], memory_of(cache, page), cache->page_bytes);
        kv_commit(cache, sequence, tokens + sequence->length, shared);
    }
}

void kv_commit(struct kv_cache *cache, struct kv_sequence *sequence, const int32_t *tokens,
               size_t n)
{
    for (size_t i = 0; i < n; i++) {
        struct page *page = page_at(cache, sequence, sequence->length++ / PAGE_TOKENS);
        page->tokens[page->n_tokens++] = tokens[i];
    }
}

/* A leaf whose tokens a sibling starts with too would only take up memory. */
static bool is_redundant(const struct page *page)
{
    if (page->children.length > 0)
        return false;
    for (GList *link = page->parent->children.head; link; link = link->next) {
        const struct page *other = link->data;
        if (other != page && tokens_in_common(other->tokens, other->n_tokens, page->tokens,
                                              page->n_tokens) == page->n_tokens)
            return true;
    }
    return page->n_tokens == 0;
}

void kv_release(struct kv_cache *cache, struct kv_sequence *sequence)
{
    for (size_t i = sequence->n_pages; i-- > 0;) {
        struct page *page = page_at(cache, sequence, i);
        if (--page->holders > 0)
            continue;
        bool redundant = is_redundant(page);
        if (redundant)
            g_queue_unlink(&page->parent->children, &page->as_child);
        g_queue_push_tail_link(redundant ? &cache->empty : &cache->idle, &page->as_spare);
    }
    g_free(sequence->memory);
    *sequence = (struct kv_sequence){0};
}
