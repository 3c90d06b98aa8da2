/* What each kind of input becomes in a base. */
#include <string.h>
#include <unistd.h>

#include "support/kb_tools.h"

static void saved_files_are_found(void **state)
{
    assert_saved_files_are_found(state, "none");
}

/* The contents of a base that holds only this file. */
static char *stored(void **state, const char *name, const char *text)
{
    g_autofree char *base = scratch_path(state, "base");
    unlink(base);
    base_add_text(state, name, text);
    return base_contents(state);
}

static void corpus_layouts_give_titled_passages(void **state)
{
    static const char *const layouts[][2] = {
        {"beir.jsonl", "{\"_id\":\"7\",\"title\":\"Ode\",\"text\":\"One. Two.\",\"metadata\":{}}"},
        {"dpr.tsv", "id\ttext\ttitle\n7\t\"One. Two.\"\tOde\n"},
        {"flash.jsonl", "{\"id\":7,\"contents\":\"\\\"Ode\\\"\\nOne. Two.\"}"},
        {"wiki_00", "{\"id\":\"7\",\"revid\":\"1\",\"title\":\"Ode\",\"text\":\"One. Two.\"}"},
        {"abstracts.json", "{\"id\":\"7\",\"title\":\"Ode\",\"text\":[\"One.\",\" Two.\"]}"},
        {"full.json",
         "{\"id\":7,\"title\":\"Ode\",\"text\":[[\"<a href=\\\"x\\\">One</a>.\",\"Two.\"]]}"},
        {"squad.json", "{\"data\":[{\"title\":\"Ode\",\"paragraphs\":[{\"id\":\"7\","
                       "\"context\":\"One. Two.\",\"qas\":[]}]}]}"},
    };
    g_autofree char *base = scratch_path(state, "base");
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++) {
        assert_text(stored(state, layouts[i][0], layouts[i][1]), "Ode = One. Two.");
        g_auto(command_result) found = run_ponder("kb", "search", base, "two", "--json");
        assert_contains(found.out, "\"id\": \"7\"");
    }
    assert_text(
        stored(state, "bare.jsonl", "{\"text\":\"No title.\"}\n{\"title\":\"T\",\"text\":\"\"}"),
        "No title. = No title. | T = ");
}

static void a_benchmark_gives_paragraphs_and_no_answers(void **state)
{
    const char *rows = "{\"question\":\"Q?\",\"answer\":\"gold\",\"context\":[[\"A\",[\"x.\"]]]}\n"
                       "{\"question\":\"R?\",\"answer\":\"gold\",\"context\":[[\"A\",[\"x.\"]],"
                       "[\"B\",[\"y.\"]]]}";
    assert_text(stored(state, "hotpot.jsonl", rows), "A = x. | B = y.");
}

static void archives_are_read_member_by_member(void **state)
{
    g_free(scratch_pack(state, "inner.bz2",
                        (const char *[]){"", "{\"title\":\"Ode\",\"text\":[\"One.\"]}", NULL}));
    g_free(scratch_pack(state, "dump.tar.bz2",
                        (const char *[]){"AA/wiki_00.bz2", "@inner.bz2", "AA/._wiki_00.bz2", "junk",
                                         "logo.png", "junk", "b.md", "# B\ntext", NULL}));
    g_autoptr(GString) notes = g_string_new(NULL);
    assert_int_equal(base_add(state, "dump.tar.bz2", notes).skipped, 1);
    assert_contains(notes->str, "dump.tar.bz2/logo.png: skipped");
    assert_text(base_contents(state), "Ode = One. | B = text");
}

static void whatever_is_left_out_gets_a_note(void **state)
{
    g_free(scratch_write(state, "in/a.csv", "FAQ\nq,a,owner\nOpen?,,me\nWhy?,So,me\n"));
    g_free(scratch_write(state, "in/b.jsonl", "{\"q\":\"Alone?\"}\n{\"q\":\"How?\",\"a\":[1,2]}"));
    g_free(scratch_write(state, "in/.secret.txt", "hidden"));
    g_free(scratch_write(state, "in/empty.md", ""));
    g_free(scratch_write(state, "in/sheet.xlsx", "x"));
    g_autofree char *outside = scratch_write(state, "outside.txt", "private");
    g_autofree char *link = scratch_path(state, "in/link.txt");
    assert_int_equal(symlink(outside, link), 0);

    g_autoptr(GString) notes = g_string_new(NULL);
    assert_int_equal(base_add(state, "in", notes).skipped, 6);
    assert_text(base_contents(state), "Why? = So | How? = 1\n2");
    static const char *const expected[] = {"a.csv: the title above the header (1 row)",
                                           "a.csv, line 3: skipped: it has no answer",
                                           "a.csv: the column \"owner\" is not stored",
                                           "b.jsonl, line 1: skipped: it has no answer",
                                           ".secret.txt: skipped",
                                           "empty.md: skipped",
                                           "sheet.xlsx: skipped",
                                           "link.txt: skipped"};
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_contains(notes->str, expected[i]);
}

