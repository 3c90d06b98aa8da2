#include "base/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/error.h"

#define BLOCK_BYTES 65536
#define MAX_HEADER_BYTES (1 << 20)

/* A killed process loses nothing that it wrote. Only a power cut can, and syncing this often
 * bounds that loss without slowing a burst of short records. */
#define SYNC_SECONDS 1.0

struct journal {
    char *path;
    int fd;
    bool exclusive;
    json_t *header;
    off_t read_to; /* the end of the last line visited */
    size_t lines_read;
    double synced;
};

static bool fail_to(const journal *file, const char *verb, ponder_error *err)
{
    return error_set(err, PONDER_ERROR_STORE, "cannot %s %s: %s", verb, file->path,
                     g_strerror(errno));
}

/* An exclusive journal holds its lock from opening to closing, so it need not take turns. */
static bool take_turn(const journal *file, ponder_error *err)
{
    while (!file->exclusive && flock(file->fd, LOCK_EX) != 0)
        if (errno != EINTR)
            return fail_to(file, "lock", err);
    return true;
}

static void end_turn(const journal *file)
{
    if (!file->exclusive)
        flock(file->fd, LOCK_UN);
}

static bool cut_torn_line(const journal *file, ponder_error *err)
{
    off_t size = lseek(file->fd, 0, SEEK_END);
    off_t end = size;
    while (end > 0) {
        char block[512];
        off_t length = MIN(end, (off_t)sizeof block);
        if (pread(file->fd, block, length, end - length) != length)
            return fail_to(file, "read", err);
        for (; length > 0 && block[length - 1] != '\n'; length--)
            end--;
        if (length > 0)
            break;
    }
    return end == size || ftruncate(file->fd, end) == 0 || fail_to(file, "repair", err);
}

static bool write_line(journal *file, const json_t *record, ponder_error *err)
{
    g_autofree char *text = json_dumps(record, JSON_COMPACT);
    if (!text)
        return error_set(err, PONDER_ERROR_STORE, "a record for %s is not JSON", file->path);
    size_t length = strlen(text);
    text[length++] = '\n';

    for (size_t done = 0; done < length;) {
        ssize_t written = write(file->fd, text + done, length - done);
        if (written < 0 && errno != EINTR) {
            fail_to(file, "write", err);
            cut_torn_line(file, NULL);
            return false;
        }
        done += MAX(written, 0);
    }
    if (clock_seconds() - file->synced < SYNC_SECONDS)
        return true;
    file->synced = clock_seconds();
    return fsync(file->fd) == 0 || fail_to(file, "write", err);
}

static bool write_header(journal *file, const struct journal_format *format, json_t *more,
                         ponder_error *err)
{
    g_autoptr(json_t) header =
        json_pack("{ss si}", "format", format->name, "version", format->version);
    if (more)
        json_object_update(header, more);
    return write_line(file, header, err);
}

static bool read_header(journal *file, const struct journal_format *format, ponder_error *err)
{
    g_autofree char *start = g_malloc(MAX_HEADER_BYTES);
    ssize_t length = pread(file->fd, start, MAX_HEADER_BYTES, 0);
    if (length < 0)
        return fail_to(file, "read", err);
    const char *end = memchr(start, '\n', length);
    if (end)
        file->header = json_loadb(start, end - start, 0, NULL);

    json_int_t version = json_integer_value(json_object_get(file->header, "version"));
    if (g_strcmp0(json_get_string(file->header, "format"), format->name) != 0 || version < 1)
        return error_set(err, PONDER_ERROR_INPUT,
                         "%s exists and is not %s, so it was left alone; name another file",
                         file->path, format->noun);
    if (version > format->version)
        return error_set(err, PONDER_ERROR_STORE,
                         "%s is %s of version %lld, and this ponder reads up to %d; upgrade ponder",
                         file->path, format->noun, (long long)version, format->version);
    file->read_to = end + 1 - start;
    file->lines_read = 1;
    return true;
}

static bool open_file(journal *file, ponder_error *err)
{
    struct stat info;
    if (stat(file->path, &info) == 0 && !S_ISREG(info.st_mode))
        return error_set(err, PONDER_ERROR_INPUT, "%s is not a plain file", file->path);
    file->fd = open(file->path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file->fd < 0)
        return fail_to(file, "open", err);
    if (!file->exclusive || flock(file->fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno != EWOULDBLOCK)
        return fail_to(file, "lock", err);
    return error_set(err, PONDER_ERROR_STORE,
                     "another run is writing %s; wait for it, or name another file", file->path);
}

journal *journal_open(const char *path, const struct journal_format *format, json_t *more,
                      ponder_error *err)
{
    g_autoptr(journal) file = g_new(journal, 1);
    *file = (journal){.path = g_strdup(path), .fd = -1, .exclusive = format->exclusive};
    if (!open_file(file, err) || !take_turn(file, err))
        return NULL;

    bool is_new = lseek(file->fd, 0, SEEK_END) == 0;
    bool ok = (!is_new || write_header(file, format, more, err)) && read_header(file, format, err);
    end_turn(file);
    return ok ? g_steal_pointer(&file) : NULL;
}

const json_t *journal_header(const journal *file)
{
    return file->header;
}

static bool visit_line(journal *file, const GString *line, journal_visitor *visit, void *data,
                       ponder_error *err)
{
    g_autoptr(json_t) record = json_loadb(line->str, line->len, JSON_ALLOW_NUL, NULL);
    bool is_blank = strspn(line->str, " \t\r") == line->len;
    if (!is_blank && !json_is_object(record))
        return error_set(err, PONDER_ERROR_STORE,
                         "%s, line %zu is damaged; delete that line and its work will be redone",
                         file->path, file->lines_read + 1);
    if (!is_blank && !visit(data, record, line->str, err))
        return error_prefix(err, "%s, line %zu", file->path, file->lines_read + 1);
    file->read_to += (off_t)line->len + 1;
    file->lines_read++;
    return true;
}

static bool visit_new_lines(journal *file, journal_visitor *visit, void *data, ponder_error *err)
{
    g_autofree char *block = g_malloc(BLOCK_BYTES);
    g_autoptr(GString) line = g_string_new(NULL);
    for (;;) {
        ssize_t length = pread(file->fd, block, BLOCK_BYTES, file->read_to + (off_t)line->len);
        if (length <= 0)
            return length == 0 || fail_to(file, "read", err);

        const char *rest = block;
        for (const char *end; (end = memchr(rest, '\n', block + length - rest)); rest = end + 1) {
            if (!visit_line(file, g_string_append_len(line, rest, end - rest), visit, data, err))
                return false;
            g_string_truncate(line, 0);
        }
        g_string_append_len(line, rest, block + length - rest);
    }
}

bool journal_read(journal *file, journal_visitor *visit, void *data, ponder_error *err)
{
    bool ok = take_turn(file, err) && visit_new_lines(file, visit, data, err);
    end_turn(file);
    return ok;
}

bool journal_append(journal *file, const json_t *record, ponder_error *err)
{
    bool ok = take_turn(file, err) && cut_torn_line(file, err) && write_line(file, record, err);
    end_turn(file);
    return ok;
}

void journal_close(journal *file)
{
    if (!file)
        return;
    if (file->fd >= 0) {
        fsync(file->fd);
        close(file->fd);
    }
    json_decref(file->header);
    g_free(file->path);
    g_free(file);
}
