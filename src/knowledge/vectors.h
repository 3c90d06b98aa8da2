/* The vectors in a base, and the record of the encoder that made them. */
#pragma once

#include "knowledge/db.h"
#include "model/encoder.h"

/* Opens an encoder. Tests put their own in the place of encoder_open(). */
typedef encoder *(*encoder_opener)(const ponder_encoder_options *options,
                                   const ponder_progress *progress, const ponder_cancel *cancel,
                                   ponder_error *err);

struct encoder_request {
    encoder_opener open;
    ponder_encoder_options options;
    ponder_progress progress;
    const ponder_cancel *cancel;
};

bool vectors_exist(db *base);

/* Opens the encoder that made the base's vectors, or any that is asked for if it has none. */
encoder *vectors_open_encoder(db *base, const struct encoder_request *request, ponder_error *err);

/* Whether the base's vectors came from this encoder. */
bool vectors_made_by(db *base, const encoder *model);

/* Keeps the vectors of an origin that is about to be replaced until the db closes, so that
 * vectors_update() embeds only the texts that changed. */
void vectors_set_aside(db *base, int64_t origin);

/* Records `embed`, and gives a vector to every entry that should have one and has none. */
bool vectors_update(db *base, ponder_embed embed, const struct encoder_request *request,
                    ponder_error *err);

/* The cosine between a query and each vector of one kind. */
struct similarities {
    GArray *entries; /* of int64_t */
    GArray *cosines; /* of float */
};

/* `query` is in stored form. */
struct similarities vectors_scan(db *base, ponder_kind kind, const void *query, size_t width);

void similarities_clear(struct similarities *found);

typedef struct similarities similarities;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(similarities, similarities_clear)
