/* What a log shows of its own English words: which are ordinary ones, which are slips for those,
 * and which mean the same. A word that may be a name is never any of these. */
#pragma once

#include "curate/lexicon.h"
#include "curate/meaning.h"

typedef struct vocabulary vocabulary;

vocabulary *vocabulary_new(const lexicon *known);
void vocabulary_free(vocabulary *self);

void vocabulary_see_question(vocabulary *self, const words *question, uint64_t count);

/* Answers are taken to be spelled well, and to give names their capitals. */
void vocabulary_see_answer(vocabulary *self, const words *answer);

/* Finds the slips. It comes after all that is seen. */
void vocabulary_settle(vocabulary *self);

/* Whether the log has shown a word that the lexicon lacks to be no name. */
bool vocabulary_is_ordinary(const vocabulary *self, const char *word);

/* The key with its slips put right, or NULL if it has none. */
char *vocabulary_correct(const vocabulary *self, const char *key);

/* Maps the common ordinary words to the commonest that the encoder finds the same. The table
 * borrows from the vocabulary. */
GHashTable *vocabulary_synonyms(const vocabulary *self, const struct meaning *meaning,
                                const ponder_cancel *cancel, ponder_error *err);
