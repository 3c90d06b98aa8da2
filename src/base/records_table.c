/* Records in CSV and TSV.
 *
 * People's tables mix RFC 4180 quoting with bare quotes, as in `5" disks` or `"Low" means...`.
 * libcsv either rejects those or runs on into the next rows, so cells are split here: a cell is
 * quoted only if its closing quote also ends it. */
#include <string.h>

#include "base/records_formats.h"

#define DELIMITERS "\t,;|"
/* How far down a header is looked for. */
#define HEAD_ROWS 30

enum split { SPLIT_DONE, SPLIT_NEEDS_MORE, SPLIT_OPEN_QUOTE, SPLIT_BAD_QUOTE, SPLIT_TOO_WIDE };

static void add_cell(GPtrArray *cells, char *cell)
{
    char *start = cell, *end = cell + strlen(cell);
    while (start < end && g_unichar_isspace(g_utf8_get_char(start)))
        start = g_utf8_next_char(start);
    while (start < end && g_unichar_isspace(g_utf8_get_char(g_utf8_prev_char(end))))
        end = g_utf8_prev_char(end);
    *end = '\0';
    g_ptr_array_add(cells, memmove(cell, start, end - start + 1));
}

/* The first quote after `open` that is not doubled, or NULL. */
static const char *closing_quote(const char *open)
{
    const char *quote = strchr(open + 1, '"');
    while (quote && quote[1] == '"')
        quote = strchr(quote + 2, '"');
    return quote;
}

static char *unquote(const char *open, const char *close)
{
    char *cell = g_malloc(close - open), *out = cell;
    for (const char *p = open + 1; p < close; p += *p == '"' ? 2 : 1)
        *out++ = *p;
    *out = '\0';
    return cell;
}

/* Splits the row at `*cursor` and, if it is done, moves the cursor to the next row. */
static enum split split_row(const char **cursor, bool at_end, char delimiter, GPtrArray *cells)
{
    const char stops[] = {delimiter, '\n', '\0'};
    g_ptr_array_set_size(cells, 0);
    for (const char *p = *cursor; cells->len < RECORD_MAX_CELLS; p++) {
        p += strspn(p, " ");
        const char *close = *p == '"' ? closing_quote(p) : NULL;
        const char *after = close ? close + 1 + strspn(close + 1, " ") : NULL;
        size_t bare_length = strcspn(p, stops);
        if (*p == '"' && !close && !at_end)
            return SPLIT_OPEN_QUOTE;
        if (close && strchr(stops, *after)) {
            add_cell(cells, unquote(p, close));
            p = after;
        } else if (*p == '"' && !memchr(p + 1, '"', bare_length - 1)) {
            return SPLIT_BAD_QUOTE;
        } else {
            add_cell(cells, g_strndup(p, bare_length));
            p += bare_length;
        }
        if (!*p && !at_end)
            return SPLIT_NEEDS_MORE;
        if (*p != delimiter) {
            *cursor = p + (*p == '\n');
            return SPLIT_DONE;
        }
    }
    return SPLIT_TOO_WIDE;
}

static const char *cell_at(const GPtrArray *cells, size_t index)
{
    return index < cells->len ? cells->pdata[index] : "";
}

static size_t count_filled(const GPtrArray *cells)
{
    size_t count = 0;
    for (size_t i = 0; i < cells->len; i++)
        count += *cell_at(cells, i) != '\0';
    return count;
}

/* Splits the next row that is not empty. At the end there are no cells. */
static bool read_row(struct table_parser *parser, input *in, size_t *line, ponder_error *err)
{
    const struct window *window = input_window(in);
    while (window->length > 0 || !window->at_end) {
        const char *cursor = window->text;
        enum split result = split_row(&cursor, window->at_end, parser->delimiter, parser->cells);
        *line = window->line;
        bool is_too_long = result != SPLIT_DONE && window->length > RECORD_MAX_BYTES;
        if (result == SPLIT_TOO_WIDE)
            return input_fail(in, *line, err, "a row has more than %d cells", RECORD_MAX_CELLS);
        if (result == SPLIT_NEEDS_MORE && is_too_long)
            return input_fail(in, *line, err, "a row is longer than %zu MB",
                              RECORD_MAX_BYTES >> 20);
        if (result == SPLIT_BAD_QUOTE || is_too_long)
            return input_fail(in, *line, err,
                              "cell %u opens a quote that is not closed where the cell ends; "
                              "inside quotes, write a quote as \"\"",
                              parser->cells->len + 1);
        input_consume(in, cursor - window->text);
        if (result == SPLIT_DONE && count_filled(parser->cells) > 0)
            return true;
        if (result != SPLIT_DONE &&
            !input_fill(in, MIN(2 * window->length, RECORD_MAX_BYTES) + 1, err))
            return false;
    }
    g_ptr_array_set_size(parser->cells, 0);
    return true;
}

