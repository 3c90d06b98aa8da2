/* Finding things: words, links, meaning, pages and several sources. The towns are invented. */
#include <string.h>

#include "base/cancel.h"
#include "base/random.h"
#include "knowledge/kb.h"
#include "knowledge/terms.h"
#include "support/kb_tools.h"

static char *terms_of(const char *text)
{
    g_autoptr(analyzer) words = analyzer_new(0);
    g_autoptr(GArray) tokens = g_array_new(FALSE, FALSE, sizeof(struct token));
    analyzer_split(words, text, strlen(text), tokens);
    GString *out = g_string_new(NULL);
    for (size_t i = 0; i < tokens->len; i++)
        g_string_append_printf(out, "%s%s", i ? " " : "",
                               g_array_index(tokens, struct token, i).term->text);
    return g_string_free(out, FALSE);
}

static void words_are_folded_and_stemmed(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"Running CAFÉS cafe\xCC\x81 Straße Łódź ｉＰｈｏｎｅ", "run cafe cafe strass lodz iphon"},
        {"Счёт счета мой мои", "счет счет мо мо"},
        {"йод иод", "йод иод"},
        {"C, C++17 (C#) a+b", "c c++ 17 c# a b"},
        {"U.S. node.js max_size 3.14 1,000 it’s", "us node js max size 3.14 1000 it s"},
        {"北京是首都", "北京 北 京 是 首都 首 都"},
        {"東京のカメラ", "東京 東 京 の カメラ"},
        {"Tom &amp; Jo \033[32mgreen\033[0m", "tom jo green"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_text(terms_of(cases[i][0]), cases[i][1]);
    g_auto(GStrv) keys = terms_key_words("What is the WHO doing in C++?");
    assert_text(g_strjoinv(" ", keys), "WHO doing C++");
}

static void words_keep_their_terms_while_the_cache_grows(void **state)
{
    (void)state;
    g_autoptr(GString) text = g_string_new("Boats");
    g_autoptr(GString) terms = g_string_new("boat");
    for (int i = 0; i < 20000; i++) {
        g_string_append_printf(text, " %d (%d) Cafés", i, i / 2);
        g_string_append_printf(terms, " %d %d cafe", i, i / 2);
    }
    assert_text(terms_of(text->str), terms->str);
}

static void no_query_is_read_as_syntax(void **state)
{
    static const char *const pieces[] = {"\"",   "'",      "*",       "^",    "(", ")", ":",
                                         "-",    "+",      "{",       "}",    "%", " ", " NOT ",
                                         " OR ", " NEAR(", "tokens:", "\xE5", "#", "."};
    base_add_text(state, "a.csv", "title,text\nRight,zebra\nWrong,zeb\n");
    g_autofree char *path = scratch_path(state, "base");
    g_autoptr(ponder_source) base = ponder_kb_open(path, NULL, NULL);
    for (uint64_t round = 0; round < 300; round++) {
        g_autoptr(GString) query = g_string_new(NULL);
        for (uint64_t i = 0; i < 8; i++)
            g_string_append(query, i == round % 8
                                       ? " zebra "
                                       : pieces[random_bits(round, i) % G_N_ELEMENTS(pieces)]);
        assert_text(
            titles_of(ponder_source_search(base, query->str, PONDER_ANY_KIND, 5, NULL, NULL)),
            "Right");
    }
    assert_text(base_search(state, "zebr*", 5), "");
    assert_text(base_search(state, "", 5), "");
}

static void add_towns(void **state)
{
    g_autoptr(GString) table = g_string_new("id,title,text\n"
                                            "m,Vell Mill (film),A film directed by Orsa Quill.\n"
                                            "q,Orsa Quill,She comes from Tarn.\n");
    for (int i = 0; i < 30; i++)
        g_string_append_printf(table, "%d,Town %d,A director was born in this town.\n", i, i);
    base_add_text(state, "towns.csv", table->str);
}

static void links_find_the_second_hop(void **state)
{
    add_towns(state);
    const char *question = "Where was the director of Vell Mill born?";
    assert_text(base_search(state, question, 2), "Vell Mill (film) | Orsa Quill");
    g_autofree char *path = scratch_path(state, "base");
    g_auto(command_result) plain =
        run_ponder("kb", "search", path, question, "-k", "40", "--no-links");
    assert_contains(plain.out, "1. Vell Mill");
    assert_null(strstr(plain.out, ". Orsa Quill"));
}

static void sections_link_to_each_other(void **state)
{
    add_towns(state);
    base_add_text(state, "h.md",
                  "# Handbook\n## Zint Lab\nRun by Pell Oru.\n## Pell Oru\nPlays oboe.");
    assert_text(base_search(state, "Who runs Zint Lab?", 2),
                "Handbook > Zint Lab | Handbook > Pell Oru");
}

