/* Answering a question from a source: by one retrieval, or by Decompose and Query (Cao et al.,
 * arXiv 2311.07491), a depth-first search in which each turn of the model is one call.
 *
 * What the paper leaves open is settled so:
 *   1. Failed takes back the last call that still stands, with the dead ends under it. Several in
 *      a row climb a level each, and at the root Failed ends the search with no answer.
 *   2. The model chooses among the calls that can work, so a Param is always one that was listed.
 *   3. A search is never repeated. With no page in hand, the target question is tried in its place.
 *      Otherwise the pages are read as in 4, and then the turn is taken again without the tool.
 *   4. On Success the short answer is read afresh from the pages that still stand and their
 *      leads, so that the base wins over the model's memory. If they do not bear it out, the
 *      search goes on, unless the question has a name that is nowhere in the source.
 *      It also ends after three pages in a row that add nothing to those in hand. After a plan,
 *      which has tried the likely calls, searches count among the three.
 *   5. At the limit of steps, budget or context, those pages are read for a partial answer.
 *
 *   6. A question that is stored word for word is answered with no turn at all.
 *   7. The model takes turns only after the opening in plan.c has found no answer.
 *   8. Several searches may take their turns in one batch. Their answers vote, in result.c.
 *
 * A function that returns false has ended its search; the meter says why. */
#include <string.h>

#include "ask/dialogue.h"
#include "ask/leads.h"
#include "ask/plan.h"
#include "ask/stored.h"
#include "base/error.h"
#include "base/names.h"
#include "base/task.h"

#define ANALYSIS_TOKENS 80
#define QUERY_TOKENS 64
#define LABEL_TOKENS 24
/* A small model that has lost its way opens every title in sight. */
#define MOST_STRAYS 3

static const char *const METHODS[] = {
    [PONDER_ASK_DQ] = "dq",
    [PONDER_ASK_ONE_SHOT] = "one-shot",
    NULL,
};

/* ---- Reading the answer ---- */

static bool same_pages(const GPtrArray *a, GPtrArray *b)
{
    for (size_t i = 0; i < a->len; i++)
        if (!g_ptr_array_find(b, a->pdata[i], NULL))
            return false;
    return a->len == b->len;
}

/* Reads the pages that stand, unless they have been read already. An answer ends the search, and so
 * does a name that the source lacks. */
static bool try_answer(struct search *search, struct step *parent)
{
    struct inquiry *inquiry = search->inquiry;
    struct call *last = dialogue_last(search, true);
    if (!last || last->insufficient)
        return true;
    g_autoptr(GPtrArray) pages = leads_follow(search, inquiry->query, parent);
    if (!pages)
        return false;
    if (!same_pages(pages, search->evidence) &&
        (!search_read(search, inquiry->question, g_steal_pointer(&pages), parent, false) ||
         search->winner))
        return false;
    last->insufficient = true;
    g_autoptr(GArray) listed = leads_list(search, inquiry->query, &parent);
    return listed && leads_check_names(search, listed, false);
}

/* ---- Making a call ---- */

/* Puts a call in the dialogue. One that returned nothing is a dead end at once. */
static bool take_result(struct search *search, struct call *call, const ponder_error *error)
{
    if (!call)
        return meter_fail(&search->inquiry->meter, error);
    g_ptr_array_add(search->dialogue, call);
    search_settle(search, call->step, call_is_empty(call) ? STEP_DEAD_END : STEP_DONE);
    search->withheld = 0;
    return true;
}

/* Counts a call that added nothing. The last that is allowed ends the search, after a reading. */
static bool count_stray(struct search *search, struct step *step)
{
    if (++search->strays < MOST_STRAYS)
        return true;
    try_answer(search, step);
    return false;
}

static bool run_open(struct search *search, const struct offer *chosen, struct step *step)
{
    g_autofree char *topic = g_strjoin(" ", chosen->query, search->inquiry->query, NULL);
    g_autoptr(GPtrArray) in_hand = dialogue_pages(search, false);
    ponder_error error;
    struct call *call = tools_open(&search->tools, chosen->entry, topic, step, &error);
    if (!take_result(search, call, &error))
        return false;
    call->is_stray =
        !evidence_adds(search->tools.words, call->page, in_hand, search->inquiry->query);
    if (call->is_stray)
        return count_stray(search, step);
    search->strays = 0;
    return true;
}

