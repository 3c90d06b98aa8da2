/* A file that takes the place of an earlier one only once it is whole. */
#pragma once

#include <stdio.h>

#include "cli/cli.h"

typedef struct {
    FILE *stream;
    char *path;
    char *temporary; /* NULL for a device or a pipe, which is written directly */
} output_file;

/* `file` starts zeroed. An existing file is refused unless it is empty or begins with `start`;
 * `noun` says what such a file is. */
bool output_file_open(output_file *file, const char *path, const char *start, const char *noun,
                      ponder_error *err);

/* Puts the file in place, or fails if any write to it did. */
bool output_file_finish(output_file *file, ponder_error *err);

/* Drops a file that was not finished. */
void output_file_clear(output_file *file);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(output_file, output_file_clear)

/* For a text that long work will make: find out first that it can be written, and then write it. */
bool output_file_check(const char *path, const char *start, const char *noun, ponder_error *err);
bool output_file_write(const char *path, const char *start, const char *noun, const char *text,
                       ponder_error *err);
