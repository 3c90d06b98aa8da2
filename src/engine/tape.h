/* The layers with an adapter in training, forward and back. Going forward is the transformer's own
 * pass, which a tap adds the adapter to and records from. Only one thread may use a tape. */
#pragma once

#include "engine/lora.h"
#include "engine/transformer.h"

/* All of it must outlive the tape. */
struct tape_parts {
    const struct config *config;
    struct pool *pool;
    struct transformer *transformer;
    const struct decoder *transposed;
    struct lora *lora;
};

struct tape;

/* For sequences of up to `most_tokens`. It records in a ring of about `most_bytes`, but never of
 * less than one pass. NULL if memory is short. */
struct tape *tape_new(struct tape_parts parts, size_t most_tokens, size_t most_bytes);
void tape_free(struct tape *tape);

/* Recording a position overwrites the one that is this many before it. */
size_t tape_slots(const struct tape *tape);

/* Takes neighbouring rows through the layers, and returns their residual stream, [n][width]. */
const float *tape_forward(struct tape *tape, const struct row *rows, size_t n, bool record);

/* Takes recorded rows back, adding to the adapter's gradients. `d_stream`, which it spoils, is the
 * gradient of what tape_forward() returned. Later rows go first; see attention_backward(). */
void tape_backward(struct tape *tape, const struct row *rows, size_t n, float *d_stream);
