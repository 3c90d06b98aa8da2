/* The flags that steer a search. */
#pragma once

#include "base/results.h"
#include "cli/cli.h"

#define MAX_TOKENS_LIMIT 1e6

enum search_kind { SEARCH_SOLVE, SEARCH_ASK };

typedef struct {
    char *method; /* NULL for the default */
    int rollouts;
    int samples;
    int max_tokens;
    int max_steps;
    char *examples; /* NULL for the default */
    gboolean no_plan;
    gboolean no_backtracking;
    gint64 seed;
    gint64 budget_tokens;
    double timeout_seconds;
} search_flags;

/* Resets `flags` to the defaults and returns the group that fills them: --method, --samples,
 * --seed, --budget and --timeout, with those of its kind of search. */
GOptionGroup *search_flags_group(search_flags *flags, enum search_kind kind);

/* Check the flags and turn them into options, with no `cancel` and no listener. */
bool search_flags_solve(const search_flags *flags, ponder_solve_options *options,
                        ponder_error *err);
bool search_flags_ask(const search_flags *flags, ponder_ask_options *options, ponder_error *err);

void search_flags_clear(search_flags *flags);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(search_flags, search_flags_clear)
