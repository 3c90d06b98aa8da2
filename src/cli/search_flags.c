#include "cli/search_flags.h"

#include "base/names.h"

#define BUDGET_LIMIT 1e15
#define TIMEOUT_LIMIT_SECONDS 1e9

GOptionGroup *search_flags_group(search_flags *flags, enum search_kind kind)
{
    ponder_solve_options solve = ponder_solve_options_default();
    ponder_ask_options ask = ponder_ask_options_default();
    *flags = (search_flags){
        .rollouts = solve.rollouts,
        .samples = kind == SEARCH_SOLVE ? solve.samples : ask.samples,
        .max_tokens = solve.max_tokens,
        .max_steps = ask.max_steps,
    };
    const GOptionEntry of_solve[] = {
        {"method", 0, 0, G_OPTION_ARG_FILENAME, &flags->method,
         "tree, vote, paper or single (tree)", "NAME"},
        {"samples", 0, 0, G_OPTION_ARG_INT, &flags->samples,
         "Solutions that vote, or most that a tree starts afresh (8)", "N"},
        {"rollouts", 0, 0, G_OPTION_ARG_INT, &flags->rollouts,
         "Rewrites in paper, or most in a tree (8)", "N"},
        {"max-tokens", 0, 0, G_OPTION_ARG_INT, &flags->max_tokens, "Longest solution (1024)", "N"},
        {0},
    };
    const GOptionEntry of_ask[] = {
        {"method", 0, 0, G_OPTION_ARG_FILENAME, &flags->method, "dq or one-shot (dq)", "NAME"},
        {"max-steps", 0, 0, G_OPTION_ARG_INT, &flags->max_steps, "Most turns of dq (12)", "N"},
        {"samples", 0, 0, G_OPTION_ARG_INT, &flags->samples, "Decompositions of dq that vote (1)",
         "N"},
        {"examples", 0, 0, G_OPTION_ARG_FILENAME, &flags->examples,
         "Worked examples in prompts: auto (unless there is an adapter), always or never", "WHEN"},
        {"no-plan", 0, 0, G_OPTION_ARG_NONE, &flags->no_plan, "Let the model take every turn of dq",
         NULL},
        {"no-backtracking", 0, 0, G_OPTION_ARG_NONE, &flags->no_backtracking,
         "Never take a call of dq back", NULL},
        {0},
    };
    const GOptionEntry of_both[] = {
        {"seed", 0, 0, G_OPTION_ARG_INT64, &flags->seed, "Seed of the sampling (0)", "N"},
        {"budget", 0, 0, G_OPTION_ARG_INT64, &flags->budget_tokens,
         "Most uncached tokens for a search, read or written (no limit)", "TOKENS"},
        {"timeout", 0, 0, G_OPTION_ARG_DOUBLE, &flags->timeout_seconds,
         "Longest time for a search (no limit)", "SECONDS"},
        {0},
    };
    GOptionGroup *group = g_option_group_new("search", "Search:", "Show search flags", NULL, NULL);
    g_option_group_add_entries(group, kind == SEARCH_SOLVE ? of_solve : of_ask);
    g_option_group_add_entries(group, of_both);
    return group;
}

static bool take_common(const search_flags *flags, ponder_search_options *options,
                        ponder_error *err)
{
    options->seed = (uint64_t)flags->seed;
    options->budget_tokens = (uint64_t)flags->budget_tokens;
    options->timeout_seconds = flags->timeout_seconds;
    return cli_check_range("--budget", (double)flags->budget_tokens, 0, BUDGET_LIMIT, err) &&
           cli_check_range("--timeout", flags->timeout_seconds, 0, TIMEOUT_LIMIT_SECONDS, err);
}

bool search_flags_solve(const search_flags *flags, ponder_solve_options *options, ponder_error *err)
{
    *options = ponder_solve_options_default();
    options->rollouts = flags->rollouts;
    options->samples = flags->samples;
    options->max_tokens = flags->max_tokens;
    return (!flags->method || ponder_solve_method_parse(flags->method, &options->method, err)) &&
           cli_check_range("--rollouts", flags->rollouts, 0, PONDER_MAX_ROLLOUTS, err) &&
           cli_check_range("--samples", flags->samples, 1, PONDER_MAX_SAMPLES, err) &&
           cli_check_range("--max-tokens", flags->max_tokens, 1, MAX_TOKENS_LIMIT, err) &&
           take_common(flags, &options->search, err);
}

bool search_flags_ask(const search_flags *flags, ponder_ask_options *options, ponder_error *err)
{
    *options = ponder_ask_options_default();
    options->max_steps = flags->max_steps;
    options->samples = flags->samples;
    options->no_plan = flags->no_plan;
    options->no_backtracking = flags->no_backtracking;

    static const char *const WHEN[] = {[PONDER_EXAMPLES_AUTO] = "auto",
                                       [PONDER_EXAMPLES_ALWAYS] = "always",
                                       [PONDER_EXAMPLES_NEVER] = "never",
                                       NULL};
    size_t when = PONDER_EXAMPLES_AUTO;
    if (flags->examples && !names_find(WHEN, flags->examples, "value of --examples", &when, err))
        return false;
    options->examples = (ponder_examples)when;
    return (!flags->method || ponder_ask_method_parse(flags->method, &options->method, err)) &&
           cli_check_range("--max-steps", flags->max_steps, 1, PONDER_MAX_STEPS, err) &&
           cli_check_range("--samples", flags->samples, 1, PONDER_MAX_DECOMPOSITIONS, err) &&
           take_common(flags, &options->search, err);
}

void search_flags_clear(search_flags *flags)
{
    g_free(flags->method);
    g_free(flags->examples);
}
