/* A search takes one task and no conversation, so the last message must be made to stand on its
 * own. `earlier` is the ponder_message before it; with no user's turn among them it is unchanged.
 */
#pragma once

#include <glib.h>

#include "ponder.h"

/* Puts the earlier problems before it word for word: a small model that restated them would get
 * their numbers wrong. */
char *follow_up_problem(const GArray *earlier, const char *problem);

/* Has the model restate it, since words from other questions would mislead the look-ups. Adds the
 * cost to `usage`, and returns NULL if the model fails. */
char *follow_up_question(ponder_model *model, const GArray *earlier, const char *question,
                         const ponder_cancel *cancel, ponder_usage *usage, ponder_error *err);