/* ---- Finding the header ---- */

/* How the head of the file reads with one delimiter. Only rows that are not empty count. */
struct layout {
    char delimiter;
    size_t known;      /* most columns that one row names */
    size_t header_row; /* the first row that names so many, from 0 */
    size_t width;      /* of the first row */
    bool is_even;      /* every row has that width */
};

static size_t count_known(const GPtrArray *cells, struct columns *columns)
{
    size_t count = 0;
    for (size_t i = 0; i < cells->len; i++)
        count += strlen(cell_at(cells, i)) < 100 && columns_know(columns, cell_at(cells, i));
    return count;
}

static struct layout survey(const struct window *window, char delimiter, struct columns *columns)
{
    struct layout layout = {.delimiter = delimiter, .is_even = true};
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    const char *cursor = window->text;
    bool only_titles_above = true;
    for (size_t row = 0; row < HEAD_ROWS && *cursor;) {
        if (split_row(&cursor, window->at_end, delimiter, cells) != SPLIT_DONE)
            break;
        size_t filled = count_filled(cells);
        if (filled == 0)
            continue;
        /* One known name may be chance, such as the answer "A": it cannot pass over data. */
        size_t known = count_known(cells, columns);
        if (known > layout.known && layout.known < 2 && (known >= 2 || only_titles_above))
            layout.known = known, layout.header_row = row;
        layout.width = row == 0 ? cells->len : layout.width;
        layout.is_even &= cells->len == layout.width;
        only_titles_above &= filled == 1;
        row++;
    }
    return layout;
}

static bool is_better(const struct layout *a, const struct layout *b)
{
    if (a->known != b->known)
        return a->known > b->known;
    if ((a->width > 1) != (b->width > 1))
        return a->width > 1;
    return a->is_even && !b->is_even;
}

static struct layout best_layout(const input *in, struct columns *columns)
{
    struct layout best = survey(input_window(in), DELIMITERS[0], columns);
    for (const char *delimiter = &DELIMITERS[1]; *delimiter; delimiter++) {
        struct layout layout = survey(input_window(in), *delimiter, columns);
        if (is_better(&layout, &best))
            best = layout;
    }
    return best;
}

bool table_has_header(const input *in, struct columns *columns)
{
    struct layout layout = best_layout(in, columns);
    return layout.known >= 2 && layout.header_row == 0 && layout.is_even;
}

/* Whether a cell could be the name of a column: a few words, with no sentence's punctuation. */
static bool may_be_name(const char *cell)
{
    size_t width = 0, spaces = 0;
    for (const char *p = cell; *p; p = g_utf8_next_char(p)) {
        gunichar c = g_utf8_get_char(p);
        if (!g_unichar_isalpha(c) && (p == cell || !(g_ascii_isdigit(*p) || strchr(" _-()", *p))))
            return false;
        width += g_unichar_iswide(c) ? 4 : 1;
        spaces += c == ' ';
    }
    return width <= 30 && spaces <= 2;
}

static bool may_be_header(const GPtrArray *cells)
{
    for (size_t i = 0; i < cells->len; i++)
        if (!may_be_name(cell_at(cells, i)))
            return false;
    return true;
}

static bool fail_header(input *in, const struct columns *columns,
                        const struct records_options *options, ponder_error *err)
{
    const struct window *window = input_window(in);
    size_t blank = strspn(window->text, "\n");
    const char *first = columns->count > 0 ? columns->names[0][0] : "";
    const char *second = columns->count > 1 ? columns->names[1][0] : "";
    g_autofree char *advice = g_strdup_printf(
        ", or use --columns %s=NAME,%s=NAME (numbers from 1 if there is no header)", first, second);
    return input_fail(in, window->line + blank, err,
                      "no header names a known column in \"%.*s\"; add one with names such as %s "
                      "and %s%s",
                      (int)MIN(strcspn(window->text + blank, "\n"), 60), window->text + blank,
                      first, second, options->mapping ? advice : "");
}

