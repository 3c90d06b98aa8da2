/* Fitting a verifier's head to graded solutions. */
#pragma once

#include "model/verifier.h"

/* The solutions of one problem stand together. */
struct graded {
    size_t problem;
    bool right;
    const float *state; /* the mean over its lines */
};

/* Each problem is scored by a head that never saw it: one fitted to the other folds. */
#define VERIFIER_FOLDS 5

/* Sets the weights and the bias, and the report's AUROCs and `mixed_problems`. Returns false if
 * `cancel` fires. */
bool verifier_fit(ponder_verifier *verifier, const struct graded *solutions, size_t n,
                  const ponder_cancel *cancel, ponder_verifier_report *report, ponder_error *err);
