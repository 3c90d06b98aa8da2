/* Options that are chosen by name. */
#pragma once

#include "ponder.h"

/* Finds `name` among `names`, which end with NULL. A failure says that there is no such `what`,
 * and lists them. */
bool names_find(const char *const *names, const char *name, const char *what, size_t *index,
                ponder_error *err);
