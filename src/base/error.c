#include "base/error.h"

#include "base/text.h"

bool error_set(ponder_error *err, ponder_status status, const char *format, ...)
{
    if (!err)
        return false;

    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);

    g_autofree char *line = text_one_line(message, sizeof err->message - 1);
    err->status = status;
    g_strlcpy(err->message, line, sizeof err->message);
    return false;
}

bool error_prefix(ponder_error *err, const char *format, ...)
{
    if (!err)
        return false;

    va_list args;
    va_start(args, format);
    g_autofree char *prefix = g_strdup_vprintf(format, args);
    va_end(args);
    return error_set(err, err->status, "%s: %s", prefix, err->message);
}

bool error_copy(ponder_error *err, const ponder_error *caught)
{
    if (err)
        *err = *caught;
    return false;
}
