/* The wiki source against a real MediaWiki that holds tests/data/wiki. */
#include <string.h>

#include "knowledge/source.h"
#include "support/service.h"
#include "support/test.h"

/* With TextExtracts and without. */
static const char *const APIS[] = {"/api.php", "/api.php?plain=1"};

static ponder_source *open_wiki(void **state, const char *path)
{
    g_autofree char *url = g_strconcat(((struct service *)*state)->url, path, NULL);
    ponder_error err;
    ponder_source *wiki = ponder_wiki_open(url, &err);
    assert_ok(wiki, &err);
    return wiki;
}

static ponder_hits *search(ponder_source *wiki, const char *query)
{
    ponder_error err;
    ponder_hits *hits = ponder_source_search(wiki, query, PONDER_ANY_KIND, 5, NULL, &err);
    assert_ok(hits, &err);
    return hits;
}

static char *page_text(ponder_source *wiki, const char *title)
{
    ponder_error err;
    g_autoptr(ponder_hits) page = source_page(wiki, title, NULL, NULL, &err);
    assert_ok(page, &err);
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < ponder_hits_count(page); i++)
        g_string_append_printf(text, "%s\n", ponder_hits_get(page, i)->text);
    return g_string_free(text, FALSE);
}

static void a_whole_question_finds_its_passage(void **state)
{
    static const char *const cases[][3] = {
        {"When did the last keeper leave the Varnholt Lighthouse?", "Varnholt Lighthouse", "1964"},
        {"Where was Odile Brannock born?", "Odile Brannock", "Tessaly Cross"},
        {"where do puffins build their nests", "Quill Island", "northern cliffs"},
        {"The Old Lamp", "Varnholt Lighthouse", "1871"},
        {"Что изображено на гербе?", "Quill Press", "Маяк"},
        {"-puffins OR \"granite* insource:/x/", "Quill Island", "granite"},
    };
    for (size_t api = 0; api < G_N_ELEMENTS(APIS); api++) {
        g_autoptr(ponder_source) wiki = open_wiki(state, APIS[api]);
        for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
            g_autoptr(ponder_hits) hits = search(wiki, cases[i][0]);
            assert_true(ponder_hits_count(hits) > 0);
            assert_string_equal(ponder_hits_get(hits, 0)->title, cases[i][1]);
            assert_contains(ponder_hits_get(hits, 0)->text, cases[i][2]);
            assert_contains(ponder_hits_get(hits, 0)->origin, "/index.php/");
        }
        g_autoptr(ponder_hits) none = search(wiki, "zeppelin");
        assert_int_equal(ponder_hits_count(none), 0);
    }
}

static void a_redirect_gives_its_target_as_plain_text(void **state)
{
    for (size_t api = 0; api < G_N_ELEMENTS(APIS); api++) {
        g_autoptr(ponder_source) wiki = open_wiki(state, APIS[api]);
        g_autofree char *text = page_text(wiki, "the_Old Lamp");
        assert_contains(text, "by Odile Brannock and first lit in 1871.\nHistory\nA storm");
        assert_contains(text, "History > Automation\nThe last keeper");
        assert_true(g_str_has_suffix(text, "4 crowns & children go free.\n"));
    }
}

static void a_disambiguation_page_is_no_hit_but_can_be_read(void **state)
{
    for (size_t api = 0; api < G_N_ELEMENTS(APIS); api++) {
        g_autoptr(ponder_source) wiki = open_wiki(state, APIS[api]);
        g_autoptr(ponder_hits) hits = search(wiki, "Quill");
        assert_true(ponder_hits_count(hits) >= 2);
        for (size_t i = 0; i < ponder_hits_count(hits); i++)
            assert_string_not_equal(ponder_hits_get(hits, i)->title, "Quill");
        g_autofree char *text = page_text(wiki, "Quill");
        assert_contains(text, "Quill Press, a publisher");
    }
}

static void a_title_that_names_no_page_gives_nothing(void **state)
{
    static const char *const titles[] = {
        "Nowhere",        "a[b", "", " ", "Special:Version", "Quill|Quill Press", "Quill#",
        "x&titles=Quill",
    };
    g_autoptr(ponder_source) wiki = open_wiki(state, APIS[0]);
    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++) {
        g_autofree char *text = page_text(wiki, titles[i]);
        assert_string_equal(text, "");
    }
}

static void a_private_wiki_and_a_wrong_path_are_explained(void **state)
{
    static const char *const cases[][2] = {
        {"/api.php?private=1", "after logging in"},
        {"/index.php/Quill_Island", "is not a MediaWiki API"},
        {"/w/api.php", "is not a MediaWiki API"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(ponder_source) wiki = open_wiki(state, cases[i][0]);
        ponder_error err;
        assert_null(ponder_source_search(wiki, "ferry", PONDER_ANY_KIND, 5, NULL, &err));
        assert_contains(err.message, cases[i][1]);
    }
}

static int start(void **state)
{
    *state = service_start("mediawiki", "/api.php?action=query&format=json");
    return *state ? 0 : -1;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_whole_question_finds_its_passage),
        cmocka_unit_test(a_redirect_gives_its_target_as_plain_text),
        cmocka_unit_test(a_disambiguation_page_is_no_hit_but_can_be_read),
        cmocka_unit_test(a_title_that_names_no_page_gives_nothing),
        cmocka_unit_test(a_private_wiki_and_a_wrong_path_are_explained),
    };
    return cmocka_run_group_tests(tests, start, service_stop);
}
