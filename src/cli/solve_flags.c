#include "cli/solve_flags.h"

#include <string.h>

#include "base/error.h"
#include "base/input.h"

#define MAX_PROMPTS_BYTES (1 << 20)
#define SELF "self"

GOptionGroup *solve_flags_group(solve_flags *flags, bool with_verifier)
{
    *flags = (solve_flags){0};
    const GOptionEntry entries[] = {
        {"verifier", 0, 0, G_OPTION_ARG_FILENAME, &flags->verifier_name,
         "What scores the solutions of tree: a trained verifier's file, another model, or " SELF,
         "WHAT"},
        {"prompts", 0, 0, G_OPTION_ARG_FILENAME, &flags->prompts_path,
         "Replace the prompts of solve with those in a JSON file", "FILE"},
        {0},
    };
    GOptionGroup *group = g_option_group_new("solve", "Solving:", "Show solving flags", NULL, NULL);
    g_option_group_add_entries(group, entries + !with_verifier);
    return group;
}

static bool unpack_prompts(solve_flags *flags, json_error_t *problem)
{
    ponder_prompts *p = &flags->prompts;
    json_t *examples = NULL;
    if (json_unpack_ex(flags->prompts_file, problem, JSON_STRICT, "{s?s s?s s?s s?s s?s s?o}",
                       "instruction", &p->instruction, "critique", &p->critique, "rewrite",
                       &p->rewrite, "grading", &p->grading, "judging", &p->judging, "examples",
                       &examples) != 0 ||
        (examples && json_unpack_ex(examples, problem, 0, "[]") != 0))
        return false;

    p->n_examples = json_array_size(examples);
    p->examples = flags->examples = examples ? g_new(ponder_example, p->n_examples + 1) : NULL;
    for (size_t i = 0; examples && i < p->n_examples; i++)
        if (json_unpack_ex(json_array_get(examples, i), problem, JSON_STRICT, "{ss ss}", "problem",
                           &flags->examples[i].problem, "solution",
                           &flags->examples[i].solution) != 0)
            return false;
    return true;
}

static bool read_prompts(solve_flags *flags, ponder_error *err)
{
    g_autofree char *text = input_read_text(flags->prompts_path, MAX_PROMPTS_BYTES, err);
    if (!text)
        return false;
    json_error_t problem;
    flags->prompts_file = json_loads(text, JSON_REJECT_DUPLICATES, &problem);
    if (!flags->prompts_file)
        return error_set(err, PONDER_ERROR_INPUT, "%s, line %d: %s; prompts are a JSON object",
                         flags->prompts_path, problem.line, problem.text);
    return unpack_prompts(flags, &problem) ||
           error_set(err, PONDER_ERROR_INPUT,
                     "%s: %s; it may have the texts instruction, critique, rewrite, grading and "
                     "judging, and a list of examples, each with a problem and a solution",
                     flags->prompts_path, problem.text);
}

static bool is_self(const solve_flags *flags)
{
    return g_strcmp0(flags->verifier_name, SELF) == 0;
}

/* A mistyped file must not be looked for on the hub. */
static bool names_file(const solve_flags *flags)
{
    const char *name = flags->verifier_name;
    if (!name || is_self(flags) || g_str_has_suffix(name, ".gguf"))
        return false;
    return g_str_has_suffix(name, ".json") || g_file_test(name, G_FILE_TEST_IS_REGULAR);
}

bool solve_flags_read(solve_flags *flags, ponder_error *err)
{
    if (names_file(flags) && !(flags->verifier = ponder_verifier_open(flags->verifier_name, err)))
        return false;
    return !flags->prompts_path || read_prompts(flags, err);
}

bool solve_flags_open_judge(solve_flags *flags, const model_flags *main_model, struct cli *cli,
                            ponder_error *err)
{
    if (!flags->verifier_name || flags->verifier || is_self(flags))
        return true;
    model_flags judge = *main_model;
    judge.name = flags->verifier_name;
    judge.adapter = NULL;
    if (g_file_test(judge.name, G_FILE_TEST_EXISTS))
        judge.urls = NULL;
    flags->judge = model_flags_open(&judge, cli, err);
    if (!flags->judge)
        error_prefix(err, "--verifier");
    return flags->judge != NULL;
}

ponder_scoring solve_flags_scoring(const solve_flags *flags)
{
    return (ponder_scoring){flags->verifier, flags->judge, is_self(flags)};
}

const ponder_prompts *solve_flags_prompts(const solve_flags *flags)
{
    return flags->prompts_file ? &flags->prompts : NULL;
}

void solve_flags_apply(const solve_flags *flags, ponder_solve_options *options)
{
    options->scoring = solve_flags_scoring(flags);
    options->prompts = solve_flags_prompts(flags);
}

void solve_flags_clear(solve_flags *flags)
{
    ponder_verifier_free(flags->verifier);
    ponder_model_close(flags->judge);
    json_decref(flags->prompts_file);
    g_free(flags->examples);
    g_free(flags->verifier_name);
    g_free(flags->prompts_path);
}
