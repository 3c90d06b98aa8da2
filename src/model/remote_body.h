/* From the bytes that a server sent to the JSON that it meant. */
#pragma once

#include "base/http.h"
#include "base/json.h"

/* Returns NULL if the body is not JSON. A stream of events, which some servers send though nobody
 * asked for one, is joined into the completion that it spells, or is the error that it ends in. */
json_t *remote_parse_body(const http_response *response);

/* The error in a reply, in any of the places where servers put it, or NULL. */
const json_t *remote_find_error(const json_t *reply);
