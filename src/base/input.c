#include "base/input.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unicode/ucnv.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/progress.h"

#define BLOCK_BYTES 65536
#define PIVOT_UNITS 1024
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

struct input {
    char *file_name;
    char *encoding;
    ponder_progress progress;
    const ponder_cancel *cancel;
    int fd; /* -1 for a file in memory */
    uint64_t bytes_read, file_bytes;
    struct archive *outer;
    struct archive *inner; /* unpacks a member of an archive; otherwise NULL */
    char outer_block[BLOCK_BYTES], inner_block[BLOCK_BYTES];

    char *name;
    char *extension;

    UConverter *from, *to;
    UChar pivot[PIVOT_UNITS], *pivot_source, *pivot_target;
    GString *buffer; /* the window is its tail */
    struct window window;
    bool after_return, at_line_start;
};

/* ---- Bytes ---- */

static void report(const input *in, uint64_t done, uint64_t total)
{
    const char *slash = strrchr(in->file_name, '/');
    progress_report(&in->progress, slash ? slash + 1 : in->file_name, done, total,
                    PONDER_UNIT_BYTES);
}

static la_ssize_t read_file(struct archive *archive, void *data, const void **block)
{
    input *in = data;
    struct pollfd waiting = {.fd = in->fd, .events = POLLIN};
    while (cancel_check(in->cancel, NULL)) {
        if (poll(&waiting, 1, CANCEL_POLL_MS) <= 0)
            continue;
        ssize_t length = read(in->fd, in->outer_block, BLOCK_BYTES);
        if (length < 0 && (errno == EINTR || errno == EAGAIN))
            continue;
        if (length < 0) {
            archive_set_error(archive, errno, "%s", g_strerror(errno));
            return -1;
        }
        in->bytes_read += length;
        if (length > 0 && in->bytes_read != in->file_bytes)
            report(in, in->bytes_read, in->bytes_read < in->file_bytes ? in->file_bytes : 0);
        *block = in->outer_block;
        return length;
    }
    return -1;
}

static la_int64_t seek_file(struct archive *archive, void *data, la_int64_t offset, int whence)
{
    (void)archive;
    input *in = data;
    off_t position = lseek(in->fd, offset, whence);
    if (position < 0)
        return ARCHIVE_FATAL;
    in->bytes_read = position;
    return position;
}

static la_ssize_t read_member(struct archive *archive, void *data, const void **block)
{
    input *in = data;
    la_ssize_t length = archive_read_data(in->outer, in->inner_block, BLOCK_BYTES);
    if (length < 0)
        archive_copy_error(archive, in->outer);
    *block = in->inner_block;
    return length < 0 ? -1 : length;
}

static bool fail_archive(const input *in, struct archive *archive, ponder_error *err)
{
    const char *reason = archive_error_string(archive);
    return cancel_check(in->cancel, err) &&
           error_set(err, PONDER_ERROR_INPUT, "%s is cut off or damaged: %s", in->name,
                     reason ? reason : "it cannot be unpacked");
}

static struct archive *new_unpacker(void)
{
    struct archive *archive = archive_read_new();
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);
    return archive;
}

static UConverter *open_converter(const char *name)
{
    UErrorCode status = U_ZERO_ERROR;
    UConverter *converter = *name ? ucnv_open(name, &status) : NULL;
    if (converter)
        ucnv_setToUCallBack(converter, UCNV_TO_U_CALLBACK_STOP, NULL, NULL, NULL, &status);
    return converter;
}

static input *input_new(const char *name, const struct input_options *options, ponder_error *err)
{
    g_autoptr(input) in = g_new0(input, 1);
    in->fd = -1;
    in->file_name = g_strdup(options->name ? options->name : name);
    in->name = g_strdup(in->file_name);
    in->extension = input_extension_of(in->name);
    in->encoding = g_strdup(options->encoding);
    in->progress = options->progress;
    in->cancel = options->cancel;
    in->buffer = g_string_new(NULL);
    in->to = open_converter("UTF-8");
    in->from = open_converter(in->encoding ? in->encoding : "UTF-8");
    if (!in->from) {
        error_set(err, PONDER_ERROR_INPUT,
                  "--encoding takes a name such as gbk, windows-1251 or utf-16, not \"%s\"",
                  in->encoding);
        return NULL;
    }

    /* Office documents are zip files too, but not archives to their users. */
    static const char *const zipped[] = {"docx", "xlsx", "pptx", "odt", "ods", "odp", "epub", NULL};
    in->outer = new_unpacker();
    archive_read_support_format_tar(in->outer);
    if (options->is_container || !g_strv_contains(zipped, in->extension))
        archive_read_support_format_zip(in->outer);
    return g_steal_pointer(&in);
}

