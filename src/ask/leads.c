#include "ask/leads.h"

#include <string.h>

/* A small model reads well only when it is given little. */
#define MOST_LEADS 3
#define NAMES_PER_PAGE 2
#define NAME_CANDIDATES 10

/* A run of capitalised words, with the particles that names have. */
#define NAME NAME_WORD "(?: (?:(?:of|the|de|del|di|da|van|von|la|le) )*" NAME_WORD ")*"

struct hunt {
    struct tools *tools;
    const char *question;
    GPtrArray *pages;
    GPtrArray *lists;    /* the ponder_hits of our own searches */
    GPtrArray *entries;  /* of every list that may hold a lead */
    GHashTable *scanned; /* the pages whose names have been looked up */
};

static void add_entries(GPtrArray *entries, const ponder_hits *list)
{
    for (size_t i = 0; i < ponder_hits_count(list); i++)
        g_ptr_array_add(entries, (void *)ponder_hits_get(list, i));
}

static bool look_up(struct hunt *hunt, const char *query, ponder_kind kind, ponder_error *err)
{
    struct tools *tools = hunt->tools;
    ponder_hits *list =
        kind == PONDER_PAIRS
            ? ponder_source_search(tools->source, query, kind, LIST_LENGTH, tools->cancel, err)
            : source_titles(tools->source, query, LIST_LENGTH, tools->cancel, err);
    if (!list)
        return false;
    g_ptr_array_add(hunt->lists, list);
    add_entries(hunt->entries, list);
    return true;
}

/* How closely `page` names `title` after a word of the question, as in "directed by". */
static size_t link_distance(const struct hunt *hunt, const struct page *page, const char *title)
{
    if (evidence_names(hunt->tools->words, page->title, title))
        return SIZE_MAX;
    return evidence_link(hunt->tools->words, page, page->text, title, hunt->question);
}

/* Looks up the first names that a page gives after a word of the question. */
static bool look_up_names(struct hunt *hunt, const struct page *page, ponder_error *err)
{
    g_autoptr(GRegex) regex = g_regex_new(NAME, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(regex, page->text, 0, &match);
    for (int n = 0; n < NAMES_PER_PAGE && g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 0);
        if (!strchr(name, ' ') || link_distance(hunt, page, name) == SIZE_MAX)
            continue;
        n++;
        if (!look_up(hunt, name, PONDER_PASSAGES, err))
            return false;
    }
    return true;
}

/* The first unread entry that `text` leads to. */
static const ponder_hit *named_in(const struct hunt *hunt, const char *text)
{
    analyzer *words = hunt->tools->words;
    for (size_t i = 0; i < hunt->entries->len; i++) {
        const ponder_hit *entry = hunt->entries->pdata[i];
        bool named = entry->kind == PONDER_PAIRS
                         ? evidence_is_part(words, entry->title, hunt->question, text)
                         : evidence_names(words, text, entry->title);
        if (named && !tools_read(hunt->tools, entry))
            return entry;
    }
    return NULL;
}

static const ponder_hit *most_closely_linked(const struct hunt *hunt)
{
    const ponder_hit *best = NULL;
    size_t nearest = SIZE_MAX;
    for (size_t i = 0; i < hunt->entries->len; i++) {
        const ponder_hit *entry = hunt->entries->pdata[i];
        for (size_t j = 0; j < hunt->pages->len && !tools_read(hunt->tools, entry); j++) {
            size_t distance = link_distance(hunt, hunt->pages->pdata[j], entry->title);
            if (distance < nearest) {
                best = entry;
                nearest = distance;
            }
        }
    }
    return best;
}

/* Sets `lead`, to NULL if there is none. Strays can be told only once the pages that the question
 * names are in hand, and must go before they lead anywhere. */
static bool find_lead(struct hunt *hunt, const ponder_hit **lead, ponder_error *err)
{
    *lead = named_in(hunt, hunt->question);
    if (*lead)
        return true;
    evidence_drop_strays(hunt->tools->words, hunt->pages, hunt->question);
    for (size_t i = 0; i < hunt->pages->len; i++)
        if (g_hash_table_add(hunt->scanned, hunt->pages->pdata[i]) &&
            !look_up_names(hunt, hunt->pages->pdata[i], err))
            return false;
    *lead = most_closely_linked(hunt);
    for (size_t i = 0; !*lead && i < hunt->pages->len; i++)
        *lead = named_in(hunt, ((const struct page *)hunt->pages->pdata[i])->text);
    return true;
}

static bool open_lead(struct hunt *hunt, const ponder_hit *lead, ponder_trace *trace,
                      struct step *parent, ponder_error *err)
{
    struct step *step = trace_add(trace, parent, STEP_CALL);
    step->tool = g_strdup(tool_name(lead->kind == PONDER_PAIRS ? TOOL_ANSWER : TOOL_PAGE));
    step->param = tools_label(lead);
    struct call *call = tools_open(hunt->tools, lead, hunt->question, step, err);
    if (!call)
        return false;
    call->is_lead = true;
    g_ptr_array_add(hunt->pages, call->page);
    step->state = STEP_DONE;
    trace_changed(trace, step);
    return true;
}

bool leads_follow(struct tools *tools, const char *question, GPtrArray *pages, ponder_trace *trace,
                  struct step *parent, ponder_error *err)
{
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func((GDestroyNotify)ponder_hits_free);
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    g_autoptr(GHashTable) scanned = g_hash_table_new(NULL, NULL);
    struct hunt hunt = {tools, question, pages, lists, entries, scanned};
    if (!look_up(&hunt, question, PONDER_PAIRS, err) ||
        !look_up(&hunt, question, PONDER_PASSAGES, err))
        return false;

    size_t followed = 0;
    for (size_t i = 0; i < tools->calls->len; i++) {
        const struct call *call = tools->calls->pdata[i];
        if (call->list && call->step->state != STEP_DEAD_END)
            add_entries(entries, call->list);
        if (call->is_lead) {
            g_ptr_array_add(pages, call->page);
            followed++;
        }
    }

    for (; followed < MOST_LEADS; followed++) {
        const ponder_hit *lead = NULL;
        if (!find_lead(&hunt, &lead, err))
            return false;
        if (!lead)
            break;
        if (!open_lead(&hunt, lead, trace, parent, err))
            return false;
    }
    return true;
}

bool leads_find_absent_name(struct tools *tools, const char *question, const GPtrArray *pages,
                            char **absent, ponder_error *err)
{
    g_autofree char *name = evidence_missing_name(tools->words, pages, question);
    if (!name)
        return true;
    g_autoptr(ponder_hits) hits = ponder_source_search(tools->source, name, PONDER_ANY_KIND,
                                                       NAME_CANDIDATES, tools->cancel, err);
    if (!hits)
        return false;
    for (size_t i = 0; i < ponder_hits_count(hits); i++) {
        const ponder_hit *hit = ponder_hits_get(hits, i);
        if (evidence_mentions(tools->words, hit->title, hit->text, name))
            return true;
    }
    *absent = g_steal_pointer(&name);
    return true;
}
