#include "ask/leads.h"

#include <string.h>

#include "ask/dialogue.h"
#include "ask/spelling.h"

#define NAMES_PER_PAGE 2
#define MOST_MISSING_NAMES 2
#define MOST_CHECKED_NAMES 8
#define NAME_CANDIDATES 10
#define NAME_PAGES 2

static const ponder_hit *entry_at(const GArray *listed, size_t index)
{
    return g_array_index(listed, struct listed, index).entry;
}

static struct call *settle_lead(struct search *search, struct call *call, const ponder_error *error)
{
    if (!call) {
        meter_fail(&search->inquiry->meter, error);
        return NULL;
    }
    call->is_lead = true;
    search_settle(search, call->step, call_is_empty(call) ? STEP_DEAD_END : STEP_DONE);
    return call;
}

static struct step *add_step(const struct search *search, struct step *parent, enum tool tool,
                             char *param)
{
    struct step *step = trace_add(search->inquiry->trace, parent, STEP_CALL);
    step->tool = g_strdup(tool_name(tool));
    step->param = param;
    return step;
}

static const ponder_hits *look_up(struct search *search, enum tool tool, const char *query,
                                  struct step **parent)
{
    struct call *call = tools_find_search(&search->tools, tool, query);
    if (call)
        return call->list;
    struct step *step = add_step(search, *parent, tool, prompt_quote(query, QUERY_BYTES));
    ponder_error error;
    call =
        settle_lead(search, tools_search(&search->tools, tool, step->param, step, &error), &error);
    if (call && step->state == STEP_DONE)
        *parent = step;
    return call ? call->list : NULL;
}

GArray *leads_list(struct search *search, const char *query, struct step **parent)
{
    ponder_kind kinds = source_kinds(search->tools.source);
    g_autoptr(ponder_hits) none = hits_new();
    const ponder_hits *pairs =
        kinds & PONDER_PAIRS ? look_up(search, TOOL_QUESTIONS, query, parent) : none;
    const ponder_hits *titles =
        pairs && kinds & PONDER_PASSAGES ? look_up(search, TOOL_ARTICLES, query, parent) : none;
    if (!pairs || !titles)
        return NULL;
    GArray *listed = g_array_new(FALSE, FALSE, sizeof(struct listed));
    for (size_t p = 0, t = 0; ponder_hits_get(pairs, p) || ponder_hits_get(titles, t);) {
        const ponder_hit *pair = ponder_hits_get(pairs, p), *title = ponder_hits_get(titles, t);
        bool pair_first = pair && (!title || pair->score > title->score);
        listed_add(listed, pair_first ? pair : title, p + t);
        ++*(pair_first ? &p : &t);
    }
    return listed;
}

struct call *leads_open(struct search *search, const ponder_hit *entry, const char *question,
                        struct step *parent)
{
    struct step *step = add_step(
        search, parent, entry->kind == PONDER_PAIRS ? TOOL_ANSWER : TOOL_PAGE, tools_label(entry));
    ponder_error error;
    return settle_lead(search, tools_open(&search->tools, entry, question, step, &error), &error);
}

/* ---- Following names ---- */

static bool any_mentions(analyzer *words, const GPtrArray *entries, const char *name)
{
    for (size_t i = 0; i < entries->len; i++) {
        const ponder_hit *entry = entries->pdata[i];
        if (evidence_mentions(words, entry->title, entry->text, name))
            return true;
    }
    return false;
}

static bool has_own_entry(analyzer *words, const GArray *listed, const char *name)
{
    for (size_t i = 0; i < listed->len; i++)
        if (evidence_names(words, name, entry_at(listed, i)->title) &&
            evidence_names(words, entry_at(listed, i)->title, name))
            return true;
    return false;
}

/* Adds the first names that an entry gives after a word of the question, as in "directed by". */
static void add_cued_names(analyzer *words, const ponder_hit *entry, const char *question,
                           GPtrArray *names)
{
    g_auto(GStrv) all = evidence_matches(FULL_NAME, entry->text);
    for (size_t i = 0, n = 0; all[i] && n < NAMES_PER_PAGE; i++) {
        if (!strchr(all[i], ' ') || evidence_names(words, entry->title, all[i]) ||
            evidence_names(words, question, all[i]) ||
            evidence_link(words, entry->title, entry->text, all[i], question) == SIZE_MAX)
            continue;
        g_ptr_array_add(names, g_strdup(all[i]));
        n++;
    }
}

/* Lists the entries about names that the best entries so far point to, or lack. */
static bool list_names(struct search *search, const char *question, GArray *listed,
                       struct step *parent)
{
    analyzer *words = search->tools.words;
    g_autoptr(GPtrArray) chain = chain_select(words, question, listed);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_auto(GStrv) asked = evidence_names_in(question);
    for (size_t i = 0; asked[i] && names->len < MOST_MISSING_NAMES; i++)
        if (!any_mentions(words, chain, asked[i]))
            g_ptr_array_add(names, g_strdup(asked[i]));
    for (size_t i = 0; i < chain->len; i++) {
        const ponder_hit *entry = chain->pdata[i];
        if (entry->kind == PONDER_PAIRS || evidence_names(words, question, entry->title))
            add_cued_names(words, entry, question, names);
    }

