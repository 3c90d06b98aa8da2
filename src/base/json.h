/* Jansson with scope cleanup, and the JSON of values that several rooms share. */
#pragma once

#include <glib.h>
#include <jansson.h>

#include "ponder.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Parses a whole file. A failure has the given status and names the file and the line. */
json_t *json_read_file(const char *path, ponder_status status, ponder_error *err);

/* The string under `key`, or NULL if there is none. */
const char *json_get_string(const json_t *object, const char *key);

/* Sets `key` unless `text` is NULL. The text may come from a path, which need not be UTF-8. */
void json_set_text(json_t *object, const char *key, const char *text);

json_t *json_from_usage(const ponder_usage *usage);

/* The reverse. A field that is missing counts as zero. */
ponder_usage json_to_usage(const json_t *usage);
