/* What curating knows of English and Chinese: the words that are certainly no names, and the turns
 * of phrase that tell what kind of text this is. Any other word is only ever equal to itself. */
#pragma once

#include "curate/words.h"

/* Any number of threads may use one at once. */
typedef struct lexicon lexicon;

enum sense_kind {
    SENSE_LIGHT,   /* says nothing: "the", "please tell me" */
    SENSE_ASKS,    /* what kind of answer is wanted: "who", "how many" */
    SENSE_TOPIC,   /* means the same wherever it stands: "how tall", "height" */
    SENSE_SYNONYM, /* one of several words for a thing */
    SENSE_FILLER,  /* matters in a question, but is no part of an answer's claim */
    SENSE_NEGATION,
    SENSE_NUMBER,
    SENSE_DATE,
    SENSE_WORD, /* an ordinary word, which is no slip for another */
};

struct sense {
    enum sense_kind kind;
    const char *name; /* one or more words, the same for all its forms; or "" for itself */
};

/* A word, or a phrase of the lexicon. */
struct phrase {
    const struct sense *sense; /* NULL if the lexicon lacks it, or it is written as a name */
    size_t first, count;       /* in the words */
};

enum cue {
    CUE_CHATTER,      /* a whole text that is a greeting or the like */
    CUE_GARBLED,      /* words that cannot follow each other, or end a sentence */
    CUE_KEYSTROKES,   /* letters that are no word */
    CUE_FOLLOWS_UP,   /* it leans on an earlier turn outright */
    CUE_POINTER,      /* "he" or "this", which need something before them */
    CUE_WEAK_POINTER, /* "it" or "that", which may not */
    CUE_MOMENT,       /* its answer changes from day to day */
    CUE_OPINION,
    CUE_OWN_AFFAIRS,  /* about the asker or the service, of which a model knows nothing */
    CUE_CHOICE,       /* it offers its own answers */
    CUE_ABOUT_WORDS,  /* it asks about a wording, for which no synonym will do */
    CUE_ASKS_MEANING, /* what surrounds that wording in "What does … mean?" */
    CUE_POLAR,        /* a word with an opposite, which an encoder finds near it */
    CUE_TURNS,        /* a word that turns a sentence into its opposite */
    CUE_ABSTAINS,     /* an answer that gives none */
    CUE_HEDGES,
    CUE_AGREES,
    CUE_DISAGREES,
    CUE_ASIDE,  /* the start of a clause that only adds to what was said */
    CUE_FRAMES, /* a sentence that introduces or sums up, and holds no viewpoint */
    CUE_COUNT,
};

lexicon *lexicon_new(void);
void lexicon_free(lexicon *self);

/* As words_read(). */
void lexicon_words(const lexicon *self, const char *text, words *out);

/* The sense of a word or phrase as a key spells it, or NULL. */
const struct sense *lexicon_sense(const lexicon *self, const char *form);

/* Cuts the words into an array of struct phrase, taking the longest at each place. */
GArray *lexicon_phrases(const lexicon *self, const words *text);

static inline bool phrase_is(const struct phrase *phrase, enum sense_kind kind)
{
    return phrase->sense && phrase->sense->kind == kind;
}

/* One word for the phrase, which is the same for "boils" and "boiling", and for złoty and zloty. */
char *phrase_term(const words *text, const struct phrase *phrase);

/* Whether it is more than the grammar of a question or an answer. */
bool phrase_has_substance(const struct phrase *phrase);

#define CUE_ABSENT SIZE_MAX

/* The first word, from `from` on, at which the cue stands and is not written as a name. */
size_t lexicon_find(const lexicon *self, enum cue cue, const words *text, size_t from);

static inline bool lexicon_has(const lexicon *self, enum cue cue, const words *text)
{
    return lexicon_find(self, cue, text, 0) != CUE_ABSENT;
}

/* The key without each stretch that is the cue. */
char *lexicon_without(const lexicon *self, enum cue cue, const words *text);

/* ---- The tables, in lexicon_tables.c ---- */

/* Each entry is forms with '|' between them. Its name is what precedes a '=', or its first form;
 * in an entry that starts with '=', each form is its own name. A list ends with NULL. */
extern const char *const *const LEXICON_SENSES[SENSE_WORD + 1];

/* Regular expressions over a key. */
extern const char *const LEXICON_CUES[CUE_COUNT];

G_DEFINE_AUTOPTR_CLEANUP_FUNC(lexicon, lexicon_free)