static void unknown_input_is_refused_with_the_remedy(void **state)
{
    static const char *const cases[][3] = {
        {"a.jsonl", "{\"frage\":\"x\",\"antwort\":\"y\"}", "line 1: a record needs a question"},
        {"b.csv", "Frage;Antwort\nWarum?;Darum\n", "--columns question=NAME,answer=NAME"},
        {"c.xlsx", "x", "save it as"},
        {"d.docx", "not a zip", "is not a Word document"},
        {"e.pdf", "not a PDF", "pdftotext cannot read"},
        {"f.txt", "ok\nCaf\xE9", "f.txt, line 2: this is not UTF-8"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_free(scratch_write(state, cases[i][0], cases[i][1]));
        g_autofree char *message = base_add_error(state, cases[i][0]);
        assert_contains(message, cases[i][2]);
    }
}

static void markdown_splits_at_headings(void **state)
{
    assert_text(
        stored(state, "n.md",
               "---\ntitle: \"Manual\"\n---\nIntro *text*.\n\nSetup\n-----\n"
               "Use `List<T>` or Map<K> <b>now</b>, see [this](https://example.org/x).\n"
               "### Empty\n## End\n- a\n- b\n"),
        "Manual = Intro text. | Manual > Setup = Use List<T> or Map<K> now, see this "
        "(https://example.org/x). | Manual > Setup > Empty = Empty | Manual > End = - a\n- b");
}

static void html_reads_as_a_browser_shows_it(void **state)
{
    assert_text(stored(state, "p.html",
                       "<meta charset=iso-8859-1><title>Café - Site</title><nav>menu</nav>"
                       "<h1>Café</h1><p>un<b>broken</b>\n &lt;word&gt;<br>1 < 2"
                       "<script>x = '</p>leak'</script><table><tr><th>Tea<td><p>2&nbsp;€</table>"
                       "</html>after"),
                "Café = unbroken <word>\n1 < 2\n\nTea | 2 €\nafter");
    g_autoptr(GString) deep = g_string_new(NULL);
    for (int i = 0; i < 1000; i++)
        g_string_append(deep, "<div>");
    assert_text(stored(state, "deep.html", g_string_append(deep, "bottom")->str), "deep = bottom");
}

#define WORD_NAMESPACE "xmlns:w='http://schemas.openxmlformats.org/wordprocessingml/2006/main'"

static void docx_keeps_headings_tables_and_notes(void **state)
{
    const char *body =
        "<w:document " WORD_NAMESPACE "><w:body>"
        "<w:p><w:pPr><w:pStyle w:val='1'/><w:tabs><w:tab/></w:tabs></w:pPr><w:r><w:t>Отпуск</w:t>"
        "</w:r></w:p><w:p><w:r><w:t>Twen</w:t></w:r><w:del><w:r><w:delText>no</w:delText></w:r>"
        "</w:del><w:r><w:t>ty "
        "&amp;</w:t><w:tab/><w:t>five</w:t></w:r></w:p><w:tbl><w:tr><w:tc><w:p>"
        "<w:r><w:t>a</w:t></w:r></w:p></w:tc><w:tc><w:p><w:r><w:t>b</w:t></w:r></w:p></w:tc></w:tr>"
        "</w:tbl></w:body></w:document>";
    const char *styles = "<w:styles " WORD_NAMESPACE "><w:style w:styleId='1'>"
                         "<w:name w:val='heading 1'/></w:style></w:styles>";
    const char *notes =
        "<w:footnotes " WORD_NAMESPACE "><w:p><w:r><w:t>note</w:t></w:r></w:p></w:footnotes>";
    g_free(scratch_pack(state, "d.docx",
                        (const char *[]){"word/footnotes.xml", notes, "word/document.xml", body,
                                         "word/styles.xml", styles, NULL}));
    base_add(state, "d.docx", NULL);
    assert_text(base_contents(state), "Отпуск = Twenty &\tfive\n\na | b\nnote");
}

static void pdf_goes_through_pdftotext(void **state)
{
    assert_text(stored(state, "-x report.pdf",
                       "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
                       "2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
                       "3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 99]/Contents 4 0 R"
                       "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>"
                       "endobj\n4 0 obj<</Length 44>>stream\n"
                       "BT /F 12 Tf 9 50 Td (Sales rose a lot.) Tj ET\nendstream endobj\n"
                       "trailer<</Root 1 0 R>>\n"),
                "-x report = Sales rose a lot.");
}

static void long_text_is_cut_between_sentences_and_loses_nothing(void **state)
{
    for (size_t i = 0; i < 2; i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int n = 0; n < 5000; n++)
            g_string_append_printf(text,
                                   i ? "他数了%d只羊。" : "Mr. Lee counted\n%d sheep in all. ", n);
        g_autofree char *contents = stored(state, "t.txt", text->str);
        g_auto(GStrv) passages = g_strsplit(contents + strlen("t = "), " | t = ", -1);
        for (char **passage = passages; *passage; passage++) {
            assert_in_range(strlen(*passage), 200, 1250);
            assert_true(g_str_has_suffix(*passage, i ? "羊。" : "all."));
        }
        assert_text(g_strjoinv(i ? "" : " ", passages), g_strchomp(text->str));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(saved_files_are_found),
        scratch_test(corpus_layouts_give_titled_passages),
        scratch_test(a_benchmark_gives_paragraphs_and_no_answers),
        scratch_test(archives_are_read_member_by_member),
        scratch_test(whatever_is_left_out_gets_a_note),
        scratch_test(unknown_input_is_refused_with_the_remedy),
        scratch_test(markdown_splits_at_headings),
        scratch_test(html_reads_as_a_browser_shows_it),
        scratch_test(docx_keeps_headings_tables_and_notes),
        scratch_test(pdf_goes_through_pdftotext),
        scratch_test(long_text_is_cut_between_sentences_and_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
