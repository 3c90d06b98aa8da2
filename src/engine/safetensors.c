#include "engine/safetensors.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/json.h"
#include "engine/floats.h"

#define MAX_HEADER_BYTES (100 << 20) /* the format's own limit */
#define SAMPLE_VALUES 64
#define CUT_OFF "it is cut off; delete it and fetch it again"

struct safetensors {
    GHashTable *tensors;
    GArray *descriptors;
    GString *stamp;
    json_t *metadata; /* of the last file */
};

static void tensor_free(void *data)
{
    struct tensor *tensor = data;
    g_free(tensor->name);
    g_free(tensor->type);
    g_free(tensor);
}

static bool read_shape(struct tensor *tensor, const json_t *shape)
{
    tensor->rows = tensor->columns = 1;
    size_t i;
    const json_t *size;
    json_array_foreach (shape, i, size) {
        if (!json_is_integer(size) || json_integer_value(size) < 0 ||
            !g_size_checked_mul(&tensor->rows, tensor->rows, tensor->columns))
            return false;
        tensor->columns = json_integer_value(size);
    }
    size_t most_bytes;
    return json_is_array(shape) && g_size_checked_mul(&most_bytes, tensor->rows, tensor->columns) &&
           g_size_checked_mul(&most_bytes, most_bytes, sizeof(float));
}

static bool add_tensor(struct safetensors *files, const char *name, json_t *entry, int file,
                       uint64_t data_start, uint64_t file_bytes, ponder_error *err)
{
    const char *type;
    json_t *shape;
    json_int_t first, end;
    struct tensor tensor = {.file = file};
    if (json_unpack(entry, "{ss so s[II]}", "dtype", &type, "shape", &shape, "data_offsets", &first,
                    &end) != 0 ||
        first < 0 || end < first || !read_shape(&tensor, shape))
        return error_set(err, PONDER_ERROR_MODEL, "the entry of %s is damaged", name);
    if ((uint64_t)end > file_bytes - data_start)
        return error_set(err, PONDER_ERROR_MODEL, CUT_OFF);

    tensor.name = g_strdup(name);
    tensor.type = g_strdup(type);
    tensor.offset = data_start + first;
    tensor.bytes = end - first;
    g_hash_table_replace(files->tensors, tensor.name, g_memdup2(&tensor, sizeof tensor));
    return true;
}

static bool add_file(struct safetensors *files, const char *path, ponder_error *err)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return error_set(err, PONDER_ERROR_MODEL, "%s", g_strerror(errno));
    g_array_append_val(files->descriptors, file);

    struct stat info;
    uint64_t header_bytes;
    if (fstat(file, &info) != 0 || pread(file, &header_bytes, 8, 0) != 8)
        return error_set(err, PONDER_ERROR_MODEL, CUT_OFF);
    if (header_bytes > MAX_HEADER_BYTES)
        return error_set(err, PONDER_ERROR_MODEL,
                         "it is not a safetensors file; if git made it, run git lfs pull");
    if (header_bytes + 8 > (uint64_t)info.st_size)
        return error_set(err, PONDER_ERROR_MODEL, CUT_OFF);

    g_autofree char *text = g_try_malloc(header_bytes + 1);
    if (!text || pread(file, text, header_bytes, 8) != (ssize_t)header_bytes)
        return error_set(err, PONDER_ERROR_MODEL, "%s", g_strerror(errno));
    g_autoptr(json_t) header = json_loadb(text, header_bytes, 0, NULL);
    if (!json_is_object(header))
        return error_set(err, PONDER_ERROR_MODEL, "its header is damaged");

    const char *name;
    json_t *entry;
    json_object_foreach (header, name, entry)
        if (strcmp(name, "__metadata__") != 0 &&
            !add_tensor(files, name, entry, file, header_bytes + 8, info.st_size, err))
            return false;

    json_decref(files->metadata);
    files->metadata = json_incref(json_object_get(header, "__metadata__"));

#ifdef __APPLE__
    struct timespec changed = info.st_mtimespec;
#else
    struct timespec changed = info.st_mtim;
#endif
    g_string_append_printf(files->stamp, "%jd %jd.%ld;", (intmax_t)info.st_size,
                           (intmax_t)changed.tv_sec, changed.tv_nsec);
    return true;
}

static bool add_named_file(struct safetensors *files, const char *folder, const char *name,
                           ponder_error *err)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return add_file(files, path, err) || error_prefix(err, "%s", path);
}

static bool add_shards(struct safetensors *files, const char *folder, const char *index_path,
                       ponder_error *err)
{
    g_autoptr(json_t) index = json_read_file(index_path, PONDER_ERROR_MODEL, err);
    if (!index)
        return false;

    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    const char *tensor;
    json_t *shard;
    json_object_foreach (json_object_get(index, "weight_map"), tensor, shard) {
        const char *name = json_string_value(shard);
        if (!name || strchr(name, '/'))
            return error_set(err, PONDER_ERROR_MODEL, "%s: %s is not in a file of this folder",
                             index_path, tensor);
        if (g_hash_table_add(seen, (char *)name) && !add_named_file(files, folder, name, err))
            return false;
    }
    return true;
}

