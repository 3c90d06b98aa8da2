/* Telling a file that we wrote from one that must not be overwritten. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static inline bool file_starts_with(const char *path, const char *start)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return false;
    size_t length = strlen(start);
    g_autofree char *found = g_malloc(length);
    bool matches = fread(found, 1, length, file) == length && memcmp(found, start, length) == 0;
    fclose(file);
    return matches;
}
