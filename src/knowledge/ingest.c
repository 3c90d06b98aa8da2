#include "knowledge/ingest.h"

#include <errno.h>
#include <fnmatch.h>
#include <glib/gstdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/progress.h"
#include "base/temporary.h"
#include "base/text.h"

#define NOTE_MAX_BYTES 500
/* What has no lasting name is copied to be read. A device is a terminal, or else a slip. */
#define PIPE_MAX_BYTES ((uint64_t)32 << 30)
#define DEVICE_MAX_BYTES ((uint64_t)16 << 20)

bool ingest_put(struct ingest *self, struct entry entry, ponder_error *err)
{
    self->entries++;
    g_autofree char *id =
        entry.id ? NULL : g_strdup_printf("%s#%" G_GUINT64_FORMAT, self->file_name, self->entries);
    entry.id = entry.id ? entry.id : id;
    entry.url = entry.url || entry.origin ? entry.url : self->member_url;
    self->changes->pairs += entry.kind == PONDER_PAIRS;
    self->changes->passages += entry.kind == PONDER_PASSAGES;
    self->changes->documents += entry.kind == PONDER_PASSAGES && entry.part == 0;
    return self->sink->methods->put(self->sink, &entry, err);
}

void ingest_note(struct ingest *self, const char *format, ...)
{
    if (!self->options->note)
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *line = text_one_line(message, NOTE_MAX_BYTES);
    self->options->note(self->options->note_data, line);
}

static void skip(struct ingest *self, const char *name, const char *reason)
{
    self->changes->skipped++;
    ingest_note(self, "%s: skipped: %s", name, reason);
}

/* ---- One member ---- */

#define FORMATS "text, Markdown, HTML, DOCX, PDF, CSV, TSV, JSON or JSON Lines"

static bool is_table(const char *extension)
{
    static const char *const tables[] = {"csv", "tsv", "tab", "json", "jsonl", "ndjson", NULL};
    return g_strv_contains(tables, extension);
}

static bool is_known(const char *extension)
{
    static const char *const archives[] = {"zip", "tar", "tgz", "tbz2", "txz", NULL};
    return is_table(extension) || document_reader_for(extension) ||
           g_strv_contains(archives, extension);
}

static bool is_excluded(const struct ingest *self, const char *path)
{
    for (const char *const *glob = self->options->exclude; glob && *glob; glob++)
        for (const char *tail = path; tail; tail = strchr(tail, '/'))
            if (fnmatch(*glob, tail += *tail == '/', 0) == 0)
                return true;
    return false;
}

static bool put_passage(void *data, const char *title, const char *text, ponder_error *err)
{
    struct ingest *self = data;
    struct entry entry = {
        .kind = PONDER_PASSAGES, .title = title, .text = text, .part = self->entries};
    return ingest_put(self, entry, err);
}

static bool read_document(struct ingest *self, document_reader read, ponder_error *err)
{
    const char *extension = input_extension(self->in);
    g_autofree char *name = g_ascii_strdown(self->file_name, -1);
    g_autofree char *dotted = g_strconcat(".", extension, NULL);
    const char *end = g_strrstr(name, *extension ? dotted : ".");
    g_autofree char *title = g_strndup(self->file_name, end ? (size_t)(end - name) : strlen(name));
    g_autoptr(outline) out = outline_new(title, put_passage, self);
    return read(self->in, out, self->options->cancel, err) && outline_finish(out, err);
}

static bool read_member(struct ingest *self, ponder_error *err)
{
    const char *name = input_name(self->in), *extension = input_extension(self->in);
    document_reader read = document_reader_for(extension);
    bool as_table = is_table(extension);
    if (!read && !as_table && input_in_archive(self->in)) {
        skip(self, name, "it is not " FORMATS);
        return true;
    }
    if (!read && !as_table)
        return error_set(err, PONDER_ERROR_INPUT,
                         "%s is not a kind of file that is read; save it "
                         "as " FORMATS ", or pipe its text to -",
                         name);
    /* Spreadsheets save "text" with tabs, and dumps name their files without an extension. */
    if (read == document_reader_for("txt") && !ingest_detect_table(self, &as_table, err))
        return false;
    if (!(as_table ? ingest_table(self, err) : read_document(self, read, err)))
        return false;
    if (self->entries == 0)
        skip(self, name,
             strcmp(extension, "pdf") == 0 ? "it has no text; a scan needs OCR first"
                                           : "it has no text to store");
    return true;
}

/* ---- One file ---- */

struct file {
    const char *path;   /* to read */
    const char *name;   /* to show */
    const char *origin; /* to store */
    const char *digest;
    bool shows_progress;
};

