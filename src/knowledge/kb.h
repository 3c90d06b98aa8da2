/* The base in one SQLite file, with the choice of how its encoder is opened. */
#pragma once

#include "knowledge/entry.h"
#include "knowledge/vectors.h"

ponder_source *kb_open(const char *path, const ponder_kb_options *options, encoder_opener open,
                       ponder_error *err);

/* `options` must outlive the sink. */
struct sink *kb_sink_open(const char *path, const ponder_kb_add_options *options,
                          encoder_opener open, ponder_error *err);

/* The sink's connection, inside its transaction. It is free except between `begin` and `end`. */
db *kb_sink_base(struct sink *sink);

/* Removes the origin `source`, those in the folder of that name, and those that it carried. */
bool kb_remove(const char *path, const char *source, uint64_t *removed, const ponder_cancel *cancel,
               ponder_error *err);
