/* Scope cleanup for the model, which both the front ends and the rooms below them hold. */
#pragma once

#include <glib.h>

#include "ponder.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ponder_model, ponder_model_close)
