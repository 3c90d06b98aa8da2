#include "base/file.h"

#include <stdio.h>
#include <string.h>

#include "base/error.h"

bool file_starts_with(const char *path, const char *start)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    size_t length = strlen(start);
    g_autofree char *found = g_malloc(length);
    bool matches = fread(found, 1, length, file) == length && memcmp(found, start, length) == 0;
    fclose(file);
    return matches;
}

bool file_write(const char *path, const char *text, ponder_error *err)
{
    g_autoptr(GError) problem = NULL;
    return g_file_set_contents(path, text, -1, &problem) ||
           error_set(err, PONDER_ERROR_STORE, "%s", problem->message);
}
