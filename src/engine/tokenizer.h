/* Byte-level byte-pair encoding, from tokenizer.json. Safe on several threads at once. */
#pragma once

#include "base/json.h"

typedef struct tokenizer engine_tokenizer;

/* Every id must be below `vocabulary`, the number of the model's embeddings. tokenizer_new()
 * takes the parsed file, and changes it. */
struct tokenizer *tokenizer_open(const char *folder, size_t vocabulary, ponder_error *err);
struct tokenizer *tokenizer_new(json_t *json, size_t vocabulary, ponder_error *err);
void tokenizer_free(struct tokenizer *tokenizer);

/* A list of int32_t. */
GArray *tokens_new(void);

static inline int32_t *tokens_data(const GArray *tokens)
{
    return (int32_t *)(void *)tokens->data;
}

/* Where a token first stands in a list; the length of the list if it is not there. */
size_t tokens_find(const GArray *tokens, int32_t token);

/* How many tokens two lists share from their start. */
size_t tokens_in_common(const int32_t *a, size_t n_a, const int32_t *b, size_t n_b);

/* Orders two lists as a dictionary does, and returns as strcmp() does. */
int tokens_compare(const int32_t *a, size_t n_a, const int32_t *b, size_t n_b);

/* Appends the tokens of valid UTF-8. None of them is ever a control token. */
void tokenizer_encode(const struct tokenizer *tokenizer, const char *text, GArray *tokens);

/* The id of a control token, such as "<|im_end|>", or -1. */
int32_t tokenizer_control(const struct tokenizer *tokenizer, const char *spelling);

/* A token's bytes, which may be part of a character. NULL for what has no place in a reply: a
 * special token, an unused id, or a NUL byte. */
const char *tokenizer_text(const struct tokenizer *tokenizer, int32_t token);

/* No token has more bytes than this. */
size_t tokenizer_longest(const struct tokenizer *tokenizer);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(engine_tokenizer, tokenizer_free)
