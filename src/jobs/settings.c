#include "jobs/settings.h"

#include <math.h>

#include "jobs/runner.h"
#include "model/model.h"

/* Names may come from paths, which need not be UTF-8. */
static void set_text(json_t *object, const char *key, const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    if (valid)
        json_object_set_new(object, key, json_string(valid));
}

json_t *settings_of_run(const char *task, const ponder_model *model, const ponder_dataset *dataset,
                        const char *source_identity)
{
    json_t *settings = json_pack("{ss}", "task", task);
    if (model) {
        set_text(settings, "model", model_identity(model));
        json_object_set_new(settings, "context",
                            json_integer((json_int_t)model_context_tokens(model)));
    }
    g_autofree char *pool = dataset->paragraphs ? job_digest(dataset->paragraphs) : NULL;
    set_text(settings, "paragraphs", pool);
    set_text(settings, "source", source_identity);
    return settings;
}

json_t *settings_of_search(const ponder_search_options *search)
{
    return json_pack("{sI sI sf}", "seed", (json_int_t)search->seed, "budget",
                     (json_int_t)search->budget_tokens, "timeout",
                     isfinite(search->timeout_seconds) ? search->timeout_seconds : 0);
}

json_t *settings_of_ask(const ponder_ask_options *options)
{
    json_t *settings = settings_of_search(&options->search);
    if (options->method == PONDER_ASK_DQ && options->samples > 1)
        json_object_set_new(settings, "samples", json_integer(options->samples));
    if (options->method == PONDER_ASK_DQ && options->no_plan)
        json_object_set_new(settings, "no_plan", json_true());
    if (options->method == PONDER_ASK_DQ && options->no_backtracking)
        json_object_set_new(settings, "no_backtracking", json_true());
    if (options->examples != PONDER_EXAMPLES_AUTO)
        json_object_set_new(settings, "examples",
                            json_boolean(options->examples == PONDER_EXAMPLES_ALWAYS));
    return settings;
}
