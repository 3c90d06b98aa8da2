/* Lists of strings that end with NULL. */
#pragma once

#include <glib.h>

/* NULL is an empty list. */
static inline size_t list_length(const char *const *list)
{
    return list ? g_strv_length((char **)list) : 0;
}
