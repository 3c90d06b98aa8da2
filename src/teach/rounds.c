#include "teach/rounds.h"

#include <string.h>

#include "ask/prompts.h"
#include "jobs/messages.h"
#include "model/backend.h"

/* What a search without a model takes its student to be. */
#define GOLD_NAME "gold evidence"
#define STUDENT_CONTEXT_TOKENS 8192

struct recorder {
    struct teacher teacher;
    ponder_model *model;
    const ponder_trace *trace;
    json_t *rounds;
};

/* ---- A round as it is stored ---- */

bool rounds_is_whole(const json_t *round)
{
    const json_t *prompt = json_object_get(round, "prompt");
    for (size_t i = 0; i < json_array_size(prompt); i++) {
        const json_t *message = json_array_get(prompt, i);
        if (!json_get_string(message, "role") || !json_get_string(message, "content"))
            return false;
    }
    return json_array_size(prompt) > 0 && json_get_string(round, "completion");
}

/* The examples are the fixed messages that follow the instruction. */
static json_t *prompt_of(const struct request *request)
{
    json_t *prompt = messages_json(request->messages, request->n_messages);
    for (size_t i = 1; i < request->n_fixed_messages; i++)
        json_array_remove(prompt, 1);
    return prompt;
}

/* A teacher may space its reply as it likes. This is the reply as later prompts show it, or NULL if
 * it was cut off. */
static char *completion_of(const struct request *request, const struct reply *reply)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < reply->n_parts && reply->parts[i].text; i++) {
        const struct segment *segment = &request->segments[i];
        const struct part *part = &reply->parts[i];
        if (part->cut_off)
            return NULL;
        g_autofree char *line = prompt_quote(part->text, SIZE_MAX);
        if (segment->kind == SEGMENT_TEXT)
            g_string_append_printf(text, "%s%s", *line ? " " : "", line);
        else
            g_string_append(text, segment->kind == SEGMENT_LITERAL
                                      ? segment->literal
                                      : segment->choices[part->choice]);
    }
    return g_string_free(g_steal_pointer(&text), FALSE);
}

static void take_down(recorder *self, const struct request *request, const struct reply *reply)
{
    g_autofree char *completion = completion_of(request, reply);
    if (completion)
        json_array_append_new(
            self->rounds, json_pack("{sI so ss}", "step", (json_int_t)self->trace->steps->len - 1,
                                    "prompt", prompt_of(request), "completion", completion));
}

/* ---- The back end ---- */

/* Writes the literals and the choices around what a teacher with no model has filled in. */
static void complete(const struct request *request, struct reply *reply)
{
    bool ended = false;
    for (size_t i = 0; i < request->n_segments; i++) {
        const struct segment *segment = &request->segments[i];
        struct part *part = &reply->parts[i];
        if (ended) {
            g_clear_pointer(&part->text, g_free);
        } else if (segment->kind == SEGMENT_LITERAL) {
            part->text = g_strdup(segment->literal);
        } else if (segment->kind == SEGMENT_CHOICE) {
            part->text = g_strdup(segment->choices[part->choice]);
            ended = segment->ends_reply && segment->ends_reply[part->choice];
        } else {
            part->text = part->text ? part->text : g_strdup("");
            part->cut_off = strlen(part->text) > segment->max_tokens * TEACHER_BYTES_PER_TOKEN;
        }
    }
    reply_finish(reply);
}

static bool run_one(recorder *self, struct request request, struct reply *reply,
                    const ponder_cancel *cancel, ponder_error *err)
{
    const struct teacher *teacher = &self->teacher;
    bool is_meant = true;
    if (teacher->model) {
        request.temperature = MAX(request.temperature, teacher->temperature);
        reply_clear(reply);
        if (!model_run(teacher->model, &request, reply, 1, cancel, err))
            return false;
    } else {
        is_meant = teacher->reply(teacher->data, self->trace, &request, reply);
        complete(&request, reply);
    }
    if (is_meant)
        take_down(self, &request, reply);
    return true;
}

static bool run(void *self, const struct request *requests, struct reply *replies, size_t n,
                const ponder_cancel *cancel, ponder_error *err)
{
    for (size_t i = 0; i < n; i++)
        if (!run_one(self, requests[i], &replies[i], cancel, err))
            return false;
    return true;
}

static size_t count_tokens(void *data, const struct message *messages, size_t n)
{
    const recorder *self = data;
    if (self->teacher.model)
        return model_count_tokens(self->teacher.model, messages, n);
    size_t bytes = 0;
    for (size_t i = 0; i < n; i++)
        bytes += strlen(messages[i].text);
    return bytes / TEACHER_BYTES_PER_TOKEN;
}

static void close_recorder(void *data)
{
    recorder *self = data;
    json_decref(self->rounds);
    g_free(self);
}

/* ---- The recorder ---- */

recorder *recorder_new(struct teacher teacher)
{
    static const struct backend BACKEND = {
        .run = run, .count_tokens = count_tokens, .close = close_recorder};
    recorder *self = g_new(recorder, 1);
    *self = (recorder){.teacher = teacher, .rounds = json_array()};
    self->model = teacher.model
                      ? model_wrap(&BACKEND, self, teacher.model)
                      : model_new(&BACKEND, self, GOLD_NAME, GOLD_NAME, STUDENT_CONTEXT_TOKENS);
    return self;
}

void recorder_free(recorder *self)
{
    if (self)
        ponder_model_close(self->model);
}

ponder_model *recorder_model(const recorder *self)
{
    return self->model;
}

static void note_trace(void *data, const ponder_trace *trace, size_t step)
{
    (void)step;
    ((recorder *)data)->trace = trace;
}

ponder_listener recorder_listener(recorder *self)
{
    return (ponder_listener){note_trace, self};
}

/* A dead end was a fair try. What the search threw out or had to mend was not, unless it is a
 * reading that owned up to having no answer. */
static bool is_worth_learning(const struct step *step, const char *completion,
                              const struct protocol *protocol)
{
    if (step->param && !g_str_has_suffix(completion, step->param))
        return false;
    if (step->state == STEP_REJECTED)
        return step->answer && g_ascii_strcasecmp(step->answer, protocol->no_answer) == 0;
    return step->state == STEP_DONE || step->state == STEP_DEAD_END;
}

/* SIZE_MAX where there is no such round. */
static size_t step_of_round(const recorder *self, size_t index)
{
    const json_t *step = json_object_get(json_array_get(self->rounds, index), "step");
    return step ? (size_t)json_integer_value(step) : SIZE_MAX;
}

json_t *recorder_rounds(const recorder *self)
{
    const struct protocol *protocol = protocol_for(trace_step(self->trace, 0)->text);
    json_t *kept = json_array();
    for (size_t i = 0; i < json_array_size(self->rounds); i++) {
        json_t *round = json_array_get(self->rounds, i);
        size_t step = step_of_round(self, i);
        /* A step asks twice when its first reply was wrong, and never asks a tuned model twice. */
        bool is_alone = step != step_of_round(self, i - 1) && step != step_of_round(self, i + 1);
        if (is_alone && is_worth_learning(trace_step(self->trace, step),
                                          json_get_string(round, "completion"), protocol))
            json_array_append(kept, round);
    }
    return kept;
}
