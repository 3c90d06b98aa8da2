/* The OpenSearch source and sink against a real server. Each test has an index of its own. */
#include "base/http.h"
#include "knowledge/opensearch.h"
#include "knowledge/source.h"
#include "support/service.h"
#include "support/test.h"

static char *index_url(void **state, const char *name)
{
    return g_strconcat(((struct service *)*state)->url, "/", name, NULL);
}

/* Sends JSON in which apostrophes stand for quotes. */
static void send_raw(const char *method, const char *index, const char *path, const char *json)
{
    g_autoptr(http_client) client = http_client_new();
    g_autofree char *url = g_strconcat(index, path, NULL);
    g_autofree char *body = json ? g_strdelimit(g_strdup(json), "'", '"') : NULL;
    g_auto(http_response) response = {0};
    ponder_error err;
    struct http_request request = {.url = url, .method = method, .body = body};
    assert_ok(http_send(client, &request, &response, NULL, &err), &err);
    assert_in_range(response.status, 200, 201);
}

static struct sink *open_sink(const char *url)
{
    ponder_error err;
    struct sink *sink = opensearch_sink_open(url, NULL, &err);
    assert_ok(sink, &err);
    return sink;
}

/* Returns false if the origin was unchanged. */
static bool write_origin(struct sink *sink, const char *origin, const char *digest,
                         const struct entry *entries, size_t n)
{
    ponder_error err;
    bool unchanged = false;
    assert_ok(sink->methods->begin(sink, origin, digest, &unchanged, &err), &err);
    if (unchanged)
        return false;
    for (size_t i = 0; i < n; i++)
        assert_ok(sink->methods->put(sink, &entries[i], &err), &err);
    assert_ok(sink->methods->end(sink, &err), &err);
    return true;
}

static void finish(struct sink *sink)
{
    ponder_error err;
    assert_ok(sink->methods->commit(sink, &err), &err);
    sink->methods->close(sink);
}

static struct entry passage(const char *title, const char *text)
{
    return (struct entry){.kind = PONDER_PASSAGES, .title = title, .text = text};
}

static bool add_one(const char *url, const char *origin, const char *text)
{
    struct sink *sink = open_sink(url);
    struct entry entry = passage("Note", text);
    bool changed = write_origin(sink, origin, text, &entry, 1);
    finish(sink);
    return changed;
}

static ponder_source *open_source(const char *url)
{
    ponder_error err;
    ponder_source *source = ponder_opensearch_open(url, NULL, &err);
    assert_ok(source, &err);
    return source;
}

/* The texts of the hits, joined by bars. It frees them. */
static void assert_texts(ponder_hits *found, const ponder_error *err, const char *expected)
{
    g_autoptr(ponder_hits) hits = found;
    assert_ok(hits, err);
    g_autoptr(GString) texts = g_string_new(NULL);
    for (size_t i = 0; i < ponder_hits_count(hits); i++)
        g_string_append_printf(texts, "%s%s", i ? "|" : "", ponder_hits_get(hits, i)->text);
    assert_string_equal(texts->str, expected);
}

static void assert_finds(const char *url, const char *query, size_t limit, const char *expected)
{
    g_autoptr(ponder_source) source = open_source(url);
    ponder_error err;
    assert_texts(ponder_source_search(source, query, PONDER_ANY_KIND, limit, NULL, &err), &err,
                 expected);
}

static void words_are_found_in_any_form_and_language(void **state)
{
    static const char *const cases[][2] = {
        {"The keepers' ferries", "keeper ferry"},
        {"Un café crème", "CAFE"},
        {"Новогодние ёлки", "елка"},
        {"北京是中国的首都", "北京"},
        {"猫が好きです", "猫"},
        {"Written in C++", "c++"},
        {"Written in C#", "C#"},
        {"Written in C", "C"},
    };
    g_autofree char *url = index_url(state, "words");
    struct entry entries[G_N_ELEMENTS(cases)];
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        entries[i] = passage("", cases[i][0]);
    struct sink *sink = open_sink(url);
    write_origin(sink, "/words", NULL, entries, G_N_ELEMENTS(entries));
    finish(sink);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_finds(url, cases[i][1], 5, cases[i][0]);
}

static void a_query_is_never_syntax_and_may_be_long(void **state)
{
    g_autofree char *url = index_url(state, "syntax");
    add_one(url, "/a", "lantern 灯塔");
    assert_finds(url, "-lantern AND title:(\"x* /[/ \\", 5, "lantern 灯塔");
    assert_finds(url, "*", 5, "");
    assert_finds(url, "", 5, "");

    g_autoptr(GString) ideographs = g_string_new("灯塔");
    g_autoptr(GString) letters = g_string_new("lantern");
    for (gunichar i = 0; i < 5000; i++) {
        g_string_append_unichar(ideographs, 0x4E00 + i);
        g_string_append_printf(letters, " %c", 'a' + i % 26);
    }
    assert_finds(url, ideographs->str, 5, "lantern 灯塔");
    assert_finds(url, letters->str, 50000, "lantern 灯塔");
}

