/* The calls that are open to the model in one turn, as the choice of a request. */
#pragma once

#include "ask/tools.h"

struct offer {
    enum tool tool;
    char *param;             /* NULL if the model writes it */
    const ponder_hit *entry; /* what the call opens */
    const char *query;       /* the search that listed `entry` */
};

typedef struct {
    GArray *offers;     /* of struct offer */
    GPtrArray *choices; /* each offer as the model writes it; ends with NULL */
    GArray *complete;   /* of bool: no param follows the choice */
} call_menu;

call_menu menu_new(void);

/* Copies the offer. One that reads the same as an earlier one is left out. */
void menu_add(call_menu *menu, struct offer offer);

const struct offer *menu_get(const call_menu *menu, size_t index);

void menu_clear(call_menu *menu);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(call_menu, menu_clear)
