/* Filling a ponder_error. Every function accepts a NULL `err`. */
#pragma once

#include <glib.h>

#include "ponder.h"

/* Sets the error and returns false, so that a guard clause is one statement. The message is made
 * one line of printable UTF-8, whatever text it quotes. */
bool error_set(ponder_error *err, ponder_status status, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Puts "<prefix>: " before the message, and returns false. */
bool error_prefix(ponder_error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Hands on an error that was caught in a local variable, and returns false. */
bool error_copy(ponder_error *err, const ponder_error *caught);
