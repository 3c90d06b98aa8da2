/* A text as a row of words, without what mere spelling changes: case, width, spacing, sentence
 * punctuation, contractions and traditional characters. Nothing is stemmed, and signs stay, so two
 * texts with equal keys agree in each name, number and negation. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    WORD_HAN = 1 << 0, /* one Chinese character */
    WORD_DIGITS = 1 << 1,
    WORD_SIGN = 1 << 2,
    WORD_CAPITAL = 1 << 3,
    WORD_NAME = 1 << 4, /* it has a capital that neither its place nor a headline explains */
    WORD_STARTS_CLAUSE = 1 << 5,
    WORD_STARTS_SENTENCE = 1 << 6,
};

struct word {
    uint32_t start, end; /* in the key */
    unsigned flags;
};

typedef struct {
    GString *key; /* the words with a space between them, but none beside a Chinese character */
    GArray *list; /* of struct word */
} words;

/* The simplified form of each common Chinese character. The caller releases it with g_free(). */
uint16_t *simplified_table_new(void);

/* `self` starts zeroed, and may be used again. `text` is valid UTF-8. */
void words_read(words *self, const uint16_t *simplified, const char *text);

void words_clear(words *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(words, words_clear)

static inline const struct word *words_at(const words *self, size_t index)
{
    return &g_array_index(self->list, struct word, index);
}

/* The part of the key that `count` words from `first` make up. */
char *words_text(const words *self, size_t first, size_t count);

/* Whether there is a word at `index`, and it reads just so. */
bool words_is(const words *self, size_t index, const char *text);

/* How many of the words have one of `flags`. */
size_t words_count(const words *self, unsigned flags);
