/* Files in the user's cache folder that can always be made again: converted weights, and the
 * keys and values of fixed prompts. Each starts with the key of what it was made from. */
#pragma once

#include <glib.h>

#include "ponder.h"

/* The content starts here, at a page's boundary. */
#define CACHE_HEADER_BYTES 4096

/* $XDG_CACHE_HOME/ponder/KIND */
char *cache_folder(const char *kind);

/* The path of a file made from the model in `folder`. It does not depend on the model's content,
 * so a new file replaces an outdated one. */
char *cache_model_path(const char *folder, const char *suffix);

/* Opens a file for reading if it has this key and this many bytes of content; otherwise -1. */
int cache_file_open(const char *path, const char *key, size_t bytes);

/* Writes the content, through cache_file_write(). */
typedef bool cache_filler(void *data, int file, ponder_error *err);

/* Opens the file, making it first if need be. It appears whole or not at all, and of several
 * processes one makes it while the others wait. Returns -1 on failure. */
int cache_file_make(const char *path, const char *key, size_t bytes, cache_filler *fill, void *data,
                    const ponder_cancel *cancel, ponder_error *err);

bool cache_file_write(int file, const void *bytes, size_t n, ponder_error *err);

/* Deletes the files of a folder that were written or touched longest ago, down to the limit. */
void cache_keep_at_most(const char *folder, size_t limit_bytes);