static bool read_members(struct ingest *self, const struct file *file, ponder_error *err)
{
    struct input_options options = {
        .name = file->name,
        .encoding = self->options->encoding,
        .progress = file->shows_progress ? self->options->progress : (ponder_progress){0},
        .cancel = self->options->cancel,
    };
    g_autoptr(input) in = input_open(file->path, &options, err);
    bool found = false, has_members = false;
    while (in && input_next(in, &found, err)) {
        if (!found && !has_members)
            skip(self, file->name, "it is empty");
        if (!found)
            return true;
        has_members = true;
        const char *inside = input_name(in) + strlen(file->name);
        if (*inside && is_excluded(self, inside))
            continue;
        g_autofree char *base_name = g_path_get_basename(input_name(in));
        g_autofree char *file_name = g_utf8_make_valid(base_name, -1);
        g_autofree char *valid_inside = g_utf8_make_valid(inside, -1);
        g_autofree char *url = *inside ? g_strconcat(file->origin, valid_inside, NULL) : NULL;
        struct ingest member = {self->sink, self->options, self->changes, in, file_name, url, 0};
        if (!read_member(&member, err))
            return false;
    }
    return false;
}

static bool store_file(struct ingest *self, const struct file *file, ponder_error *err)
{
    struct sink *sink = self->sink;
    bool unchanged = false;
    if (!sink->methods->begin(sink, file->origin, file->digest, &unchanged, err))
        return false;
    self->changes->files_unchanged += unchanged;
    self->changes->files_read += !unchanged;
    return unchanged || (read_members(self, file, err) && sink->methods->end(sink, err));
}

struct copy {
    FILE *file;
    const char *name; /* of what it copies */
    uint64_t bytes, max_bytes;
};

struct digesting {
    GChecksum *sum;
    struct copy *copy; /* or NULL */
};

static bool copy_block(struct copy *copy, const void *block, size_t length, ponder_error *err)
{
    copy->bytes += length;
    if (copy->bytes <= copy->max_bytes)
        return temporary_write(copy->file, block, length, err);
    g_autofree char *limit = g_format_size_full(copy->max_bytes, G_FORMAT_SIZE_IEC_UNITS);
    return error_set(err, PONDER_ERROR_INPUT,
                     "%s is over the limit of %s; save it as a file, and add that", copy->name,
                     limit);
}

static bool digest_block(void *data, const void *block, size_t length, ponder_error *err)
{
    struct digesting *digesting = data;
    g_checksum_update(digesting->sum, block, (gssize)length);
    return !digesting->copy || copy_block(digesting->copy, block, length, err);
}

/* A hash of the file's bytes and of the options that change how they are read. */
static char *digest_of(const struct ingest *self, const char *path, struct copy *copy,
                       ponder_error *err)
{
    const ponder_kb_add_options *options = self->options;
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
    if (!input_each_raw_block(path, digest_block, &(struct digesting){sum, copy}, options->cancel,
                              err))
        return NULL;
    g_autofree char *exclude =
        options->exclude ? g_strjoinv("\n", (char **)options->exclude) : NULL;
    const char *settings[] = {options->encoding, options->columns, exclude};
    for (size_t i = 0; i < G_N_ELEMENTS(settings) && !copy; i++) {
        const char *setting = settings[i] ? settings[i] : "";
        g_checksum_update(sum, (const guchar *)setting, (gssize)strlen(setting) + 1);
    }
    return g_strdup(g_checksum_get_string(sum));
}

static bool add_file(struct ingest *self, const char *path, bool shows_progress, ponder_error *err)
{
    g_autofree char *digest = digest_of(self, path, NULL, err);
    g_autofree char *origin = ingest_origin(path);
    return digest &&
           store_file(self, &(struct file){path, path, origin, digest, shows_progress}, err);
}

/* A pipe has no lasting name, so it is known by its content: one never replaces another. */
static bool add_pipe(struct ingest *self, const char *path, ponder_error *err)
{
    g_autoptr(FILE) file = temporary_open(err);
    if (!file)
        return false;
    bool is_stdin = strcmp(path, "-") == 0;
    struct stat status;
    bool is_device = (is_stdin ? fstat(STDIN_FILENO, &status) : stat(path, &status)) == 0 &&
                     S_ISCHR(status.st_mode);
    struct copy copy = {file, is_stdin ? "standard input" : path, 0,
                        is_device ? DEVICE_MAX_BYTES : PIPE_MAX_BYTES};
    g_autofree char *digest = digest_of(self, path, &copy, err);
    if (!digest)
        return false;

    g_autofree char *origin = g_strdup_printf("stdin:%.12s", digest);
    g_autofree char *copy_path = g_strdup_printf("/dev/fd/%d", fileno(file));
    rewind(file);
    return store_file(self, &(struct file){copy_path, copy.name, origin, NULL, true}, err);
}

/* ---- Folders ---- */

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool is_own(const char *path, const char *own_path)
{
    static const char *const endings[] = {"", "-wal", "-shm", "-journal", NULL};
    g_autofree char *origin = ingest_origin(path);
    return own_path && g_str_has_prefix(origin, own_path) &&
           g_strv_contains(endings, origin + strlen(own_path));
}

