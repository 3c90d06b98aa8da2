/* An encoder's tokenizer: WordPiece as in BERT, or Unigram as in XLM-RoBERTa.
 *
 * Parsing a tokenizer.json of 250,000 pieces takes far longer than a search, so it is compiled
 * once into a block of bytes that is then used where it is mapped. */
#pragma once

#include <glib.h>
#include <jansson.h>

#include "engine/encoder/normalize.h"
#include "ponder.h"

enum vocabulary_kind { VOCABULARY_WORDPIECE, VOCABULARY_UNIGRAM };

/* The block is this header, the pieces by id, a hash table of ids, the pieces' text, and the
 * normaliser's table. */
struct vocabulary_header {
    double unknown_score;
    uint32_t kind;
    uint32_t n_pieces;
    uint32_t n_slots; /* a power of two */
    uint32_t text_bytes;
    uint32_t charsmap_bytes;
    uint32_t longest_piece_bytes;
    uint32_t longest_word_chars; /* to WordPiece, a longer word is unknown */
    int32_t first_id, last_id;   /* what goes before and after every text */
    int32_t unknown_id;
    struct bert_normalizer normalizer;
};

struct piece {
    double score; /* Unigram's log probability */
    uint32_t offset;
    uint32_t length;
};

struct vocabulary {
    const struct vocabulary_header *header;
    const struct piece *pieces;
    const int32_t *slots; /* -1 where empty */
    const char *text;
    struct charsmap charsmap;
};

/* Compiles a parsed tokenizer.json. Whatever it asks for that is not built is refused by name. */
GBytes *vocabulary_compile(const json_t *tokenizer, ponder_error *err);

/* Points `self` into a compiled block, aligned to 8 bytes. Returns false if its size is wrong. */
bool vocabulary_view(struct vocabulary *self, const void *block, size_t size);

/* Writes the ids of `text` between the first and last tokens, cut to `max_ids` (at least 2) in
 * all, and returns their number. A control token spelled out in the text stays text. */
size_t vocabulary_encode(const struct vocabulary *self, const char *text, int32_t *ids,
                         size_t max_ids);

/* FNV-1a, which a look-up extends a character at a time. */
#define PIECE_HASH_START 2166136261U

static inline uint32_t piece_hash(uint32_t hash, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (uint8_t)text[i]) * 16777619U;
    return hash;
}
