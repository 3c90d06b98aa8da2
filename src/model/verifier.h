/* A trained verifier: a linear head on the hidden states of one model. It gives each line of a
 * solution a score, and their mean is the log-odds that the solution is right. */
#pragma once

#include "model/model.h"

struct ponder_verifier {
    char *model;      /* its name, for people */
    char *weights_id; /* of that model */
    size_t size;
    double *weights;
    double bias;
};

/* For that model, with its weights at zero. */
ponder_verifier *verifier_new(const ponder_model *model);

/* The one that comes with ponder, if it was made for this model; otherwise NULL. */
ponder_verifier *verifier_built_in(const ponder_model *model);

/* Fails unless it was made for this model. */
bool verifier_check(const ponder_verifier *verifier, const ponder_model *model, ponder_error *err);

double verifier_score(const ponder_verifier *verifier, const float *state);
