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
 *      search goes on.
 *   5. At the step limit, or when the context is full, those pages are read for a partial answer.
 *
 * A function that returns false has ended the search; the meter says why. */
#include <string.h>

#include "ask/leads.h"
#include "ask/menu.h"
#include "ask/prompts.h"
#include "ask/reader.h"
#include "base/error.h"
#include "base/names.h"
#include "base/task.h"

#define ANALYSIS_TOKENS 80
#define QUERY_TOKENS 64
#define LABEL_TOKENS 24
#define QUERY_BYTES 1000

static const char *const METHODS[] = {
    [PONDER_ASK_DQ] = "dq",
    [PONDER_ASK_ONE_SHOT] = "one-shot",
    NULL,
};

struct search {
    struct meter meter;
    struct tools tools;
    ponder_trace *trace;
    char *question; /* as it stands in a prompt */
    char *query;    /* the same, short enough to search for */

    GPtrArray *dialogue; /* the calls that the model sees: the path, and its dead ends */
    unsigned withheld;   /* a bit for each tool that just misfired, until a call works */
    int steps;
    int backtracks;

    GPtrArray *evidence; /* the pages last read for an answer */
    struct step *winner;
};

/* ---- The dialogue ---- */

static struct call *call_at(const struct search *search, size_t index)
{
    return search->dialogue->pdata[index];
}

static bool stands(const struct call *call)
{
    return call->step->state != STEP_DEAD_END;
}

/* The last call that still stands, or the last of those that gave a page; NULL at the root. */
static struct call *last_standing(const struct search *search, bool with_page)
{
    for (size_t i = search->dialogue->len; i-- > 0;)
        if (stands(call_at(search, i)) && (!with_page || call_at(search, i)->page))
            return call_at(search, i);
    return NULL;
}

static struct step *add_call_step(const struct search *search)
{
    const struct call *last = last_standing(search, false);
    return trace_add(search->trace, last ? last->step : trace_step(search->trace, 0), STEP_CALL);
}

static void settle(const struct search *search, struct step *step, enum step_state state)
{
    step->state = state;
    trace_changed(search->trace, step);
}

static GPtrArray *standing_pages(const struct search *search)
{
    GPtrArray *pages = g_ptr_array_new();
    for (size_t i = 0; i < search->dialogue->len; i++)
        if (stands(call_at(search, i)) && call_at(search, i)->page)
            g_ptr_array_add(pages, call_at(search, i)->page);
    return pages;
}

static model_prompt dialogue_prompt(const struct search *search, bool examples)
{
    model_prompt prompt =
        prompt_start(dialogue_preamble(source_kinds(search->tools.source)), examples);
    prompt_add(&prompt, ROLE_USER, QUESTION_LABEL "%s", search->question);
    for (size_t i = 0; i < search->dialogue->len; i++) {
        const struct step *step = call_at(search, i)->step;
        prompt_add(&prompt, ROLE_ASSISTANT, TURN("%s", "%s", "%s"), step->text, step->tool,
                   step->param);
        if (stands(call_at(search, i)))
            prompt_add(&prompt, ROLE_USER, RETURN_LABEL "%s", step->result);
        else
            prompt_add(&prompt, ROLE_USER, RETURN_LABEL NOTICE("%s", "%s"), step->tool,
                       step->param);
    }
    return prompt;
}

