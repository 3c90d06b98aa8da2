/* One piece of work that a client asks for, whatever protocol it came by. */
#pragma once

#include "base/json.h"
#include "server/service.h"

enum order_kind { ORDER_SOLVE, ORDER_ASK, ORDER_SEARCH, ORDER_CHECK, ORDER_PLAIN };

#define MAX_STOPS 16

/* It borrows from the JSON that it was read from. */
struct order {
    enum order_kind kind;
    char *text; /* the problem, the question, the query or the text to check */
    const char *gold;
    int k;
    GArray
        *messages; /* of ponder_message: all for the plain model, the earlier ones for a search */
    GPtrArray *owned; /* those of their texts that had to be put together */
    const char *stops[MAX_STOPS + 1];

    uint64_t seed;
    int64_t budget_tokens;
    double timeout_seconds;
    ponder_solve_options solve;
    ponder_ask_options ask;
    ponder_chat_options plain;
};

/* Hears how an order is going. Each function may be NULL; calls never overlap. */
struct observer {
    void (*step)(void *data, const ponder_trace *trace, size_t step);
    void (*thought)(void *data, const char *line); /* a search's progress, for people */
    void (*text)(void *data, const char *piece);   /* the outcome's text */
    void *data;
};

struct outcome {
    json_t *result; /* what the command prints under --json; NULL for the plain model */
    json_t *trace;  /* only for an observer of steps */
    char *text;     /* of the plain model or a search, for people */
    bool cut_off;   /* a limit ended it with no whole answer */
    ponder_usage usage;
    ponder_error failure; /* of the model, after a search had found an answer */
};

/* An order of this kind with every default. */
struct order order_new(enum order_kind kind, const struct limits *limits);
void order_clear(struct order *order);

/* Reads those options of the order's kind that mean the same in every protocol. */
bool order_read_options(struct order *order, const json_t *request, ponder_error *err);

/* Reads a request of docs/openapi.json, but for its "stream". */
bool order_read(struct order *order, const json_t *request, ponder_error *err);

bool order_needs_model(enum order_kind kind);
bool order_needs_source(enum order_kind kind);

/* `outcome` must be zeroed, and the caller clears it either way. */
bool order_run(const struct order *order, const struct service *service,
               const ponder_cancel *cancel, const struct observer *observer,
               struct outcome *outcome, ponder_error *err);

void outcome_clear(struct outcome *outcome);

/* The names of a search's methods, with the default first. */
json_t *order_methods(enum order_kind kind);
