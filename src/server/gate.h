/* Lets a number of requests run, and a number wait their turn in the order that they came. */
#pragma once

#include "server/service.h"

struct gate {
    GMutex lock;
    guint parallel, queue;
    guint running;
    GQueue waiting;
};

/* One request's place. All zeros is no place. */
struct ticket {
    struct gate *gate;
    GList link;
    GCond called;
    bool running;
};

void gate_init(struct gate *gate, const struct limits *limits);
void gate_clear(struct gate *gate);

/* Takes a place at once, or fails if the queue is full. */
bool gate_enter(struct gate *gate, struct ticket *ticket, ponder_error *err);

/* Waits for the ticket's turn, and fails if `cancel` fires first. With no place it returns true. */
bool gate_wait(struct ticket *ticket, const ponder_cancel *cancel, ponder_error *err);

/* Gives up the place, if there is one. */
void gate_leave(struct ticket *ticket);

void gate_count(struct gate *gate, guint *running, guint *waiting);
