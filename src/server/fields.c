#include "server/fields.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/error.h"

json_t *field_get(const json_t *object, const char *name)
{
    json_t *member = json_object_get(object, name);
    return json_is_null(member) ? NULL : member;
}

bool field_string(const json_t *object, const char *name, const char **value, ponder_error *err)
{
    const json_t *member = field_get(object, name);
    if (member && !json_is_string(member))
        return error_set(err, PONDER_ERROR_INPUT, "\"%s\" must be a string", name);
    if (member && strlen(json_string_value(member)) != json_string_length(member))
        return error_set(err, PONDER_ERROR_INPUT, "\"%s\" holds \\u0000", name);
    if (member)
        *value = json_string_value(member);
    return true;
}

bool field_bool(const json_t *object, const char *name, bool *value, ponder_error *err)
{
    const json_t *member = field_get(object, name);
    if (member && !json_is_boolean(member))
        return error_set(err, PONDER_ERROR_INPUT, "\"%s\" must be true or false", name);
    if (member)
        *value = json_is_true(member);
    return true;
}

bool field_number(const json_t *object, const char *name, double min, double max, double *value,
                  ponder_error *err)
{
    const json_t *member = field_get(object, name);
    if (!member)
        return true;
    double number = json_number_value(member);
    if (!json_is_number(member) || number < min || number > max)
        return error_set(err, PONDER_ERROR_INPUT, "\"%s\" must be a number from %.15g to %.15g",
                         name, min, max);
    *value = number;
    return true;
}

bool field_int64(const json_t *object, const char *name, int64_t min, int64_t max, int64_t *value,
                 ponder_error *err)
{
    const json_t *member = field_get(object, name);
    if (!member)
        return true;
    /* Some clients write 8 as 8.0. */
    double real = json_real_value(member);
    bool is_whole = json_is_real(member) && real == floor(real) && fabs(real) <= 0x1p53;
    int64_t number = is_whole ? (int64_t)real : json_integer_value(member);
    if (!(is_whole || json_is_integer(member)) || number < min || number > max)
        return error_set(err, PONDER_ERROR_INPUT,
                         "\"%s\" must be a whole number from %" PRId64 " to %" PRId64, name, min,
                         max);
    *value = number;
    return true;
}

bool field_int(const json_t *object, const char *name, int min, int max, int *value,
               ponder_error *err)
{
    int64_t wide = *value;
    bool ok = field_int64(object, name, min, max, &wide, err);
    *value = (int)wide;
    return ok;
}

const char *field_required(const json_t *object, const char *name, ponder_error *err)
{
    const char *value = NULL;
    if (field_string(object, name, &value, err) && !value)
        error_set(err, PONDER_ERROR_INPUT, "\"%s\" is missing", name);
    return value;
}
