/* Any bytes, as model.safetensors, give tensors that can be read or an error. */
#include <stdlib.h>
#include <unistd.h>

#include "engine/safetensors.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_tensors(const struct safetensors *files)
{
    g_autoptr(GList) names = safetensors_names(files);
    for (const GList *name = names; name; name = name->next) {
        const struct tensor *t = safetensors_find(files, name->data);
        if (!t->rows || !safetensors_require(files, t->name, t->rows, t->columns, NULL))
            continue;
        g_autofree float *row = g_new(float, t->columns);
        g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
        if (!tensor_read_row(t, t->rows - 1, row, NULL) || !tensor_hash_sample(t, hash, NULL))
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(folder, "model.safetensors", NULL);
    g_file_set_contents(path, (const char *)data, (gssize)size, NULL);
    g_autoptr(engine_safetensors) files = safetensors_open(folder, NULL);
    if (files)
        read_tensors(files);
    unlink(path);
    rmdir(folder);
    return 0;
}
