#include "support/scripted.h"

#include <string.h>

#include "base/cancel.h"
#include "base/error.h"
#include "model/backend.h"

#define TOKEN_BYTES 4
#define MESSAGE_TOKENS 4
#define LIKELY 0.9

struct scripted {
    GMutex lock;
    ponder_model *model;
    scripted_function function;
    void *data;
    char **replies;
    GPtrArray *calls;
    size_t batches;
    ponder_cancel *cancel;
    size_t cancel_after;
};

static size_t tokens_in(const char *text)
{
    return (strlen(text) + TOKEN_BYTES - 1) / TOKEN_BYTES;
}

static size_t count_tokens(void *self, const struct message *messages, size_t n)
{
    (void)self;
    size_t tokens = 0;
    for (size_t i = 0; i < n; i++)
        tokens += MESSAGE_TOKENS + tokens_in(messages[i].text);
    return tokens;
}

static char *render(const struct message *messages, size_t n)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < n; i++)
        g_string_append_printf(text, "%s: %s\n", ROLE_NAMES[messages[i].role], messages[i].text);
    return g_string_free(text, FALSE);
}

static struct scripted_call *call_new(const struct request *request, size_t batch)
{
    GString *choices = g_string_new(NULL);
    for (size_t i = 0; i < request->n_segments; i++)
        for (const char *const *option = request->segments[i].choices; option && *option; option++)
            g_string_append_printf(choices, "[%s]", *option);

    struct scripted_call *call = g_new(struct scripted_call, 1);
    *call = (struct scripted_call){
        .prompt = render(request->messages, request->n_messages),
        .fixed = render(request->messages, request->n_fixed_messages),
        .choices = g_string_free(choices, FALSE),
        .batch = batch,
        .temperature = request->temperature,
        .seed = request->seed,
        .affinity = request->affinity,
    };
    return call;
}

static void call_free(void *data)
{
    struct scripted_call *call = data;
    g_free(call->prompt);
    g_free(call->fixed);
    g_free(call->choices);
    g_free(call);
}

/* Finds the longest option that `script` starts with. */
static bool match(const char *const *options, const char *script, size_t *index, ponder_error *err)
{
    bool found = false;
    for (size_t i = 0; options[i]; i++) {
        if (g_str_has_prefix(script, options[i]) &&
            (!found || strlen(options[i]) > strlen(options[*index]))) {
            *index = i;
            found = true;
        }
    }
    return found || error_set(err, PONDER_ERROR_MODEL, "\"%s\" was not offered", script);
}

/* Fills `part` from the start of `script`, and returns the rest. */
static const char *take_text(const struct segment *segment, const char *script, struct part *part)
{
    size_t length = strlen(script);
    for (const char *const *stop = segment->stops; stop && *stop; stop++) {
        const char *found = strstr(script, *stop);
        if (found)
            length = MIN(length, (size_t)(found - script));
    }
    part->text = g_strndup(script, length);
    if (g_str_has_suffix(part->text, SCRIPTED_CUT_OFF)) {
        part->text[length - strlen(SCRIPTED_CUT_OFF)] = '\0';
        part->cut_off = true;
    }
    if (tokens_in(part->text) > segment->max_tokens) {
        part->text[segment->max_tokens * TOKEN_BYTES] = '\0';
        part->cut_off = true;
    }
    return script + length;
}

static bool lay_over(const struct request *request, const char *script, struct reply *reply,
                     ponder_error *err)
{
    for (size_t i = 0; i < request->n_segments; i++) {
        const struct segment *segment = &request->segments[i];
        struct part *part = &reply->parts[i];
        if (segment->kind == SEGMENT_LITERAL) {
            part->text = g_strdup(segment->literal);
            script += g_str_has_prefix(script, part->text) ? strlen(part->text) : 0;
            continue;
        }
        if (segment->kind == SEGMENT_TEXT) {
            script = take_text(segment, script, part);
        } else if (match(segment->choices, script, &part->choice, err)) {
            part->text = g_strdup(segment->choices[part->choice]);
            script += strlen(part->text);
        } else {
            return false;
        }
        reply->usage.completion_tokens += tokens_in(part->text);
        if (segment->ends_reply && segment->ends_reply[part->choice])
            break;
    }
    if (!request->labels)
        return true;

    size_t likely = 0;
    size_t n_labels = g_strv_length((char **)request->labels);
    if (!match(request->labels, script, &likely, err))
        return false;
    for (size_t i = 0; i < n_labels; i++)
        reply->probabilities[i] = i == likely ? LIKELY : (1 - LIKELY) / (double)(n_labels - 1);
    return true;
}