static struct safetensors *files_new(void)
{
    struct safetensors *files = g_new0(struct safetensors, 1);
    files->tensors = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, tensor_free);
    files->descriptors = g_array_new(FALSE, FALSE, sizeof(int));
    files->stamp = g_string_new(NULL);
    return files;
}

struct safetensors *safetensors_open_file(const char *path, ponder_error *err)
{
    g_autoptr(engine_safetensors) files = files_new();
    if (add_file(files, path, err))
        return g_steal_pointer(&files);
    error_prefix(err, "%s", path);
    return NULL;
}

struct safetensors *safetensors_open(const char *folder, ponder_error *err)
{
    g_autoptr(engine_safetensors) files = files_new();

    /* Like transformers, take the single file when a folder has both. */
    g_autofree char *single = g_build_filename(folder, "model.safetensors", NULL);
    g_autofree char *index = g_strconcat(single, ".index.json", NULL);
    bool sharded = access(single, F_OK) != 0 && access(index, F_OK) == 0;
    bool ok = sharded ? add_shards(files, folder, index, err)
                      : add_named_file(files, folder, "model.safetensors", err);
    return ok ? g_steal_pointer(&files) : NULL;
}

void safetensors_close(struct safetensors *files)
{
    if (!files)
        return;
    for (guint i = 0; i < files->descriptors->len; i++)
        close(g_array_index(files->descriptors, int, i));
    g_array_unref(files->descriptors);
    g_hash_table_unref(files->tensors);
    g_string_free(files->stamp, TRUE);
    json_decref(files->metadata);
    g_free(files);
}

const char *safetensors_stamp(const struct safetensors *files)
{
    return files->stamp->str;
}

const char *safetensors_metadata(const struct safetensors *files, const char *key)
{
    return json_get_string(files->metadata, key);
}

const struct tensor *safetensors_find(const struct safetensors *files, const char *name)
{
    return g_hash_table_lookup(files->tensors, name);
}

GList *safetensors_names(const struct safetensors *files)
{
    return g_hash_table_get_keys(files->tensors);
}

static size_t value_bytes(const struct tensor *tensor)
{
    if (strcmp(tensor->type, "F32") == 0)
        return 4;
    return strcmp(tensor->type, "BF16") == 0 || strcmp(tensor->type, "F16") == 0 ? 2 : 0;
}

const struct tensor *safetensors_require(const struct safetensors *files, const char *name,
                                         size_t rows, size_t columns, ponder_error *err)
{
    const struct tensor *tensor = safetensors_find(files, name);
    if (!tensor)
        error_set(err, PONDER_ERROR_MODEL, "the weights lack the tensor %s", name);
    else if (!value_bytes(tensor))
        error_set(err, PONDER_ERROR_MODEL,
                  "the tensor %s has type %s, and the built-in engine reads only BF16, F16 and "
                  "F32; use --url or a GGUF file",
                  name, tensor->type);
    else if (tensor->rows != rows || tensor->columns != columns)
        error_set(err, PONDER_ERROR_MODEL,
                  "the tensor %s is %zu x %zu, but config.json implies %zu x %zu", name,
                  tensor->rows, tensor->columns, rows, columns);
    else if (tensor->bytes != rows * columns * value_bytes(tensor))
        error_set(err, PONDER_ERROR_MODEL, "the size of the tensor %s does not fit its shape",
                  name);
    else
        return tensor;
    return NULL;
}

bool tensor_read(const struct tensor *tensor, size_t first, size_t n, float *out, ponder_error *err)
{
    size_t bytes = n * value_bytes(tensor);
    g_autofree uint16_t *halves = value_bytes(tensor) == 2 ? g_malloc(bytes) : NULL;
    ssize_t got = pread(tensor->file, halves ? (void *)halves : out, bytes,
                        (off_t)(tensor->offset + first * value_bytes(tensor)));
    if (got != (ssize_t)bytes)
        return error_set(err, PONDER_ERROR_MODEL, "cannot read the tensor %s: %s", tensor->name,
                         got < 0 ? g_strerror(errno) : CUT_OFF);

    bool is_bfloat = tensor->type[0] == 'B';
    for (size_t i = 0; halves && i < n; i++)
        out[i] = is_bfloat ? float_from_bfloat(halves[i]) : float_from_half(halves[i]);
    return true;
}

bool tensor_read_row(const struct tensor *tensor, size_t row, float *out, ponder_error *err)
{
    return tensor_read(tensor, row * tensor->columns, tensor->columns, out, err);
}

bool tensor_hash_sample(const struct tensor *tensor, GChecksum *hash, ponder_error *err)
{
    float sample[SAMPLE_VALUES];
    size_t all = tensor->rows * tensor->columns, n = MIN(all, SAMPLE_VALUES);
    if (!tensor_read(tensor, (all - n) / 2, n, sample, err))
        return false;
    g_checksum_update(hash, (const guchar *)sample, (gssize)(n * sizeof *sample));
    return true;
}

bool tensor_fail_not_finite(const struct tensor *tensor, ponder_error *err)
{
    return error_set(err, PONDER_ERROR_MODEL,
                     "the tensor %s is damaged: it holds a value that is not finite", tensor->name);
}
