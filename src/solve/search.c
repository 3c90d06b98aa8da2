#include "solve/search.h"

#include "base/error.h"
#include "base/task.h"
#include "base/usage.h"
#include "math/answer.h"
#include "solve/prompts.h"

#define TOP_P 0.95

/* A problem is refused if it leaves a solution less than the first, and loses the worked examples
 * if they leave it less than the second. */
#define LEAST_SOLUTION_TOKENS 64
#define AMPLE_SOLUTION_TOKENS 256

static bool check_options(const ponder_solve_options *options, ponder_error *err)
{
    if (ponder_solve_method_name(options->method) && options->rollouts >= 0 &&
        options->rollouts <= PONDER_MAX_ROLLOUTS && options->samples >= 1 &&
        options->samples <= PONDER_MAX_SAMPLES && options->max_tokens >= 1)
        return true;
    return error_set(err, PONDER_ERROR_INPUT,
                     "solve needs a known method, 0 to %d rollouts, 1 to %d samples and a positive "
                     "max_tokens; start from ponder_solve_options_default()",
                     PONDER_MAX_ROLLOUTS, PONDER_MAX_SAMPLES);
}

bool search_start(solve_search *search, ponder_model *model, const char *problem,
                  const ponder_solve_options *options, ponder_error *err)
{
    *search = (solve_search){.options = options};
    g_autofree char *task = task_clean(problem, "problem", err);
    if (!task || !check_options(options, err))
        return false;
    search->meter = meter_start(model, task, &options->search);
    search->trace = trace_new("solve", ponder_solve_method_name(options->method), model_name(model),
                              task, &options->search);
    search->task = trace_step(search->trace, 0);
    search->prompts = prompts_for(task, options->prompts);
    return true;
}

void search_clear(solve_search *search)
{
    ponder_cancel_free(search->meter.cancel);
    trace_free(search->trace);
}

model_prompt search_prompt(const solve_search *search)
{
    return solving_prompt(&search->prompts, search->examples, search->task->text);
}

static int64_t room_after_problem(const solve_search *search)
{
    g_auto(model_prompt) prompt = search_prompt(search);
    return meter_room(&search->meter, &prompt);
}

bool search_plan(solve_search *search, int64_t shares)
{
    search->examples = true;
    int64_t room = room_after_problem(search);
    if (room < shares * AMPLE_SOLUTION_TOKENS) {
        search->examples = false;
        room = room_after_problem(search);
    }
    if (room < shares * LEAST_SOLUTION_TOKENS)
        return meter_refuse_long(&search->meter, "problem", room, shares * LEAST_SOLUTION_TOKENS);
    search->share_tokens = room / shares;
    search->solution_tokens = MIN((size_t)search->options->max_tokens, search->share_tokens);
    return true;
}

struct request search_sampled(struct request request, double temperature)
{
    request.temperature = temperature;
    request.top_p = TOP_P;
    return request;
}

void search_take_solution(const solve_search *search, struct step *node, const struct reply *reply,
                          bool wants_answer)
{
    usage_add(&node->usage, &reply->usage);
    if (!reply->text)
        return;
    node->text = g_strstrip(g_strdup(reply->text));
    node->state = reply->parts[reply->n_parts - 1].cut_off ? STEP_CUT_OFF : STEP_DONE;
    node->answer = wants_answer && node->state == STEP_DONE ? answer_find(node->text, NULL) : NULL;
    trace_changed(search->trace, node);
}

bool search_write(solve_search *search, const model_prompt *prompt, double temperature,
                  struct step *const *nodes, size_t n)
{
    const struct segment solution = {.kind = SEGMENT_TEXT, .max_tokens = search->solution_tokens};
    g_autofree struct request *requests = g_new(struct request, n);
    g_autofree struct reply *replies = g_new(struct reply, n);
    for (size_t i = 0; i < n; i++)
        requests[i] = search_sampled(prompt_request(prompt, &solution, 1), temperature);

    bool ok = meter_run(&search->meter, requests, replies, n);
    for (size_t i = 0; i < n; i++) {
        search_take_solution(search, nodes[i], &replies[i], true);
        reply_clear(&replies[i]);
    }
    return ok;
}

bool search_sample(solve_search *search, size_t n, double temperature)
{
    for (size_t i = 0; i < n; i++)
        trace_add(search->trace, search->task, STEP_SOLUTION);
    g_auto(model_prompt) prompt = search_prompt(search);
    return search_write(search, &prompt, temperature, (struct step **)search->task->children->pdata,
                        n);
}

size_t search_count_votes(const ponder_trace *trace, const struct step *node)
{
    size_t votes = 0;
    for (size_t i = 1; i < trace->steps->len; i++)
        votes += answer_same(node->answer, trace_step(trace, i)->answer);
    return votes;
}

struct verdict search_choose(const ponder_trace *trace, const double *merits)
{
    struct step *best = NULL;
    double n_solutions = 0;
    for (size_t i = 1; i < trace->steps->len; i++) {
        struct step *node = trace_step(trace, i);
        n_solutions += node->kind == STEP_SOLUTION && node->text;
        if (node->answer && (!best || merits[i] > merits[best->index]))
            best = node;
    }
    return (struct verdict){best, best ? (double)search_count_votes(trace, best) / n_solutions : 0};
}
