#include "curate/settle.h"

#include <string.h>

#include "base/error.h"
#include "base/usage.h"
#include "curate/ballot.h"
#include "curate/prompts.h"
#include "jobs/runner.h"

/* Any lower, and a model that is only guessing repeats itself. */
#define TEMPERATURE 1.0
#define FACT_TOKENS 48
#define EXPLANATION_TOKENS 128

/* The model's probabilities. A fact that is taken for an opinion escapes the vote, so without a
 * word such as "best" in the question the model must be sure. */
#define OPINION_WITH_CUE 0.15
#define OPINION_WITHOUT_CUE 0.85
#define UNCLEAR 0.85

static void answer_clear(void *data)
{
    struct answer *answer = data;
    g_free(answer->text);
    claim_free(answer->claim);
}

static void add_answer(struct ballot *ballot, const char *text, uint32_t logged, uint32_t sampled)
{
    for (size_t i = 0; i < ballot->answers->len; i++) {
        struct answer *same = &g_array_index(ballot->answers, struct answer, i);
        if (strcmp(same->text, text) == 0) {
            same->sampled += sampled;
            return;
        }
    }
    g_autoptr(claim) read = claim_new(ballot->context, text);
    if (claim_abstains(read))
        return;
    struct answer answer = {g_strdup(text), g_steal_pointer(&read), logged, sampled};
    g_array_append_val(ballot->answers, answer);
}

static bool add_logged(struct ballot *ballot, const ponder_log *log, const GArray *answers,
                       ponder_error *err)
{
    for (size_t i = 0; i < answers->len; i++) {
        const struct logged_answer *answer = &g_array_index(answers, struct logged_answer, i);
        g_autofree char *text = log_answer_text(log, answer, err);
        if (!text)
            return false;
        add_answer(ballot, text, answer->count, 0);
    }
    return true;
}

static uint64_t count_logged(const struct ballot *ballot)
{
    uint64_t count = 0;
    for (size_t i = 0; i < ballot->answers->len; i++)
        count += ballot_at(ballot, i)->logged;
    return count;
}

static bool add_samples(struct ballot *ballot, struct meter *meter, enum kind kind, size_t count,
                        json_t *result)
{
    g_auto(model_prompt) prompt =
        (kind == KIND_FACT ? prompts_fact : prompts_viewpoint)(ballot->question);
    bool is_long = kind == KIND_OPINION || context_wants_explanation(ballot->context);
    struct segment text = {.kind = SEGMENT_TEXT,
                           .max_tokens = is_long ? EXPLANATION_TOKENS : FACT_TOKENS};
    struct request requests[PONDER_CURATE_MAX_SAMPLES];
    struct reply replies[PONDER_CURATE_MAX_SAMPLES];
    for (size_t i = 0; i < count; i++) {
        requests[i] = prompt_request(&prompt, &text, 1);
        requests[i].temperature = TEMPERATURE;
    }
    bool ok = meter_run(meter, requests, replies, count);
    json_t *sampled = json_array();
    json_object_set_new(result, "sampled", sampled);
    for (size_t i = 0; i < count; i++) {
        if (ok)
            json_array_append_new(sampled, json_string(g_strstrip(replies[i].text)));
        if (ok && !replies[i].parts[0].cut_off)
            add_answer(ballot, replies[i].text, 0, 1);
        reply_clear(&replies[i]);
    }
    ballot->samples = count;
    return ok;
}

static bool find_kind(const struct ballot *ballot, struct meter *meter, enum kind *kind,
                      json_t *result)
{
    bool has_cue = lexicon_has(ballot->context->known, CUE_OPINION, &ballot->context->text);
    *kind = has_cue ? KIND_OPINION : KIND_FACT;
    if (!meter->model)
        return true;
    g_auto(model_prompt) prompt = prompts_kind(ballot->question);
    struct segment lead = {.kind = SEGMENT_LITERAL, .literal = KIND_LEAD};
    struct request request = prompt_request(&prompt, &lead, 1);
    request.labels = KIND_LABELS;
    struct reply reply;
    bool ok = meter_run(meter, &request, &reply, 1);
    if (ok) {
        const double *p = reply.probabilities;
        *kind = p[KIND_UNCLEAR] >= UNCLEAR ? KIND_UNCLEAR
                : p[KIND_OPINION] >= (has_cue ? OPINION_WITH_CUE : OPINION_WITHOUT_CUE)
                    ? KIND_OPINION
                    : KIND_FACT;
        json_object_set_new(result, "kind_probabilities", json_pack("[fff]", p[0], p[1], p[2]));
    }
    reply_clear(&reply);
    return ok;
}

