/* An encoder's tokenizer.json on one line, and then a text to cut into its pieces. */
#include "fuzz.h"

#include "base/json.h"
#include "engine/encoder/vocabulary.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *json = fuzz_take_line(&data, &size);
    g_autoptr(json_t) tokenizer = json_loads(json, JSON_ALLOW_NUL, NULL);
    g_autoptr(GBytes) block = vocabulary_compile(tokenizer, NULL);
    if (!block)
        return 0;

    struct vocabulary vocabulary;
    g_assert_true(
        vocabulary_view(&vocabulary, g_bytes_get_data(block, NULL), g_bytes_get_size(block)));
    g_autofree char *text = g_strndup((const char *)data, size);
    int32_t ids[32];
    for (size_t n = vocabulary_encode(&vocabulary, text, ids, G_N_ELEMENTS(ids)); n-- > 0;)
        g_assert_true((uint32_t)ids[n] < vocabulary.header->n_pieces);
    return 0;
}
