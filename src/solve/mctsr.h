/* The arithmetic of MCTSr (Zhang et al., arXiv 2406.07394), on the steps of a trace. A node is a
 * step that holds a whole solution; the nodes under the task are the roots. */
#pragma once

#include "base/trace.h"

#define REWARD_MAX 100

/* Reads the score at the start of `text` as a reward. Fails if there is none from -100 to 100, or
 * if the text was `cut_off` where more digits could have followed. */
bool mctsr_read_reward(const char *text, bool cut_off, double *reward);

/* Adds a reward to a node, and brings its Q and the Q' of all its ancestors up to date. */
void mctsr_add_reward(struct step *node, double reward);

/* UCT's bonus for a node that has been visited less than its parent. */
double mctsr_bonus(double parent_visits, double visits, double exploration);

/* With the paper's constant. */
double mctsr_uct(const struct step *node);

bool mctsr_is_closed(const struct step *node);

/* The open node with the highest UCT; of equals, the oldest. A leaf is always open. */
struct step *mctsr_select(const ponder_trace *trace);
