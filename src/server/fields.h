/* Reading the members of a request. One that is absent or null leaves `*value` as it is; one of the
 * wrong type or out of range is an input error that names it. */
#pragma once

#include "base/json.h"

/* The member, or NULL if it is absent or null. */
json_t *field_get(const json_t *object, const char *name);

bool field_string(const json_t *object, const char *name, const char **value, ponder_error *err);
bool field_bool(const json_t *object, const char *name, bool *value, ponder_error *err);
bool field_number(const json_t *object, const char *name, double min, double max, double *value,
                  ponder_error *err);
bool field_int64(const json_t *object, const char *name, int64_t min, int64_t max, int64_t *value,
                 ponder_error *err);
bool field_int(const json_t *object, const char *name, int min, int max, int *value,
               ponder_error *err);

/* A string that must be there. */
const char *field_required(const json_t *object, const char *name, ponder_error *err);
