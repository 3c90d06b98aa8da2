#include "server/page_trace.h"

#include <string.h>

#include "base/error.h"
#include "base/trace.h"

#define MAX_BYTES ((size_t)PAGE_TRACE_MAX_MIB << 20)
#define HOW_TO_GET_ONE "`ponder solve` and `ponder ask` write one with --trace FILE"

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

static bool check_trace(const json_t *trace, const char *name, ponder_error *err)
{
    if (g_strcmp0(json_get_string(trace, "format"), TRACE_FORMAT) != 0)
        return error_set(err, PONDER_ERROR_INPUT, "%s is not a trace; " HOW_TO_GET_ONE, name);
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
    if (json_array_size(steps) > PAGE_TRACE_MAX_STEPS)
        return error_set(err, PONDER_ERROR_INPUT, "%s has %zu steps, and the page shows at most %d",
                         name, json_array_size(steps), PAGE_TRACE_MAX_STEPS);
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

static bool read_text(input *in, ponder_error *err)
{
    bool found = false;
    if (!input_next(in, &found, err) || (found && !input_fill(in, MAX_BYTES + 1, err)))
        return false;
    if (!found || input_window(in)->length == 0)
        return error_set(err, PONDER_ERROR_INPUT, "%s is empty; " HOW_TO_GET_ONE, input_name(in));
    if (input_window(in)->length > MAX_BYTES)
        return error_set(err, PONDER_ERROR_INPUT, "%s is over the limit of %d MiB for a trace",
                         input_name(in), PAGE_TRACE_MAX_MIB);
    return true;
}

/* Parses the first value of the text, and says whether another follows. */
static json_t *parse_first(const input *in, bool *more, ponder_error *err)
{
    const struct window *window = input_window(in);
    json_error_t problem;
    json_t *value =
        json_loadb(window->text, window->length, JSON_ALLOW_NUL | JSON_DISABLE_EOF_CHECK, &problem);
    if (value) {
        const char *rest = window->text + problem.position;
        *more = rest[strspn(rest, " \t\n")] != '\0';
    } else if (strstr(window->text, "\"" TRACE_FORMAT "\"")) {
        input_fail(in, (size_t)problem.line, err, "the trace is damaged: %s", problem.text);
    } else {
        error_set(err, PONDER_ERROR_INPUT, "%s is not a trace; " HOW_TO_GET_ONE, input_name(in));
    }
    return value;
}

json_t *page_trace_read(input *in, ponder_error *err)
{
    bool more = false;
    g_autoptr(json_t) value = read_text(in, err) ? parse_first(in, &more, err) : NULL;
    if (!value)
        return NULL;
    g_autofree char *name = g_strdup(input_name(in));
    if (!more && !input_next(in, &more, err))
        return NULL;
    if (more) {
        error_set(err, PONDER_ERROR_INPUT,
                  "%s holds more than one record, and a page shows one trace; pick a line, as in "
                  "`sed -n 2p FILE | ponder view - --out PAGE.html`",
                  name);
        return NULL;
    }
    json_t *inner = json_object_get(value, "trace");
    json_t *trace = inner ? inner : value;
    return check_trace(trace, name, err) ? json_incref(trace) : NULL;
}
