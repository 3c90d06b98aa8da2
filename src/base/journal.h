/* A JSON Lines file that only grows, and that a killed process cannot spoil.
 *
 * The first line is a header, {"format": NAME, "version": N, ...}. Each later line is one record.
 * A record counts once its line feed is written: whatever follows the last one was torn by a
 * crash, and is cut off before the next write. A journal is not for two threads at once. */
#pragma once

#include "base/json.h"

typedef struct journal journal;

struct journal_format {
    const char *name; /* such as "ponder-cache" */
    int version;      /* the newest that this build reads */
    const char *noun; /* for messages, such as "a reply cache" */
    bool exclusive;   /* one process at a time; otherwise they take turns */
};

/* Opens `path`. A missing or empty file is given a header, with the fields of `more` if that is
 * not NULL. A file of another kind, or of a newer version, is refused and left as it is. */
journal *journal_open(const char *path, const struct journal_format *format, json_t *more,
                      ponder_error *err);

const json_t *journal_header(const journal *file);

/* Sees one record, parsed and as its `line`. Both are borrowed. */
typedef bool journal_visitor(void *data, json_t *record, const char *line, ponder_error *err);

/* Visits the records that earlier calls have not, whichever process wrote them. */
bool journal_read(journal *file, journal_visitor *visit, void *data, ponder_error *err);

bool journal_append(journal *file, const json_t *record, ponder_error *err);

void journal_close(journal *file);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(journal, journal_close)
