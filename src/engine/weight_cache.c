#include "engine/weight_cache.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/progress.h"
#include "engine/cache_file.h"
#include "engine/pack.h"

#define FLOAT_BITS 32
#define CHUNK_BYTES (8 << 20)          /* converted and written at a time */
#define MERGED_BYTES ((size_t)8 << 30) /* the most that copies with adapters take together */

/* One matrix or table of floats. The file holds them in the order in which they were wanted. */
struct entry {
    GPtrArray *tensors;
    size_t rows;
    size_t columns;
    int bits;
    struct matrix *matrix;
    const float **floats;
};

struct weight_cache {
    char *folder;
    struct safetensors *files;
    struct weight_variant variant;
    GArray *entries;
    GHashTable *wanted;
    GChecksum *key;
    int narrowest;
    size_t bytes;
    ponder_error problem; /* the first part that was not as wanted */
    void *mapping;
};

struct conversion {
    const struct weight_cache *weights;
    struct pool *pool;
    const struct packer *packer;
    const ponder_progress *progress;
    const ponder_cancel *cancel;
    size_t written;

    const struct entry *entry;
    size_t first_unit;
    uint8_t *chunk;
    adapter_factors *factors; /* one for each of the entry's tensors */
    float *band;              /* in a transposed matrix, the columns that the chunk is made of */
    size_t band_width;
    ponder_error *problems; /* one for each thread */
};

/* An entry is converted in units: panels of a matrix, or rows of floats. */
static size_t unit_rows(const struct entry *entry)
{
    return entry->matrix ? PANEL_ROWS : 1;
}

static size_t unit_bytes(const struct entry *entry)
{
    return entry->matrix ? panel_bytes(entry->columns, entry->bits)
                         : entry->columns * sizeof(float);
}

static size_t entry_bytes(const struct entry *entry)
{
    return divide_up(divide_up(entry->rows, unit_rows(entry)) * unit_bytes(entry), 64) * 64;
}

static void entry_clear(void *entry)
{
    g_ptr_array_unref(((struct entry *)entry)->tensors);
}

static void add_to_key(struct weight_cache *weights, const char *text)
{
    g_checksum_update(weights->key, (const guchar *)text, (gssize)strlen(text) + 1);
}

struct weight_cache *weight_cache_new(const char *folder, ponder_error *err)
{
    struct safetensors *files = safetensors_open(folder, err);
    if (!files)
        return NULL;

    struct weight_cache *weights = g_new0(struct weight_cache, 1);
    weights->folder = g_canonicalize_filename(folder, NULL);
    weights->files = files;
    weights->entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
    g_array_set_clear_func(weights->entries, entry_clear);
    weights->wanted = g_hash_table_new(g_str_hash, g_str_equal);
    weights->key = g_checksum_new(G_CHECKSUM_SHA256);
    weights->narrowest = FLOAT_BITS;
    add_to_key(weights, WEIGHT_CACHE_FORMAT);
    add_to_key(weights, weights->folder);
    add_to_key(weights, safetensors_stamp(files));
    return weights;
}

void weight_cache_vary(struct weight_cache *weights, struct weight_variant variant)
{
    weights->variant = variant;
    if (variant.transposed)
        add_to_key(weights, "transposed");
    if (variant.adapter) {
        add_to_key(weights, variant.adapter->folder);
        add_to_key(weights, variant.adapter->fingerprint);
        add_to_key(weights, safetensors_stamp(variant.adapter->files));
    }
}

void weight_cache_free(struct weight_cache *weights)
{
    if (!weights)
        return;
    if (weights->mapping)
        munmap(weights->mapping, CACHE_HEADER_BYTES + weights->bytes);
    g_checksum_free(weights->key);
    g_hash_table_unref(weights->wanted);
    g_array_unref(weights->entries);
    safetensors_close(weights->files);
    g_free(weights->folder);
    g_free(weights);
}

const struct safetensors *weight_cache_files(const struct weight_cache *weights)
{
    return weights->files;
}

static bool is_transposed(const struct weight_cache *weights, const struct entry *entry)
{
    return weights->variant.transposed && entry->matrix;
}

static void want(struct weight_cache *weights, struct entry entry, const struct weight_part *parts,
                 size_t n_parts)
{
    entry.tensors = g_ptr_array_new();
    for (size_t i = 0; i < n_parts && !weights->problem.status; i++) {
        const struct tensor *tensor = safetensors_require(
            weights->files, parts[i].name, parts[i].rows, entry.columns, &weights->problem);
        if (!tensor)
            break;
        g_ptr_array_add(entry.tensors, (void *)tensor);
        g_hash_table_add(weights->wanted, tensor->name);
        entry.rows += tensor->rows;
        add_to_key(weights, tensor->name);
    }
    if (is_transposed(weights, &entry)) {
        size_t rows = entry.rows;
        entry.rows = entry.columns;
        entry.columns = rows;
    }
    g_checksum_update(weights->key, (const guchar *)&entry.bits, sizeof entry.bits);
    weights->narrowest = MIN(weights->narrowest, entry.bits);
    weights->bytes += entry_bytes(&entry);
    g_array_append_val(weights->entries, entry);
}

