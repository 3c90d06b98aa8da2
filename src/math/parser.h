/* What parse.c and primary.c share. The grammar is at the top of parse.c. */
#pragma once

#include <limits.h>

#include "math/parse.h"

enum { MAX_DEPTH = 100 };

struct parser {
    forest *trees;
    const struct token *at;
    int depth;
    bool inside_bars; /* so the next "|" closes rather than opens */
};

typedef const struct node *tree;

/* The rules that one file calls in the other. */
tree rule_lists(struct parser *p);
tree rule_sum(struct parser *p);
tree rule_term(struct parser *p);
tree rule_factor(struct parser *p);
tree rule_primary(struct parser *p);

static inline bool accept(struct parser *p, enum token_kind kind)
{
    bool found = p->at->kind == kind;
    p->at += found;
    return found;
}

static inline bool accept_code(struct parser *p, enum token_kind kind, int code)
{
    return token_is(p->at, kind, code) && accept(p, kind);
}

static inline int take_code(struct parser *p)
{
    return p->at++->code;
}

/* Every cycle of the grammar passes through here, which bounds the stack. */
static inline tree nested(struct parser *p, tree (*rule)(struct parser *))
{
    if (p->depth == MAX_DEPTH)
        p->trees->nodes = INT_MAX;
    if (forest_is_full(p->trees))
        return NULL;
    p->depth++;
    tree node = rule(p);
    p->depth--;
    return node;
}

static inline tree combine(struct parser *p, int op, tree left, tree right)
{
    return node_arithmetic(p->trees, op, left, right);
}

static inline tree apply(struct parser *p, enum function function, tree argument)
{
    return node_unary(p->trees, N_FUNCTION, function, argument);
}

static inline tree numeral(struct parser *p)
{
    p->at++;
    return node_number(p->trees, p->at[-1].text, p->at[-1].length);
}

static inline bool is_whole(const struct token *token)
{
    return token->kind == T_NUMBER && !memchr(token->text, '.', token->length);
}
