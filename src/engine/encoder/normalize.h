/* The two normalisers of the encoders' tokenizers, as Hugging Face's tokenizers defines them.
 * Both take valid UTF-8 and return a new string. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bert_normalizer {
    bool clean_text;    /* drop control characters */
    bool space_chinese; /* make each ideograph a word */
    bool strip_accents;
    bool lowercase;
};

char *normalize_bert(const struct bert_normalizer *options, const char *text);

/* SentencePiece's table of replacements: a 32-bit size, a double-array trie of that many bytes,
 * and the strings that its leaves point to. */
struct charsmap {
    const uint8_t *trie;
    size_t n_units;
    const char *strings;
    size_t strings_bytes;
};

/* Points `map` into `bytes`. Returns false if they are not such a table. */
bool charsmap_read(struct charsmap *map, const uint8_t *bytes, size_t size);

char *normalize_charsmap(const struct charsmap *map, const char *text);
