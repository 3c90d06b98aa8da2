#include "base/trace_file.h"

#include <string.h>

#include "base/error.h"
#include "base/trace.h"

#define MAX_BYTES ((size_t)TRACE_FILE_MAX_MIB << 20)
#define MAX_VALUES 2000000
#define FIRST_WINDOW_BYTES ((size_t)1 << 16)

/* ---- The shape of a trace ---- */

struct field {
    const char *name;
    bool (*fits)(const json_t *value);
    bool required;
};

/* The first of `fields` that is missing or has the wrong type, or NULL. Fields that are not listed
 * may be anything. */
static const char *first_misfit(const json_t *object, const struct field *fields)
{
    for (; fields->name; fields++) {
        const json_t *value = json_object_get(object, fields->name);
        if (value ? !fields->fits(value) : fields->required)
            return fields->name;
    }
    return NULL;
}

static bool is_list_of(const json_t *list, bool (*fits)(const json_t *))
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!fits(json_array_get(list, i)))
            return false;
    return json_is_array(list);
}

static bool is_text(const json_t *value)
{
    return json_is_string(value);
}

static bool is_number(const json_t *value)
{
    return json_is_number(value);
}

static bool is_flag(const json_t *value)
{
    return json_is_boolean(value);
}

static bool is_usage(const json_t *value)
{
    static const struct field FIELDS[] = {
        {"calls", is_number, true},         {"prompt_tokens", is_number, true},
        {"cached_tokens", is_number, true}, {"completion_tokens", is_number, true},
        {"seconds", is_number, true},       {0},
    };
    return !first_misfit(value, FIELDS);
}

static bool is_source(const json_t *value)
{
    static const struct field FIELDS[] = {
        {"id", is_text, true}, {"title", is_text, true}, {"quote", is_text, true}, {0}};
    return !first_misfit(value, FIELDS);
}

static bool are_texts(const json_t *value)
{
    return is_list_of(value, is_text);
}

static bool are_numbers(const json_t *value)
{
    return is_list_of(value, is_number);
}

static bool are_sources(const json_t *value)
{
    return is_list_of(value, is_source);
}

static bool has_members(const json_t *value)
{
    return json_array_size(value) > 0;
}

static const char *trace_misfit(const json_t *trace)
{
    static const struct field FIELDS[] = {
        {"search", is_text, true},       {"method", is_text, true},    {"model", is_text, true},
        {"seed", is_text, true},         {"stop", is_text, false},     {"usage", is_usage, false},
        {"sources", are_sources, false}, {"steps", has_members, true}, {0},
    };
    return first_misfit(trace, FIELDS);
}

static bool is_index(const json_t *value, size_t first, size_t end)
{
    json_int_t index = json_is_integer(value) ? json_integer_value(value) : -1;
    return index >= (json_int_t)first && index < (json_int_t)end;
}

/* A parent that comes before its child rules out a loop. */
static const char *step_misfit(const json_t *step, size_t index)
{
    if (!is_index(json_object_get(step, "id"), index, index + 1))
        return "id";
    const json_t *parent = json_object_get(step, "parent");
    bool root = index == 0;
    if (root ? !json_is_null(parent) : !is_index(parent, 0, index))
        return "parent";
    if (root != (g_strcmp0(json_get_string(step, "kind"), "task") == 0))
        return "kind";

    bool graded = json_object_get(step, "rewards") != NULL;
    const struct field fields[] = {
        {"kind", is_text, true},
        {"state", is_text, true},
        {"chosen", is_flag, true},
        {"text", is_text, root},
        {"answer", is_text, false},
        {"critique", is_text, false},
        {"tool", is_text, false},
        {"param", is_text, false},
        {"result", is_text, false},
        {"entries", are_texts, false},
        {"usage", is_usage, false},
        {"rewards", are_numbers, false},
        {"q", is_number, graded},
        {"q_backed_up", is_number, graded},
        {0},
    };
    return first_misfit(step, fields);
}

bool trace_check(const json_t *trace, const char *name, ponder_error *err)
{
    if (g_strcmp0(json_get_string(trace, "format"), TRACE_FORMAT) != 0)
        return error_set(err, PONDER_ERROR_INPUT, "%s is not a trace; " HOW_TO_GET_A_TRACE, name);
    json_int_t version = json_integer_value(json_object_get(trace, "version"));
    if (version > TRACE_VERSION)
        return error_set(err, PONDER_ERROR_INPUT,
                         "%s is a trace of version %" JSON_INTEGER_FORMAT
                         ", and this ponder reads up to %d; upgrade ponder",
                         name, version, TRACE_VERSION);
    const char *field = version < 1 ? "version" : trace_misfit(trace);
    if (field)
        return error_set(err, PONDER_ERROR_INPUT, "%s is damaged: \"%s\" is missing or wrong", name,
                         field);

    const json_t *steps = json_object_get(trace, "steps");
    for (size_t i = 0; i < json_array_size(steps); i++) {
        field = step_misfit(json_array_get(steps, i), i);
        if (field)
            return error_set(err, PONDER_ERROR_INPUT,
                             "%s is damaged: \"%s\" of step %zu is missing or wrong", name, field,
                             i);
    }
    return true;
}

/* ---- The file ---- */

bool trace_file_seek(input *in, bool *found, ponder_error *err)
{
    if (!input_skip_spaces(in, err))
        return false;
    *found = input_window(in)->length > 0;
    return true;
}

static void fail_to_parse(const input *in, const json_error_t *problem, ponder_error *err)
{
    const struct window *window = input_window(in);
    size_t line = window->line + (size_t)MAX(problem->line, 1) - 1;
    if ((size_t)problem->position >= MAX_BYTES)
        error_set(err, PONDER_ERROR_INPUT, "%s is over the limit of %d MiB for a trace",
                  input_name(in), TRACE_FILE_MAX_MIB);
    else if (window->line > 1 || strstr(window->text, "\"" TRACE_FORMAT "\""))
        input_fail(in, line, err, "the trace is damaged: %s", problem->text);
    else
        error_set(err, PONDER_ERROR_INPUT, "%s is not a trace; " HOW_TO_GET_A_TRACE,
                  input_name(in));
}

json_t *trace_file_read(input *in, ponder_error *err)
{
    const struct window *window = input_window(in);
    for (size_t wanted = FIRST_WINDOW_BYTES; input_fill(in, wanted, err);
         wanted = 2 * window->length) {
        if (json_has_more_values(window->text, window->length, MAX_VALUES)) {
            error_set(err, PONDER_ERROR_INPUT, "%s is over the limit of %d values for a trace",
                      input_name(in), MAX_VALUES);
            break;
        }
        json_error_t problem;
        json_t *value = json_loadb(window->text, MIN(window->length, MAX_BYTES),
                                   JSON_ALLOW_NUL | JSON_DISABLE_EOF_CHECK, &problem);
        if (value) {
            input_consume(in, (size_t)problem.position);
            return value;
        }
        bool may_be_cut = strchr("{[", *window->text) && (size_t)problem.position == window->length;
        if (!may_be_cut || window->at_end || window->length >= MAX_BYTES) {
            fail_to_parse(in, &problem, err);
            break;
        }
    }
    return NULL;
}

json_t *trace_file_unwrap(json_t *record)
{
    json_t *inner = json_object_get(record, "trace");
    return inner ? inner : record;
}
