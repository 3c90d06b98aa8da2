/* The life of an inquiry, and the vote that makes a result of its searches. */
#include <string.h>

#include "ask/search.h"
#include "ask/stored.h"

/* The first search is greedy, so that a vote has the answer of a single search in it. */
#define TEMPERATURE 0.7

/* The result borrows from the inquiry, so the two are kept together. */
struct finished {
    ponder_ask_result result;
    struct inquiry *inquiry;
    GArray *retrieved;
    char *explanation;
};

struct inquiry *inquiry_new(ponder_model *model, ponder_source *source, const char *task,
                            const ponder_ask_options *options)
{
    size_t n = options->method == PONDER_ASK_DQ ? (size_t)options->samples : 1;
    bool examples = options->examples == PONDER_EXAMPLES_AUTO
                        ? !model_is_tuned(model)
                        : options->examples == PONDER_EXAMPLES_ALWAYS;
    struct inquiry *inquiry = g_new(struct inquiry, 1);
    *inquiry = (struct inquiry){
        .meter = meter_start(model, task, &options->search),
        .trace = trace_new("ask", ponder_ask_method_name(options->method), model_name(model), task,
                           &options->search),
        .protocol = protocol_for(task),
        .question = prompt_quote(task, SIZE_MAX),
        .query = prompt_quote(task, QUERY_BYTES),
        .respelled = g_string_new(NULL),
        .max_steps = options->max_steps,
        .examples = examples,
        .plans = !options->no_plan,
        .backtracks = !options->no_backtracking,
        .searches = g_new(struct search, n),
        .n_searches = n,
    };
    for (size_t i = 0; i < n; i++)
        inquiry->searches[i] = (struct search){
            .inquiry = inquiry,
            .tools = tools_start(source, inquiry->meter.cancel),
            .temperature = i > 0 ? TEMPERATURE : 0,
            .dialogue = g_ptr_array_new(),
            .evidence = g_ptr_array_new(),
            .citations = g_array_new(FALSE, FALSE, sizeof(ponder_citation)),
        };
    return inquiry;
}

void inquiry_respell(struct inquiry *inquiry, const char *typed, const char *meant)
{
    char **texts[] = {&inquiry->question, &inquiry->query};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        GString *text = g_string_new(*texts[i]);
        g_string_replace(text, typed, meant, 0);
        g_free(*texts[i]);
        *texts[i] = g_string_free(text, FALSE);
    }
    g_string_append_printf(inquiry->respelled, "\"%s\"%s\"%s\". ", typed,
                           inquiry->protocol->read_as, meant);
}

static void inquiry_free(struct inquiry *inquiry)
{
    for (size_t i = 0; i < inquiry->n_searches; i++) {
        struct search *search = &inquiry->searches[i];
        g_array_unref(search->citations);
        g_ptr_array_unref(search->evidence);
        g_ptr_array_unref(search->dialogue);
        g_free(search->absent_name);
        tools_clear(&search->tools);
    }
    trace_free(inquiry->trace);
    g_free(inquiry->searches);
    g_free(inquiry->question);
    g_free(inquiry->query);
    g_string_free(inquiry->respelled, TRUE);
    g_free(inquiry);
}

/* ---- The vote ---- */

/* Among equals, a whole answer goes before a partial one; and with no answer, a search that was
 * cut short before one that gave up, since the base may hold the answer after all. */
static int merit(const struct search *search, int votes)
{
    return 2 * votes + ((search->stop == PONDER_STOP_DONE) == (votes > 0));
}

/* The earliest search with the commonest answer. Those without one abstain. */
static struct search *elect(const struct inquiry *inquiry, int *most)
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < inquiry->n_searches; i++) {
        const struct step *winner = inquiry->searches[i].winner;
        g_ptr_array_add(keys, winner ? wording_key(winner->answer) : NULL);
    }
    struct search *best = inquiry->searches;
    *most = 0;
    for (size_t i = 0; i < keys->len; i++) {
        int votes = 0;
        for (size_t j = 0; keys->pdata[i] && j < keys->len; j++)
            votes += g_strcmp0(keys->pdata[i], keys->pdata[j]) == 0;
        if (merit(&inquiry->searches[i], votes) > merit(best, *most)) {
            best = &inquiry->searches[i];
            *most = votes;
        }
    }
    return best;
}

