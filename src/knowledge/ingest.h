/* Reading files into a sink. */
#pragma once

#include "base/input.h"
#include "knowledge/entry.h"
#include "knowledge/outline.h"

/* Adds the inputs, as ponder_kb_add() does, and commits. Files whose path starts with `own_path`,
 * unless that is NULL, are the sink's own and are left out of folders. */
bool ingest_all(struct sink *sink, const char *const *inputs, const char *own_path,
                const ponder_kb_add_options *options, ponder_kb_changes *changes,
                ponder_error *err);

/* The name under which a sink knows a path: absolute, without links, and valid UTF-8. */
char *ingest_origin(const char *path);

/* ---- For the readers of each format ---- */

struct ingest {
    struct sink *sink;
    const ponder_kb_add_options *options;
    ponder_kb_changes *changes;
    input *in;        /* at the member being read */
    char *file_name;  /* the member's, without its folder */
    char *member_url; /* what to cite for a member of an archive; otherwise NULL */
    uint64_t entries; /* from this member so far */
};

/* Stores an entry, giving it an id if it has none. */
bool ingest_put(struct ingest *self, struct entry entry, ponder_error *err);

void ingest_note(struct ingest *self, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Reads pairs or passages from a table. */
bool ingest_table(struct ingest *self, ponder_error *err);

/* Sets `*found` if the member starts as a table does. */
bool ingest_detect_table(struct ingest *self, bool *found, ponder_error *err);

/* Reads the current member of `in` as one document. */
typedef bool (*document_reader)(input *in, outline *out, const ponder_cancel *cancel,
                                ponder_error *err);

/* The reader for files with this extension, or NULL. */
document_reader document_reader_for(const char *extension);

bool docx_read(input *in, outline *out, const ponder_cancel *cancel, ponder_error *err);
bool pdf_read(input *in, outline *out, const ponder_cancel *cancel, ponder_error *err);

/* The most bytes of a document that must be held in memory to be read. */
#define DOCUMENT_MAX_BYTES ((size_t)256 << 20)