static bool run_success(struct search *search, struct step *step)
{
    search_settle(search, step, STEP_DONE);
    if (!try_answer(search, step))
        return false;
    /* A model that wants to finish would now say Failed, and lose a page that may be a good one. */
    search_settle(search, step, STEP_REJECTED);
    search->withheld |= 1U << TOOL_FAILED;
    return true;
}

static bool has_searched(const struct search *search, enum tool tool, const char *query)
{
    const struct call *call = tools_find_search(&search->tools, tool, query);
    return call && !call->is_lead;
}

static bool run_search(struct search *search, enum tool tool, struct step *step)
{
    bool is_new = *step->param && !has_searched(search, tool, step->param);
    if (!is_new && !dialogue_last(search, true) &&
        !has_searched(search, tool, search->inquiry->query)) {
        g_free(step->param);
        step->param = g_strdup(search->inquiry->query);
    } else if (!is_new) {
        search_settle(search, step, STEP_REJECTED);
        search->withheld |= 1U << tool;
        return try_answer(search, step->parent);
    }
    trace_changed(search->inquiry->trace, step);
    ponder_error error;
    struct call *call = tools_search(&search->tools, tool, step->param, step, &error);
    return take_result(search, call, &error) && (!search->planned || count_stray(search, step));
}

static bool run_call(struct search *search, const struct offer *chosen, struct step *step)
{
    if (chosen->tool == TOOL_SUCCESS)
        return run_success(search, step);
    if (chosen->tool == TOOL_FAILED) {
        search_settle(search, step, STEP_DONE);
        return dialogue_backtrack(search);
    }
    return chosen->entry ? run_open(search, chosen, step) : run_search(search, chosen->tool, step);
}

/* ---- One turn ---- */

#define TURN_SEGMENTS 5

/* What a request borrows while the model writes. */
struct turn {
    struct search *search;
    call_menu menu;
    model_prompt prompt;
    struct segment segments[TURN_SEGMENTS];
    struct step *step;
};

/* The examples give way to a dialogue that needs their room. */
static bool fit_dialogue(struct turn *turn)
{
    struct meter *meter = &turn->search->inquiry->meter;
    size_t param_tokens = QUERY_TOKENS;
    for (size_t i = 0; i < turn->menu.choices->len; i++) {
        const struct message choice = {ROLE_ASSISTANT, turn->menu.choices->pdata[i]};
        param_tokens = MAX(param_tokens, model_count_tokens(meter->model, &choice, 1));
    }
    int64_t needed = ANALYSIS_TOKENS + LABEL_TOKENS + (int64_t)param_tokens;
    for (int examples = turn->search->inquiry->examples; examples >= 0; examples--) {
        turn->prompt = dialogue_prompt(turn->search, examples);
        if (meter_room(meter, &turn->prompt) >= needed)
            return true;
        prompt_clear(&turn->prompt);
    }
    return meter_stop(meter, PONDER_STOP_CONTEXT);
}

static bool within_limits(const struct search *search)
{
    struct meter *meter = &search->inquiry->meter;
    const struct call *page = dialogue_last(search, true);
    if (search->steps >= search->inquiry->max_steps)
        return meter_stop(meter, PONDER_STOP_STEPS);
    if (page && !page->insufficient && meter_tokens_left(meter) < READING_RESERVE_TOKENS)
        return meter_stop(meter, PONDER_STOP_BUDGET);
    return true;
}

