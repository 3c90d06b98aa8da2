/* The lines of a reply in a file: a list of [end, state], with the state as little-endian 16-bit
 * floats in base64. */
#pragma once

#include "base/json.h"
#include "model/model.h"

json_t *lines_to_json(const struct reply *reply, size_t state_size);

/* Gives `reply`, which has no lines, those of the list. Fails, leaving it so, if they are not
 * lines of that size within `text_bytes`. */
bool lines_from_json(const json_t *list, size_t state_size, size_t text_bytes, struct reply *reply);
