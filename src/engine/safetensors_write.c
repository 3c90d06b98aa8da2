#include "engine/safetensors_write.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

/* Spaces pad the header, so that the values after it are aligned. */
static GString *header_of(const struct float_tensor *tensors, size_t n, json_t *metadata)
{
    g_autoptr(json_t) header = json_pack("{sO}", "__metadata__", metadata);
    json_int_t offset = 0;
    for (const struct float_tensor *t = tensors; t < tensors + n; t++) {
        json_int_t rows = (json_int_t)t->rows, columns = (json_int_t)t->columns;
        json_int_t end = offset + rows * columns * (json_int_t)sizeof(float);
        json_object_set_new(header, t->name,
                            json_pack("{ss s[II] s[II]}", "dtype", "F32", "shape", rows, columns,
                                      "data_offsets", offset, end));
        offset = end;
    }
    g_autofree char *text = json_dumps(header, JSON_COMPACT);
    GString *padded = g_string_new(text);
    while (padded->len % 8 != 0)
        g_string_append_c(padded, ' ');
    return padded;
}

static bool write_all(FILE *file, const GString *header, const struct float_tensor *tensors,
                      size_t n)
{
    uint64_t length = header->len;
    if (fwrite(&length, sizeof length, 1, file) != 1 || fwrite(header->str, length, 1, file) != 1)
        return false;
    for (const struct float_tensor *t = tensors; t < tensors + n; t++)
        if (fwrite(t->values, t->columns * sizeof(float), t->rows, file) != t->rows)
            return false;
    return fflush(file) == 0 && fsync(fileno(file)) == 0;
}

bool safetensors_write(const char *path, const struct float_tensor *tensors, size_t n,
                       json_t *metadata, ponder_error *err)
{
    g_autoptr(GString) header = header_of(tensors, n, metadata);
    g_autofree char *draft = g_strconcat(path, SAFETENSORS_DRAFT, NULL);
    FILE *file = fopen(draft, "we");
    bool ok = file && write_all(file, header, tensors, n) && rename(draft, path) == 0;
    if (!ok) {
        error_set(err, PONDER_ERROR_STORE, "cannot write %s: %s", path, g_strerror(errno));
        unlink(draft);
    }
    if (file)
        fclose(file);
    return ok;
}
