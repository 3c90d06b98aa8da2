/* Records in JSON: objects one after another, or in lists.
 *
 * Jansson parses one record at a time. This file only finds where each ends, so that a long list
 * streams, and puts quotes round numbers, so that 1.50 and 2^70 keep their digits. */
#include <string.h>

#include "base/records_formats.h"

#define BARE_CHARACTERS "0123456789+-.abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static bool is_number(const char *token, size_t length)
{
    char *end = NULL;
    if (!g_ascii_isdigit(token[*token == '-']) || strspn(token, "0123456789+-.eE") != length)
        return false;
    g_ascii_strtod(token, &end);
    return end == token + length;
}

static void append_bare(GString *out, const char *token, size_t length)
{
    /* Python writes a missing value in a data frame as NaN. */
    if (length == 3 && memcmp(token, "NaN", 3) == 0) {
        g_string_append(out, "null");
        return;
    }
    const char *digits = token + (*token == '-');
    bool is_infinity = token + length - digits == 8 && memcmp(digits, "Infinity", 8) == 0;
    const char *quote = is_infinity || is_number(token, length) ? "\"" : "";
    g_string_append(out, quote);
    g_string_append_len(out, token, length);
    g_string_append(out, quote);
}

/* The closing quote of the string at `p`, or else the line end or NUL that cuts it off. */
static const char *string_end(const char *p)
{
    for (p++;; p += 2) {
        p += strcspn(p, "\"\\\n");
        if (*p != '\\')
            return p;
        if (!p[1])
            return p + 1;
    }
}

/* Copies the object that `text` starts with, and returns its length, or 0 if the text ends first.
 * It stops early where the object is plainly broken, so one bad line does not swallow the rest. */
static size_t copy_object(const char *text, GString *out)
{
    g_string_truncate(out, 0);
    const char *p = text, *copied = text;
    char previous = ',';
    for (size_t depth = 0; *p;) {
        char c = *p;
        bool is_broken = c == '{' && !strchr(",:[", previous);
        if (c == '"') {
            p = string_end(p);
            is_broken = *p == '\n';
            p += *p == '"';
        } else if (g_ascii_isalnum(c) || c == '-') {
            size_t length = strspn(p, BARE_CHARACTERS);
            g_string_append_len(out, copied, p - copied);
            append_bare(out, p, length);
            copied = p += length;
        } else if (!is_broken) {
            depth += (c == '{' || c == '[') - (c == '}' || c == ']');
            p++;
        }
        if (depth == 0 || is_broken) {
            g_string_append_len(out, copied, p - copied);
            return p - text;
        }
        previous = g_ascii_isspace(c) ? previous : c;
    }
    g_string_append_len(out, copied, p - copied);
    return 0;
}

static bool fail_syntax(input *in, const GString *text, const json_error_t *problem,
                        ponder_error *err)
{
    size_t line = input_window(in)->line;
    if ((size_t)problem->position >= text->len &&
        json_error_code(problem) == json_error_premature_end_of_input)
        return input_fail(in, line, err, "the record that starts here is cut off or not closed");
    line += MAX(problem->line, 1) - 1;
    if (json_error_code(problem) == json_error_null_character)
        return input_fail(in, line, err, "a string holds \\u0000, which is not text");
    return input_fail(in, line, err, "this is not valid JSON: %s", problem->text);
}

static bool read_object(struct json_parser *parser, input *in, json_t **record, ponder_error *err)
{
    const struct window *window = input_window(in);
    size_t length = 0;
    for (;;) {
        if (json_has_more_values(window->text, window->length, RECORD_MAX_VALUES))
            return input_fail(in, window->line, err,
                              "a record has more than %d values; use JSON Lines, a record a line",
                              RECORD_MAX_VALUES);
        length = copy_object(window->text, parser->scratch);
        if (length > 0 || window->at_end)
            break;
        if (window->length > RECORD_MAX_BYTES)
            return input_fail(in, window->line, err,
                              "a record is longer than %zu MB; use JSON Lines, a record a line",
                              RECORD_MAX_BYTES >> 20);
        if (!input_fill(in, MIN(2 * window->length, RECORD_MAX_BYTES + 1), err))
            return false;
    }
    json_error_t problem;
    *record =
        json_loadb(parser->scratch->str, parser->scratch->len, JSON_REJECT_DUPLICATES, &problem);
    if (!*record)
        return fail_syntax(in, parser->scratch, &problem, err);
    input_consume(in, length);
    return true;
}

bool json_parser_next(struct json_parser *parser, input *in, json_t **record, size_t *line,
                      ponder_error *err)
{
    const struct window *window = input_window(in);
    for (*record = NULL;; input_consume(in, 1)) {
        if (!input_skip_spaces(in, err))
            return false;
        char c = *window->text;
        *line = window->line;
        if (c == '{')
            return read_object(parser, in, record, err);
        if (!c)
            return !parser->in_list ||
                   input_fail(in, *line, err, "the file ends before its list's ]");
        if (c == (parser->in_list ? ']' : '['))
            parser->in_list = !parser->in_list;
        else if (c != ',')
            return input_fail(in, *line, err, "a record must be a JSON object, not %.*s",
                              (int)MIN(strcspn(window->text, "\n"), 40), window->text);
    }
}
