#include "cli/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

static bool cannot_write(const char *path, ponder_status status, ponder_error *err)
{
    return error_set(err, status, "cannot write %s: %s", path, g_strerror(errno));
}

bool output_file_open(output_file *file, const char *path, const char *start, const char *noun,
                      ponder_error *err)
{
    struct stat info;
    bool exists = stat(path, &info) == 0;
    if (exists && !S_ISREG(info.st_mode)) {
        file->path = g_strdup(path);
        file->stream = fopen(path, "w");
        return file->stream || cannot_write(path, PONDER_ERROR_INPUT, err);
    }
    if (exists && info.st_size > 0 && !file_starts_with(path, start))
        return error_set(err, PONDER_ERROR_INPUT,
                         "%s exists and is not %s; remove it, or name another file", path, noun);

    if (exists && access(path, W_OK) != 0)
        return cannot_write(path, PONDER_ERROR_INPUT, err);

    /* A link keeps leading to its file, and a private file stays private. */
    file->path = exists ? realpath(path, NULL) : g_strdup(path);
    g_autofree char *temporary = file->path ? g_strconcat(file->path, ".XXXXXX", NULL) : NULL;
    int mode = exists ? (int)(info.st_mode & 0777) : 0666;
    int descriptor = temporary ? g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, mode) : -1;
    if (descriptor < 0)
        return cannot_write(path, PONDER_ERROR_INPUT, err);
    file->temporary = g_steal_pointer(&temporary);
    file->stream = fdopen(descriptor, "w");
    if (!file->stream)
        close(descriptor);
    return file->stream || cannot_write(path, PONDER_ERROR_STORE, err);
}

bool output_file_finish(output_file *file, ponder_error *err)
{
    if (fflush(file->stream) != 0 || ferror(file->stream))
        return cannot_write(file->path, PONDER_ERROR_STORE, err);
    if (file->temporary &&
        (fsync(fileno(file->stream)) != 0 || rename(file->temporary, file->path) != 0))
        return cannot_write(file->path, PONDER_ERROR_STORE, err);
    g_clear_pointer(&file->temporary, g_free);
    return true;
}

void output_file_clear(output_file *file)
{
    if (file->stream)
        fclose(file->stream);
    if (file->temporary)
        unlink(file->temporary);
    g_free(file->temporary);
    g_free(file->path);
}

bool output_file_check(const char *path, const char *start, const char *noun, ponder_error *err)
{
    /* A pipe's reader would take the closing for the end of the text. */
    struct stat info;
    g_auto(output_file) file = {0};
    return (stat(path, &info) == 0 && S_ISFIFO(info.st_mode)) ||
           output_file_open(&file, path, start, noun, err);
}

bool output_file_write(const char *path, const char *start, const char *noun, const char *text,
                       ponder_error *err)
{
    g_auto(output_file) file = {0};
    if (!output_file_open(&file, path, start, noun, err))
        return false;
    fputs(text, file.stream);
    return output_file_finish(&file, err);
}
