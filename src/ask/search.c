#include "ask/search.h"

void search_settle(const struct search *search, struct step *step, enum step_state state)
{
    step->state = state;
    trace_changed(search->inquiry->trace, step);
}

struct step *search_read(struct search *search, const char *question, GPtrArray *pages,
                         struct step *parent, bool for_part)
{
    struct inquiry *inquiry = search->inquiry;
    g_ptr_array_unref(search->evidence);
    search->evidence = pages;
    const struct reading reading = {
        .meter = &inquiry->meter,
        .protocol = inquiry->protocol,
        .examples = inquiry->examples,
        .no_reason = for_part,
        .words = search->tools.words,
        .question = question,
        .pages = pages,
        .step = trace_add(inquiry->trace, parent, STEP_READING),
        .citations = search->citations,
    };
    if (!reader_run(&reading))
        return NULL;
    trace_changed(inquiry->trace, reading.step);
    if (!for_part && reading.step->state == STEP_DONE)
        search->winner = reading.step;
    return reading.step;
}
