/* Any bytes, read as a document, give valid passages or an error, and those give safe terms. The
 * first line is the document's extension, or one of these:
 *
 *     word  the XML inside a DOCX, which a zip's checksums would hide from the fuzzer
 *     wiki  the extract of a wiki's page */
#include "fuzz.h"

#include "knowledge/ingest.h"
#include "knowledge/wiki_page.h"
#include "support/kb_tools.h"

static bool check_passage(void *data, const char *title, const char *text, ponder_error *err)
{
    (void)err;
    g_assert_true(g_utf8_validate(title, -1, NULL) && g_utf8_validate(text, -1, NULL) && *text);
    g_autoptr(GArray) tokens = g_array_new(FALSE, FALSE, sizeof(struct token));
    analyzer_split(data, text, strlen(text), tokens);
    for (size_t i = 0; i < tokens->len; i++) {
        const char *term = g_array_index(tokens, struct token, i).term->text;
        g_assert_true(*term && !strpbrk(term, "\" \n*^:()") && g_utf8_validate(term, -1, NULL));
    }
    return true;
}

static void read_document(const char *extension, const void *bytes, size_t size, analyzer *words)
{
    g_autofree char *name = g_strconcat("a.", extension, NULL);
    g_autoptr(input) in =
        input_open_memory(bytes, size, &(struct input_options){.name = name}, NULL);
    g_autoptr(outline) out = outline_new("a", check_passage, words);
    bool found = false;
    if (in && input_next(in, &found, NULL) && found &&
        document_reader_for(extension)(in, out, NULL, NULL))
        outline_finish(out, NULL);
}

static void read_word(const char *text, analyzer *words)
{
    g_autofree char *xml = g_strconcat("<w:part xmlns:w='w'>", text, "</w:part>", NULL);
    const char *const members[] = {"word/styles.xml", xml, "word/document.xml", xml, NULL};
    g_autofree char *path = scratch_pack(fuzz_scratch(), "a.docx", members), *zip = NULL;
    size_t size;
    g_assert_true(g_file_get_contents(path, &zip, &size, NULL) && unlink(path) == 0);
    read_document("docx", zip, size, words);
}

static void read_wiki(const char *text, analyzer *words)
{
    g_autoptr(json_t) page = json_pack("{ss so}", "title", "a", "extract", json_from_text(text));
    g_autoptr(ponder_hits) passages = wiki_extract_passages(page);
    for (size_t i = 0; i < ponder_hits_count(passages); i++)
        check_passage(words, "a", ponder_hits_get(passages, i)->text, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const EXTENSIONS[] = {"txt", "md", "html", "docx", NULL};
    g_autofree char *kind = fuzz_take_line(&data, &size);
    g_autofree char *text = g_strndup((const char *)data, size);
    analyzer *words = fuzz_analyzer();
    if (g_strv_contains(EXTENSIONS, kind))
        read_document(kind, data, size, words);
    else if (g_str_equal(kind, "word"))
        read_word(text, words);
    else if (g_str_equal(kind, "wiki"))
        read_wiki(text, words);
    return 0;
}
