/* Turning texts into vectors of their meaning, storing those, and finding the nearest.
 *
 *     g_autoptr(encoder) e = encoder_open(&options, progress, cancel, err);
 *     size_t width = encoder_width(e);
 *     encoder_embed(e, texts, n, vectors, cancel, err);            // n rows of `width` floats
 *     vector_store(vectors, width, stored);                        // vector_bytes(width) each
 *     vector_similarities(query, stored, n, width, similarities);  // all in stored form
 *     size_t found = vector_top(similarities, n, k, best);
 */
#pragma once

#include <glib.h>

#include "ponder.h"

/* Any number of threads may use one at once. */
typedef struct encoder encoder;

/* Opens an encoder, downloading and converting it first if need be; later openings only map a
 * file. A server is asked for one vector, to learn the width. `progress` may be NULL. */
encoder *encoder_open(const ponder_encoder_options *options, const ponder_progress *progress,
                      const ponder_cancel *cancel, ponder_error *err);

void encoder_close(encoder *self);

/* What to give as `name` to open it again from any working folder. */
const char *encoder_name(const encoder *self);

/* Two encoders' vectors can be compared if their identities are equal. On the engine it comes
 * from the weights, wherever they lie; on a server, from the model's name and width. It holds no
 * address and no secret, and is the same on every machine and in every version. */
const char *encoder_identity(const encoder *self);

size_t encoder_width(const encoder *self);

/* Fills `n` rows of encoder_width() floats, each of length 1. The engine reads a text up to the
 * model's limit (128 tokens for the default), and a text's vector never depends on its batch.
 * Any `n` will do; from 64 or so it runs at full speed. */
bool encoder_embed(encoder *self, const char *const *texts, size_t n, float *vectors,
                   const ponder_cancel *cancel, ponder_error *err);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(encoder, encoder_close)

/* ---- What stands behind an encoder; a test may supply its own ---- */

struct encoder_backend {
    /* As encoder_embed(), but the rows may have any length. */
    bool (*embed)(void *data, const char *const *texts, size_t n, float *vectors,
                  const ponder_cancel *cancel, ponder_error *err);
    void (*close)(void *data); /* may be NULL */
};

/* Takes over `data`, and copies the strings. */
encoder *encoder_new(const struct encoder_backend *backend, void *data, const char *name,
                     const char *identity, size_t width);

/* ---- Stored vectors ----
 *
 * A stored vector is `width` signed bytes, scaled so that the largest is 127 or -127, and then
 * the reciprocal of their Euclidean length as a little-endian IEEE float. It needs no alignment
 * and is the same for every kernel. Users' bases hold it, so it must never change. */

#define VECTOR_MAX_WIDTH 16384

static inline size_t vector_bytes(size_t width)
{
    return width + 4;
}

/* Writes vector_bytes(width) bytes. */
void vector_store(const float *vector, size_t width, void *stored);

/* The cosine between the stored vector `query` and each of the `n` that lie end to end at
 * `stored`. It runs at the speed of memory, so keep hundreds of vectors to a block. */
void vector_similarities(const void *query, const void *stored, size_t n, size_t width,
                         float *similarities);

/* Writes the indexes of the `k` highest of `n` similarities, best first and the earlier of two
 * equals first, and returns how many there are. */
size_t vector_top(const float *similarities, size_t n, size_t k, size_t *best);
