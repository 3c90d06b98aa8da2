#include "base/json.h"

#include "base/error.h"

json_t *json_read_file(const char *path, ponder_status status, ponder_error *err)
{
    json_error_t problem;
    json_t *value = json_load_file(path, JSON_ALLOW_NUL, &problem);
    if (!value && problem.line < 0)
        error_set(err, status, "%s", problem.text);
    else if (!value)
        error_set(err, status, "%s, line %d: %s", path, problem.line, problem.text);
    return value;
}

const char *json_get_string(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

json_t *json_from_text(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : json_null();
}

void json_set_text(json_t *object, const char *key, const char *text)
{
    if (text)
        json_object_set_new(object, key, json_from_text(text));
}

bool json_has_more_values(const char *text, size_t length, size_t most)
{
    if (length <= most)
        return false;
    size_t values = 0, depth = 0;
    bool in_string = false;
    for (size_t i = 0; i < length && values <= most; i++) {
        char c = text[i];
        if (in_string || c == '"') {
            in_string ^= c == '"';
            i += c == '\\';
            continue;
        }
        bool opens = c == '{' || c == '[';
        depth += opens;
        values += opens || c == ',';
        if ((c == '}' || c == ']') && depth-- <= 1)
            break;
    }
    return values > most;
}

json_t *json_from_usage(const ponder_usage *usage)
{
    return json_pack("{sI sI sI sI sf}", "calls", (json_int_t)usage->calls, "prompt_tokens",
                     (json_int_t)usage->prompt_tokens, "cached_tokens",
                     (json_int_t)usage->cached_tokens, "completion_tokens",
                     (json_int_t)usage->completion_tokens, "seconds", usage->seconds);
}

ponder_usage json_to_usage(const json_t *usage)
{
    return (ponder_usage){
        .calls = json_integer_value(json_object_get(usage, "calls")),
        .prompt_tokens = json_integer_value(json_object_get(usage, "prompt_tokens")),
        .cached_tokens = json_integer_value(json_object_get(usage, "cached_tokens")),
        .completion_tokens = json_integer_value(json_object_get(usage, "completion_tokens")),
        .seconds = json_number_value(json_object_get(usage, "seconds")),
    };
}
