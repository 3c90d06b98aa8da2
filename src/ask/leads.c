#include "ask/leads.h"

/* A small model reads well only when it is given little. */
#define MOST_LEADS 3

static void add_entries(GPtrArray *entries, const ponder_hits *list)
{
    for (size_t i = 0; i < ponder_hits_count(list); i++)
        g_ptr_array_add(entries, (void *)ponder_hits_get(list, i));
}

/* The first unread entry that `text` leads to. */
static const ponder_hit *named_in(const struct tools *tools, const GPtrArray *entries,
                                  const char *question, const char *text)
{
    for (size_t i = 0; i < entries->len; i++) {
        const ponder_hit *entry = entries->pdata[i];
        bool named = entry->kind == PONDER_PAIRS
                         ? evidence_is_part(tools->words, entry->title, question, text)
                         : evidence_names(tools->words, text, entry->title);
        if (named && !tools_read(tools, entry))
            return entry;
    }
    return NULL;
}

static const ponder_hit *next_lead(const struct tools *tools, const GPtrArray *entries,
                                   const char *question, const GPtrArray *pages)
{
    const ponder_hit *lead = named_in(tools, entries, question, question);
    for (size_t i = 0; !lead && i < pages->len; i++)
        lead = named_in(tools, entries, question, ((const struct page *)pages->pdata[i])->text);
    return lead;
}

bool leads_follow(struct tools *tools, const char *question, GPtrArray *pages, ponder_trace *trace,
                  struct step *parent, ponder_error *err)
{
    g_autoptr(ponder_hits) found =
        source_titles(tools->source, question, LIST_LENGTH, tools->cancel, err);
    g_autoptr(ponder_hits) pairs = found
                                       ? ponder_source_search(tools->source, question, PONDER_PAIRS,
                                                              LIST_LENGTH, tools->cancel, err)
                                       : NULL;
    if (!pairs)
        return false;
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    add_entries(entries, pairs);
    add_entries(entries, found);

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
        const ponder_hit *lead = next_lead(tools, entries, question, pages);
        if (!lead)
            break;
        struct step *step = trace_add(trace, parent, STEP_CALL);
        step->tool = g_strdup(tool_name(lead->kind == PONDER_PAIRS ? TOOL_ANSWER : TOOL_PAGE));
        step->param = tools_label(lead);
        struct call *call = tools_open(tools, lead, question, step, err);
        if (!call)
            return false;
        call->is_lead = true;
        g_ptr_array_add(pages, call->page);
        step->state = STEP_DONE;
        trace_changed(trace, step);
    }
    return true;
}
