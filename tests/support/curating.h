/* What the tests of curating share. */
#pragma once

#include "curate/log.h"
#include "support/kb_tools.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ponder_curate_result, ponder_curate_result_free)

/* Reads a log with an encoder for which texts are as near as the words that they share.
 * It is the scratch file `name`, which is written first. Returns NULL and fills `err`. */
ponder_log *log_of_file(void **state, const char *name, const char *text, size_t top,
                        ponder_error *err);

/* A log of "question\tanswer" lines, in which "3*" before a line repeats it. It must be read. */
ponder_log *log_of(void **state, const char *lines);

/* Each kept question as "frequency question = answer, answer", with " | " between them. */
char *log_contents(const ponder_log *log);
