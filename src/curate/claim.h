/* What an answer claims, and whether two claim the same.
 *
 * "Paris" and "The capital of France is Paris." are one claim, and "The capital of France is Lyon."
 * is another, though an encoder finds the last two far nearer. So the question's own words are set
 * aside, and rules compare the rest. The encoder is asked only about explanations. */
#pragma once

#include "curate/lexicon.h"

/* A question, as its answers are read against it. */
typedef struct {
    const lexicon *known;
    const char *gist;
    words text;
    GHashTable *terms;
} context;

context context_new(const lexicon *known, const char *question, const char *gist);
void context_clear(context *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(context, context_clear)

/* Whether the question asks how or why, so that all of an answer counts and not just its start. */
bool context_wants_explanation(const context *self);

/* Whether a restatement keeps what an encoder hardly sees: the numbers, words such as "not" and
 * "less", and in a choice the side that it speaks of, as in "cats are more loyal". */
bool context_keeps_sense(const context *self, const char *original, const char *restated);

/* The answer without the numbers and bullets of its lists, which are none of its claims. */
char *without_list_marks(const char *answer);

typedef struct claim claim;

claim *claim_new(const context *question, const char *answer);
void claim_free(claim *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(claim, claim_free)

/* Whether the answer gives none: it is empty, or declines. */
bool claim_abstains(const claim *self);

/* What it says beyond the question's words, for the encoder. */
const char *claim_text(const claim *self);

enum agreement {
    CLAIMS_DIFFER,
    CLAIMS_AGREE,
    CLAIMS_UNDECIDED, /* no rule parts them: they agree if their texts are near in meaning */
};

enum agreement claims_compare(const context *question, const claim *a, const claim *b);

/* Whether one says yes and the other no, or one is the other with a "not". */
bool claims_contradict(const claim *a, const claim *b);
