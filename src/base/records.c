#include "base/records.h"

#include <string.h>

#include "base/error.h"
#include "base/records_formats.h"

struct records {
    struct records_options options;
    input *in;
    bool owns_input; /* and so reads all its members */
    enum { BETWEEN_MEMBERS, IN_JSON, IN_TABLE, ENDED } state;
    ponder_error failure;
    struct columns columns;
    struct json_parser json;
    struct table_parser table;

    json_t *unwrapped; /* the records inside a wrapping object */
    size_t next_unwrapped;

    json_t *record;
    size_t line;
    json_t *values[COLUMNS_MAX];
};

static records *records_new(input *in, const struct records_options *options, ponder_error *err)
{
    g_autoptr(records) reader = g_new0(records, 1);
    reader->options = *options;
    reader->in = in;
    reader->json.scratch = g_string_new(NULL);
    reader->table.header = g_ptr_array_new_with_free_func(g_free);
    reader->table.cells = g_ptr_array_new_with_free_func(g_free);
    return columns_init(&reader->columns, options, err) ? g_steal_pointer(&reader) : NULL;
}

static bool starts_as_json(const char *text)
{
    text += strspn(text, "[ \t\n");
    if (*text != '{')
        return false;
    return text[1 + strspn(text + 1, " \t\n")] == '"';
}

static bool start_member(records *reader, ponder_error *err)
{
    static const char *const json[] = {"json", "jsonl", "ndjson", NULL};
    static const char *const sheets[] = {"xlsx", "xls", "ods", "numbers", "parquet", NULL};
    const char *extension = input_extension(reader->in);
    if (g_strv_contains(sheets, extension))
        return error_set(err, PONDER_ERROR_INPUT, "%s cannot be read as it is; save it as CSV",
                         input_name(reader->in));
    if (!input_fill(reader->in, RECORDS_HEAD_BYTES, err))
        return false;
    if (g_strv_contains(json, extension) || starts_as_json(input_window(reader->in)->text)) {
        reader->state = IN_JSON;
        return true;
    }
    reader->state = IN_TABLE;
    return table_parser_start(&reader->table, reader->in, &reader->columns, &reader->options, err);
}

records *records_open(const char *path, const struct records_options *options, ponder_error *err)
{
    struct input_options input_options = {
        .encoding = options->encoding, .progress = options->progress, .cancel = options->cancel};
    g_autoptr(input) in = input_open(path, &input_options, err);
    records *reader = in ? records_new(in, options, err) : NULL;
    if (reader)
        reader->owns_input = g_steal_pointer(&in) != NULL;
    return reader;
}

records *records_open_member(input *in, const struct records_options *options, ponder_error *err)
{
    g_autoptr(records) reader = records_new(in, options, err);
    return reader && start_member(reader, err) ? g_steal_pointer(&reader) : NULL;
}

bool records_detect(input *in, const struct records_options *options, bool *found,
                    ponder_error *err)
{
    g_autoptr(records) reader = records_new(in, options, err);
    if (!reader || !input_fill(in, RECORDS_HEAD_BYTES, err))
        return false;
    *found = starts_as_json(input_window(in)->text) || table_has_header(in, &reader->columns);
    return true;
}

static bool is_list_of_objects(const json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!json_is_object(json_array_get(value, i)))
            return false;
    return json_array_size(value) > 0;
}

static size_t count_known(records *reader, json_t *object)
{
    size_t known = 0;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        known += !is_list_of_objects(json_object_iter_value(at)) &&
                 columns_know(&reader->columns, json_object_iter_key(at));
    return known;
}

/* The records that `object` only wraps, or NULL if it is a record itself. Beside a list, a name
 * such as "title" may belong to the whole file, so the list wins if its items name more columns. */
static json_t *unwrap(records *reader, json_t *object)
{
    const char *key = NULL;
    json_t *value = NULL, *list = NULL;
    size_t lists = 0, objects = 0, known_lists = 0;
    json_object_foreach (object, key, value) {
        bool is_list = is_list_of_objects(value);
        if (is_list)
            list = value, lists++;
        known_lists += is_list && columns_know(&reader->columns, key);
        objects += json_is_object(value);
    }
    if (lists == 1 && known_lists == 0) {
        size_t known = count_known(reader, object);
        bool wraps = known == 0 || (known == 1 && count_known(reader, json_array_get(list, 0)) > 1);
        return wraps ? json_incref(list) : NULL;
    }
    if (objects == 0 || objects != json_object_size(object) || count_known(reader, object) > 0)
        return NULL;

    json_t *inner = json_array();
    json_object_foreach (object, key, value) {
        if (!json_object_get(value, "id"))
            json_object_set_new(value, "id", json_string(key));
        json_array_append(inner, value);
    }
    return inner;
}

