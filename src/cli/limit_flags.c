#include "cli/limit_flags.h"

#define MAX_PLACES 4096
#define MAX_BUDGET_TOKENS 1e15
#define MAX_TIMEOUT_SECONDS 1e6

GOptionGroup *limit_flags_group(struct limits *limits)
{
    *limits = LIMITS_DEFAULT;
    const GOptionEntry entries[] = {
        {"parallel", 0, 0, G_OPTION_ARG_INT, &limits->parallel,
         "Requests that use the model at once (16)", "N"},
        {"queue", 0, 0, G_OPTION_ARG_INT, &limits->queue, "Requests that may wait (64)", "N"},
        {"budget", 0, 0, G_OPTION_ARG_INT64, &limits->budget_tokens,
         "Most uncached tokens for one search (200000)", "TOKENS"},
        {"timeout", 0, 0, G_OPTION_ARG_INT, &limits->timeout_seconds,
         "Longest time for one request (540)", "SECONDS"},
        {0},
    };
    GOptionGroup *group = g_option_group_new("limits", "Limits:", "Show limit flags", NULL, NULL);
    g_option_group_add_entries(group, entries);
    return group;
}

bool limit_flags_check(const struct limits *limits, ponder_error *err)
{
    return cli_check_range("--parallel", limits->parallel, 1, MAX_PLACES, err) &&
           cli_check_range("--queue", limits->queue, 0, MAX_PLACES, err) &&
           cli_check_range("--budget", (double)limits->budget_tokens, 1, MAX_BUDGET_TOKENS, err) &&
           cli_check_range("--timeout", limits->timeout_seconds, 1, MAX_TIMEOUT_SECONDS, err);
}
