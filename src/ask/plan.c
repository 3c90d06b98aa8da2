/* D&Q's depth-first search, with the calls that need no judgement made for the model:
 *
 *   1. The model chooses the part of the question to look up first, or none.
 *   2. It answers that part from one page. The name that it finds takes the place of the part, and
 *      the search goes on from 1 with the simpler question.
 *   3. Where it finds no answer, the page is a dead end and the next is tried. When the pages run
 *      out, so is the name that led there.
 *   4. A question without parts, or whose parts led nowhere, is read whole from its leads.
 *
 * As in ask.c, a function that returns false has ended the search, with an answer or without. */
#include "ask/plan.h"

#include <string.h>

#include "ask/leads.h"
#include "ask/parts.h"

#define PAGES_PER_QUESTION 2
#define LONGEST_NAME_BYTES 80
#define CHOICE_TOKENS 128

struct plan {
    struct search *search;
    ponder_stop limit; /* that kept a step from being taken */
    GPtrArray *goals;  /* the simpler questions that have been pursued */
};

static bool pursue(struct plan *plan, const char *goal, const char *found, struct step *parent);

/* One step, and the tokens for a reading, are kept back for 4. */
static bool may_step(struct plan *plan)
{
    const struct inquiry *inquiry = plan->search->inquiry;
    if (plan->search->steps + 1 >= inquiry->max_steps)
        plan->limit = PONDER_STOP_STEPS;
    else if (meter_tokens_left(&inquiry->meter) < (int64_t)2 * READING_RESERVE_TOKENS)
        plan->limit = PONDER_STOP_BUDGET;
    return plan->limit == PONDER_STOP_DONE;
}

/* Sets `part`, unless the goal has none or the model wants none. */
static bool choose_part(struct plan *plan, const char *goal, const char *found, char **part)
{
    struct meter *meter = &plan->search->inquiry->meter;
    g_auto(GStrv) parts = parts_find(plan->search->tools.words, goal, found);
    g_auto(model_prompt) prompt = prompt_start(&DECOMPOSING, true);
    prompt_add(&prompt, ROLE_USER, DECOMPOSING_PROMPT("%s"), goal);
    if (!parts[0] || meter_room(meter, &prompt) < CHOICE_TOKENS || !may_step(plan))
        return true;

    g_auto(GStrv) choices = prompt_choices(parts, NO_PART);
    const struct segment segments[] = {
        {.kind = SEGMENT_LITERAL, .literal = PART_LABEL},
        {.kind = SEGMENT_CHOICE, .choices = (const char *const *)choices},
    };
    struct request request = prompt_request(&prompt, segments, G_N_ELEMENTS(segments));
    struct reply reply = {0};
    bool ok = meter_run(meter, &request, &reply, 1);
    *part = ok ? g_strdup(parts[reply.parts[1].choice]) : NULL;
    reply_clear(&reply);
    return ok;
}

/* Goes on from what a reading found for `part`, if it is a name that has not been tried. */
static bool follow_finding(struct plan *plan, const char *goal, const char *part,
                           struct step *reading)
{
    g_autofree char *name = prompt_quote(reading->answer, SIZE_MAX);
    g_autofree char *simpler = parts_replace(goal, part, name);
    if (strlen(name) > LONGEST_NAME_BYTES || !g_regex_match_simple("\\p{Lu}", name, 0, 0) ||
        g_ptr_array_find_with_equal_func(plan->goals, simpler, g_str_equal, NULL))
        return true;
    g_ptr_array_add(plan->goals, g_strdup(simpler));
    g_free(reading->text);
    reading->text = g_strdup_printf("%c%s: %s.", g_ascii_toupper(*part), part + 1, name);
    trace_changed(plan->search->inquiry->trace, reading);
    return pursue(plan, simpler, name, reading);
}

/* Reads one page for `question`, which asks for `part` of the goal, or with no part is the goal. */
static bool try_page(struct plan *plan, const ponder_hit *entry, const char *question,
                     const char *goal, const char *part, struct step *parent)
{
    struct search *search = plan->search;
    const struct call *call = leads_open(search, entry, question, parent);
    if (!call)
        return false;
    search->steps++;
    size_t cited = search->citations->len;
    GPtrArray *pages = g_ptr_array_new();
    g_ptr_array_add(pages, call->page);
    struct step *reading = search_read(search, question, pages, call->step, part != NULL);
    if (!reading || search->winner ||
        (reading->state == STEP_DONE && !follow_finding(plan, goal, part, reading)))
        return false;

    g_array_set_size(search->citations, cited);
    search_settle(search, call->step, STEP_DEAD_END);
    search->backtracks++;
    return true;
}

