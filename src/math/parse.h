/* From tokens to a tree. The grammar is at the top of parse.c. */
#pragma once

#include "math/tree.h"

/* The tree of a whole answer, or NULL if it is outside the grammar. An answer that nests too
 * deeply fills the forest. The token at `tokens[count]` must be T_END. */
const struct node *parse_answer(forest *trees, const struct token *tokens, int count);

/* The tokens as an N_TEXT, spelled without regard to spacing, markup or the case of words. */
const struct node *parse_as_text(forest *trees, const struct token *tokens, int count);