/* Backtracks until there is something to ask the model, and makes the request for that. */
static bool begin_turn(struct turn *turn, struct request *request)
{
    struct search *search = turn->search;
    if (!within_limits(search))
        return false;
    turn->menu = dialogue_menu(search);
    while (turn->menu.offers->len == 0 || menu_get(&turn->menu, 0)->tool == TOOL_FAILED) {
        if (!dialogue_backtrack(search))
            return false;
        menu_clear(&turn->menu);
        turn->menu = dialogue_menu(search);
    }
    if (!fit_dialogue(turn))
        return false;

    static const char *const ANALYSIS_STOPS[] = {"\n##", "##", NULL};
    static const char *const QUERY_STOPS[] = {"\n", "##", NULL};
    const struct segment segments[TURN_SEGMENTS] = {
        {.kind = SEGMENT_LITERAL, .literal = ANALYSIS_LABEL},
        {.kind = SEGMENT_TEXT, .stops = ANALYSIS_STOPS, .max_tokens = ANALYSIS_TOKENS},
        {.kind = SEGMENT_LITERAL, .literal = FUNCTION_LABEL},
        {.kind = SEGMENT_CHOICE,
         .choices = (const char *const *)turn->menu.choices->pdata,
         .ends_reply = (const bool *)turn->menu.complete->data},
        {.kind = SEGMENT_TEXT, .stops = QUERY_STOPS, .max_tokens = QUERY_TOKENS},
    };
    memcpy(turn->segments, segments, sizeof segments);
    *request = prompt_request(&turn->prompt, turn->segments, TURN_SEGMENTS);
    request->temperature = search->temperature;
    turn->step = dialogue_add_step(search);
    return true;
}

/* Makes the call that the model wrote. */
static bool finish_turn(const struct turn *turn, const struct reply *reply)
{
    const struct offer *chosen = menu_get(&turn->menu, reply->parts[3].choice);
    struct step *step = turn->step;
    step->text = prompt_quote(reply->parts[1].text, SIZE_MAX);
    step->tool = g_strdup(tool_name(chosen->tool));
    step->param =
        chosen->param ? g_strdup(chosen->param) : prompt_quote(reply->parts[4].text, QUERY_BYTES);
    turn->search->steps++;
    return run_call(turn->search, chosen, step);
}

static void turn_clear(struct turn *turn)
{
    if (turn->menu.offers)
        menu_clear(&turn->menu);
    prompt_clear(&turn->prompt);
}

/* ---- The two methods ---- */

static bool is_limit(ponder_stop stop)
{
    return stop == PONDER_STOP_STEPS || stop == PONDER_STOP_CONTEXT || stop == PONDER_STOP_BUDGET;
}

/* Ends a search for the reason in the meter. A limit ends that one alone, after a last reading. */
static void end_search(struct search *search)
{
    struct meter *meter = &search->inquiry->meter;
    const struct call *last = dialogue_last(search, false);
    if (!search->winner && last && is_limit(meter->stop))
        try_answer(search, last->step);
    if (!search->winner && search->dialogue->len > 0) {
        g_ptr_array_unref(search->evidence);
        search->evidence = dialogue_pages(search, true);
    }
    search->ended = true;
    search->stop = meter->stop;
    if (is_limit(meter->stop))
        meter->stop = PONDER_STOP_DONE;
}

/* Has each search that goes on take a turn, in one batch. Returns false if there was none. */
static bool take_turns(struct inquiry *inquiry)
{
    struct meter *meter = &inquiry->meter;
    g_autofree struct turn *turns = g_new0(struct turn, inquiry->n_searches);
    g_autofree struct request *requests = g_new0(struct request, inquiry->n_searches);
    g_autofree struct reply *replies = g_new0(struct reply, inquiry->n_searches);
    size_t n = 0;
    for (size_t i = 0; i < inquiry->n_searches; i++) {
        struct search *search = &inquiry->searches[i];
        if (search->ended)
            continue;
        turns[n] = (struct turn){.search = search};
        if (meter->stop == PONDER_STOP_DONE && begin_turn(&turns[n], &requests[n])) {
            n++;
        } else {
            turn_clear(&turns[n]);
            end_search(search);
        }
    }

    bool written = meter->stop == PONDER_STOP_DONE && meter_run(meter, requests, replies, n);
    ponder_stop stop = meter->stop;
    for (size_t i = 0; i < n; i++) {
        turns[i].step->usage = replies[i].usage;
        if (!written && meter->stop == PONDER_STOP_DONE)
            meter_stop(meter, stop);
        if (meter->stop != PONDER_STOP_DONE || !finish_turn(&turns[i], &replies[i]))
            end_search(turns[i].search);
        reply_clear(&replies[i]);
        turn_clear(&turns[i]);
    }
    return n > 0;
}

