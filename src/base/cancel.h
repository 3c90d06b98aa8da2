/* Cancellation and time limits. A NULL ponder_cancel never fires. */
#pragma once

#include <glib.h>

#include "ponder.h"

/* Blocking code looks at its ponder_cancel at least this often. */
#define CANCEL_POLL_MS 50

enum cancel_state { CANCEL_NONE, CANCEL_REQUESTED, CANCEL_TIMED_OUT };

/* Fires when `parent` does, or after `seconds` if that is positive. `parent` must outlive it. */
ponder_cancel *cancel_new_child(const ponder_cancel *parent, double seconds);

enum cancel_state cancel_state(const ponder_cancel *cancel);

/* Returns true if work may go on; otherwise fills `err` with PONDER_ERROR_CANCELLED. */
bool cancel_check(const ponder_cancel *cancel, ponder_error *err);

/* Waits for `seconds`, and fails as cancel_check() does if it fires first. */
bool cancel_sleep(const ponder_cancel *cancel, double seconds, ponder_error *err);

/* Seconds on a monotonic clock. */
double clock_seconds(void);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ponder_cancel, ponder_cancel_free)
