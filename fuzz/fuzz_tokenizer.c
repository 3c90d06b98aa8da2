/* Any tokenizer.json gives a tokenizer or an error, and a tokenizer only gives ids that have text.
 * tests/data/families has files to start from. */
#include <stdlib.h>

#include "engine/tokenizer.h"

#define VOCABULARY 512

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(json_t) json = json_loadb((const char *)data, size, JSON_ALLOW_NUL, NULL);
    g_autoptr(engine_tokenizer) tokenizer = json ? tokenizer_new(json, VOCABULARY, NULL) : NULL;
    if (!tokenizer)
        return 0;
    g_autofree char *text = g_utf8_make_valid((const char *)data, (gssize)size);
    g_autoptr(GArray) tokens = tokens_new();
    tokenizer_encode(tokenizer, text, tokens);
    for (size_t i = 0; i < tokens->len; i++)
        if (!tokenizer_text(tokenizer, tokens_data(tokens)[i]))
            abort();
    return 0;
}
