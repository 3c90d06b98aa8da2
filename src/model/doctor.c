/* What a back end can do, found by trying it rather than by what it calls itself. */
#include "base/error.h"
#include "model/remote.h"
#include "model/remote_fleet.h"
#include "model/remote_form.h"

#define SAMPLE_TOKENS 48

static const struct message QUESTION = {ROLE_USER, "Why is the sky blue?"};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ponder_diagnosis, ponder_diagnosis_free)

/* No model would answer the question with these words unless it were made to. */
static bool try_forcing(struct server *server, bool *forced, struct call *call)
{
    const struct segment segment = {.kind = SEGMENT_CHOICE,
                                    .choices = (const char *[]){"walrus", "teapot", NULL}};
    g_autofree char *pattern =
        server_can_force(server) ? remote_pattern(server, "", &segment, 1) : NULL;
    struct query query = {.messages = &QUESTION,
                          .n_messages = 1,
                          .pattern = pattern,
                          .choices = pattern ? NULL : segment.choices,
                          .max_tokens = 24};
    g_auto(completion) result = {0};
    if (!server_complete(server, &query, &result, call))
        return false;
    *forced = strstr(result.text, segment.choices[0]) || strstr(result.text, segment.choices[1]);
    return true;
}

static bool examine_server(struct server *server, void *data, struct call *call)
{
    ponder_diagnosis *diagnosis = data;
    struct query query = {
        .messages = &QUESTION, .n_messages = 1, .max_tokens = 1, .logprobs = true};
    g_auto(completion) result = {0};
    if (!server_complete(server, &query, &result, call) ||
        !server_can_prefill(server, &diagnosis->prefill, call) ||
        !try_forcing(server, &diagnosis->forced_choices, call))
        return false;

    diagnosis->thinks = server->quirks & QUIRK_THINKS;
    diagnosis->logprobs =
        !diagnosis->thinks &&
        json_array_size(json_object_get(json_array_get(result.logprobs, 0), "top_logprobs")) > 0;
    diagnosis->context_assumed = !server->context_tokens && !server->settings->context_tokens;
    diagnosis->concurrency = server->slots;
    diagnosis->backend = g_strdup(server_software(server));
    diagnosis->url = g_strdup(server->shown);
    return true;
}

static bool generate(ponder_model *model, ponder_diagnosis *diagnosis, const ponder_cancel *cancel,
                     ponder_error *err)
{
    const struct segment text = {.kind = SEGMENT_TEXT, .max_tokens = SAMPLE_TOKENS};
    const struct request request = {
        .messages = &QUESTION, .n_messages = 1, .segments = &text, .n_segments = 1};
    struct reply reply;
    bool ok = model_run(model, &request, &reply, 1, cancel, err);
    if (ok) {
        diagnosis->sample = g_steal_pointer(&reply.text);
        diagnosis->tokens_per_s = (double)reply.usage.completion_tokens / reply.usage.seconds;
    }
    reply_clear(&reply);
    return ok && (*diagnosis->sample ||
                  error_set(err, PONDER_ERROR_MODEL, "%s replies with no text", model_name(model)));
}

ponder_diagnosis *ponder_diagnose(const ponder_model_options *options, ponder_error *err)
{
    ponder_model_options uncached = *options;
    uncached.cache_path = NULL;
    g_autoptr(ponder_model) model = ponder_model_open(&uncached, err);
    if (!model)
        return NULL;

    g_autoptr(ponder_diagnosis) diagnosis = g_new0(ponder_diagnosis, 1);
    diagnosis->model = g_utf8_make_valid(model_name(model), -1);
    diagnosis->context_tokens = model_context_tokens(model);
    struct fleet *fleet = remote_fleet(model);
    if (!fleet) {
        diagnosis->backend = g_strdup("engine");
        diagnosis->prefill = diagnosis->logprobs = diagnosis->forced_choices = true;
    } else if (!fleet_run(fleet, 0, examine_server, diagnosis, &(ponder_usage){0}, options->cancel,
                          err)) {
        return NULL;
    } else if (options->concurrency) {
        diagnosis->concurrency = options->concurrency;
    }
    /* It comes last, so that the time is not that of loading the model. */
    return generate(model, diagnosis, options->cancel, err) ? g_steal_pointer(&diagnosis) : NULL;
}

void ponder_diagnosis_free(ponder_diagnosis *diagnosis)
{
    if (!diagnosis)
        return;
    g_free(diagnosis->backend);
    g_free(diagnosis->model);
    g_free(diagnosis->url);
    g_free(diagnosis->sample);
    g_free(diagnosis);
}
