#include "ask/menu.h"

#include "ask/prompts.h"

static void offer_clear(void *offer)
{
    g_free(((struct offer *)offer)->param);
}

call_menu menu_new(void)
{
    call_menu menu = {
        .offers = g_array_new(FALSE, FALSE, sizeof(struct offer)),
        .choices = g_ptr_array_new_null_terminated(1, g_free, TRUE),
        .complete = g_array_new(FALSE, FALSE, sizeof(bool)),
    };
    g_array_set_clear_func(menu.offers, offer_clear);
    return menu;
}

/* A space belongs to the word after it, as it does in a model's tokens. */
void menu_add(call_menu *menu, struct offer offer)
{
    bool complete = offer.param != NULL;
    g_autofree char *choice = g_strconcat(" ", tool_name(offer.tool), PARAM_LABEL,
                                          complete ? " " : NULL, offer.param, NULL);
    if (g_ptr_array_find_with_equal_func(menu->choices, choice, g_str_equal, NULL))
        return;
    offer.param = g_strdup(offer.param);
    g_array_append_val(menu->offers, offer);
    g_ptr_array_add(menu->choices, g_steal_pointer(&choice));
    g_array_append_val(menu->complete, complete);
}

const struct offer *menu_get(const call_menu *menu, size_t index)
{
    return &g_array_index(menu->offers, struct offer, index);
}

void menu_clear(call_menu *menu)
{
    g_array_unref(menu->offers);
    g_ptr_array_unref(menu->choices);
    g_array_unref(menu->complete);
}
