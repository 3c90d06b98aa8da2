#include "engine/cache_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/error.h"

char *cache_folder(const char *kind)
{
    const char *home = g_getenv("XDG_CACHE_HOME");
    return g_build_filename(home && *home ? home : g_get_user_cache_dir(), "ponder", kind, NULL);
}

char *cache_model_path(const char *folder, const char *suffix)
{
    g_autofree char *cache = cache_folder("weights"),
                    *absolute = g_canonicalize_filename(folder, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, absolute, -1);
    return g_strdup_printf("%s/%.24s-%s", cache, hash, suffix);
}

static bool fail_to_write(ponder_error *err)
{
    return error_set(err, PONDER_ERROR_STORE, "%s; XDG_CACHE_HOME can name another folder",
                     g_strerror(errno));
}

int cache_file_open(const char *path, const char *key, size_t bytes)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return -1;
    struct stat info;
    char header[CACHE_HEADER_BYTES];
    if (fstat(file, &info) == 0 && (size_t)info.st_size == CACHE_HEADER_BYTES + bytes &&
        read(file, header, sizeof header) == sizeof header &&
        strncmp(header, key, sizeof header) == 0)
        return file;
    close(file);
    return -1;
}

bool cache_file_write(int file, const void *bytes, size_t n, ponder_error *err)
{
    for (size_t done = 0; done < n;) {
        ssize_t written = write(file, (const char *)bytes + done, n - done);
        if (written < 0 && errno != EINTR)
            return fail_to_write(err);
        done += MAX(written, 0);
    }
    return true;
}

/* Opens and locks the draft. The lock dies with its process, and the next one takes the draft
 * over, so nothing is left behind for good. */
static int lock_draft(const char *draft, const ponder_cancel *cancel, ponder_error *err)
{
    while (true) {
        int file = open(draft, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
        if (file < 0) {
            fail_to_write(err);
            return -1;
        }
        bool locked = flock(file, LOCK_EX | LOCK_NB) == 0;
        bool ok = locked || errno == EWOULDBLOCK || fail_to_write(err);

        /* Its last holder may have renamed it between our opening and our locking it. */
        struct stat held, named;
        if (locked && fstat(file, &held) == 0 && stat(draft, &named) == 0 &&
            held.st_ino == named.st_ino)
            return file;
        close(file);
        if (!ok || !cancel_sleep(cancel, CANCEL_POLL_MS / 1e3, err))
            return -1;
    }
}

static bool write_draft(int file, const char *key, cache_filler *fill, void *data,
                        ponder_error *err)
{
    char header[CACHE_HEADER_BYTES] = {0};
    g_strlcpy(header, key, sizeof header);
    if (ftruncate(file, 0) != 0)
        return fail_to_write(err);
    return cache_file_write(file, header, sizeof header, err) && fill(data, file, err) &&
           (fsync(file) == 0 || fail_to_write(err));
}

int cache_file_make(const char *path, const char *key, size_t bytes, cache_filler *fill, void *data,
                    const ponder_cancel *cancel, ponder_error *err)
{
    int ready = cache_file_open(path, key, bytes);
    if (ready >= 0)
        return ready;

    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *draft = g_strconcat(path, ".part", NULL);
    ponder_error problem = {0};
    int file = -1;
    if (g_mkdir_with_parents(folder, 0700) == 0)
        file = lock_draft(draft, cancel, &problem);
    else
        fail_to_write(&problem);

    if (file >= 0) {
        ready = cache_file_open(path, key, bytes);
        if (ready < 0 && write_draft(file, key, fill, data, &problem) &&
            (rename(draft, path) == 0 || fail_to_write(&problem)))
            return file;
        unlink(draft);
        close(file);
    }
    if (problem.status == PONDER_ERROR_STORE)
        error_prefix(&problem, "cannot write to %s", folder);
    if (ready < 0)
        error_copy(err, &problem);
    return ready;
}

struct saved {
    char *path;
    size_t bytes;
    time_t used;
};

static int latest_first(const void *a, const void *b)
{
    time_t first = ((const struct saved *)a)->used, second = ((const struct saved *)b)->used;
    return (first < second) - (first > second);
}

void cache_keep_at_most(const char *folder, size_t limit_bytes)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(struct saved));
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat info;
        if (stat(path, &info) != 0)
            continue;
        struct saved saved = {g_steal_pointer(&path), info.st_size, info.st_mtime};
        g_array_append_val(files, saved);
    }

    g_array_sort(files, latest_first);
    size_t total = 0;
    for (guint i = 0; i < files->len; i++) {
        g_autofree char *path = g_array_index(files, struct saved, i).path;
        total += g_array_index(files, struct saved, i).bytes;
        if (total > limit_bytes)
            unlink(path);
    }
}
