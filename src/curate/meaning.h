/* How near two texts are in meaning, on one scale whatever the encoder. */
#pragma once

#include "model/encoder.h"

struct meaning {
    encoder *model;
    double floor; /* the cosine that counts as 0 */
};

/* Takes over `model`, even on failure. */
bool meaning_start(struct meaning *self, encoder *model, const ponder_cancel *cancel,
                   ponder_error *err);

/* The vectors of some texts. */
typedef struct {
    const struct meaning *meaning;
    float *values;
    size_t count, width;
} embedded;

bool embedded_fill(embedded *self, const struct meaning *meaning, const GPtrArray *texts,
                   const ponder_cancel *cancel, ponder_error *err);

/* About 0 for unrelated texts, and 1 for equal ones. */
double embedded_nearness(const embedded *self, size_t a, size_t b);

/* The same for what two texts say beyond the text `topic`, which they share. */
double embedded_nearness_beyond(const embedded *self, size_t a, size_t b, size_t topic);

void embedded_clear(embedded *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(embedded, embedded_clear)