static input *open_file(const char *path, const struct input_options *options, ponder_error *err)
{
    bool is_stdin = strcmp(path, "-") == 0;
    g_autoptr(input) in = input_new(is_stdin ? "standard input" : path, options, err);
    if (!in)
        return NULL;

    struct stat status;
    in->fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (in->fd < 0 || fstat(in->fd, &status) != 0) {
        error_set(err, PONDER_ERROR_INPUT, "cannot read %s: %s", in->name, g_strerror(errno));
        return NULL;
    }
    if (S_ISDIR(status.st_mode)) {
        error_set(err, PONDER_ERROR_INPUT, "%s is a folder; name a file in it", in->name);
        return NULL;
    }
    if (S_ISREG(status.st_mode) && !is_stdin) {
        in->file_bytes = status.st_size;
        archive_read_set_seek_callback(in->outer, seek_file);
    }
    return g_steal_pointer(&in);
}

input *input_open(const char *path, const struct input_options *options, ponder_error *err)
{
    g_autoptr(input) in = open_file(path, options, err);
    if (in && archive_read_open(in->outer, in, NULL, read_file, NULL) != ARCHIVE_OK) {
        fail_archive(in, in->outer, err);
        return NULL;
    }
    return g_steal_pointer(&in);
}

bool input_each_raw_block(const char *path,
                          bool (*visit)(void *data, const void *block, size_t length,
                                        ponder_error *err),
                          void *data, const ponder_cancel *cancel, ponder_error *err)
{
    g_autoptr(input) in = open_file(path, &(struct input_options){.cancel = cancel}, err);
    if (!in)
        return false;
    const void *block = NULL;
    la_ssize_t length = 0;
    while ((length = read_file(in->outer, in, &block)) > 0)
        if (!visit(data, block, length, err))
            return false;
    return length == 0 || fail_archive(in, in->outer, err);
}

input *input_open_memory(const void *bytes, size_t size, const struct input_options *options,
                         ponder_error *err)
{
    g_autoptr(input) in = input_new(NULL, options, err);
    if (in && archive_read_open_memory(in->outer, size ? bytes : "", size) != ARCHIVE_OK) {
        fail_archive(in, in->outer, err);
        return NULL;
    }
    return g_steal_pointer(&in);
}

static void start_member(input *in, const char *name_in_archive)
{
    g_free(in->name);
    g_free(in->extension);
    in->name = g_strjoin("/", in->file_name, name_in_archive, NULL);
    in->extension = input_extension_of(in->name);
    ucnv_reset(in->from);
    ucnv_reset(in->to);
    in->pivot_source = in->pivot_target = in->pivot;
    g_string_truncate(in->buffer, 0);
    in->window = (struct window){.text = in->buffer->str, .line = 1};
    in->after_return = false;
    in->at_line_start = true;
}

static bool open_inner(input *in, ponder_error *err)
{
    struct archive_entry *entry = NULL;
    in->inner = new_unpacker();
    if (archive_read_open(in->inner, in, NULL, read_member, NULL) != ARCHIVE_OK)
        return fail_archive(in, in->inner, err);
    int status = archive_read_next_header(in->inner, &entry);
    in->window.at_end = status == ARCHIVE_EOF;
    return status >= ARCHIVE_WARN || fail_archive(in, in->inner, err);
}

/* Zeros are how a tar archive ends, so libarchive takes any file that starts with them for an empty
 * one. A crash leaves such files, and they must not pass for empty. */