/* More entries have the common word than a search reads. */
static void a_rare_word_is_found_among_many_common_ones(void **state)
{
    g_autoptr(GString) table = g_string_new("title,text\n");
    for (int i = 0; i < 32000; i++)
        g_string_append(table, i == 9 ? "Near,rare thing\n" : "x,common thing\n");
    base_add_text(state, "many.csv", g_string_append(table, "Best,common rare\n")->str);
    assert_text(base_search(state, "common rare", 2), "Best | Near");
    assert_text(base_search(state, "common", 2), "x | x");
}

static void pages_gather_a_title_in_order(void **state)
{
    g_autoptr(GString) table = g_string_new("id,title,text\nb,Elm (town),elm\nc,?!,marks\n");
    for (int i = 0; i < 500; i++)
        g_string_append_printf(table, "%d,Elm,elm elm %d\n", i, i);
    base_add_text(state, "t.csv", table->str);
    g_autofree char *path = scratch_path(state, "base");
    g_autoptr(ponder_source) base = ponder_kb_open(path, NULL, NULL);
    assert_int_equal(source_kinds(base), PONDER_PASSAGES);
    assert_text(titles_of(source_titles(base, "elm town", 5, NULL, NULL)), "Elm (town) | Elm");
    assert_text(titles_of(source_page(base, "?!", NULL, NULL, NULL)), "?!");
    assert_text(titles_of(source_page(base, "Oak", NULL, NULL, NULL)), "");

    static const char *const first_for[][2] = {{NULL, "0"}, {"250", "150"}, {"499", "300"}};
    for (size_t i = 0; i < G_N_ELEMENTS(first_for); i++) {
        g_autoptr(ponder_hits) page = source_page(base, "Elm", first_for[i][0], NULL, NULL);
        assert_int_equal(ponder_hits_count(page), SOURCE_PAGE_PASSAGES);
        assert_string_equal(ponder_hits_get(page, 0)->id, first_for[i][1]);
    }
}

static void joined_sources_take_turns(void **state)
{
    static const char *const tables[] = {"title,text\nA,owl owl\nB,owl and more\nSame,owl x y z\n",
                                         "q,a\nOwl?,Yes\n", "title,text\nSame,owl x y z\n"};
    ponder_source *members[3];
    for (size_t i = 0; i < 3; i++) {
        g_autofree char *file = scratch_write(state, "t.csv", tables[i]);
        g_autofree char *path = scratch_path(state, (char[]){'a' + i, 0});
        ponder_kb_add_options options = {.embed = PONDER_EMBED_NONE};
        assert_true(ponder_kb_add(path, (const char *[]){file, NULL}, &options, NULL, NULL));
        members[i] = ponder_kb_open(path, NULL, NULL);
    }
    g_autoptr(ponder_source) all = ponder_source_join(members, 3);
    assert_int_equal(source_kinds(all), PONDER_ANY_KIND);
    assert_text(titles_of(ponder_source_search(all, "owl", PONDER_ANY_KIND, 9, NULL, NULL)),
                "A | Owl? | Same | B");
    assert_text(titles_of(ponder_source_search(all, "owl", PONDER_PAIRS, 9, NULL, NULL)), "Owl?");
    assert_text(titles_of(source_page(all, "Same", NULL, NULL, NULL)), "Same");

    ponder_error err = {0};
    g_autoptr(ponder_cancel) cancel = ponder_cancel_new();
    ponder_cancel_request(cancel);
    assert_null(ponder_source_search(all, "owl", PONDER_ANY_KIND, 9, cancel, &err));
    assert_int_equal(err.status, PONDER_ERROR_CANCELLED);
}

/* ---- Meaning, with an encoder that knows three topics ---- */

static bool embed_topics(void *data, const char *const *texts, size_t n, float *vectors,
                         const ponder_cancel *cancel, ponder_error *err)
{
    (void)cancel, (void)err;
    *(size_t *)data += n;
    for (size_t i = 0; i < n; i++, vectors += 3) {
        vectors[0] = strstr(texts[i], "cost") || strstr(texts[i], "price");
        vectors[1] = strstr(texts[i], "open") || strstr(texts[i], "hours");
        vectors[2] = !vectors[0] && !vectors[1];
    }
    return true;
}

