/* Which path does what. */
#pragma once

#include "server/exchange.h"
#include "server/metrics.h"

/* What a GET may draw on. */
struct view {
    const struct service *service;
    struct gate *gate;
    struct metrics *metrics;
    enum order_kind kind; /* as the path has it */
    const char *rest;     /* what follows a route that ends with a slash */
};

struct route {
    const char *path;
    bool is_public; /* it holds nothing of the user's, and needs no key */

    /* A POST. */
    const struct dialect *dialect;
    enum order_kind kind;

    /* A GET. It returns the body, or NULL if there is no such thing. */
    char *(*get)(const struct view *view);
    const char *content_type;
};

/* Returns NULL if there is no such path. Fills the view's `kind` and `rest`. */
const struct route *route_find(const char *path, struct view *view);