static bool read_json(records *reader, ponder_error *err)
{
    if (reader->next_unwrapped == json_array_size(reader->unwrapped)) {
        g_clear_pointer(&reader->unwrapped, json_decref);
        reader->next_unwrapped = 0;
        if (!json_parser_next(&reader->json, reader->in, &reader->record, &reader->line, err))
            return false;
        if (!reader->record || !(reader->unwrapped = unwrap(reader, reader->record)))
            return true;
        json_decref(reader->record);
    }
    reader->record = json_incref(json_array_get(reader->unwrapped, reader->next_unwrapped++));
    return true;
}

static bool step(records *reader, ponder_error *err)
{
    if (reader->state == BETWEEN_MEMBERS) {
        bool found = false;
        if (reader->owns_input && !input_next(reader->in, &found, err))
            return false;
        reader->state = ENDED;
        return !found || start_member(reader, err);
    }
    bool ok = reader->state == IN_JSON ? read_json(reader, err)
                                       : table_parser_next(&reader->table, reader->in,
                                                           &reader->record, &reader->line, err);
    if (!reader->record)
        reader->state = BETWEEN_MEMBERS;
    return ok;
}

static void find_values(records *reader)
{
    uint8_t best[COLUMNS_MAX];
    memset(best, COLUMN_NO_MATCH, sizeof best);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (reader->record, key, value) {
        const uint8_t *ranks = columns_ranks(&reader->columns, key);
        for (size_t i = 0; i < reader->columns.count; i++)
            if (ranks[i] < best[i] && !json_is_null(value))
                best[i] = ranks[i], reader->values[i] = value;
    }
}

bool records_next(records *reader)
{
    g_clear_pointer(&reader->record, json_decref);
    memset(reader->values, 0, sizeof reader->values);
    while (!reader->record && reader->state != ENDED)
        if (!step(reader, &reader->failure))
            reader->state = ENDED;
    if (reader->record)
        find_values(reader);
    return reader->record != NULL;
}

bool records_finish(const records *reader, ponder_error *err)
{
    return reader->failure.status == PONDER_OK || error_copy(err, &reader->failure);
}

json_t *records_object(const records *reader)
{
    return reader->record;
}

json_t *records_value(const records *reader, size_t column)
{
    return reader->values[column];
}

const char *records_text(const records *reader, size_t column)
{
    const json_t *value = reader->values[column];
    if (json_is_boolean(value))
        return json_is_true(value) ? "true" : "false";
    return json_string_value(value);
}

bool records_has_column(records *reader, size_t column)
{
    json_t *record = reader->record;
    for (void *at = json_object_iter(record); at; at = json_object_iter_next(record, at))
        if (columns_ranks(&reader->columns, json_object_iter_key(at))[column] != COLUMN_NO_MATCH)
            return true;
    for (size_t i = 0; reader->state == IN_TABLE && i < reader->table.header->len; i++)
        if (columns_ranks(&reader->columns, reader->table.header->pdata[i])[column] !=
            COLUMN_NO_MATCH)
            return true;
    return false;
}

size_t records_title_lines(const records *reader)
{
    return reader->table.title_lines;
}

size_t records_line(const records *reader)
{
    return reader->line;
}

bool records_fail(const records *reader, ponder_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    if (json_array_size(reader->unwrapped) > 1)
        return input_fail(reader->in, reader->line, err, "record %zu: %s", reader->next_unwrapped,
                          message);
    return input_fail(reader->in, reader->line, err, "%s", message);
}

void records_close(records *reader)
{
    if (!reader)
        return;
    if (reader->owns_input)
        input_close(reader->in);
    columns_clear(&reader->columns);
    g_string_free(reader->json.scratch, TRUE);
    g_ptr_array_unref(reader->table.header);
    g_ptr_array_unref(reader->table.cells);
    json_decref(reader->unwrapped);
    json_decref(reader->record);
    g_free(reader);
}
