/* The steps of tokenizer.json that come before byte-pair encoding: normalising a text, and cutting
 * it into words that no token may cross. */
#pragma once

#include "base/json.h"

typedef struct splitter engine_splitter;

typedef void splitter_word(void *data, const char *word, size_t length);

struct splitter *splitter_new(const json_t *tokenizer, ponder_error *err);
void splitter_free(struct splitter *splitter);

/* Calls `word` for each word of valid UTF-8, in order. Safe on several threads at once. */
void splitter_run(const struct splitter *splitter, const char *text, splitter_word *word,
                  void *data);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(engine_splitter, splitter_free)
