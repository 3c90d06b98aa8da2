/* Finding a BERT model's tensors and its tokenizer, and mapping their converted forms. */
#include "engine/encoder/bert.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/json.h"
#include "engine/cache_file.h"

/* Raise it with any change to the compiled block: older files are then made again. */
#define VOCABULARY_FORMAT "ponder vocabulary 1"
#define TOKENIZER_MAX_BYTES (128 << 20)
#define WEIGHT_BITS 8
/* How many values of each matrix go into the fingerprint. Users' bases record the result. */
#define FINGERPRINT_VALUES 64

static void want_floats(struct bert *bert, const float **floats, const char *module,
                        const char *tensor, size_t rows, size_t columns)
{
    g_autofree char *name = g_strconcat(module, tensor, NULL);
    weight_cache_want_floats(bert->weights, floats, columns, &(struct weight_part){name, rows}, 1);
}

static void want_matrix(struct bert *bert, struct matrix *matrix, const char *module, size_t rows,
                        size_t columns)
{
    g_autofree char *name = g_strconcat(module, ".weight", NULL);
    weight_cache_want_matrix(bert->weights, matrix, WEIGHT_BITS, columns,
                             &(struct weight_part){name, rows}, 1);

    /* Any training changes every row. A tensor that is wrong fails when the weights load. */
    const struct tensor *tensor =
        safetensors_require(weight_cache_files(bert->weights), name, rows, columns, NULL);
    g_autofree float *row = g_new(float, columns);
    if (tensor && tensor_read_row(tensor, 0, row, NULL))
        g_checksum_update(bert->fingerprint, (const guchar *)row, FINGERPRINT_VALUES * sizeof *row);
}

static void want_linear(struct bert *bert, struct linear *linear, const char *parent,
                        const char *name, size_t rows, size_t columns)
{
    g_autofree char *module = g_strconcat(parent, name, NULL);
    want_matrix(bert, &linear->weights, module, rows, columns);
    want_floats(bert, &linear->bias, module, ".bias", 1, rows);
}

static void want_norm(struct bert *bert, struct layer_norm *norm, const char *parent,
                      const char *name)
{
    g_autofree char *module = g_strconcat(parent, name, NULL);
    want_floats(bert, &norm->weight, module, ".weight", 1, bert->config.width);
    want_floats(bert, &norm->bias, module, ".bias", 1, bert->config.width);
}

static void want_layer(struct bert *bert, struct bert_layer *layer, const char *at)
{
    size_t width = bert->config.width, inner = bert->config.inner_width;
    want_linear(bert, &layer->query, at, "attention.self.query", width, width);
    want_linear(bert, &layer->key, at, "attention.self.key", width, width);
    want_linear(bert, &layer->value, at, "attention.self.value", width, width);
    want_linear(bert, &layer->attention_out, at, "attention.output.dense", width, width);
    want_norm(bert, &layer->attention_norm, at, "attention.output.LayerNorm");
    want_linear(bert, &layer->up, at, "intermediate.dense", inner, width);
    want_linear(bert, &layer->down, at, "output.dense", width, inner);
    want_norm(bert, &layer->output_norm, at, "output.LayerNorm");
}

static void want_weights(struct bert *bert)
{
    const struct bert_config *c = &bert->config;
    want_matrix(bert, &bert->words, "embeddings.word_embeddings", c->n_words, c->width);
    want_floats(bert, &bert->positions, "embeddings.position_embeddings", ".weight", c->n_positions,
                c->width);
    want_floats(bert, &bert->token_types, "embeddings.token_type_embeddings", ".weight",
                c->n_token_types, c->width);
    want_norm(bert, &bert->embedding_norm, "embeddings.", "LayerNorm");
    bert->layers = g_new0(struct bert_layer, c->n_layers);
    for (size_t i = 0; i < c->n_layers; i++) {
        g_autofree char *at = g_strdup_printf("encoder.layer.%zu.", i);
        want_layer(bert, &bert->layers[i], at);
    }
    g_checksum_update(bert->fingerprint, (const guchar *)(c->pooling == BERT_POOL_MEAN ? "m" : "f"),
                      1);
}

