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

/* A string, or null for NULL. The text may come from a path, which need not be UTF-8. */
json_t *json_from_text(const char *text);

/* Sets `key` to that, unless `text` is NULL. */
void json_set_text(json_t *object, const char *key, const char *text);

/* Whether the list or object that `text` starts with, which may be cut off, holds more than about
 * `most` values at any depth. Ask before parsing: two bytes of text can take 200 of memory. */
bool json_has_more_values(const char *text, size_t length, size_t most);

json_t *json_from_usage(const ponder_usage *usage);

/* The reverse. A field that is missing counts as zero. */
ponder_usage json_to_usage(const json_t *usage);
