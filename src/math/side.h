/* Cutting the two sides of an "=" out of the sentence that they stand in. */
#pragma once

#include "math/token.h"

enum { MAX_SIDE_TOKENS = 200 };

/* The tokens on one side of an "=". */
struct side {
    const struct token *first, *end;
};

/* Gives the tokens of prose the part that they play in a sum. */
void side_recast(token_list *tokens, const char *source, unsigned readings);

/* The sum that ends at `end`. It is empty if there is none, or if it is only part of one. */
struct side side_before(const struct token *end);

/* The result that starts at `first`, without the words after its unit. With `whole`, it goes on
 * through any further arithmetic. */
struct side side_after(const struct token *first, bool whole);

/* GSM8K's calculator notes, <<2*3=6>>, stand between an "=" and its result. */
const struct token *side_after_note(const struct token *t);

bool side_is_arithmetic(const struct token *t);