void weight_cache_want_matrix(struct weight_cache *weights, struct matrix *matrix, int bits,
                              size_t columns, const struct weight_part *parts, size_t n_parts)
{
    want(weights, (struct entry){.columns = columns, .bits = bits, .matrix = matrix}, parts,
         n_parts);
}

void weight_cache_want_floats(struct weight_cache *weights, const float **floats, size_t columns,
                              const struct weight_part *parts, size_t n_parts)
{
    want(weights, (struct entry){.columns = columns, .bits = FLOAT_BITS, .floats = floats}, parts,
         n_parts);
}

bool weight_cache_check(const struct weight_cache *weights, ponder_error *err)
{
    return !weights->problem.status || error_copy(err, &weights->problem);
}

bool weight_cache_wants(const struct weight_cache *weights, const char *name)
{
    return g_hash_table_contains(weights->wanted, name);
}

/* Finds which of an entry's tensors has `*row`, and makes that a row of the tensor. */
static size_t find_part(const struct entry *entry, size_t *row)
{
    const struct tensor *const *tensors = (const struct tensor *const *)entry->tensors->pdata;
    size_t part = 0;
    for (; *row >= tensors[part]->rows; part++)
        *row -= tensors[part]->rows;
    return part;
}

static void read_band_row(void *data, size_t row, size_t thread)
{
    const struct conversion *c = data;
    float *values = c->band + row * c->band_width;
    const struct tensor *tensor = c->entry->tensors->pdata[find_part(c->entry, &row)];
    tensor_read(tensor, row * tensor->columns + c->first_unit * PANEL_ROWS, c->band_width, values,
                &c->problems[thread]);
}

static void add_adapter(const struct conversion *c, const adapter_factors *factors, size_t row,
                        float *values)
{
    const struct adapter *adapter = c->weights->variant.adapter;
    float b[ADAPTER_MAX_RANK];
    for (size_t k = 0; k < adapter->rank; k++)
        b[k] = factors->b[row * adapter->rank + k] * (float)adapter->scale;
    pool_kernel(c->pool)->add_product(values, 0, 1, c->entry->columns, (struct view){b, 0, 1},
                                      factors->a, c->entry->columns, adapter->rank);
}

/* Returns the tensor that the row is from, or starts in; NULL on a failure. */
static const struct tensor *read_row(const struct conversion *c, size_t row, float *values,
                                     ponder_error *err)
{
    if (c->band) {
        for (size_t i = 0; i < c->entry->columns; i++)
            values[i] = c->band[i * c->band_width + row - c->first_unit * PANEL_ROWS];
        return c->entry->tensors->pdata[0];
    }
    size_t part = find_part(c->entry, &row);
    const struct tensor *tensor = c->entry->tensors->pdata[part];
    if (!tensor_read_row(tensor, row, values, err))
        return NULL;
    if (c->factors[part].a)
        add_adapter(c, &c->factors[part], row, values);
    return tensor;
}

static bool convert_row(const struct conversion *c, size_t row, uint8_t *unit, float *values,
                        ponder_error *err)
{
    const struct entry *entry = c->entry;
    const struct tensor *tensor = read_row(c, row, values, err);
    if (!tensor)
        return false;

    bool finite = true;
    if (entry->matrix) {
        finite = packer_write_row(c->packer, unit, entry->bits, row % PANEL_ROWS, values,
                                  entry->columns);
    } else {
        memcpy(unit, values, unit_bytes(entry));
        for (size_t i = 0; i < entry->columns; i++)
            finite &= isfinite(values[i]) != 0;
    }
    return finite || tensor_fail_not_finite(tensor, err);
}

static void convert_unit(void *data, size_t task, size_t thread)
{
    const struct conversion *c = data;
    g_autofree float *values = g_new(float, c->entry->columns);
    size_t first = (c->first_unit + task) * unit_rows(c->entry);
    size_t end = MIN(first + unit_rows(c->entry), c->entry->rows);
    uint8_t *unit = c->chunk + task * unit_bytes(c->entry);
    for (size_t row = first; row < end; row++)
        if (!convert_row(c, row, unit, values, &c->problems[thread]))
            return;
}

static void convert_chunk(struct conversion *c, size_t n_units)
{
    if (is_transposed(c->weights, c->entry)) {
        c->band_width = MIN(n_units * PANEL_ROWS, c->entry->rows - c->first_unit * PANEL_ROWS);
        c->band = g_new0(float, c->entry->columns * c->band_width);
        pool_run(c->pool, c->entry->columns, read_band_row, c);
    }
    pool_run(c->pool, n_units, convert_unit, c);
    g_clear_pointer(&c->band, g_free);
}

