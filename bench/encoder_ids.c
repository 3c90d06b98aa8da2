/* What bench/encoder.py checks the tokenizers with: encoder_ids TOKENIZER.json TEXTS.json
 *
 * Prints a line of token ids for each text in a JSON array. */
#include <stdio.h>

#include "base/json.h"
#include "engine/encoder/vocabulary.h"

#define MAX_IDS 512

int main(int argc, char **argv)
{
    ponder_error err = {.message = "usage: encoder_ids TOKENIZER.json TEXTS.json"};
    g_autoptr(json_t) tokenizer =
        argc == 3 ? json_read_file(argv[1], PONDER_ERROR_INPUT, &err) : NULL;
    g_autoptr(json_t) texts = tokenizer ? json_read_file(argv[2], PONDER_ERROR_INPUT, &err) : NULL;
    g_autoptr(GBytes) block = texts ? vocabulary_compile(tokenizer, &err) : NULL;
    struct vocabulary vocabulary;
    if (!block ||
        !vocabulary_view(&vocabulary, g_bytes_get_data(block, NULL), g_bytes_get_size(block))) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    for (size_t i = 0; i < json_array_size(texts); i++) {
        int32_t ids[MAX_IDS];
        const char *text = json_string_value(json_array_get(texts, i));
        size_t n = vocabulary_encode(&vocabulary, text, ids, MAX_IDS);
        for (size_t j = 0; j < n; j++)
            printf("%d%c", ids[j], j + 1 < n ? ' ' : '\n');
    }
    return 0;
}
