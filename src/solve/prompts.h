/* All that the searches say to the model. */
#pragma once

#include "model/prompt.h"

/* The built-in prompts in the language of `problem`, with whatever `own` replaces. `own` may be
 * NULL. No field of the result is. */
ponder_prompts prompts_for(const char *problem, const ponder_prompts *own);

/* The instruction, the examples if they are wanted, and the problem. It borrows from `prompts`. */
model_prompt solving_prompt(const ponder_prompts *prompts, bool examples, const char *problem);

/* Whether the problem asks for a proof or an explanation, and so has no short answer. */
bool prompts_is_open(const char *problem);

/* The turns that follow the instruction to grade: worked examples. */
#define N_GRADING_EXAMPLES 6
extern const struct message GRADING_EXAMPLES[N_GRADING_EXAMPLES];

#define REVIEW_LABEL "Review:"
#define SCORE_LABEL "Score:"

extern const char DUMMY_SOLUTION[];

/* What a grader is shown. The caller frees it. */
char *grading_prompt(const char *problem, const char *solution);