static int count_of(const char *line, const char *word)
{
    int count = 0;
    for (const char *at = line; (at = strstr(at, word)); at++)
        count++;
    return count;
}

static void add_states(struct reply *reply)
{
    const char *text = reply->parts[reply->n_parts - 1].text;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    reply->lines = g_new(struct line, g_strv_length(lines));
    size_t end = 0;
    for (char **line = lines; *line; line++) {
        end = MIN(end + strlen(*line) + 1, strlen(text));
        float state = (float)(count_of(*line, "surely") - count_of(*line, "maybe"));
        if (**line)
            reply->lines[reply->n_lines++] = (struct line){end, g_memdup2(&state, sizeof state)};
    }
}

static bool answer(struct scripted *scripted, const struct request *request, struct reply *reply,
                   ponder_error *err)
{
    size_t prompt_tokens = count_tokens(scripted, request->messages, request->n_messages);
    if (prompt_tokens >= scripted->model->context_tokens)
        return error_set(err, PONDER_ERROR_CONTEXT, "a prompt of %zu tokens overflows the context",
                         prompt_tokens);

    struct scripted_call *call = call_new(request, scripted->batches);
    g_autofree char *script = scripted->function(scripted->data, request, call->prompt);
    g_ptr_array_add(scripted->calls, call);
    if (!script)
        return error_set(err, PONDER_ERROR_MODEL, "the script has no reply to call %u",
                         scripted->calls->len);
    if (!lay_over(request, script, reply, err))
        return false;

    if (request->wants_states && scripted->model->state_size > 0)
        add_states(reply);
    reply->usage.calls = 1;
    reply->usage.prompt_tokens = prompt_tokens;
    reply_finish(reply);
    if (scripted->cancel && scripted->calls->len == scripted->cancel_after)
        ponder_cancel_request(scripted->cancel);
    return true;
}

static bool run(void *self, const struct request *requests, struct reply *replies, size_t n,
                const ponder_cancel *cancel, ponder_error *err)
{
    struct scripted *scripted = self;
    g_mutex_lock(&scripted->lock);
    bool ok = true;
    for (size_t i = 0; ok && i < n; i++)
        ok = cancel_check(cancel, err) && answer(scripted, &requests[i], &replies[i], err);
    scripted->batches++;
    g_mutex_unlock(&scripted->lock);
    return ok;
}

static void close_scripted(void *self)
{
    struct scripted *scripted = self;
    g_mutex_clear(&scripted->lock);
    g_strfreev(scripted->replies);
    g_ptr_array_unref(scripted->calls);
    g_free(scripted);
}

ponder_model *scripted_model_from(scripted_function function, void *data)
{
    static const struct backend BACKEND = {
        .run = run, .count_tokens = count_tokens, .close = close_scripted};
    struct scripted *scripted = g_new0(struct scripted, 1);
    g_mutex_init(&scripted->lock);
    scripted->function = function;
    scripted->data = data;
    scripted->calls = g_ptr_array_new_with_free_func(call_free);
    scripted->model =
        model_new(&BACKEND, scripted, "scripted", "scripted", SCRIPTED_CONTEXT_TOKENS);
    return scripted->model;
}

static char *next_reply(void *data, const struct request *request, const char *prompt)
{
    (void)request, (void)prompt;
    const struct scripted *scripted = data;
    unsigned index = scripted->calls->len;
    return index < g_strv_length(scripted->replies) ? g_strdup(scripted->replies[index]) : NULL;
}

ponder_model *scripted_model_new(const char *const *replies)
{
    ponder_model *model = scripted_model_from(next_reply, NULL);
    struct scripted *scripted = model->self;
    scripted->data = scripted;
    scripted->replies = g_strdupv((char **)replies);
    return model;
}

void scripted_set_context(ponder_model *model, size_t tokens)
{
    model->context_tokens = tokens;
}

void scripted_show_states(ponder_model *model)
{
    model->state_size = 1;
    model->weights_id = g_strdup("scripted");
}

void scripted_cancel_after(ponder_model *model, size_t calls, ponder_cancel *cancel)
{
    struct scripted *scripted = model->self;
    scripted->cancel = cancel;
    scripted->cancel_after = calls;
}

size_t scripted_count(const ponder_model *model)
{
    const struct scripted *scripted = model->self;
    return scripted->calls->len;
}

const struct scripted_call *scripted_call(const ponder_model *model, size_t index)
{
    const struct scripted *scripted = model->self;
    g_assert(index < scripted->calls->len);
    return scripted->calls->pdata[index];
}
