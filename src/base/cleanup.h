/* Scope cleanup for the model and its verifier, which both the front ends and the rooms below them
 * hold. */
#pragma once

#include <glib.h>

#include "ponder.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ponder_model, ponder_model_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ponder_verifier, ponder_verifier_free)
