/* Scope cleanup for the results of the searches. */
#pragma once

#include <glib.h>

#include "ponder.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ponder_solve_result, ponder_solve_result_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ponder_ask_result, ponder_ask_result_free)