/* Takes over `file`, which may be -1. */
static bool map_vocabulary(struct bert *bert, int file)
{
    if (file < 0)
        return false;
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(file, FALSE, NULL);
    close(file);
    if (!mapped ||
        !vocabulary_view(&bert->vocabulary, g_mapped_file_get_contents(mapped) + CACHE_HEADER_BYTES,
                         g_mapped_file_get_length(mapped) - CACHE_HEADER_BYTES))
        return false;
    bert->vocabulary_file = g_steal_pointer(&mapped);
    return true;
}

static bool write_block(void *block, int file, ponder_error *err)
{
    return cache_file_write(file, g_bytes_get_data(block, NULL), g_bytes_get_size(block), err);
}

static bool compile_vocabulary(struct bert *bert, const char *source, const char *path,
                               const char *key, const ponder_cancel *cancel, ponder_error *err)
{
    g_autoptr(json_t) tokenizer = json_read_file(source, PONDER_ERROR_MODEL, err);
    if (!tokenizer)
        return false;
    g_autoptr(GBytes) block = vocabulary_compile(tokenizer, err);
    if (!block)
        return error_prefix(err, "tokenizer.json");
    int file = cache_file_make(path, key, g_bytes_get_size(block), write_block, block, cancel, err);
    return file >= 0 && (map_vocabulary(bert, file) ||
                         error_set(err, PONDER_ERROR_STORE, "cannot read %s; delete it", path));
}

static bool load_vocabulary(struct bert *bert, const char *folder, const ponder_cancel *cancel,
                            ponder_error *err)
{
    g_autofree char *source = g_canonicalize_filename("tokenizer.json", folder);
    struct stat info;
    if (stat(source, &info) != 0)
        return error_set(err, PONDER_ERROR_MODEL, "tokenizer.json: %s", g_strerror(errno));
    if (info.st_size > TOKENIZER_MAX_BYTES)
        return error_set(err, PONDER_ERROR_MODEL, "tokenizer.json is larger than %d MiB",
                         TOKENIZER_MAX_BYTES >> 20);
    g_autofree char *key = g_strdup_printf(VOCABULARY_FORMAT " %jd %jd %ju", (intmax_t)info.st_size,
                                           (intmax_t)info.st_mtime, (uintmax_t)info.st_ino);
    g_autofree char *cache = cache_folder("vocabularies");
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, source, -1);
    g_autofree char *path = g_strdup_printf("%s/%.24s", cache, hash);

    /* The block states its own size, which mapping it checks. */
    bool cached =
        stat(path, &info) == 0 && info.st_size > CACHE_HEADER_BYTES &&
        map_vocabulary(bert, cache_file_open(path, key, info.st_size - CACHE_HEADER_BYTES));
    if (!cached && !compile_vocabulary(bert, source, path, key, cancel, err))
        return false;
    return bert->vocabulary.header->n_pieces <= bert->config.n_words ||
           error_set(err, PONDER_ERROR_MODEL, "tokenizer.json has more pieces than vocab_size");
}

struct bert *bert_open(const char *folder, int threads, const ponder_progress *progress,
                       const ponder_cancel *cancel, ponder_error *err)
{
    g_autofree char *absolute = g_canonicalize_filename(folder, NULL);
    g_autoptr(engine_bert) bert = g_new0(struct bert, 1);
    bert->fingerprint = g_checksum_new(G_CHECKSUM_SHA256);
    if (!bert_config_read(&bert->config, folder, err) ||
        !load_vocabulary(bert, absolute, cancel, err))
        return NULL;

    bert->pool = pool_new(threads, err);
    bert->weights = bert->pool ? weight_cache_new(folder, err) : NULL;
    if (!bert->weights)
        return NULL;
    want_weights(bert);
    if (!weight_cache_load(bert->weights, bert->pool, progress, cancel, err))
        return NULL;
    return g_steal_pointer(&bert);
}

void bert_close(struct bert *bert)
{
    if (!bert)
        return;
    g_clear_pointer(&bert->vocabulary_file, g_mapped_file_unref);
    weight_cache_free(bert->weights);
    pool_free(bert->pool);
    g_checksum_free(bert->fingerprint);
    g_free(bert->layers);
    g_free(bert);
}
