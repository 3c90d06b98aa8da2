/* What every fuzz target includes. scripts/fuzz.sh builds, seeds and runs them. */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "knowledge/terms.h"
#include "support/test.h"

#define FUZZ_MOST_TERMS 10000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Takes the first line off the input, and returns it without its end. */
static inline char *fuzz_take_line(const uint8_t **data, size_t *size)
{
    const uint8_t *end = memchr(*data, '\n', *size);
    size_t length = end ? (size_t)(end - *data) : *size;
    char *line = g_strndup((const char *)*data, length);
    *data += length + (end != NULL);
    *size -= length + (end != NULL);
    return line;
}

/* One serves every input, since it takes longer to make than an input to read. */
static inline analyzer *fuzz_analyzer(void)
{
    static analyzer *words;
    words = words ? words : analyzer_new(0);
    if (analyzer_terms(words)->len > FUZZ_MOST_TERMS)
        analyzer_forget(words);
    return words;
}

static inline void **fuzz_scratch(void);

static inline void fuzz_remove_scratch(void)
{
    scratch_teardown(fuzz_scratch());
}

/* A scratch folder as a test has, which lasts as long as the process. */
static inline void **fuzz_scratch(void)
{
    static void *state;
    if (!state)
        g_assert_true(scratch_setup(&state) == 0 && atexit(fuzz_remove_scratch) == 0);
    return &state;
}

/* Writes a new file there, making its folders, and returns its path. To replace the old file in
 * place would wait for the disk. */
static inline char *fuzz_write(const char *name, const void *bytes, size_t size)
{
    char *path = scratch_path(fuzz_scratch(), name);
    g_autofree char *folder = g_path_get_dirname(path);
    unlink(path);
    g_assert_true(
        g_mkdir_with_parents(folder, 0700) == 0 &&
        g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path;
}