/* A failure is in the meter if that has stopped, and otherwise in `err`. */
static bool settle(struct ballot *ballot, struct meter *meter, const ponder_curate_options *options,
                   json_t *result, ponder_error *err)
{
    static const char *const KIND_NAMES[] = {"fact", "opinion", "unclear"};
    enum kind kind;
    if (!find_kind(ballot, meter, &kind, result))
        return false;
    /* A small model takes a name that it has never seen for nonsense. A question that has been
     * answered more than once is clear enough. */
    if (kind == KIND_UNCLEAR && count_logged(ballot) > 1)
        kind = KIND_FACT;
    json_object_set_new(result, "kind", json_string(KIND_NAMES[kind]));
    if (kind == KIND_UNCLEAR)
        return true;
    bool samples =
        meter->model && (kind == KIND_FACT || count_logged(ballot) < OPINION_MIN_ANSWERS);
    if (samples && !add_samples(ballot, meter, kind, (size_t)options->samples, result))
        return false;
    if (kind == KIND_FACT)
        return vote_count(ballot, options->margin, result, err);
    meter->model = options->aggregator ? options->aggregator : meter->model;
    return opinion_summarise(ballot, meter, result, err);
}

json_t *settle_question(const ponder_log *log, const struct question *question, ponder_model *model,
                        const ponder_curate_options *options, const ponder_cancel *cancel,
                        ponder_error *err)
{
    const char *text = question->shown.text;
    g_auto(context) asked = context_new(log->known, text, question->gist);
    g_autoptr(GArray) answers = g_array_new(FALSE, FALSE, sizeof(struct answer));
    g_array_set_clear_func(answers, answer_clear);
    struct ballot ballot = {text, &asked, &log->meaning, cancel, answers, 0};
    if (!add_logged(&ballot, log, question->answers, err))
        return NULL;

    ponder_search_options search = {.seed = job_seed(options->seed, text), .cancel = cancel};
    struct meter meter = meter_start(model, text, &search);
    g_autoptr(json_t) result = json_pack("{ss}", "question", text);
    bool ok = settle(&ballot, &meter, options, result, err);
    if (!meter_finish(&meter, err))
        return NULL;
    if (meter.stop == PONDER_STOP_CONTEXT)
        error_set(err, PONDER_ERROR_CONTEXT, "its viewpoints are too long for the model");
    else if (meter.stop != PONDER_STOP_DONE)
        error_set(err, PONDER_ERROR_CANCELLED, "cancelled");
    json_object_set_new(result, "usage", json_from_usage(&meter.usage));
    return ok ? g_steal_pointer(&result) : NULL;
}

/* The constants are means that were measured with the default model. */
uint64_t settle_estimate(const ponder_log *log, const struct question *question,
                         const ponder_curate_options *options)
{
    enum { TURN = 12, FACT = 7, EXPLANATION = 40, VIEWPOINT = 28, SUMMARY = 120 };
    g_auto(context) asked = context_new(log->known, question->shown.text, question->gist);
    uint64_t samples = options->samples, logged = 0;
    for (size_t i = 0; i < question->answers->len; i++)
        logged += g_array_index(question->answers, struct logged_answer, i).count;
    uint64_t prompt = TURN + asked.text.list->len + words_count(&asked.text, WORD_HAN);
    uint64_t kind = samples > 0 ? prompt : 0;
    if (!lexicon_has(log->known, CUE_OPINION, &asked.text))
        return 2 * kind + samples * (context_wants_explanation(&asked) ? EXPLANATION : FACT);
    return kind + (logged < OPINION_MIN_ANSWERS ? kind + samples * VIEWPOINT : 0) +
           (samples > 0 || options->aggregator ? prompt + SUMMARY : 0);
}
