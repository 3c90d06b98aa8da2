#include "front/results.h"

#include <string.h>

#include "base/text.h"
#include "base/trace.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ponder_false_steps, ponder_false_steps_free)

static json_t *with_ending(json_t *object, const ponder_trace *trace)
{
    json_object_set_new(object, "question", json_string(trace_step(trace, 0)->text));
    json_object_set_new(object, "method", json_string(trace->method));
    json_object_set_new(object, "stop", json_string(ponder_stop_name(trace->stop)));
    json_object_set_new(object, "usage", json_from_usage(&trace->usage));
    return object;
}

json_t *result_solve_json(const ponder_solve_result *result)
{
    json_t *candidates = json_array();
    for (size_t i = 0; i < result->n_candidates; i++)
        json_array_append_new(candidates, json_pack("s?", result->candidates[i].answer));
    return with_ending(json_pack("{ss? ss? sf sI so}", "answer", result->answer, "solution",
                                 result->solution, "confidence", result->confidence, "votes",
                                 (json_int_t)result->votes, "candidates", candidates),
                       result->trace);
}

json_t *result_ask_json(const ponder_ask_result *result)
{
    json_t *sources = trace_sources_json(result->sources, result->n_sources);
    return with_ending(json_pack("{ss? ss so sb si si si}", "answer", result->answer, "explanation",
                                 result->explanation, "sources", sources, "partial",
                                 result->stop != PONDER_STOP_DONE, "steps", result->steps,
                                 "backtracks", result->backtracks, "votes", result->votes),
                       result->trace);
}

json_t *result_hits_json(const ponder_hits *hits)
{
    json_t *list = json_array();
    for (size_t i = 0; i < ponder_hits_count(hits); i++) {
        const ponder_hit *hit = ponder_hits_get(hits, i);
        json_array_append_new(
            list, json_pack("{ss ss ss sf ss ss}", "id", hit->id, "title", hit->title, "text",
                            hit->text, "score", hit->score, "kind",
                            hit->kind == PONDER_PAIRS ? "pair" : "passage", "source", hit->origin));
    }
    return json_pack("{so}", "hits", list);
}

static bool any_agree(const ponder_solve_result *result)
{
    for (size_t a = 0; a < result->n_candidates; a++)
        for (size_t b = 0; b < a; b++)
            if (ponder_answer_same(result->candidates[a].answer, result->candidates[b].answer))
                return true;
    return false;
}

static char *answered_text(const ponder_solve_result *result)
{
    GString *text = g_string_new(result->solution);
    g_string_append_printf(text, "\n\nAnswer: %s", result->answer);
    if (result->n_candidates < 2)
        return g_string_free(text, FALSE);
    g_string_append_printf(text, " (%zu of %zu solutions", result->votes, result->n_candidates);
    if (strcmp(result->trace->method, ponder_solve_method_name(PONDER_SOLVE_TREE)) == 0)
        g_string_append_printf(text, "; confidence %.0f%%", MIN(100 * result->confidence, 99));
    g_string_append(text, result->votes > 1 || any_agree(result)
                              ? ")"
                              : ")\nNo two solutions agree, so do not rely on it.");
    return g_string_free(text, FALSE);
}

char *result_solve_text(const ponder_solve_result *result)
{
    if (result->answer)
        return answered_text(result);
    if (result->solution)
        return g_strdup_printf("%s\n\nThis has no short answer to compare; it is the best-scored "
                               "of %zu solutions.",
                               result->solution, result->n_candidates);

    size_t cut_off = 0;
    for (size_t i = 0; i < result->trace->steps->len; i++)
        cut_off += trace_step(result->trace, i)->state == STEP_CUT_OFF;
    GString *text = g_string_new("No solution reached an answer.");
    if (cut_off > 0)
        g_string_append_printf(
            text, "\n%zu looped, or ran into --max-tokens or the model's context.", cut_off);
    return g_string_free(text, FALSE);
}

char *result_ask_text(const ponder_ask_result *result)
{
    GString *text = g_string_new(NULL);
    if (result->answer)
        g_string_append_printf(text, "Answer: %s%s\n", result->answer,
                               result->stop == PONDER_STOP_DONE ? "" : " (partial)");
    g_string_append(text, result->explanation);
    for (size_t i = 0; i < result->n_sources; i++) {
        g_autofree char *title = text_one_line(result->sources[i].title, SIZE_MAX);
        g_autofree char *quote = text_one_line(result->sources[i].quote, SIZE_MAX);
        g_string_append_printf(text, "%s\n[%zu] %s: \"%s\"", i == 0 ? "\n" : "", i + 1, title,
                               quote);
    }
    return g_string_free(text, FALSE);
}

static json_t *json_text(const char *text, size_t length)
{
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)length);
    return json_string(valid);
}

static json_t *false_steps_json(const char *text, ponder_error *err)
{
    g_autoptr(ponder_false_steps) steps = ponder_false_steps_find(text, err);
    if (!steps)
        return NULL;
    json_t *list = json_array();
    for (const ponder_false_step *step = steps->items; step && step < steps->items + steps->count;
         step++)
        json_array_append_new(list,
                              json_pack("{s:o, s:s, s:I, s:I}", "step",
                                        json_text(text + step->start, step->end - step->start),
                                        "value", step->value, "start", (json_int_t)step->start,
                                        "end", (json_int_t)step->end));
    return list;
}

json_t *result_check_json(const char *gold, const char *text, bool with_steps)
{
    json_t *result = json_object();
    ponder_error limit = {0};
    if (gold)
        json_object_set_new(result, "equal",
                            json_boolean(ponder_check(gold, text, &limit) == PONDER_EQUAL));
    if (with_steps) {
        json_t *steps = false_steps_json(text, &limit);
        json_object_set_new(result, "false_steps", steps ? steps : json_null());
    }
    if (limit.status != PONDER_OK)
        json_object_set_new(result, "refused", json_string(limit.message));
    return result;
}

void result_check_add_answer(json_t *result, const char *text)
{
    g_autofree char *answer = ponder_answer_find(text);
    json_object_set_new(result, "answer", answer ? json_text(answer, strlen(answer)) : json_null());
}
