/* The arithmetic in a worked solution. ponder.h has the finding of false steps. */
#pragma once

/* If `text` ends with a sum and its "=", the text that should follow; otherwise NULL. The caller
 * releases it with g_free(). */
char *steps_calculate(const char *text);
