/* Shows a search on standard error as it runs: a tree that is redrawn in place on a terminal, and
 * a line for each finished step elsewhere. */
#pragma once

#include "cli/cli.h"

typedef struct live_tree live_tree;

/* Under --quiet it shows nothing. */
live_tree *live_tree_new(const struct cli *cli, double timeout_seconds);

ponder_listener live_tree_listener(live_tree *tree);

/* Takes the tree of an unfinished search off the terminal. That of a finished one stays. */
void live_tree_free(live_tree *tree);
