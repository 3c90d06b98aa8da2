/* The parts of the public header that belong to no room. */
#include <glib.h>

#include "ponder.h"

const char *ponder_version(void)
{
    return PONDER_VERSION;
}

void ponder_string_free(char *string)
{
    g_free(string);
}