static bool check_end(const input *in, ponder_error *err)
{
    bool is_zeros = archive_file_count(in->outer) == 0 &&
                    (archive_format(in->outer) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
    return !is_zeros || g_strv_contains((const char *[]){"tar", "tgz", NULL}, in->extension) ||
           error_set(err, PONDER_ERROR_INPUT, "%s is not text: it starts with NUL bytes", in->name);
}

bool input_next(input *in, bool *found, ponder_error *err)
{
    g_clear_pointer(&in->inner, archive_read_free);
    for (;;) {
        struct archive_entry *entry = NULL;
        int status = archive_read_next_header(in->outer, &entry);
        *found = status != ARCHIVE_EOF;
        if (!*found)
            return check_end(in, err);
        if (status < ARCHIVE_WARN)
            return fail_archive(in, in->outer, err);
        if (archive_format(in->outer) == ARCHIVE_FORMAT_RAW) {
            start_member(in, NULL);
            return true;
        }
        const char *name = archive_entry_pathname_utf8(entry);
        name = name ? name : archive_entry_pathname(entry);
        if (!name)
            return error_set(err, PONDER_ERROR_INPUT,
                             "%s holds a file whose name cannot be read; unpack it first",
                             in->file_name);
        if (archive_entry_filetype(entry) == AE_IFREG && !input_is_hidden(name)) {
            start_member(in, g_str_has_prefix(name, "./") ? name + 2 : name);
            return open_inner(in, err);
        }
    }
}

static bool read_block(input *in, const void **block, size_t *length, ponder_error *err)
{
    struct archive *archive = in->inner ? in->inner : in->outer;
    *block = "";
    *length = 0;
    while (*length == 0 && !in->window.at_end) {
        la_int64_t offset = 0;
        int status = archive_read_data_block(archive, block, length, &offset);
        if (status == ARCHIVE_EOF)
            *block = "", *length = 0, in->window.at_end = true;
        else if (status != ARCHIVE_OK)
            return fail_archive(in, archive, err);
    }
    return cancel_check(in->cancel, err);
}

GBytes *input_bytes(input *in, size_t max_bytes, ponder_error *err)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    while (!in->window.at_end) {
        const void *block = NULL;
        size_t length = 0;
        if (!read_block(in, &block, &length, err))
            return NULL;
        if (bytes->len + length > max_bytes) {
            error_set(err, PONDER_ERROR_INPUT, "%s is larger than %zu MB; split it", in->name,
                      max_bytes >> 20);
            return NULL;
        }
        g_byte_array_append(bytes, block, length);
    }
    return g_byte_array_free_to_bytes(g_steal_pointer(&bytes));
}

/* ---- Text ---- */

static size_t count_lines(const char *text, size_t length)
{
    size_t count = 0;
    for (const char *p = text; (p = memchr(p, '\n', text + length - p)); p++)
        count++;
    return count;
}

/* Appends whole characters to the window. Files that were joined with `cat` have byte-order marks
 * at the starts of later lines too. */
static void append_text(input *in, const char *text, size_t length)
{
    const char *end = text + length;
    bool has_returns = memchr(text, '\r', length) != NULL;
    while (text < end) {
        if (in->after_return && *text == '\n')
            text++;
        in->after_return = false;
        while (in->at_line_start && end - text >= 3 && memcmp(text, BYTE_ORDER_MARK, 3) == 0)
            text += 3;
        if (text == end)
            break;
        const char *stop = memchr(text, '\n', end - text);
        const char *carriage = has_returns ? memchr(text, '\r', (stop ? stop : end) - text) : NULL;
        stop = carriage ? carriage : stop;
        g_string_append_len(in->buffer, text, (stop ? stop : end) - text);
        in->at_line_start = stop != NULL;
        if (!stop)
            break;
        g_string_append_c(in->buffer, '\n');
        in->after_return = *stop == '\r';
        text = stop + 1;
    }
    in->window.text = in->buffer->str;
    in->window.length = in->buffer->len;
}

static bool fail_encoding(const input *in, bool at_nul, ponder_error *err)
{
    size_t line = in->window.line + count_lines(in->window.text, in->window.length);
    if (at_nul)
        return input_fail(in, line, err,
                          "a NUL byte is not text; if the file is UTF-16, add --encoding utf-16");
    return input_fail(in, line, err,
                      "this is not %s text; name its encoding with --encoding, such as gbk, "
                      "windows-1251, windows-1252 or utf-16",
                      in->encoding ? in->encoding : "UTF-8");
}

static bool decode_block(input *in, const char *bytes, size_t length, ponder_error *err)
{
    const char *end = bytes + length;
    UErrorCode status = U_BUFFER_OVERFLOW_ERROR;
    g_autoptr(GString) text = g_string_new(NULL);
    size_t used = 0;
    while (status == U_BUFFER_OVERFLOW_ERROR) {
        g_string_set_size(text, used + length + 64);
        char *target = text->str + used;
        status = U_ZERO_ERROR;
        ucnv_convertEx(in->to, in->from, &target, text->str + text->len, &bytes, end, in->pivot,
                       &in->pivot_source, &in->pivot_target, in->pivot + PIVOT_UNITS, false,
                       in->window.at_end, &status);
        used = target - text->str;
    }
    size_t before_nul = strnlen(text->str, used);
    append_text(in, text->str, before_nul);
    return (U_SUCCESS(status) && before_nul == used) || fail_encoding(in, before_nul < used, err);
}