static void pairs_and_passages_are_told_apart_and_cited(void **state)
{
    g_autofree char *url = index_url(state, "kinds");
    struct entry entries[] = {
        {.kind = PONDER_PAIRS, .id = "q1", .title = "When does the ferry sail?", .text = "At six."},
        {.kind = PONDER_PASSAGES, .title = "Ferry", .text = "It is red.", .url = "urn:ferry"},
    };
    struct sink *sink = open_sink(url);
    write_origin(sink, "/faq.csv", NULL, entries, 2);
    finish(sink);

    g_autoptr(ponder_source) source = open_source(url);
    assert_int_equal(source_kinds(source), PONDER_ANY_KIND);
    g_autoptr(ponder_hits) pairs =
        ponder_source_search(source, "ferry", PONDER_PAIRS, 5, NULL, NULL);
    assert_int_equal(ponder_hits_count(pairs), 1);
    assert_int_equal(ponder_hits_get(pairs, 0)->kind, PONDER_PAIRS);
    assert_string_equal(ponder_hits_get(pairs, 0)->id, "q1");
    assert_string_equal(ponder_hits_get(pairs, 0)->origin, "/faq.csv");
    g_autoptr(ponder_hits) titles = source_titles(source, "ferry", 5, NULL, NULL);
    assert_int_equal(ponder_hits_count(titles), 1);
    assert_string_equal(ponder_hits_get(titles, 0)->origin, "urn:ferry");
}

static void adding_again_changes_nothing_and_a_change_replaces(void **state)
{
    g_autofree char *url = index_url(state, "replace");
    assert_true(add_one(url, "/a", "red lamp"));
    assert_true(add_one(url, "/b", "a green lamp"));
    assert_false(add_one(url, "/a", "red lamp"));
    assert_true(add_one(url, "/a", "blue lamp"));
    assert_finds(url, "lamp", 5, "blue lamp|a green lamp");
    assert_true(add_one(url, "/a", "red lamp"));
    assert_finds(url, "lamp", 5, "red lamp|a green lamp");
}

static void an_add_is_invisible_until_it_commits(void **state)
{
    g_autofree char *url = index_url(state, "hidden");
    add_one(url, "/a", "old lamp");
    /* Large enough to be sent before the commit. */
    g_autofree char *padding = g_strnfill(5 << 20, ' ');
    struct entry entries[] = {passage("Note", "new lamp"), passage("Padding", padding)};

    struct sink *stalled = open_sink(url);
    write_origin(stalled, "/a", "new lamp", entries, 2);
    send_raw("POST", url, "/_refresh", NULL);
    assert_finds(url, "lamp", 5, "old lamp");

    /* Another writer neither takes the stalled one's digest for done, nor loses to it. */
    assert_true(add_one(url, "/a", "new lamp"));
    finish(stalled);
    assert_finds(url, "lamp", 5, "new lamp");

    struct sink *failed = open_sink(url);
    write_origin(failed, "/a", "other", entries, 2);
    failed->methods->close(failed);
    assert_finds(url, "lamp", 5, "new lamp");
    assert_false(add_one(url, "/a", "new lamp"));
}

static void files_gone_from_a_folder_are_removed(void **state)
{
    g_autofree char *url = index_url(state, "prune");
    add_one(url, "/notes/kept", "kept lamp");
    add_one(url, "/notes/gone", "gone lamp");
    add_one(url, "/notes2/other", "the other lamp");

    g_autoptr(GHashTable) kept = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_add(kept, "/notes/kept");
    struct sink *sink = open_sink(url);
    uint64_t removed = 0;
    ponder_error err;
    assert_ok(sink->methods->prune(sink, "/notes/", kept, &removed, &err), &err);
    finish(sink);
    assert_int_equal(removed, 1);
    assert_finds(url, "lamp", 5, "kept lamp|the other lamp");
}

