/* The parts of `ponder compare` that face the terminal. */
#pragma once

#include "cli/cli.h"

/* Shows a pair on standard error and reads a verdict from standard input. `cli` is a struct cli. */
ponder_choice compare_ask_person(void *cli, const ponder_blind_pair *pair);

/* Prints the score. `names` are A's and B's; `judge` is the model's name, or NULL for a person. */
void compare_print(const struct cli *cli, const ponder_comparison_score *score,
                   char *const names[2], const char *judge);