/* Links are not followed: they could bring in files from anywhere. */
static const char *reason_to_skip(const char *path, const char *name, const GStatBuf *status)
{
    g_autofree char *extension = input_extension_of(path);
    if (input_is_hidden(name))
        return "it is hidden";
    if (S_ISLNK(status->st_mode))
        return "it is a link; name it to add it";
    if (S_ISDIR(status->st_mode) || (S_ISREG(status->st_mode) && is_known(extension)))
        return NULL;
    return "it is not " FORMATS;
}

static bool list_files(struct ingest *self, const char *folder, const char *own_path,
                       GPtrArray *files, ponder_error *err)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    GDir *dir = g_dir_open(folder, 0, &problem);
    if (!dir)
        return error_set(err, PONDER_ERROR_INPUT, "%s", problem->message);
    for (const char *name; (name = g_dir_read_name(dir));)
        g_ptr_array_add(names, g_strdup(name));
    g_dir_close(dir);
    g_ptr_array_sort(names, compare_names);

    for (size_t i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        GStatBuf status;
        if (is_excluded(self, path) || is_own(path, own_path))
            continue;
        if (g_lstat(path, &status) != 0)
            return error_set(err, PONDER_ERROR_INPUT, "cannot read %s: %s", path,
                             g_strerror(errno));
        const char *reason = reason_to_skip(path, names->pdata[i], &status);
        if (reason)
            skip(self, path, reason);
        else if (!S_ISDIR(status.st_mode))
            g_ptr_array_add(files, g_steal_pointer(&path));
        else if (!list_files(self, path, own_path, files, err))
            return false;
    }
    return cancel_check(self->options->cancel, err);
}

/* Past this size a file in a folder gets a progress bar of its own. */
#define LARGE_FILE_BYTES (20 << 20)

static bool add_folder(struct ingest *self, const char *folder, const char *own_path,
                       ponder_error *err)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    if (!list_files(self, folder, own_path, files, err))
        return false;
    g_autoptr(GHashTable) kept = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < files->len; i++) {
        GStatBuf status;
        bool is_large = g_stat(files->pdata[i], &status) == 0 && status.st_size > LARGE_FILE_BYTES;
        if (!add_file(self, files->pdata[i], is_large, err))
            return false;
        g_hash_table_add(kept, ingest_origin(files->pdata[i]));
        progress_report(&self->options->progress, "files", i + 1, files->len, PONDER_UNIT_ITEMS);
    }
    g_autofree char *origin = ingest_origin(folder);
    g_autofree char *prefix = g_build_filename(origin, "/", NULL);
    return self->sink->methods->prune(self->sink, prefix, kept, &self->changes->files_removed, err);
}

/* Resolves as much of the path as exists. */
static char *resolve(const char *path)
{
    char *real = realpath(path, NULL);
    if (real)
        return real;
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *parent = g_path_get_dirname(absolute);
    g_autofree char *name = g_path_get_basename(absolute);
    g_autofree char *real_parent = strcmp(parent, absolute) ? resolve(parent) : g_strdup(parent);
    return g_build_filename(real_parent, name, NULL);
}

char *ingest_origin(const char *path)
{
    g_autofree char *real = resolve(path);
    GString *origin = g_string_new(NULL);
    const char *rest = real, *bad = NULL;
    for (; !g_utf8_validate(rest, -1, &bad); rest = bad + 1)
        g_string_append_printf(origin, "%.*s%%%02X", (int)(bad - rest), rest, (guchar)*bad);
    return g_string_free(g_string_append(origin, rest), FALSE);
}

bool ingest_all(struct sink *sink, const char *const *inputs, const char *own_path,
                const ponder_kb_add_options *options, ponder_kb_changes *changes, ponder_error *err)
{
    struct ingest self = {.sink = sink, .options = options, .changes = changes};
    bool has_folder = false;
    for (const char *const *path = inputs; *path; path++) {
        bool ok = true, is_stdin = strcmp(*path, "-") == 0;
        bool is_folder = !is_stdin && g_file_test(*path, G_FILE_TEST_IS_DIR);
        has_folder |= is_folder;
        if (!is_stdin && is_own(*path, own_path))
            skip(&self, *path, "it is the base itself");
        else if (is_folder)
            ok = add_folder(&self, *path, own_path, err);
        else if (!is_stdin && g_file_test(*path, G_FILE_TEST_IS_REGULAR))
            ok = add_file(&self, *path, true, err);
        else
            ok = add_pipe(&self, *path, err);
        if (!ok)
            return false;
    }
    /* A failed export leaves an empty file, which must not quietly replace a full one. */
    if (!has_folder && *inputs && !changes->passages && !changes->pairs &&
        !changes->files_unchanged)
        return error_set(err, PONDER_ERROR_INPUT,
                         "there is nothing to add in %s%s, so nothing was changed; `ponder kb "
                         "remove` takes a file's entries out",
                         strcmp(*inputs, "-") == 0 ? "standard input" : *inputs,
                         inputs[1] ? " or the other files" : "");
    return sink->methods->commit(sink, err);
}