static bool convert_chunks(struct conversion *c, int file, ponder_error *err)
{
    size_t unit = unit_bytes(c->entry), n_units = divide_up(c->entry->rows, unit_rows(c->entry));
    size_t per_chunk = divide_up(CHUNK_BYTES, unit);
    for (c->first_unit = 0; c->first_unit < n_units; c->first_unit += per_chunk) {
        size_t count = MIN(per_chunk, n_units - c->first_unit);
        bool is_last = c->first_unit + count == n_units;
        size_t bytes = is_last ? entry_bytes(c->entry) - c->first_unit * unit : count * unit;
        g_autofree uint8_t *chunk = c->chunk = g_malloc0(bytes);
        convert_chunk(c, count);
        for (size_t i = 0; i < pool_threads(c->pool); i++)
            if (c->problems[i].status)
                return error_copy(err, &c->problems[i]);
        if (!cache_file_write(file, chunk, bytes, err) || !cancel_check(c->cancel, err))
            return false;
        c->written += bytes;
        progress_report(c->progress, "Converting the weights", c->written, c->weights->bytes,
                        PONDER_UNIT_BYTES);
    }
    return true;
}

static bool convert_entry(struct conversion *c, int file, ponder_error *err)
{
    const struct adapter *adapter = c->weights->variant.adapter;
    const GPtrArray *tensors = c->entry->tensors;
    g_autofree adapter_factors *factors = c->factors = g_new0(adapter_factors, tensors->len);
    bool ok = true;
    for (guint i = 0; ok && adapter && c->entry->matrix && i < tensors->len; i++)
        ok = adapter_read(adapter, ((const struct tensor *)tensors->pdata[i])->name, &factors[i],
                          err);
    ok = ok && convert_chunks(c, file, err);
    for (guint i = 0; i < tensors->len; i++)
        adapter_factors_clear(&factors[i]);
    return ok;
}

static bool convert(void *data, int file, ponder_error *err)
{
    struct conversion *c = data;
    g_autoptr(engine_packer) packer = packer_new(pool_kernel(c->pool));
    g_autofree ponder_error *problems = g_new0(ponder_error, pool_threads(c->pool));
    c->packer = packer;
    c->problems = problems;
    for (guint i = 0; i < c->weights->entries->len; i++) {
        c->entry = &g_array_index(c->weights->entries, struct entry, i);
        if (!convert_entry(c, file, err))
            return false;
    }
    return true;
}

static char *own_path(const struct weight_cache *weights)
{
    g_autofree char *suffix = g_strdup_printf("%dbit%s", weights->narrowest,
                                              weights->variant.transposed ? "-transposed" : "");
    return cache_model_path(weights->folder, suffix);
}

/* Adapters come and go, so the copies with them have a folder that is kept within a limit. */
static char *merged_path(const struct weight_cache *weights)
{
    g_autofree char *folder = cache_folder("merged");
    g_autofree char *both =
        g_strjoin("\n", weights->folder, weights->variant.adapter->folder, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1);
    return g_strdup_printf("%s/%.24s-%dbit", folder, hash, weights->narrowest);
}

static void trim_merged(const struct weight_cache *weights, int file)
{
    g_autofree char *folder = cache_folder("merged");
    futimens(file, NULL);
    cache_keep_at_most(folder, MAX(MERGED_BYTES, CACHE_HEADER_BYTES + weights->bytes));
}

bool weight_cache_load(struct weight_cache *weights, struct pool *pool,
                       const ponder_progress *progress, const ponder_cancel *cancel,
                       ponder_error *err)
{
    if (!weight_cache_check(weights, err))
        return false;

    g_autofree char *path = weights->variant.adapter ? merged_path(weights) : own_path(weights);
    struct conversion conversion = {
        .weights = weights, .pool = pool, .progress = progress, .cancel = cancel};
    int file = cache_file_make(path, weight_cache_key(weights), weights->bytes, convert,
                               &conversion, cancel, err);
    if (file < 0)
        return false;
    if (weights->variant.adapter)
        trim_merged(weights, file);
    void *mapping = mmap(NULL, CACHE_HEADER_BYTES + weights->bytes, PROT_READ, MAP_SHARED, file, 0);
    if (mapping == MAP_FAILED)
        error_set(err, PONDER_ERROR_MODEL, "cannot map %s: %s", path, g_strerror(errno));
    close(file);
    if (mapping == MAP_FAILED)
        return false;
    weights->mapping = mapping;
#ifdef MADV_HUGEPAGE
    /* Where the file system can, it then reads the file into large pages, which map faster. */
    madvise(mapping, CACHE_HEADER_BYTES + weights->bytes, MADV_HUGEPAGE);
#endif

    const uint8_t *next = (const uint8_t *)mapping + CACHE_HEADER_BYTES;
    for (guint i = 0; i < weights->entries->len; i++) {
        const struct entry *entry = &g_array_index(weights->entries, struct entry, i);
        if (entry->matrix)
            *entry->matrix = (struct matrix){next, entry->rows, entry->columns, entry->bits};
        else
            *entry->floats = (const float *)next;
        next += entry_bytes(entry);
    }
    return true;
}

const char *weight_cache_key(const struct weight_cache *weights)
{
    return g_checksum_get_string(weights->key);
}
