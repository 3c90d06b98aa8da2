#include "base/names.h"

#include <string.h>

#include "base/error.h"

bool names_find(const char *const *names, const char *name, const char *what, size_t *index,
                ponder_error *err)
{
    for (*index = 0; names[*index]; ++*index)
        if (strcmp(names[*index], name) == 0)
            return true;
    g_autofree char *list = g_strjoinv(", ", (char **)names);
    return error_set(err, PONDER_ERROR_INPUT, "there is no %s \"%s\"; choose from %s", what, name,
                     list);
}