/* The progress's data counts the texts that are embedded. */
static encoder *open_topics(const ponder_encoder_options *options, const ponder_progress *progress,
                            const ponder_cancel *cancel, ponder_error *err)
{
    (void)cancel, (void)err;
    static const struct encoder_backend backend = {embed_topics, NULL};
    const char *name = options->name ? options->name : "topics";
    return encoder_new(&backend, progress->data, name, name, 3);
}

/* Replaces the origin "faq" with a passage and these questions. Returns how many were embedded,
 * or -1 on a failure. */
static int add_questions(const char *path, const char *const *questions,
                         ponder_kb_add_options options, ponder_error *err)
{
    size_t embedded = 0;
    options.progress.data = &embedded;
    struct sink *sink = kb_sink_open(path, &options, open_topics, err);
    bool unchanged = false;
    struct entry entry = {.kind = PONDER_PASSAGES, .id = "1", .title = "Fees", .text = "low cost"};
    bool ok = sink->methods->begin(sink, "faq", NULL, &unchanged, err) &&
              sink->methods->put(sink, &entry, err);
    for (; ok && *questions; questions++) {
        entry = (struct entry){.kind = PONDER_PAIRS, .id = "2", .title = *questions, .text = "x"};
        ok = sink->methods->put(sink, &entry, err);
    }
    ok = ok && sink->methods->end(sink, err) && sink->methods->commit(sink, err);
    sink->methods->close(sink);
    return ok ? (int)embedded : -1;
}

static char *search_topics(const char *path, const char *query, ponder_kb_options options)
{
    size_t embedded = 0;
    ponder_error err = {0};
    options.progress.data = &embedded;
    g_autoptr(ponder_source) base = kb_open(path, &options, open_topics, &err);
    if (!base)
        return g_strdup(err.message);
    return titles_of(ponder_source_search(base, query, PONDER_ANY_KIND, 5, NULL, &err));
}

static void pairs_are_found_by_meaning_and_passages_on_request(void **state)
{
    g_autofree char *path = scratch_path(state, "base");
    const char *questions[] = {"What does it cost?", "When do you open?", NULL, NULL};
    ponder_kb_options usual = ponder_kb_options_default();
    assert_int_equal(add_questions(path, questions, (ponder_kb_add_options){0}, NULL), 2);
    assert_text(search_topics(path, "price", usual), "What does it cost?");
    assert_text(search_topics(path, "your hours", usual), "When do you open?");
    assert_text(search_topics(path, "penguins", usual), "");
    assert_text(search_topics(path, "price", (ponder_kb_options){.use_meaning = false}), "");

    questions[2] = questions[0], questions[0] = "Any parking?";
    ponder_kb_add_options all = {.embed = PONDER_EMBED_ALL};
    assert_int_equal(add_questions(path, questions, all, NULL), 2);
    assert_text(search_topics(path, "price", usual), "What does it cost? | Fees");
    assert_int_equal(add_questions(path, questions, (ponder_kb_add_options){0}, NULL), 0);
    assert_text(search_topics(path, "price", usual), "What does it cost? | Fees");
}

static void the_base_insists_on_its_encoder(void **state)
{
    g_autofree char *path = scratch_path(state, "base");
    const char *questions[] = {"What does it cost?", NULL};
    ponder_kb_add_options adding = {.encoder = {.name = "served", .url = "http://127.0.0.1/v1"}};
    assert_int_equal(add_questions(path, questions, adding, NULL), 1);
    g_autofree char *bytes = NULL;
    size_t size = 0;
    assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    assert_null(memmem(bytes, size, "127.0.0.1", 9));

    ponder_kb_options options = ponder_kb_options_default();
    g_autofree char *without_url = search_topics(path, "price", options);
    assert_contains(without_url, "name that with --encoder-url");
    options.encoder.url = adding.encoder.url;
    assert_text(search_topics(path, "price", options), "What does it cost?");
    options.encoder.name = "other";
    g_autofree char *with_other = search_topics(path, "price", options);
    assert_contains(with_other, "other is not that encoder");

    /* Once all its vectors are replaced it may change, but must not reuse the old ones. */
    adding.encoder.name = "other";
    assert_int_equal(add_questions(path, questions, adding, NULL), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_are_folded_and_stemmed),
        cmocka_unit_test(words_keep_their_terms_while_the_cache_grows),
        scratch_test(no_query_is_read_as_syntax),
        scratch_test(links_find_the_second_hop),
        scratch_test(sections_link_to_each_other),
        scratch_test(a_rare_word_is_found_among_many_common_ones),
        scratch_test(pages_gather_a_title_in_order),
        scratch_test(joined_sources_take_turns),
        scratch_test(pairs_are_found_by_meaning_and_passages_on_request),
        scratch_test(the_base_insists_on_its_encoder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
