#include "base/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"

bool temporary_fail(ponder_error *err)
{
    return error_set(err, PONDER_ERROR_STORE,
                     "cannot keep a temporary file in %s: %s; set TMPDIR to a folder with room",
                     g_get_tmp_dir(), g_strerror(errno));
}

FILE *temporary_open(ponder_error *err)
{
    g_autofree char *path = g_build_filename(g_get_tmp_dir(), "ponder-XXXXXX", NULL);
    int descriptor = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    FILE *file = descriptor >= 0 && unlink(path) == 0 ? fdopen(descriptor, "w+") : NULL;
    if (!file)
        temporary_fail(err);
    if (!file && descriptor >= 0)
        close(descriptor);
    return file;
}

bool temporary_write(FILE *file, const void *bytes, size_t size, ponder_error *err)
{
    return size == 0 || (fwrite(bytes, 1, size, file) == size && fflush(file) == 0) ||
           temporary_fail(err);
}
