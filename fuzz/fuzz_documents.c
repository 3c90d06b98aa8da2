/* Any bytes, read as a document, give valid passages or an error, and those give safe terms. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "knowledge/ingest.h"
#include "knowledge/terms.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool check_passage(void *data, const char *title, const char *text, ponder_error *err)
{
    (void)err;
    if (!g_utf8_validate(title, -1, NULL) || !g_utf8_validate(text, -1, NULL) || !*text)
        abort();
    g_autoptr(GArray) tokens = g_array_new(FALSE, FALSE, sizeof(struct token));
    analyzer_split(data, text, strlen(text), tokens);
    for (size_t i = 0; i < tokens->len; i++) {
        const char *term = g_array_index(tokens, struct token, i).term->text;
        if (!*term || strpbrk(term, "\" \n*^:()") || !g_utf8_validate(term, -1, NULL))
            abort();
    }
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"a.txt", "a.md", "a.html", "a.docx"};
    if (size == 0)
        return 0;
    struct input_options options = {.name = names[data[0] % G_N_ELEMENTS(names)]};
    g_autoptr(input) in = input_open_memory(data + 1, size - 1, &options, NULL);
    g_autoptr(analyzer) words = analyzer_new(0);
    g_autoptr(outline) out = outline_new("a", check_passage, words);
    bool found = false;
    if (in && input_next(in, &found, NULL) && found &&
        document_reader_for(options.name + 2)(in, out, NULL, NULL))
        outline_finish(out, NULL);
    return 0;
}
