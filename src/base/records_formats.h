/* What the parts of the record reader share: its columns, and one parser for each format. */
#pragma once

#include "base/input.h"
#include "base/records.h"

/* ---- Columns ---- */

#define COLUMNS_MAX 32
#define COLUMN_NO_MATCH UINT8_MAX

struct columns {
    size_t count;
    char **names[COLUMNS_MAX];     /* each column's names, the preferred one first */
    size_t positions[COLUMNS_MAX]; /* from 1, where the mapping gave a number; otherwise 0 */
    bool has_positions;
    GHashTable *ranks; /* remembers columns_ranks() */
};

bool columns_init(struct columns *columns, const struct records_options *options,
                  ponder_error *err);
void columns_clear(struct columns *columns);

/* For each column, the place of `key` among its names, or COLUMN_NO_MATCH. Borrowed until the
 * next call. */
const uint8_t *columns_ranks(struct columns *columns, const char *key);

bool columns_know(struct columns *columns, const char *key);

/* ---- Parsers: each sets `*record` to a new object and `*line`, or `*record` to NULL at the end */

struct json_parser {
    bool in_list;
    GString *scratch;
};

bool json_parser_next(struct json_parser *parser, input *in, json_t **record, size_t *line,
                      ponder_error *err);

struct table_parser {
    char delimiter;
    GPtrArray *header; /* the name of each cell */
    GPtrArray *cells;
    size_t title_lines; /* rows with text that stand above the header */
};

/* Finds the delimiter and the header, and moves past the header. */
bool table_parser_start(struct table_parser *parser, input *in, struct columns *columns,
                        const struct records_options *options, ponder_error *err);

bool table_parser_next(struct table_parser *parser, input *in, json_t **record, size_t *line,
                       ponder_error *err);

/* Whether the window's first row names at least two of the columns. */
bool table_has_header(const input *in, struct columns *columns);

/* How much of a file is looked at to find its format and its header. */
#define RECORDS_HEAD_BYTES ((size_t)1 << 20)