bool input_fill(input *in, size_t length, ponder_error *err)
{
    if (in->window.length >= length || in->window.at_end)
        return true;
    g_string_erase(in->buffer, 0, in->window.text - in->buffer->str);
    in->window.text = in->buffer->str;
    while (in->window.length < length && !in->window.at_end) {
        const void *block = NULL;
        size_t size = 0;
        if (!read_block(in, &block, &size, err) || !decode_block(in, block, size, err))
            return false;
    }
    return true;
}

void input_consume(input *in, size_t length)
{
    in->window.line += count_lines(in->window.text, length);
    in->window.text += length;
    in->window.length -= length;
}

bool input_skip_spaces(input *in, ponder_error *err)
{
    do {
        if (!input_fill(in, 1, err))
            return false;
        input_consume(in, strspn(in->window.text, " \t\n"));
    } while (in->window.length == 0 && !in->window.at_end);
    return true;
}

const struct window *input_window(const input *in)
{
    return &in->window;
}

/* ---- Names and messages ---- */

const char *input_name(const input *in)
{
    return in->name;
}

const char *input_extension(const input *in)
{
    return in->extension;
}

bool input_in_archive(const input *in)
{
    return in->inner != NULL;
}

char *input_extension_of(const char *name)
{
    static const char *const compressed[] = {"gz", "bz2", "xz", "zst", NULL};
    const char *slash = strrchr(name, '/');
    g_autofree char *lower = g_ascii_strdown(slash ? slash + 1 : name, -1);
    char *dot = strrchr(lower, '.');
    if (dot && g_strv_contains(compressed, dot + 1)) {
        *dot = '\0';
        dot = strrchr(lower, '.');
    }
    return g_strdup(dot ? dot + 1 : "");
}

bool input_is_hidden(const char *relative_path)
{
    g_auto(GStrv) parts = g_strsplit(relative_path, "/", -1);
    for (char **part = parts; *part; part++) {
        bool is_dot_file = **part == '.' && strcmp(*part, ".") != 0 && strcmp(*part, "..") != 0;
        /* Word keeps a "~$" file beside a document that is open. */
        if (is_dot_file || strcmp(*part, "__MACOSX") == 0 || g_str_has_prefix(*part, "~$"))
            return true;
    }
    return false;
}

bool input_line(input *in, size_t max_bytes, char **line, ponder_error *err)
{
    const struct window *window = input_window(in);
    while (!memchr(window->text, '\n', window->length) && !window->at_end) {
        if (window->length > max_bytes)
            return input_fail(in, window->line, err, "a line is longer than %zu MB",
                              max_bytes >> 20);
        if (!input_fill(in, MIN(2 * window->length, max_bytes) + 1, err))
            return false;
    }
    size_t length = strcspn(window->text, "\n");
    *line = window->length > 0 ? g_strndup(window->text, length) : NULL;
    input_consume(in, MIN(length + 1, window->length));
    return true;
}

bool input_fail(const input *in, size_t line, ponder_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    return error_set(err, PONDER_ERROR_INPUT, "%s, line %zu: %s", in->name, line, message);
}

void input_close(input *in)
{
    if (!in)
        return;
    if (in->bytes_read)
        report(in, in->bytes_read, in->bytes_read);
    archive_read_free(in->inner);
    archive_read_free(in->outer);
    if (in->fd >= 0)
        close(in->fd);
    ucnv_close(in->from);
    ucnv_close(in->to);
    g_string_free(in->buffer, TRUE);
    g_free(in->file_name);
    g_free(in->encoding);
    g_free(in->name);
    g_free(in->extension);
    g_free(in);
}

char *input_read_start(const char *path, const struct input_options *options, size_t max_bytes,
                       ponder_error *err)
{
    g_autoptr(input) in = input_open(path, options, err);
    bool found = false;
    if (!in || !input_next(in, &found, err) || (found && !input_fill(in, max_bytes + 1, err)))
        return NULL;
    return g_strdup(found ? in->window.text : "");
}

char *input_read_text(const char *path, size_t max_bytes, ponder_error *err)
{
    g_autofree char *text = input_read_start(path, &(struct input_options){0}, max_bytes, err);
    if (!text || strlen(text) <= max_bytes)
        return g_steal_pointer(&text);
    error_set(err, PONDER_ERROR_INPUT, "%s is over the limit of %zu MiB", path, max_bytes >> 20);
    return NULL;
}
