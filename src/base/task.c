#include "base/task.h"

#include <string.h>

#include "base/error.h"

char *task_clean(const char *task, const char *what, ponder_error *err)
{
    if (strnlen(task, TASK_MAX_BYTES + 1) > TASK_MAX_BYTES) {
        error_set(err, PONDER_ERROR_INPUT, "the %s is over the limit of %d MiB", what,
                  TASK_MAX_BYTES >> 20);
        return NULL;
    }
    if (!g_utf8_validate(task, -1, NULL)) {
        error_set(err, PONDER_ERROR_INPUT, "the %s is not UTF-8 text", what);
        return NULL;
    }

    GString *clean = g_string_new(NULL);
    bool blank = true;
    for (const char *p = task; *p; p = g_utf8_next_char(p)) {
        gunichar c = g_utf8_get_char(p);
        if (c == 0xFEFF || (c == '\r' && p[1] == '\n'))
            continue;
        blank = blank && g_unichar_isspace(c);
        g_string_append_unichar(clean, c == '\r' ? '\n' : c);
    }
    if (blank) {
        g_string_free(clean, TRUE);
        error_set(err, PONDER_ERROR_INPUT, "the %s is empty", what);
        return NULL;
    }
    return g_strstrip(g_string_free(clean, FALSE));
}