/* Returns false if the question is not stored, and so has to be searched for. */
static bool answer_from_store(struct search *search)
{
    struct inquiry *inquiry = search->inquiry;
    ponder_error error;
    g_autoptr(ponder_hits) pairs =
        ponder_source_search(search->tools.source, inquiry->query, PONDER_PAIRS, STORED_CANDIDATES,
                             search->tools.cancel, &error);
    if (!pairs)
        meter_fail(&inquiry->meter, &error);
    const ponder_hit *pair = pairs ? stored_match(pairs, inquiry->question) : NULL;
    if (!pair)
        return false;

    struct step *call = dialogue_add_step(search);
    ponder_citation quoted = tools_take_pair(&search->tools, pair, call);
    g_array_append_val(search->citations, quoted);
    search_settle(search, call, STEP_DONE);
    search->winner = trace_add(inquiry->trace, call, STEP_READING);
    search->winner->answer = g_strstrip(g_strdup(pair->text));
    search->winner->text = g_strdup(inquiry->protocol->stored);
    search_settle(search, search->winner, STEP_DONE);
    return true;
}

static void decompose_and_query(struct inquiry *inquiry)
{
    struct search *first = inquiry->searches;
    bool going = !answer_from_store(first);
    if (going && inquiry->plans && inquiry->meter.stop == PONDER_STOP_DONE && !plan_run(first)) {
        end_search(first);
        going = !first->absent_name;
    }
    while (going)
        going = take_turns(inquiry);
}

static void retrieve_once(struct search *search)
{
    struct inquiry *inquiry = search->inquiry;
    struct step *step = dialogue_add_step(search);
    step->tool = g_strdup("Retriever");
    step->param = g_strdup(inquiry->query);
    search->steps = 1;
    ponder_error error;
    GPtrArray *pages = tools_retrieve(&search->tools, inquiry->query, step, &error);
    if (pages) {
        search_settle(search, step, pages->len > 0 ? STEP_DONE : STEP_DEAD_END);
        if (pages->len > 0)
            search_read(search, inquiry->question, pages, step, false);
        else
            g_ptr_array_unref(pages);
    } else {
        meter_fail(&inquiry->meter, &error);
    }
    search->stop = inquiry->meter.stop;
}

/* ---- The public face ---- */

const char *ponder_ask_method_name(ponder_ask_method method)
{
    return (size_t)method < G_N_ELEMENTS(METHODS) ? METHODS[method] : NULL;
}

bool ponder_ask_method_parse(const char *name, ponder_ask_method *method, ponder_error *err)
{
    size_t index = 0;
    if (!names_find(METHODS, name, "method", &index, err))
        return false;
    *method = (ponder_ask_method)index;
    return true;
}

ponder_ask_options ponder_ask_options_default(void)
{
    return (ponder_ask_options){.method = PONDER_ASK_DQ, .max_steps = 12, .samples = 1};
}

static bool check_options(const ponder_ask_options *options, ponder_error *err)
{
    if (ponder_ask_method_name(options->method) && options->max_steps >= 1 &&
        options->max_steps <= PONDER_MAX_STEPS && options->samples >= 1 &&
        options->samples <= PONDER_MAX_DECOMPOSITIONS &&
        (size_t)options->examples <= PONDER_EXAMPLES_NEVER)
        return true;
    return error_set(err, PONDER_ERROR_INPUT,
                     "ask needs a known method and use of examples, 1 to %d steps and 1 to %d "
                     "samples; start from "
                     "ponder_ask_options_default()",
                     PONDER_MAX_STEPS, PONDER_MAX_DECOMPOSITIONS);
}

ponder_ask_result *ponder_ask(ponder_model *model, ponder_source *source, const char *question,
                              const ponder_ask_options *options, ponder_error *err)
{
    const ponder_ask_options defaults = ponder_ask_options_default();
    options = options ? options : &defaults;
    g_autofree char *task = task_clean(question, "question", err);
    if (!task || !check_options(options, err))
        return NULL;

    struct inquiry *inquiry = inquiry_new(model, source, task, options);
    bool fits = reader_check_room(&inquiry->meter, inquiry->protocol, inquiry->question);
    if (fits && options->method == PONDER_ASK_DQ)
        decompose_and_query(inquiry);
    else if (fits)
        retrieve_once(&inquiry->searches[0]);
    return inquiry_conclude(inquiry, err);
}