/* Tries the best pages that are about the question, one at a time, and counts them in `tried`. */
static bool try_pages(struct plan *plan, const char *goal, const char *part, struct step **parent,
                      size_t *tried)
{
    analyzer *words = plan->search->tools.words;
    g_autofree char *question = part ? g_strdup_printf(PART_QUESTION("%s"), part) : g_strdup(goal);
    const char *query = part ? part : goal;
    g_autoptr(GArray) listed = leads_list(plan->search, query, parent);
    if (!listed)
        return false;
    g_autoptr(GPtrArray) entries = chain_rank(words, query, listed);
    for (size_t i = 0; i < entries->len && *tried < PAGES_PER_QUESTION; i++) {
        const ponder_hit *entry = entries->pdata[i];
        struct page glance = {
            .kind = entry->kind, .title = (char *)entry->title, .text = (char *)entry->text};
        const struct call *on_path = tools_find_page(&plan->search->tools, entry);
        if ((on_path && call_stands(on_path)) || !evidence_covers_alone(words, &glance, question) ||
            !may_step(plan))
            continue;
        ++*tried;
        if (!try_page(plan, entry, question, goal, part, *parent))
            return false;
    }
    return true;
}

static bool read_whole(struct search *search, const char *query, const char *question,
                       struct step *parent)
{
    GPtrArray *pages = leads_follow(search, query, parent);
    search->steps++;
    return pages && search_read(search, question, pages, parent, false) && !search->winner;
}

/* Marks the calls that lead from `top` to `last` as dead ends. */
static void abandon(const struct search *search, struct step *last, const struct step *top)
{
    for (; last != top; last = last->parent)
        search_settle(search, last, STEP_DEAD_END);
}

static bool decompose(struct plan *plan, const char *goal, const char *found, struct step *parent)
{
    g_autofree char *part = NULL;
    struct step *last = parent;
    size_t tried = 0;
    if (!choose_part(plan, goal, found, &part) ||
        (part && !try_pages(plan, goal, part, &last, &tried)))
        return false;
    abandon(plan->search, last, parent);
    return true;
}

/* `goal` has the name `found` in place of a part. If no one page is about it, it may take two. */
static bool pursue(struct plan *plan, const char *goal, const char *found, struct step *parent)
{
    struct step *last = parent;
    size_t tried = 0;
    if (!decompose(plan, goal, found, parent) || !try_pages(plan, goal, NULL, &last, &tried))
        return false;
    size_t first_call = plan->search->tools.calls->len;
    if (tried == 0 && may_step(plan) && !read_whole(plan->search, goal, goal, last))
        return false;
    for (size_t i = first_call; i < plan->search->tools.calls->len; i++)
        search_settle(plan->search, ((struct call *)plan->search->tools.calls->pdata[i])->step,
                      STEP_DEAD_END);
    abandon(plan->search, last, parent);
    return true;
}

static void add_to_dialogue(struct search *search, struct call *call)
{
    call->is_lead = false;
    call->insufficient = true;
    g_ptr_array_add(search->dialogue, call);
}

/* Shows the model the searches for the question, and the pages that gave no answer. */
static void hand_over(struct search *search)
{
    search->planned = true;
    for (enum tool tool = TOOL_QUESTIONS; tool <= TOOL_ARTICLES; tool++) {
        struct call *call = tools_find_search(&search->tools, tool, search->inquiry->query);
        if (call)
            add_to_dialogue(search, call);
    }
    for (size_t i = 0; i < search->tools.calls->len; i++) {
        struct call *call = search->tools.calls->pdata[i];
        if (call->page && g_ptr_array_find(search->evidence, call->page, NULL))
            add_to_dialogue(search, call);
    }
}

bool plan_run(struct search *search)
{
    struct inquiry *inquiry = search->inquiry;
    struct step *parent = trace_step(inquiry->trace, 0);
    g_autoptr(GArray) listed = leads_list(search, inquiry->query, &parent);
    if (!listed || !leads_check_names(search, listed, true))
        return false;

    g_autoptr(GPtrArray) goals = g_ptr_array_new_with_free_func(g_free);
    struct plan plan = {search, PONDER_STOP_DONE, goals};
    g_autofree char *goal = parts_unfold(inquiry->question);
    if (inquiry->backtracks && !decompose(&plan, goal, NULL, parent))
        return false;

    bool going = read_whole(search, inquiry->query, inquiry->question, parent);
    if (search->winner && plan.limit != PONDER_STOP_DONE)
        meter_stop(&inquiry->meter, plan.limit);
    if (going)
        hand_over(search);
    return going;
}
