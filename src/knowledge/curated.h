/* The pairs that `curate` stores. They all have one origin, which is no file, so a later run
 * replaces them question by question and never touches what was added from a file. */
#pragma once

#include "knowledge/entry.h"
#include "knowledge/vectors.h"

#define CURATED_ORIGIN "curated"

/* The column that marks a table as the held questions of a run, with a person's answers. */
#define CURATED_HELD_COLUMN "held_because"

/* The pair is borrowed, and its `origin` is always set. */
typedef bool pair_visitor(void *data, const struct entry *pair, ponder_error *err);

bool curated_each_pair(db *base, pair_visitor *visit, void *data, ponder_error *err);

/* The same for the base at `path`, which has no pairs if it is not there yet. Fails if a base
 * could not be made or written there, or its vectors are not from the encoder asked for. */
bool curated_read_pairs(const char *path, pair_visitor *visit, void *data,
                        const struct encoder_request *request, ponder_error *err);

/* Whether a run stored the pair and nobody has changed it since. Any other is a person's. */
bool curated_is_replaceable(const struct entry *pair);

/* Whether the base at `path` holds anything from `file`. */
bool curated_has_origin(const char *path, const char *file);

typedef bool pair_filter(void *data, const struct entry *pair, bool *keep, ponder_error *err);

/* Begins the origin anew in a base's sink, with those of its pairs that are a person's or that
 * `filter` keeps. The caller may put more, and then ends it. */
bool curated_begin(struct sink *sink, pair_filter *filter, void *data, ponder_error *err);

/* `details` gains the digest by which a later change is noticed. */
bool curated_put(struct sink *sink, const char *question, const char *answer, json_t *details,
                 ponder_error *err);

/* Takes out the replaceable pairs whose question a pair from a file now answers. */
bool curated_give_way(struct sink *sink, ponder_error *err);
