/* The checks and the bookkeeping that every back end shares. */
#include "model/backend.h"

#include "base/cancel.h"
#include "base/error.h"
#include "base/list.h"

const char *const ROLE_NAMES[] = {"system", "user", "assistant", NULL};

ponder_model *model_new(const struct backend *backend, void *self, const char *name,
                        const char *identity, size_t context_tokens)
{
    ponder_model *model = g_new(ponder_model, 1);
    *model = (ponder_model){backend, self, g_strdup(name), g_strdup(identity),
                            .context_tokens = context_tokens};
    return model;
}

ponder_model *model_wrap(const struct backend *backend, void *self, const ponder_model *inner)
{
    ponder_model *model =
        model_new(backend, self, inner->name, inner->identity, inner->context_tokens);
    model->weights_id = g_strdup(inner->weights_id);
    model->is_tuned = inner->is_tuned;
    model->state_size = inner->state_size;
    return model;
}

void ponder_model_close(ponder_model *model)
{
    if (!model)
        return;
    model->backend->close(model->self);
    g_free(model->name);
    g_free(model->identity);
    g_free(model->weights_id);
    g_free(model);
}

static bool check_request(const struct request *request, ponder_error *err)
{
    if (request->n_messages == 0 || (request->n_segments == 0 && !request->labels))
        return error_set(err, PONDER_ERROR_INPUT, "a request needs messages and a reply to write");
    for (size_t i = 0; i < request->n_messages; i++)
        if (!g_utf8_validate(request->messages[i].text, -1, NULL))
            return error_set(err, PONDER_ERROR_INPUT, "the text of a prompt is not UTF-8");
    if (request->labels && list_length(request->labels) < 2)
        return error_set(err, PONDER_ERROR_INPUT, "a scoring request needs two labels or more");

    for (size_t i = 0; i < request->n_segments; i++) {
        const struct segment *segment = &request->segments[i];
        if (request->labels && segment->kind != SEGMENT_LITERAL)
            return error_set(err, PONDER_ERROR_INPUT, "a scoring request cannot generate");
        if (segment->kind == SEGMENT_CHOICE && list_length(segment->choices) == 0)
            return error_set(err, PONDER_ERROR_INPUT, "a choice has nothing to choose from");
        if (segment->kind == SEGMENT_TEXT && segment->max_tokens == 0)
            return error_set(err, PONDER_ERROR_INPUT, "free text needs a token limit");
    }
    return true;
}

bool model_run(ponder_model *model, const struct request *requests, struct reply *replies, size_t n,
               const ponder_cancel *cancel, ponder_error *err)
{
    for (size_t i = 0; i < n; i++)
        replies[i] = (struct reply){
            .parts = g_new0(struct part, requests[i].n_segments),
            .n_parts = requests[i].n_segments,
            .probabilities = g_new0(double, list_length(requests[i].labels)),
        };
    for (size_t i = 0; i < n; i++)
        if (!check_request(&requests[i], err))
            return false;
    if (!cancel_check(cancel, err))
        return false;

    double start = clock_seconds();
    bool ok = n == 0 || model->backend->run(model->self, requests, replies, n, cancel, err);

    /* The requests ran together, so each takes a share and their sum is the time that passed. */
    double seconds = clock_seconds() - start;
    for (size_t i = 0; i < n; i++)
        replies[i].usage.seconds = seconds / (double)n;
    return ok;
}

void reply_finish(struct reply *reply)
{
    GString *joined = g_string_new(NULL);
    for (size_t i = 0; i < reply->n_parts && reply->parts[i].text; i++) {
        g_autofree char *bytes = reply->parts[i].text;
        reply->parts[i].text = g_utf8_make_valid(bytes, -1);
        g_string_append(joined, reply->parts[i].text);
    }
    reply->text = g_string_free(joined, FALSE);
}

void reply_clear(struct reply *reply)
{
    for (size_t i = 0; i < reply->n_parts; i++)
        g_free(reply->parts[i].text);
    g_free(reply->parts);
    for (size_t i = 0; i < reply->n_lines; i++)
        g_free(reply->lines[i].state);
    g_free(reply->lines);
    g_free(reply->probabilities);
    g_free(reply->text);
    *reply = (struct reply){0};
}

size_t model_context_tokens(const ponder_model *model)
{
    return model->context_tokens;
}

size_t model_count_tokens(const ponder_model *model, const struct message *messages, size_t n)
{
    return model->backend->count_tokens(model->self, messages, n);
}

size_t model_state_size(const ponder_model *model)
{
    return model->state_size;
}

const char *model_name(const ponder_model *model)
{
    return model->name;
}

const char *model_identity(const ponder_model *model)
{
    return model->identity;
}

const char *model_weights_id(const ponder_model *model)
{
    return model->weights_id;
}

bool model_is_tuned(const ponder_model *model)
{
    return model->is_tuned;
}
