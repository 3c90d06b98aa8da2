/* The tree of a parsed answer. */
#pragma once

#include <stdint.h>

#include "math/token.h"

enum node_kind {
    N_NUMBER,   /* `text` as numeral_scan() spells it */
    N_VARIABLE, /* `code` is its letter */
    N_PI,
    N_INFINITY,
    N_TEXT,    /* words, or notation that the grammar lacks; `text` is its normal spelling */
    N_UNKNOWN, /* f(x), where `code` is the letter, or a_n, where it is minus the letter */
    N_NEGATE,
    N_EITHER_SIGN,   /* ±child; `code` is an enum sign */
    N_ARITHMETIC,    /* `code` is '+', '-', '*', '/', '^', or 'C' for a binomial */
    N_FUNCTION,      /* `code` is an enum function */
    N_SERIES,        /* variable, first, last, term; `code` is '+' or '*' */
    N_MEASURE,       /* amount, size of its unit */
    N_RATIO,         /* `code` tells whether it could be a time of day */
    N_BASE,          /* digits, base */
    N_RELATION,      /* left, right; `code` is an enum relation; a chain nests to the left */
    N_SET_OPERATION, /* `code` as for T_SET_OPERATOR */
    N_LIST,          /* items in no order; `code` is '|' if "or" joins them, '{' in bare braces */
    N_SET,
    N_TUPLE,  /* or interval; `code` is a set of enum closed_end */
    N_MATRIX, /* cells by row; `code` is the number of columns */
    N_OPTION, /* letter, and perhaps what the option says */
};

enum closed_end { CLOSED_BELOW = 1, CLOSED_ABOVE = 2 };

/* Nodes never change once they are a child, so trees may share them. */
struct node {
    enum node_kind kind;
    int code;
    const char *text;
    int length;
    int count;
    const struct node **child;
    int64_t dimension;          /* of a measure */
    const struct node *measure; /* the last measure in this expression, or NULL */
    bool has_variable;
    bool has_either_sign;
};

/* Owns nodes. */
typedef struct {
    GPtrArray *blocks;
    char *free;
    size_t free_bytes;
    int nodes;
} forest;

void *forest_alloc(forest *trees, size_t bytes);
void forest_clear(forest *trees);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(forest, forest_clear)

/* Whether the forest has grown past its limit, after which the functions below return NULL. */
bool forest_is_full(const forest *trees);

/* These pass failure on: given a NULL node, they return NULL. */
struct node *node_new(forest *trees, enum node_kind kind, int code);
struct node *node_append(forest *trees, struct node *parent, const struct node *child);
struct node *node_unary(forest *trees, enum node_kind kind, int code, const struct node *child);
struct node *node_binary(forest *trees, enum node_kind kind, int code, const struct node *left,
                         const struct node *right);
struct node *node_number(forest *trees, const char *text, int length);
struct node *node_integer(forest *trees, int64_t value);

/* `left` and `right` under an operator of N_ARITHMETIC. Matrices are worked out cell by cell. */
const struct node *node_arithmetic(forest *trees, int op, const struct node *left,
                                   const struct node *right);

/* A copy of `node` with every ± read as its upper sign, or its lower. */
const struct node *node_choose_sign(forest *trees, const struct node *node, bool upper);
