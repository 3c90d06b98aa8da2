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

void json_set_text(json_t *object, const char *key, const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    if (valid)
        json_object_set_new(object, key, json_string(valid));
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
