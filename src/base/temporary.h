/* A file without a name in TMPDIR, which tmpfile() does not heed. */
#pragma once

#include <glib.h>
#include <stdio.h>

#include "ponder.h"

/* Open for reading and writing. Its space is freed when it is closed or the process dies. */
FILE *temporary_open(ponder_error *err);

/* Writes and flushes. */
bool temporary_write(FILE *file, const void *bytes, size_t size, ponder_error *err);

/* Explains the errno of any other call on such a file, and returns false. */
bool temporary_fail(ponder_error *err);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)
