/* Everything that `solve` says to a model. */
#pragma once

#include "model/prompt.h"

extern const struct preamble SOLVING;
extern const struct preamble GRADING;

extern const char DUMMY_SOLUTION[];
extern const char CRITIQUE_REQUEST[];
extern const char REWRITE_REQUEST[];

/* A grade is written as REVIEW_LABEL, a review, SCORE_LABEL and a number. */
#define REVIEW_LABEL "Review:"
#define SCORE_LABEL "Score:"

char *grading_prompt(const char *problem, const char *solution);