    for (size_t i = 0; i < names->len; i++) {
        if (has_own_entry(words, listed, names->pdata[i]))
            continue;
        struct step *under = parent;
        g_autoptr(GArray) found = leads_list(search, names->pdata[i], &under);
        if (!found)
            return false;
        for (size_t j = 0; j < found->len; j++) {
            const ponder_hit *entry = entry_at(found, j);
            if (evidence_mentions(words, entry->title, entry->text, names->pdata[i]))
                listed_add(listed, entry, j + 1);
        }
    }
    return true;
}

/* Adds the entries of the lists that stand, marks those that the model opened, and removes those
 * that it took back. */
static void follow_dialogue(const struct search *search, GArray *listed)
{
    for (size_t i = 0; i < search->dialogue->len; i++) {
        const struct call *call = search->dialogue->pdata[i];
        for (size_t j = 0; call->list && call_stands(call) && j < ponder_hits_count(call->list);
             j++)
            listed_add(listed, ponder_hits_get(call->list, j), j);
    }
    for (size_t i = listed->len; i-- > 0;) {
        const struct call *call = tools_find_page(&search->tools, entry_at(listed, i));
        if (call && !call->is_lead && !call_stands(call))
            g_array_remove_index(listed, i);
        else if (call && call->step->text && !call->is_stray)
            g_array_index(listed, struct listed, i).chosen = true;
    }
}

GPtrArray *leads_follow(struct search *search, const char *question, struct step *parent)
{
    struct step *under = parent;
    g_autoptr(GArray) listed = leads_list(search, question, &under);
    if (!listed)
        return NULL;
    follow_dialogue(search, listed);
    if (!list_names(search, question, listed, parent))
        return NULL;
    follow_dialogue(search, listed);

    g_autoptr(GPtrArray) chain = chain_select(search->tools.words, question, listed);
    g_autoptr(GPtrArray) pages = g_ptr_array_new();
    for (size_t i = 0; i < chain->len; i++) {
        const struct call *call = tools_find_page(&search->tools, chain->pdata[i]);
        if (!call || !call_stands(call))
            call = leads_open(search, chain->pdata[i], question, parent);
        if (!call)
            return NULL;
        g_ptr_array_add(pages, call->page);
    }

    size_t n_leads = pages->len;
    g_autoptr(GPtrArray) standing = dialogue_pages(search, false);
    for (size_t i = 0; i < standing->len; i++)
        if (!g_ptr_array_find(pages, standing->pdata[i], NULL))
            g_ptr_array_add(pages, standing->pdata[i]);
    evidence_drop_strays(search->tools.words, pages, n_leads, question);
    return g_steal_pointer(&pages);
}

/* ---- Names that the source lacks ---- */

static char *find_spelling(const GPtrArray *entries, const char *name)
{
    char *spelling = NULL;
    for (size_t i = 0; !spelling && i < entries->len; i++) {
        const ponder_hit *entry = entries->pdata[i];
        g_autofree char *whole = g_strjoin("\n", entry->title, entry->text, NULL);
        spelling = spelling_near(name, whole);
    }
    return spelling;
}

/* Sets `mentioned` if the page of one of the best hits has the name. A wiki's hit shows only the
 * start of the page in which it found the words. */
static bool look_in_pages(const struct tools *tools, const ponder_hits *hits, const char *name,
                          bool *mentioned, ponder_error *err)
{
    for (size_t i = 0; !*mentioned && i < MIN(ponder_hits_count(hits), NAME_PAGES); i++) {
        const ponder_hit *hit = ponder_hits_get(hits, i);
        if (hit->kind != PONDER_PASSAGES)
            continue;
        g_autoptr(ponder_hits) passages =
            source_page(tools->source, hit->title, hit->id, tools->cancel, err);
        if (!passages)
            return false;
        for (size_t j = 0; !*mentioned && j < ponder_hits_count(passages); j++)
            *mentioned = evidence_mentions(tools->words, hit->title,
                                           ponder_hits_get(passages, j)->text, name);
    }
    return true;
}

/* Searches for a name that `entries` lack. They are of no use afterwards. */
static bool check_name(struct search *search, const char *name, GPtrArray *entries, bool respell)
{
    const struct tools *tools = &search->tools;
    ponder_error error;
    g_autoptr(ponder_hits) hits = ponder_source_search(tools->source, name, PONDER_ANY_KIND,
                                                       NAME_CANDIDATES, tools->cancel, &error);
    for (size_t i = 0; hits && i < ponder_hits_count(hits); i++)
        g_ptr_array_add(entries, (void *)ponder_hits_get(hits, i));
    bool mentioned = any_mentions(tools->words, entries, name);
    if (!hits || !look_in_pages(tools, hits, name, &mentioned, &error))
        return meter_fail(&search->inquiry->meter, &error);
    if (mentioned)
        return true;

    g_autofree char *spelling = respell ? find_spelling(entries, name) : NULL;
    if (spelling)
        inquiry_respell(search->inquiry, name, spelling);
    else
        search->absent_name = g_strdup(name);
    return spelling != NULL;
}

bool leads_check_names(struct search *search, const GArray *listed, bool respell)
{
    g_auto(GStrv) names = evidence_names_in(search->inquiry->query);
    for (size_t i = 0, checked = 0; names[i] && checked < MOST_CHECKED_NAMES; i++) {
        g_autoptr(GPtrArray) entries = g_ptr_array_new();
        for (size_t j = 0; j < listed->len; j++)
            g_ptr_array_add(entries, (void *)entry_at(listed, j));
        if (any_mentions(search->tools.words, entries, names[i]))
            continue;
        checked++;
        if (!check_name(search, names[i], entries, respell))
            return false;
    }
    return true;
}
