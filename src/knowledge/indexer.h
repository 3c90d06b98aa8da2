/* Writing entries, and keeping in step all that is derived from their text: the tables postings,
 * terms, names and totals. Failures stick in the db. */
#pragma once

#include "knowledge/db.h"
#include "knowledge/entry.h"

typedef struct indexer indexer;

/* `base` must be in a write transaction. If it was indexed with other rules for words, such as
 * another ICU's, it is indexed again first. */
indexer *indexer_new(db *base, const ponder_cancel *cancel, ponder_error *err);

/* May return before the entry is written. Until indexer_wait(), leave the db alone. */
bool indexer_add(indexer *self, int64_t origin, const struct entry *entry, ponder_error *err);

bool indexer_wait(indexer *self, ponder_error *err);

/* Removes the origin's entries and vectors. */
bool indexer_remove(indexer *self, int64_t origin, ponder_error *err);

/* Writes what is still held in memory. It must come before the commit. */
bool indexer_flush(indexer *self, ponder_error *err);

void indexer_free(indexer *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(indexer, indexer_free)
