/* Writing one reply, token by token, in the shape that its request gives. A writer knows nothing of
 * batches or pages: it holds a list of tokens and asks for the logits that follow them. */
#pragma once

#include "engine/config.h"
#include "engine/kernels.h"
#include "engine/tokenizer.h"
#include "model/model.h"

/* What the writers of one model share. */
struct vocabulary {
    const struct tokenizer *tokenizer;
    const struct kernel *kernel;
    size_t size;
    size_t context;
    GArray *ends;   /* the tokens that end a turn */
    GArray *banned; /* those that free text may not have */
    const struct config *config;
};

struct writer;

/* Takes over the tokens of the prompt. The other arguments must outlive the writer. */
struct writer *writer_new(const struct vocabulary *vocabulary, const struct request *request,
                          struct reply *reply, GArray *prompt);
void writer_free(struct writer *writer);

/* The prompt and the reply so far. A step mostly appends, but may take tokens back at a stop. */
const GArray *writer_tokens(const struct writer *writer);

/* How many of those tokens need not pass through the model, if it has their keys and values. The
 * last one always must, for its logits. */
size_t writer_may_skip(const struct writer *writer);

/* Hears the residual stream at a position, before each layer. */
void writer_hear(struct writer *writer, size_t position, size_t layer, const float *stream);

/* Whether the reply is finished. */
bool writer_is_done(const struct writer *writer);

/* Fails if the reply is not finished and the context has no room for more. */
bool writer_check_room(const struct writer *writer, ponder_error *err);

/* Whether the next token is free text. */
bool writer_is_free(const struct writer *writer);

/* The only tokens whose logits the next step will read, or NULL if it needs them all. */
const GArray *writer_candidates(const struct writer *writer);

/* Goes on from the logits that follow the last token, which it spoils, and appends all the text
 * that is forced after that, so that it is read in one pass. */
void writer_step(struct writer *writer, float *logits);