static void a_long_page_is_read_in_order_around_a_passage(void **state)
{
    g_autofree char *url = index_url(state, "pages");
    g_autoptr(GPtrArray) numbers = g_ptr_array_new_with_free_func(g_free);
    struct entry entries[501] = {passage("Log of the Log", "other")};
    for (int i = 0; i < 500; i++) {
        g_ptr_array_add(numbers, g_strdup_printf("%d", i));
        entries[i + 1] = passage("Log", numbers->pdata[i]);
        entries[i + 1].id = numbers->pdata[i];
    }
    struct sink *sink = open_sink(url);
    write_origin(sink, "/log", NULL, entries, G_N_ELEMENTS(entries));
    finish(sink);

    g_autoptr(ponder_source) source = open_source(url);
    g_autoptr(ponder_hits) start = source_page(source, "Log", NULL, NULL, NULL);
    g_autoptr(ponder_hits) middle = source_page(source, "Log", "350", NULL, NULL);
    for (size_t i = 0; i < SOURCE_PAGE_PASSAGES; i++) {
        assert_string_equal(ponder_hits_get(start, i)->text, numbers->pdata[i]);
        assert_string_equal(ponder_hits_get(middle, i)->text, numbers->pdata[250 + i]);
    }
    ponder_error err;
    assert_texts(source_page(source, "Nowhere", NULL, NULL, &err), &err, "");
}

static void another_programs_index_is_read_and_never_written(void **state)
{
    g_autofree char *url = index_url(state, "foreign");
    send_raw("PUT", url, "/_doc/1", "{'title': 'Quill', 'content': ['Puffins nest.', 'Go.']}");
    send_raw("PUT", url, "/_doc/2?refresh=true", "{'title': 'Quill Press', 'content': 'Charts.'}");
    assert_finds(url, "where do puffins nest?", 5, "Puffins nest. Go.");

    g_autoptr(ponder_source) source = open_source(url);
    ponder_error err;
    assert_texts(source_page(source, "Quill", NULL, NULL, &err), &err, "Puffins nest. Go.");
    assert_null(opensearch_sink_open(url, NULL, &err));
    assert_contains(err.message, "was not made by ponder");
}

static void the_command_adds_searches_and_removes(void **state)
{
    g_autofree char *url = index_url(state, "command");
    void **folder = &((struct service *)*state)->folder;
    g_autofree char *file =
        scratch_write(folder, "notes/ferry.md", "# Ferry\n\nIt sails at six.\n");
    g_autofree char *other = scratch_write(folder, "notes/lamp.md", "# Lamp\n\nIt burns oil.\n");
    g_autofree char *notes = scratch_path(folder, "notes");
    g_auto(command_result) added = run_ponder("kb", "add", url, notes);
    assert_int_equal(added.status, 0);
    g_auto(command_result) found = run_ponder("kb", "search", url, "When do ferries sail?");
    assert_contains(found.out, "It sails at six.");
    assert_contains(found.out, file);

    g_auto(command_result) removed = run_ponder("kb", "remove", url, file);
    assert_int_equal(removed.status, 0);
    assert_finds(url, "it", 5, "It burns oil.");
    g_auto(command_result) again = run_ponder("kb", "remove", url, file);
    assert_refused(&again, 2, "nothing in the base came from");

    /* A file that cannot be read undoes the whole add. */
    g_autofree char *broken = scratch_write(folder, "notes/zebra.jsonl", "{\"text\": ");
    g_auto(command_result) failed = run_ponder("kb", "add", url, file, other, broken);
    assert_int_equal(failed.status, 2);
    assert_finds(url, "it", 5, "It burns oil.");

    g_auto(command_result) emptied = run_ponder("kb", "remove", url, notes);
    assert_int_equal(emptied.status, 0);
    assert_finds(url, "it", 5, "");
}

static void a_missing_index_is_named_and_not_created(void **state)
{
    g_autofree char *url = index_url(state, "absent");
    ponder_error err;
    assert_null(ponder_opensearch_open(url, NULL, &err));
    assert_contains(err.message, "no such index [absent]");
    assert_false(opensearch_remove(url, "/a", &(uint64_t){0}, NULL, &err));
    assert_contains(err.message, "no such index [absent]");
}

static int start(void **state)
{
    *state = service_start("opensearch", "/_cluster/health?wait_for_status=yellow");
    return *state ? 0 : -1;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_are_found_in_any_form_and_language),
        cmocka_unit_test(a_query_is_never_syntax_and_may_be_long),
        cmocka_unit_test(pairs_and_passages_are_told_apart_and_cited),
        cmocka_unit_test(adding_again_changes_nothing_and_a_change_replaces),
        cmocka_unit_test(an_add_is_invisible_until_it_commits),
        cmocka_unit_test(files_gone_from_a_folder_are_removed),
        cmocka_unit_test(a_long_page_is_read_in_order_around_a_passage),
        cmocka_unit_test(another_programs_index_is_read_and_never_written),
        cmocka_unit_test(the_command_adds_searches_and_removes),
        cmocka_unit_test(a_missing_index_is_named_and_not_created),
    };
    return cmocka_run_group_tests(tests, start, service_stop);
}
