/* The one reader of tables: JSON, JSON Lines, CSV and TSV, plain or compressed, a record at a time.
 *
 *     enum { QUESTION, ANSWER };
 *     static const char *const columns[] = {"question|q", "answer|a", NULL};
 *     struct records_options options = {.columns = columns, .headerless_columns = 2};
 *
 *     g_autoptr(records) reader = records_open(path, &options, err);
 *     if (!reader)
 *         return false;
 *     while (records_next(reader)) {
 *         const char *question = records_text(reader, QUESTION);
 *         if (!question)
 *             return records_fail(reader, err, "there is no question");
 *     }
 *     return records_finish(reader, err);
 *
 * Every record is a JSON object, whatever the format. A number arrives as a string with the
 * spelling it had in the file, at any depth; true, false and null keep their JSON types.
 *
 * An object that has none of the columns and only wraps records is unwrapped: {"data": [...]}
 * gives the members of its one list of objects, and {"Problem_1": {...}} gives each inner object,
 * with its key as "id" unless it has one. Empty rows, and titles above a header, are passed over.
 */
#pragma once

#include "base/input.h"
#include "base/json.h"

/* The longest record, or wrapping object, that is read. */
#define RECORD_MAX_BYTES ((size_t)256 << 20)
#define RECORD_MAX_VALUES 10000000
#define RECORD_MAX_CELLS 100000

struct records_options {
    /* The columns that the caller looks for, ending with NULL. Each is a list of names with '|'
     * between them, the preferred one first. Letter case is ignored, and ' ' and '-' match '_'. */
    const char *const *columns;
    /* A table with no header and exactly this many columns has the first ones of `columns`, in
     * order. 0 requires a header. */
    size_t headerless_columns;
    /* As --columns gives it: "question=Frage,answer=Antwort" replaces names, and
     * "question=2,answer=3" numbers the columns of a table with no header. "" if the command has
     * the flag and it was not given, so that messages may suggest it; NULL if it has no such flag.
     */
    const char *mapping;
    const char *encoding;     /* as --encoding names it; NULL for UTF-8 */
    ponder_progress progress; /* hears of the bytes read */
    const ponder_cancel *cancel;
};

/* For one thread at a time. */
typedef struct records records;

/* Opens `path`, or standard input for "-". What `options` points to must outlive the reader. */
records *records_open(const char *path, const struct records_options *options, ponder_error *err);

/* Reads the current member of `in`, which must outlive the reader and has its own encoding. */
records *records_open_member(input *in, const struct records_options *options, ponder_error *err);

/* Sets `*found` if the current member starts with a JSON record or a header. Consumes nothing. */
bool records_detect(input *in, const struct records_options *options, bool *found,
                    ponder_error *err);

/* Moves to the next record. Returns false at the end or on a failure: records_finish() tells. */
bool records_next(records *reader);

/* Returns false and fills `err`, naming the file and the line, if records_next() failed. */
bool records_finish(const records *reader, ponder_error *err);

/* What follows is about the current record, and is borrowed until the next one. */

/* The whole record. Take a reference to keep it. */
json_t *records_object(const records *reader);

/* The value in one of the options' columns, or NULL if it is absent or null. */
json_t *records_value(const records *reader, size_t column);

/* The same if it is text, a number, true or false; otherwise NULL. An empty cell is "". */
const char *records_text(const records *reader, size_t column);

/* Whether the record, or its table's header, names the column, even with no value in it. */
bool records_has_column(records *reader, size_t column);

/* How many rows of text stood above the table's header. */
size_t records_title_lines(const records *reader);

/* The line on which the record starts, from 1. */
size_t records_line(const records *reader);

/* Fills `err` with PONDER_ERROR_INPUT and "<file>, line <n>: <message>", and returns false. */
bool records_fail(const records *reader, ponder_error *err, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

void records_close(records *reader);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(records, records_close)
