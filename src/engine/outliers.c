#include "engine/outliers.h"

#include <math.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/error.h"
#include "engine/cache_file.h"

/* Raise it with any change to the choice: older files are then made again. */
#define FORMAT "ponder outliers 1"

struct survey {
    const struct safetensors *files;
    const struct config *config;
    const ponder_cancel *cancel;
};

/* The largest weight of a layer's down projection, in units of their root mean square. */
static bool measure(const struct survey *survey, size_t layer, double *ratio, ponder_error *err)
{
    g_autofree char *name = g_strdup_printf("model.layers.%zu.mlp.down_proj.weight", layer);
    size_t rows = survey->config->width, columns = survey->config->hidden_width;
    const struct tensor *tensor = safetensors_require(survey->files, name, rows, columns, err);
    if (!tensor)
        return false;

    g_autofree float *values = g_new(float, columns);
    double squares = 0, peak = 0;
    for (size_t row = 0; row < rows; row++) {
        if (!tensor_read_row(tensor, row, values, err))
            return false;
        for (size_t i = 0; i < columns; i++) {
            double square = (double)values[i] * values[i];
            squares += square;
            peak = MAX(peak, square);
        }
    }
    *ratio = sqrt(peak * (double)(rows * columns) / squares);
    return cancel_check(survey->cancel, err);
}

static bool write_bits(void *data, int file, ponder_error *err)
{
    const struct survey *survey = data;
    size_t n = survey->config->n_layers;
    g_autofree double *ratios = g_new(double, n);
    for (size_t i = 0; i < n; i++)
        if (!measure(survey, i, &ratios[i], err))
            return false;

    g_autofree uint8_t *bits = g_malloc(n);
    for (size_t i = 0; i < n; i++) {
        size_t rank = 0;
        for (size_t other = 0; other < n; other++)
            rank += ratios[other] > ratios[i];
        bits[i] = rank < n / 8 ? 8 : 4;
    }
    return cache_file_write(file, bits, n, err);
}

bool outliers_choose_bits(const char *folder, const struct safetensors *files,
                          const struct config *config, uint8_t *bits, const ponder_cancel *cancel,
                          ponder_error *err)
{
    g_autofree char *path = cache_model_path(folder, "outliers");
    g_autofree char *stamp =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, safetensors_stamp(files), -1);
    g_autofree char *key = g_strjoin(" ", FORMAT, stamp, NULL);
    struct survey survey = {files, config, cancel};
    int file = cache_file_make(path, key, config->n_layers, write_bits, &survey, cancel, err);
    if (file < 0)
        return false;
    bool ok = pread(file, bits, config->n_layers, CACHE_HEADER_BYTES) == (ssize_t)config->n_layers;
    close(file);
    for (size_t i = 0; ok && i < config->n_layers; i++)
        ok = bits[i] == 4 || bits[i] == 8;
    return ok || error_set(err, PONDER_ERROR_STORE, "%s is damaged; delete it", path);
}
