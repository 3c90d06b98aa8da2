/* What the evidence says of one solution: how likely it is to be right, and where it goes wrong. */
#pragma once

#include "model/verifier.h"

/* A line, and the verifier's score of it. */
struct scored_line {
    size_t end;
    double log_odds;
};

struct review {
    char *text;    /* as it was written, which the offsets refer to */
    GArray *lines; /* of struct scored_line; empty without a verifier */
    double log_odds;
    bool has_false_step;

    /* Both are NULL if no step is suspect. */
    char *critique;
    char *sound_start; /* what a rewrite keeps */
};

/* Reviews a finished reply of branches_write(). `parent` is the review whose sound start it went
 * on from, or NULL. `verifier` may be NULL. */
struct review review_new(const struct reply *reply, const struct review *parent,
                         const ponder_verifier *verifier);

/* Takes in the probability that a model gave to its being right. */
void review_add_opinion(struct review *review, double probability);

double review_chance(const struct review *review);

void review_clear(struct review *review);
