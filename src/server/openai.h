/* What OpenAI's two APIs have in common. */
#pragma once

#include "server/exchange.h"

/* Adds a message to the order. Its text is a string, a list of text parts or NULL. */
bool openai_add_message(struct order *order, const char *role, const json_t *content,
                        ponder_error *err);

/* Adds each message of a list, which the request has under `name`. */
bool openai_add_messages(struct order *order, const json_t *list, const char *name,
                         ponder_error *err);

/* Once the messages are added: picks the order's kind, and reads the rest. `format` is what the
 * request has for the form of the reply, or NULL. */
bool openai_read(struct exchange *exchange, const json_t *format);
