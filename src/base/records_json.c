/* Records in JSON: objects one after another, or in lists.
 *
 * Jansson parses one record at a time. This file only finds where each ends, so that a long list
 * streams, and puts quotes round numbers, so that 1.50 and 2^70 keep their digits.
 * Jansson takes strings a byte at a time, so a record's long ones go round it where they can. */
#include <string.h>

#include "base/records_formats.h"

#define BARE_CHARACTERS "0123456789+-.abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

#define LONG_STRING_BYTES 64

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

/* The text between two quotes, if it is valid JSON that means the same in C; otherwise NULL. */
static char *unescape_like_c(const char *open, const char *close)
{
    g_autofree char *escaped = g_strndup(open + 1, close - open - 1);
    for (const char *p = escaped; *p; p++)
        if ((guchar)*p < ' ' || (*p == '\\' && !strchr("\"\\bfnrt", *++p)))
            return NULL;
    return g_strcompress(escaped);
}

/* Copies the object that `text` starts with, and returns its length, or 0 if the text ends first.
 * It stops early where the object is plainly broken, so one bad line does not swallow the rest.
 * Long strings may move to `lifted`, unless that is NULL, each leaving its index as a number. */
static size_t copy_object(const char *text, GString *out, GPtrArray *lifted)
{
    g_string_truncate(out, 0);
    const char *p = text, *copied = text;
    char previous = ',';
    for (size_t depth = 0; *p;) {
        char c = *p;
        bool is_broken = c == '{' && !strchr(",:[", previous);
        if (c == '"') {
            const char *open = p;
            p = string_end(open);
            is_broken = *p == '\n';
            bool lifts = lifted && depth == 1 && previous == ':' && *p == '"' &&
                         p - open > LONG_STRING_BYTES;
            char *string = lifts ? unescape_like_c(open, p) : NULL;
            if (string) {
                g_string_append_len(out, copied, open - copied);
                g_string_append_printf(out, "%u ", lifted->len);
                g_ptr_array_add(lifted, string);
                copied = p + 1;
            }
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

/* The record's own numbers are in quotes, so any that it has are indexes. */
static void put_back(json_t *record, const GPtrArray *lifted)
{
    for (void *at = json_object_iter(record); at; at = json_object_iter_next(record, at)) {
        const json_t *index = json_object_iter_value(at);
        if (json_is_integer(index))
            json_object_iter_set_new(record, at,
                                     json_string_nocheck(lifted->pdata[json_integer_value(index)]));
    }
}

static bool read_object(struct json_parser *parser, input *in, json_t **record, ponder_error *err)
{
    const struct window *window = input_window(in);
    g_autoptr(GPtrArray) lifted = g_ptr_array_new_with_free_func(g_free);
    size_t length = 0;
    for (;;) {
        if (json_has_more_values(window->text, window->length, RECORD_MAX_VALUES))
            return input_fail(in, window->line, err,
                              "a record has more than %d values; use JSON Lines, a record a line",
                              RECORD_MAX_VALUES);
        g_ptr_array_set_size(lifted, 0);
        length = copy_object(window->text, parser->scratch, lifted);
        if (length > 0 || window->at_end)
            break;
        if (window->length > RECORD_MAX_BYTES)
            return input_fail(in, window->line, err,
                              "a record is longer than %zu MB; use JSON Lines, a record a line",
                              RECORD_MAX_BYTES >> 20);
        if (!input_fill(in, MIN(2 * window->length, RECORD_MAX_BYTES + 1), err))
            return false;
    }
    GString *copy = parser->scratch;
    json_error_t problem;
    *record = json_loadb(copy->str, copy->len, JSON_REJECT_DUPLICATES, &problem);
    if (!*record) {
        /* The message quotes the text, so it must be the user's own. */
        copy_object(window->text, copy, NULL);
        json_decref(json_loadb(copy->str, copy->len, JSON_REJECT_DUPLICATES, &problem));
        return fail_syntax(in, copy, &problem, err);
    }
    put_back(*record, lifted);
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
