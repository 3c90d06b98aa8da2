#include "jobs/settings.h"

#include <math.h>

#include "jobs/runner.h"
#include "model/model.h"

json_t *settings_of_run(const char *task, const ponder_model *model, const ponder_dataset *dataset,
                        const char *source_identity)
{
    json_t *settings = json_pack("{ss}", "task", task);
    if (model) {
        json_set_text(settings, "model", model_identity(model));
        json_object_set_new(settings, "context",
                            json_integer((json_int_t)model_context_tokens(model)));
    }
    g_autofree char *pool = dataset->paragraphs ? job_digest(dataset->paragraphs) : NULL;
    json_set_text(settings, "paragraphs", pool);
    json_set_text(settings, "source", source_identity);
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

json_t *settings_of_ask_method(const ponder_ask_options *options)
{
    json_t *settings = settings_of_ask(options);
    json_object_update_new(settings,
                           json_pack("{ss si}", "method", ponder_ask_method_name(options->method),
                                     "max_steps", options->max_steps));
    return settings;
}

static json_t *digest_of(json_t *taken)
{
    g_autofree char *digest = job_digest(taken);
    json_decref(taken);
    return json_string(digest);
}

static json_t *prompts_json(const ponder_prompts *p)
{
    json_t *examples = p->examples ? json_array() : NULL;
    for (size_t i = 0; p->examples && i < p->n_examples; i++)
        json_array_append_new(examples,
                              json_pack("[ss]", p->examples[i].problem, p->examples[i].solution));
    return json_pack("[s?s?s?s?s?o?]", p->instruction, p->critique, p->rewrite, p->grading,
                     p->judging, examples);
}

static void set_scoring(json_t *settings, const ponder_scoring *scoring)
{
    g_autofree char *file = scoring->verifier ? ponder_verifier_json(scoring->verifier) : NULL;
    if (file)
        json_object_set_new(settings, "verifier", digest_of(json_pack("[s]", file)));
    else if (scoring->judge || scoring->self)
        json_set_text(settings, "verifier",
                      scoring->judge ? model_identity(scoring->judge) : "self");
}

json_t *settings_of_solve(const ponder_solve_options *options)
{
    json_t *settings = settings_of_search(&options->search);
    json_object_set_new(settings, "max_tokens", json_integer(options->max_tokens));
    if (options->prompts)
        json_object_set_new(settings, "prompts", digest_of(prompts_json(options->prompts)));
    if (options->method == PONDER_SOLVE_TREE) {
        json_object_set_new(settings, "rollouts", json_integer(options->rollouts));
        set_scoring(settings, &options->scoring);
    }
    return settings;
}
