/* Turning messages into the tokens that a model was tuned on. */
#pragma once

#include "engine/tokenizer.h"
#include "model/model.h"

typedef struct chat model_chat;

/* There is no Jinja interpreter here. The folder's chat template is recognised as ChatML or as
 * Llama 3's by its markers, and any other is refused. `tokenizer` must outlive the result. */
struct chat *chat_open(const char *folder, const struct tokenizer *tokenizer, ponder_error *err);
void chat_free(struct chat *chat);

/* Appends the messages and the start of the assistant's turn. Returns how many of the tokens
 * belong to the first `n_fixed` messages. */
size_t chat_encode(const struct chat *chat, const struct message *messages, size_t n,
                   size_t n_fixed, GArray *tokens);

/* Appends the rest of that turn, as a model that wrote `text` and then stopped would have. */
void chat_encode_reply(const struct chat *chat, const char *text, GArray *tokens);

/* No such messages have fewer tokens than this, which spares encoding some that are far too long.
 */
size_t chat_fewest_tokens(const struct chat *chat, const struct message *messages, size_t n);

/* The token that ends a turn. */
int32_t chat_end_token(const struct chat *chat);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(model_chat, chat_free)