/* Failed: the last call that stands becomes a dead end, and what came after it leaves. */
static bool backtrack(struct search *search)
{
    struct call *last = last_standing(search, false);
    unsigned index = 0;
    if (!g_ptr_array_find(search->dialogue, last, &index))
        return false;
    g_ptr_array_set_size(search->dialogue, (int)index + 1);
    settle(search, last->step, STEP_DEAD_END);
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
        for (size_t j = 0; stands(call) && call->list && j < ponder_hits_count(call->list); j++) {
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

static call_menu open_calls(const struct search *search)
{
    call_menu menu = menu_new();
    offer_entries(search, &menu);
    ponder_kind kinds = source_kinds(search->tools.source);
    /* Back at the root, what has not been searched at all comes before giving up. */
    ponder_kind untried = last_standing(search, false) ? 0 : kinds & ~search->tools.searched;
    kinds = untried ? untried : kinds;
    if (kinds & PONDER_PAIRS)
        offer(search, &menu, TOOL_QUESTIONS, NULL);
    if (kinds & PONDER_PASSAGES)
        offer(search, &menu, TOOL_ARTICLES, NULL);

    const struct call *page = last_standing(search, true);
    if (page && !page->insufficient)
        offer(search, &menu, TOOL_SUCCESS, "Success");
    if (!untried)
        offer(search, &menu, TOOL_FAILED, "Failed");
    return menu;
}

/* ---- One turn ---- */

/* The examples give way to a dialogue that needs their room. */
static bool fit_dialogue(struct search *search, const call_menu *menu, model_prompt *prompt)
{
    size_t param_tokens = QUERY_TOKENS;
    for (size_t i = 0; i < menu->choices->len; i++) {
        const struct message choice = {ROLE_ASSISTANT, menu->choices->pdata[i]};
        param_tokens = MAX(param_tokens, model_count_tokens(search->meter.model, &choice, 1));
    }
    int64_t needed = ANALYSIS_TOKENS + LABEL_TOKENS + (int64_t)param_tokens;
    for (int examples = 1; examples >= 0; examples--) {
        *prompt = dialogue_prompt(search, examples);
        if (meter_room(&search->meter, prompt) >= needed)
            return true;
        prompt_clear(prompt);
    }
    return meter_stop(&search->meter, PONDER_STOP_CONTEXT);
}

/* Has the model write a turn into a new step, and returns what it chose. */
static const struct offer *write_turn(struct search *search, const call_menu *menu,
                                      struct step **step)
{
    g_auto(model_prompt) prompt = {0};
    if (!fit_dialogue(search, menu, &prompt))
        return NULL;
    const struct segment turn[] = {
        {.kind = SEGMENT_LITERAL, .literal = ANALYSIS_LABEL},
        {.kind = SEGMENT_TEXT,
         .stops = (const char *[]){"\n##", "##", NULL},
         .max_tokens = ANALYSIS_TOKENS},
        {.kind = SEGMENT_LITERAL, .literal = FUNCTION_LABEL},
        {.kind = SEGMENT_CHOICE,
         .choices = (const char *const *)menu->choices->pdata,
         .ends_reply = (const bool *)menu->complete->data},
        {.kind = SEGMENT_TEXT,
         .stops = (const char *[]){"\n", "##", NULL},
         .max_tokens = QUERY_TOKENS},
    };
    struct request request = prompt_request(&prompt, turn, G_N_ELEMENTS(turn));
    *step = add_call_step(search);
    struct reply reply;
    bool ok = meter_run(&search->meter, &request, &reply, 1);
    (*step)->usage = reply.usage;

    const struct offer *chosen = ok ? menu_get(menu, reply.parts[3].choice) : NULL;
    if (chosen) {
        (*step)->text = prompt_quote(reply.parts[1].text, SIZE_MAX);
        (*step)->tool = g_strdup(tool_name(chosen->tool));
        (*step)->param = chosen->param ? g_strdup(chosen->param)
                                       : prompt_quote(reply.parts[4].text, QUERY_BYTES);
        search->steps++;
    }
    reply_clear(&reply);
    return chosen;
}

/* Puts a call in the dialogue. One that returned nothing is a dead end at once. */
static bool take_result(struct search *search, struct call *call, const ponder_error *error)
{
    if (!call)
        return meter_fail(&search->meter, error);
    bool empty = call->list ? ponder_hits_count(call->list) == 0 : !*call->page->text;
    g_ptr_array_add(search->dialogue, call);
    settle(search, call->step, empty ? STEP_DEAD_END : STEP_DONE);
    search->withheld = 0;
    return true;
}

static bool run_open(struct search *search, const struct offer *chosen, struct step *step)
{
    g_autofree char *topic = g_strjoin(" ", chosen->query, search->query, NULL);
    ponder_error error;
    struct call *call = tools_open(&search->tools, chosen->entry, topic, step, &error);
    return take_result(search, call, &error);
}

/* Takes over `pages`, and reads them for the answer. */
static bool read_answer(struct search *search, GPtrArray *pages, struct step *step)
{
    g_ptr_array_unref(search->evidence);
    search->evidence = pages;
    if (!reader_run(&search->meter, search->tools.words, search->question, pages, step))
        return false;
    trace_changed(search->trace, step);
    search->winner = step->state == STEP_DONE ? step : NULL;
    return true;
}

/* Reads the pages that stand, unless they have been read already. An answer ends the search. */
static bool try_answer(struct search *search, struct step *parent)
{
    struct call *last = last_standing(search, true);
    if (!last || last->insufficient)
        return true;
    g_autoptr(GPtrArray) pages = standing_pages(search);
    ponder_error error;
    if (!leads_follow(&search->tools, search->query, pages, search->trace, parent, &error))
        return meter_fail(&search->meter, &error);
    struct step *reading = trace_add(search->trace, parent, STEP_READING);
    if (!read_answer(search, g_steal_pointer(&pages), reading) || search->winner)
        return false;
    last->insufficient = true;
    return true;
}

static bool run_success(struct search *search, struct step *step)
{
    settle(search, step, STEP_DONE);
    if (!try_answer(search, step))
        return false;
    /* A model that wants to finish would now say Failed, and lose a page that may be a good one. */
    settle(search, step, STEP_REJECTED);
    search->withheld |= 1U << TOOL_FAILED;
    return true;
}

static bool run_search(struct search *search, enum tool tool, struct step *step)
{
    bool is_new = *step->param && !tools_searched(&search->tools, tool, step->param);
    if (!is_new && !last_standing(search, true) &&
        !tools_searched(&search->tools, tool, search->query)) {
        g_free(step->param);
        step->param = g_strdup(search->query);
    } else if (!is_new) {
        settle(search, step, STEP_REJECTED);
        search->withheld |= 1U << tool;
        return try_answer(search, step->parent);
    }
    trace_changed(search->trace, step);
    ponder_error error;
    struct call *call = tools_search(&search->tools, tool, step->param, step, &error);
    return take_result(search, call, &error);
}

static bool take_turn(struct search *search)
{
    g_auto(call_menu) menu = open_calls(search);
    if (menu.offers->len == 0 || menu_get(&menu, 0)->tool == TOOL_FAILED)
        return backtrack(search); /* there is nothing to ask the model */

    struct step *step = NULL;
    const struct offer *chosen = write_turn(search, &menu, &step);
    if (!chosen)
        return false;
    if (chosen->tool == TOOL_SUCCESS)
        return run_success(search, step);
    if (chosen->tool == TOOL_FAILED) {
        settle(search, step, STEP_DONE);
        return backtrack(search);
    }
    return chosen->entry ? run_open(search, chosen, step) : run_search(search, chosen->tool, step);
}

/* ---- The two methods ---- */

static void decompose_and_query(struct search *search, int max_steps)
{
    while (take_turn(search)) {
        if (search->steps == max_steps) {
            meter_stop(&search->meter, PONDER_STOP_STEPS);
            break;
        }
    }
    if (search->winner)
        return;

    ponder_stop stop = search->meter.stop;
    const struct call *last = last_standing(search, false);
    g_ptr_array_unref(search->evidence);
    search->evidence = standing_pages(search);
    if (last && (stop == PONDER_STOP_STEPS || stop == PONDER_STOP_CONTEXT))
        try_answer(search, last->step);
}

static void retrieve_once(struct search *search)
{
    struct step *step = add_call_step(search);
    step->tool = g_strdup("Retriever");
    step->param = g_strdup(search->query);
    search->steps = 1;
    ponder_error error;
    g_autoptr(GPtrArray) pages = tools_retrieve(&search->tools, search->query, step, &error);
    if (!pages) {
        meter_fail(&search->meter, &error);
        return;
    }
    settle(search, step, pages->len > 0 ? STEP_DONE : STEP_DEAD_END);
    if (pages->len > 0)
        read_answer(search, g_steal_pointer(&pages), trace_add(search->trace, step, STEP_READING));
}

/* ---- The result ---- */

/* The result borrows from the search, so the two are kept together. */
struct finished {
    ponder_ask_result result;
    struct search search;
    GArray *citations;
    char *explanation;
};

static char *explain(const struct search *search, const GArray *citations)
{
    if (search->winner && *search->winner->text)
        return g_strdup(search->winner->text);
    if (search->winner)
        return g_strdup(g_array_index(citations, ponder_citation, citations->len - 1).quote);

    GString *text = g_string_new(search->meter.stop == PONDER_STOP_DONE
                                     ? "No answer was found in the base."
                                     : "The search stopped before it found an answer.");
    const char *separator = " Tried: ";
    for (size_t i = 0; i < search->trace->steps->len; i++) {
        const struct step *step = trace_step(search->trace, i);
        if (step->result) {
            g_string_append_printf(text, "%s%s \"%s\"", separator, step->tool, step->param);
            separator = "; ";
        }
    }
    return g_string_free(text, FALSE);
}

static void fill_result(struct finished *finished)
{
    struct search *search = &finished->search;
    const char *answer = search->winner ? search->winner->answer : NULL;
    /* A search that was cut short gives what it has found; one that gave up has found nothing. */
    if (!answer && search->meter.stop == PONDER_STOP_DONE)
        g_ptr_array_set_size(search->evidence, 0);
    finished->citations =
        evidence_cite(search->tools.words, search->evidence, search->question, answer);
    finished->explanation = explain(search, finished->citations);
    finished->result = (ponder_ask_result){
        .answer = answer,
        .explanation = finished->explanation,
        .sources = (const ponder_citation *)finished->citations->data,
        .n_sources = finished->citations->len,
        .retrieved = (const ponder_retrieved *)search->tools.retrieved->data,
        .n_retrieved = search->tools.retrieved->len,
        .steps = search->steps,
        .backtracks = search->backtracks,
        .stop = search->meter.stop,
        .usage = search->meter.usage,
        .trace = search->trace,
    };
}

void ponder_ask_result_free(ponder_ask_result *result)
{
    if (!result)
        return;
    struct finished *finished = (struct finished *)result;
    struct search *search = &finished->search;
    g_clear_pointer(&finished->citations, g_array_unref);
    g_free(finished->explanation);
    g_ptr_array_unref(search->evidence);
    g_ptr_array_unref(search->dialogue);
    tools_clear(&search->tools);
    trace_free(search->trace);
    g_free(search->question);
    g_free(search->query);
    g_free(finished);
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
    return (ponder_ask_options){.method = PONDER_ASK_DQ, .max_steps = 12};
}

static bool check_options(const ponder_ask_options *options, ponder_error *err)
{
    if (ponder_ask_method_name(options->method) && options->max_steps >= 1 &&
        options->max_steps <= PONDER_MAX_STEPS)
        return true;
    return error_set(err, PONDER_ERROR_INPUT,
                     "ask needs a known method and 1 to %d steps; start from "
                     "ponder_ask_options_default()",
                     PONDER_MAX_STEPS);
}

ponder_ask_result *ponder_ask(ponder_model *model, ponder_source *source, const char *question,
                              const ponder_ask_options *options, ponder_error *err)
{
    const ponder_ask_options defaults = ponder_ask_options_default();
    options = options ? options : &defaults;
    g_autofree char *task = task_clean(question, "question", err);
    if (!task || !check_options(options, err))
        return NULL;

    struct finished *finished = g_new0(struct finished, 1);
    struct search *search = &finished->search;
    *search = (struct search){
        .meter = meter_start(model, task, &options->search),
        .trace =
            trace_new("ask", METHODS[options->method], model_name(model), task, &options->search),
        .question = prompt_quote(task, SIZE_MAX),
        .query = prompt_quote(task, QUERY_BYTES),
        .dialogue = g_ptr_array_new(),
        .evidence = g_ptr_array_new(),
    };
    search->tools = tools_start(source, search->meter.cancel);

    bool fits = reader_check_room(&search->meter, search->question);
    if (fits && options->method == PONDER_ASK_DQ)
        decompose_and_query(search, options->max_steps);
    else if (fits)
        retrieve_once(search);
    if (!meter_finish(&search->meter, err)) {
        ponder_ask_result_free(&finished->result);
        return NULL;
    }
    fill_result(finished);
    search->trace->sources = finished->citations;
    trace_finish(search->trace, search->winner, search->meter.stop, &search->meter.usage);
    return &finished->result;
}
