/* A teacher with no model. It knows the gold answer and the pages that it rests on, and replies to
 * the search as a model would. The search learns of the answer only as it would of a model's. */
#pragma once

#include "teach/hops.h"
#include "teach/rounds.h"

#define GOLD_MOST_GUESSES 64

/* When to open a page that does not help, so as to back out of it. */
enum wrong_turn { WRONG_TURN_NONE, WRONG_TURN_FIRST, WRONG_TURN_LAST };

/* For one search. */
struct gold {
    const struct exercise *exercise;
    const ponder_hits *hops;
    bool is_in_vain; /* the source has no answer: it is to go as far as it can, and give up */
    enum wrong_turn wrong_turn;

    /* No file says which values a subtraction takes, so each pair is tried in a search of its own,
     * and the answer tells. */
    size_t guess;
    bool has_more_guesses;

    ponder_error error; /* of the source; the search is then worth nothing */
};

struct teacher gold_teacher(struct gold *gold);

/* ---- Between gold.c and gold_turn.c ---- */

/* As the `reply` of a teacher, for a turn of the dialogue. */
bool gold_take_turn(struct gold *gold, const ponder_trace *trace, const struct request *request,
                    struct reply *reply);

/* The start of `text` that fits a segment, to the end of a word. */
char *gold_clip(const char *text, size_t max_bytes);
