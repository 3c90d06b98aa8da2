/* An encoder's tokenizer.json, a zero byte, and a text to cut into its pieces. */
#include <string.h>

#include "base/json.h"
#include "engine/encoder/vocabulary.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t json_bytes = strnlen((const char *)data, size);
    g_autoptr(json_t) tokenizer = json_loadb((const char *)data, json_bytes, JSON_ALLOW_NUL, NULL);
    g_autoptr(GBytes) block = vocabulary_compile(tokenizer, NULL);
    if (!block || json_bytes == size)
        return 0;

    struct vocabulary vocabulary;
    g_assert(vocabulary_view(&vocabulary, g_bytes_get_data(block, NULL), g_bytes_get_size(block)));
    g_autofree char *text = g_strndup((const char *)data + json_bytes + 1, size - json_bytes - 1);
    int32_t ids[32];
    for (size_t n = vocabulary_encode(&vocabulary, text, ids, G_N_ELEMENTS(ids)); n-- > 0;)
        g_assert((uint32_t)ids[n] < vocabulary.header->n_pieces);
    return 0;
}