/* ---- The result ---- */

/* What was found for each part of the question, and then the reason for the answer. */
static char *explain_answer(const struct search *search)
{
    const GArray *citations = search->citations;
    GString *text = g_string_new(search->winner->text);
    if (text->len == 0 && citations->len > 0)
        g_string_assign(text, g_array_index(citations, ponder_citation, citations->len - 1).quote);
    for (const struct step *step = search->winner->parent; step; step = step->parent)
        if (step->kind == STEP_READING)
            g_string_prepend(g_string_prepend_c(text, ' '), step->text);
    return g_string_free(g_string_prepend(text, search->inquiry->respelled->str), FALSE);
}

static char *explain_none(const struct search *search)
{
    const struct protocol *protocol = search->inquiry->protocol;
    const ponder_trace *trace = search->inquiry->trace;
    GString *text =
        g_string_new(search->stop == PONDER_STOP_DONE ? protocol->not_found : protocol->stopped);
    if (search->absent_name)
        g_string_append_printf(text, "%s\"%s\".", protocol->absent, search->absent_name);
    const char *separator = protocol->tried;
    for (size_t i = 0; i < trace->steps->len; i++) {
        const struct step *step = trace_step(trace, i);
        g_autofree char *call =
            step->result ? g_strdup_printf("%s \"%s\"", step->tool, step->param) : NULL;
        if (call && !strstr(text->str, call)) {
            g_string_append_printf(text, "%s%s", separator, call);
            separator = "; ";
        }
    }
    return g_string_free(text, FALSE);
}

ponder_ask_result *inquiry_conclude(struct inquiry *inquiry, ponder_error *err)
{
    if (!meter_finish(&inquiry->meter, err)) {
        inquiry_free(inquiry);
        return NULL;
    }
    int votes = 0;
    struct search *best = elect(inquiry, &votes);
    /* A search that was cut short gives what it has found; one that gave up has found nothing. */
    if (!best->winner && best->stop != PONDER_STOP_DONE)
        evidence_cite(best->tools.words, best->evidence, inquiry->question, NULL, best->citations);

    struct finished *finished = g_new(struct finished, 1);
    finished->inquiry = inquiry;
    finished->retrieved = g_array_new(FALSE, FALSE, sizeof(ponder_retrieved));
    finished->explanation = best->winner ? explain_answer(best) : explain_none(best);
    ponder_ask_result *result = &finished->result;
    *result = (ponder_ask_result){
        .answer = best->winner ? best->winner->answer : NULL,
        .explanation = finished->explanation,
        .sources = (const ponder_citation *)best->citations->data,
        .n_sources = best->citations->len,
        .votes = votes,
        /* A vote that was interrupted is partial, even if its winner is whole. */
        .stop = inquiry->meter.stop != PONDER_STOP_DONE ? inquiry->meter.stop : best->stop,
        .usage = inquiry->meter.usage,
        .trace = inquiry->trace,
    };
    for (size_t i = 0; i < inquiry->n_searches; i++) {
        result->steps += inquiry->searches[i].steps;
        result->backtracks += inquiry->searches[i].backtracks;
        tools_merge_retrieved(&inquiry->searches[i].tools, finished->retrieved);
    }
    result->retrieved = (const ponder_retrieved *)finished->retrieved->data;
    result->n_retrieved = finished->retrieved->len;
    inquiry->trace->sources = best->citations;
    trace_finish(inquiry->trace, best->winner, result->stop, &result->usage);
    return result;
}

void ponder_ask_result_free(ponder_ask_result *result)
{
    if (!result)
        return;
    struct finished *finished = (struct finished *)result;
    inquiry_free(finished->inquiry);
    g_array_unref(finished->retrieved);
    g_free(finished->explanation);
    g_free(finished);
}