static bool name_by_position(struct table_parser *parser, input *in, const struct layout *layout,
                             const struct columns *columns, const struct records_options *options,
                             ponder_error *err)
{
    const char *cursor = input_window(in)->text;
    cursor += strspn(cursor, "\n");
    split_row(&cursor, true, parser->delimiter, parser->cells);
    if (!columns->has_positions &&
        (layout->width != options->headerless_columns || may_be_header(parser->cells)))
        return fail_header(in, columns, options, err);

    for (size_t cell = 0; cell < layout->width; cell++) {
        size_t i = columns->has_positions ? 0 : cell;
        while (columns->has_positions && i < columns->count && columns->positions[i] != cell + 1)
            i++;
        g_ptr_array_add(parser->header, i < columns->count
                                            ? g_strdup(columns->names[i][0])
                                            : g_strdup_printf("column %zu", cell + 1));
    }
    return true;
}

static bool check_names_differ(const GPtrArray *header, input *in, size_t line,
                               struct columns *columns, ponder_error *err)
{
    for (size_t column = 0; column < columns->count; column++) {
        bool taken[COLUMN_NO_MATCH + 1] = {0};
        for (size_t i = 0; i < header->len; i++) {
            uint8_t rank = columns_ranks(columns, cell_at(header, i))[column];
            if (rank != COLUMN_NO_MATCH && taken[rank])
                return input_fail(in, line, err, "two columns are called \"%s\"; rename one",
                                  cell_at(header, i));
            taken[rank] = true;
        }
    }
    return true;
}

bool table_parser_start(struct table_parser *parser, input *in, struct columns *columns,
                        const struct records_options *options, ponder_error *err)
{
    struct layout layout = best_layout(in, columns);
    parser->delimiter = layout.delimiter;
    parser->title_lines = 0;
    g_ptr_array_set_size(parser->header, 0);
    const char *text = input_window(in)->text;
    if (text[strspn(text, DELIMITERS " \n")] == '\0' && input_window(in)->at_end) {
        input_consume(in, input_window(in)->length);
        return true;
    }
    if (layout.known == 0 || columns->has_positions)
        return name_by_position(parser, in, &layout, columns, options, err);

    size_t line = 0;
    parser->title_lines = layout.header_row;
    for (size_t row = 0; row <= layout.header_row; row++)
        if (!read_row(parser, in, &line, err))
            return false;
    for (size_t i = 0; i < parser->cells->len; i++)
        g_ptr_array_add(parser->header, g_strdup(cell_at(parser->cells, i)));
    return check_names_differ(parser->header, in, line, columns, err);
}

/* ---- Rows ---- */

/* Files that were joined, and printed reports, repeat their header. */
static bool repeats_header(const struct table_parser *parser)
{
    for (size_t i = 0; i < MAX(parser->cells->len, parser->header->len); i++)
        if (strcmp(cell_at(parser->cells, i), cell_at(parser->header, i)) != 0)
            return false;
    return true;
}

bool table_parser_next(struct table_parser *parser, input *in, json_t **record, size_t *line,
                       ponder_error *err)
{
    *record = NULL;
    do {
        if (!read_row(parser, in, line, err))
            return false;
        if (parser->cells->len == 0)
            return true;
    } while (repeats_header(parser));

    /* A column without a name may stand first, as a data frame's index does, but not last. */
    size_t width = parser->header->len;
    while (width > 0 && !*cell_at(parser->header, width - 1))
        width--;
    for (size_t i = width; i < parser->cells->len; i++)
        if (*cell_at(parser->cells, i))
            return input_fail(in, *line, err,
                              "this row has %zu cells but the table has %zu columns; put quotes "
                              "round text that holds a %s",
                              i + 1, width,
                              parser->delimiter == '\t' ? "tab" : (char[]){parser->delimiter, 0});

    *record = json_object();
    for (size_t i = 0; i < MIN(width, parser->cells->len); i++)
        json_object_set_new_nocheck(*record, cell_at(parser->header, i),
                                    json_string_nocheck(cell_at(parser->cells, i)));
    return true;
}
