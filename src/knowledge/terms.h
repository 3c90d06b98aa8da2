/* Cutting text into the terms that are indexed and searched.
 *
 * ICU finds the words. Each is folded (case, width, accents, ё to е) and stemmed by its script.
 * A term holds only letters, digits, marks and the characters + # and . */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stddef.h>

/* For one thread at a time. */
typedef struct analyzer analyzer;

/* An analyzer makes one of these for each different term. */
struct term {
    const char *text;
    size_t length;
    void *notes[]; /* the bytes that analyzer_new() was asked for, zero at first */
};

enum {
    TOKEN_STOP = 1,     /* a word such as "the" or "which", unless written in capitals */
    TOKEN_LOWER = 2,    /* starts with a lower-case letter */
    TOKEN_COMPOUND = 4, /* a word of Chinese characters; each also follows as a token of its own */
};

struct token {
    struct term *term;
    unsigned flags;
};

analyzer *analyzer_new(size_t note_bytes);
void analyzer_free(analyzer *self);

/* Appends a struct token to `tokens` for each term in the text. */
void analyzer_split(analyzer *self, const char *text, size_t length, GArray *tokens);

/* Every struct term made so far. */
const GPtrArray *analyzer_terms(const analyzer *self);

/* Releases all the terms, to bound memory. */
void analyzer_forget(analyzer *self);

/* Differs between two builds that might cut a text differently. */
const char *analyzer_version(void);

/* The words of `text` as they are spelled there, without stop words unless it has nothing else. */
char **terms_key_words(const char *text);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(analyzer, analyzer_free)
