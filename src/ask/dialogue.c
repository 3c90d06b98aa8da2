#include "ask/dialogue.h"

static struct call *call_at(const struct search *search, size_t index)
{
    return search->dialogue->pdata[index];
}

struct call *dialogue_last(const struct search *search, bool with_page)
{
    for (size_t i = search->dialogue->len; i-- > 0;)
        if (call_stands(call_at(search, i)) && (!with_page || call_at(search, i)->page))
            return call_at(search, i);
    return NULL;
}

struct step *dialogue_add_step(const struct search *search)
{
    const struct call *last = dialogue_last(search, false);
    return trace_add(search->inquiry->trace,
                     last ? last->step : trace_step(search->inquiry->trace, 0), STEP_CALL);
}

GPtrArray *dialogue_pages(const struct search *search, bool with_strays)
{
    GPtrArray *pages = g_ptr_array_new();
    for (size_t i = 0; i < search->dialogue->len; i++)
        if (call_stands(call_at(search, i)) && call_at(search, i)->page &&
            (with_strays || !call_at(search, i)->is_stray))
            g_ptr_array_add(pages, call_at(search, i)->page);
    return pages;
}

model_prompt dialogue_prompt(const struct search *search, bool examples)
{
    const struct protocol *protocol = search->inquiry->protocol;
    model_prompt prompt =
        prompt_start(dialogue_preamble(protocol, source_kinds(search->tools.source)), examples);
    prompt_add(&prompt, ROLE_USER, "%s%s", protocol->question_label, search->inquiry->question);
    for (size_t i = 0; i < search->dialogue->len; i++) {
        const struct step *step = call_at(search, i)->step;
        prompt_add(&prompt, ROLE_ASSISTANT, TURN("%s", "%s", "%s"),
                   step->text ? step->text : protocol->looks_up, step->tool, step->param);
        if (call_stands(call_at(search, i)))
            prompt_add(&prompt, ROLE_USER, RETURN_LABEL "%s", step->result);
        else
            prompt_add(&prompt, ROLE_USER, RETURN_LABEL "%s%s%s%s%s", protocol->notice[0],
                       step->tool, protocol->notice[1], step->param, protocol->notice[2]);
    }
    return prompt;
}

bool dialogue_backtrack(struct search *search)
{
    struct call *last = dialogue_last(search, false);
    unsigned index = 0;
    if (!search->inquiry->backtracks || !g_ptr_array_find(search->dialogue, last, &index))
        return false;
    g_ptr_array_set_size(search->dialogue, (int)index + 1);
    last->step->state = STEP_DEAD_END;
    trace_changed(search->inquiry->trace, last->step);
    search->backtracks++;
    search->withheld = 0;
    return true;
}

/* ---- What the model may call ---- */

/* Offers each listed entry that has not been read, from the latest list back. */
static void offer_entries(const struct search *search, call_menu *menu)
{
    for (size_t i = search->dialogue->len; i-- > 0;) {
        const struct call *call = call_at(search, i);
        for (size_t j = 0; call_stands(call) && call->list && j < ponder_hits_count(call->list);
             j++) {
            const ponder_hit *entry = ponder_hits_get(call->list, j);
            g_autofree char *label = tools_label(entry);
            enum tool tool = call->tool == TOOL_ARTICLES ? TOOL_PAGE : TOOL_ANSWER;
            if (!tools_read(&search->tools, entry))
                menu_add(menu, (struct offer){tool, label, entry, call->step->param});
        }
    }
}

static void offer(const struct search *search, call_menu *menu, enum tool tool, char *param)
{
    if (!(search->withheld & 1U << tool))
        menu_add(menu, (struct offer){.tool = tool, .param = param});
}

call_menu dialogue_menu(const struct search *search)
{
    call_menu menu = menu_new();
    offer_entries(search, &menu);
    ponder_kind kinds = source_kinds(search->tools.source);
    /* Back at the root, what has not been searched at all comes before giving up. */
    ponder_kind untried = dialogue_last(search, false) ? 0 : kinds & ~search->tools.searched;
    kinds = untried ? untried : kinds;
    if (kinds & PONDER_PAIRS)
        offer(search, &menu, TOOL_QUESTIONS, NULL);
    if (kinds & PONDER_PASSAGES)
        offer(search, &menu, TOOL_ARTICLES, NULL);

    const struct call *page = dialogue_last(search, true);
    if (page && !page->insufficient)
        offer(search, &menu, TOOL_SUCCESS, "Success");
    if (!untried && search->inquiry->backtracks)
        offer(search, &menu, TOOL_FAILED, "Failed");
    return menu;
}
