/* The flags that give `solve` a verifier and prompts. */
#pragma once

#include "cli/model_flags.h"

typedef struct {
    char *verifier_name;
    char *prompts_path;

    /* What they come to. */
    ponder_verifier *verifier;
    ponder_model *judge;
    json_t *prompts_file;
    ponder_example *examples;
    ponder_prompts prompts;
} solve_flags;

/* Resets `flags` and returns the group that fills them. */
GOptionGroup *solve_flags_group(solve_flags *flags, bool with_verifier);

/* Reads the files that they name. It is quick, so it comes before a model is opened. */
bool solve_flags_read(solve_flags *flags, ponder_error *err);

/* Opens the model that --verifier names, if it names one, with the settings of the main model. */
bool solve_flags_open_judge(solve_flags *flags, const model_flags *main_model, struct cli *cli,
                            ponder_error *err);

/* These borrow from the flags. */
ponder_scoring solve_flags_scoring(const solve_flags *flags);
const ponder_prompts *solve_flags_prompts(const solve_flags *flags);
void solve_flags_apply(const solve_flags *flags, ponder_solve_options *options);

void solve_flags_clear(solve_flags *flags);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(solve_flags, solve_flags_clear)
