/* OpenSearch's faults, on a mock. tests/services has what a healthy server does. */
#include <string.h>

#include "knowledge/opensearch.h"
#include "knowledge/source.h"
#include "support/mock_http.h"
#include "support/test.h"

#define OUR_MAPPING(version) "{'notes': {'mappings': {'_meta': {'ponder': " #version "}}}}"
#define REJECTED(status)                                                                           \
    "{'errors': true, 'items': [{'index': {'status': " #status                                     \
    ", 'error': {'reason': 'no room'}}}]}"

/* Requests whose path ends with `path` get the fault, `n_faults` times. Apostrophes are quotes. */
struct script {
    const char *path;
    int n_faults;
    int status;
    const char *fault;
    const char *location;
    char authorization[100];
    int n_bulks, n_deletes, n_updates;
};

static const char *healthy_reply(const char *path)
{
    if (g_str_has_suffix(path, "/_mapping"))
        return OUR_MAPPING(1);
    if (g_str_has_suffix(path, "/_search"))
        return "{'hits': {'hits': [{'_id': '1', '_source': {'title': 'Ferry', 'text': 'Six.'}}]}}";
    if (g_str_has_suffix(path, "/_update/state"))
        return "{'get': {'_source': {'last': 1}}}";
    return "{'errors': false}";
}

static void play(void *data, const struct mock_request *request, struct mock_reply *reply)
{
    struct script *script = data;
    const char *authorization = mock_header(request, "Authorization");
    g_strlcpy(script->authorization, authorization ? authorization : "",
              sizeof script->authorization);
    script->n_bulks += g_str_has_suffix(request->path, "/_bulk");
    script->n_deletes += g_str_has_suffix(request->path, "/_delete_by_query");
    script->n_updates += g_str_has_suffix(request->path, "/_update/state");

    bool faulty = script->n_faults > 0 && g_str_has_suffix(request->path, script->path);
    script->n_faults -= faulty;
    mock_reply_text(reply, faulty ? script->status : 200, "%s",
                    faulty ? script->fault : healthy_reply(request->path));
    g_strdelimit(reply->body->str, "'", '"');
    mock_reply_header(reply, "Retry-After", "0");
    if (faulty && script->location)
        mock_reply_header(reply, "Location", script->location);
}

static bool try_search(struct script *script, ponder_error *err)
{
    g_autoptr(mock_http) mock = mock_http_start(play, script);
    g_autofree char *url = mock_http_url(mock, "/notes/");
    g_autoptr(ponder_source) source = ponder_opensearch_open(url, NULL, err);
    g_autoptr(ponder_hits) hits =
        source ? ponder_source_search(source, "ferry", PONDER_ANY_KIND, 5, NULL, err) : NULL;
    return hits && ponder_hits_count(hits) == 1;
}

static bool try_add(struct script *script, ponder_error *err)
{
    g_autoptr(mock_http) mock = mock_http_start(play, script);
    g_autofree char *url = mock_http_url(mock, "/notes");
    struct sink *sink = opensearch_sink_open(url, NULL, err);
    if (!sink)
        return false;
    bool unchanged = false;
    struct entry entry = {.kind = PONDER_PASSAGES, .title = "Ferry", .text = "Six."};
    bool added = sink->methods->begin(sink, "/a", "digest", &unchanged, err) &&
                 sink->methods->put(sink, &entry, err) && sink->methods->end(sink, err) &&
                 sink->methods->commit(sink, err);
    sink->methods->close(sink);
    return added;
}

static int forget_credentials(void **state)
{
    (void)state;
    g_unsetenv("PONDER_OPENSEARCH_USER");
    g_unsetenv("PONDER_OPENSEARCH_PASSWORD");
    return 0;
}

static void a_wrong_url_is_refused_before_anything_is_sent(void **state)
{
    (void)state;
    struct script script = {0};
    g_autoptr(mock_http) mock = mock_http_start(play, &script);
    static const char *const paths[] = {"", "/", "/notes/_search", "/notes?pretty"};
    ponder_error err;
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        g_autofree char *url = mock_http_url(mock, paths[i]);
        assert_null(ponder_opensearch_open(url, NULL, &err));
        assert_contains(err.message, "must end with the name of an index");
    }

    g_autofree char *url = mock_http_url(mock, "/notes");
    g_autofree char *secret = g_strconcat("http://me:hunter2@", url + strlen("http://"), NULL);
    assert_null(opensearch_sink_open(secret, NULL, &err));
    assert_contains(err.message, "PONDER_OPENSEARCH_PASSWORD");
    assert_null(strstr(err.message, "hunter2"));
    assert_int_equal(mock_http_counts(mock).requests, 0);
}

static void credentials_come_from_the_environment_and_stay_out_of_errors(void **state)
{
    (void)state;
    ponder_error err;
    g_setenv("PONDER_OPENSEARCH_USER", "odile", TRUE);
    assert_false(try_search(&(struct script){0}, &err));
    assert_contains(err.message, "set both");

    g_setenv("PONDER_OPENSEARCH_PASSWORD", "p@ss:/#word", TRUE);
    struct script good = {0};
    assert_ok(try_search(&good, &err), &err);
    assert_string_equal(good.authorization, "Basic b2RpbGU6cEBzczovI3dvcmQ=");

    struct script scripts[] = {
        {"/_mapping", 1, 401, .fault = "no odile with p@ss:/#word"},
        {"/_search", 1, 403, .fault = "{'error': {'reason': 'User [name=odile]'}}"},
        {"/_search", 1, 400, .fault = "{'error': {'reason': 'bad p@ss:/#word'}}"},
        {"/_search", 1, 400, .fault = "bad header Basic b2RpbGU6cEBzczovI3dvcmQ="},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++) {
        assert_false(try_search(&scripts[i], &err));
        assert_contains(err.message, "http://127.0.0.1:");
        assert_false(g_regex_match_simple("odile|p@ss|p%40ss|b2RpbGU6", err.message, 0, 0));
    }
}

static void a_redirect_to_another_server_is_not_followed(void **state)
{
    (void)state;
    struct script good = {0};
    g_autoptr(mock_http) other = mock_http_start(play, &good);
    g_autofree char *target = mock_http_url(other, "/notes/_mapping");
    ponder_error err;
    assert_false(try_search(&(struct script){"/_mapping", 1, 307, "", .location = target}, &err));
    assert_contains(err.message, "307");
    assert_int_equal(mock_http_counts(other).requests, 0);
}

static void a_search_that_cannot_be_trusted_fails(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"/_search", "{'timed_out': true, 'hits': {'hits': []}}", "only part of"},
        {"/_search", "{'_shards': {'failed': 1}, 'hits': {'hits': []}}", "only part of"},
        {"/_search", "{}", "without a list of hits"},
        {"/_search", "{'hits': {'hi", "does not answer as OpenSearch"},
        {"/_mapping", "<html>", "does not answer as OpenSearch"},
        {"/_mapping", "{}", "is not an OpenSearch index"},
        {"/_mapping", OUR_MAPPING(2), "newer ponder"},
        {"/_mapping", "{'n': {'mappings': {'properties': {'text': {'type': 'long'}}}}}",
         "has no field of text"},
        {"/_mapping", "{'a': {'mappings': {}}, 'b': {'mappings': {'_meta': {'ponder': 1}}}}",
         "several indexes"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        ponder_error err;
        assert_false(try_search(&(struct script){cases[i][0], 1, 200, .fault = cases[i][1]}, &err));
        assert_contains(err.message, cases[i][2]);
    }
}

static void a_busy_server_is_tried_again(void **state)
{
    (void)state;
    ponder_error err;
    assert_ok(try_search(&(struct script){"/_search", 2, 503, .fault = ""}, &err), &err);
    struct script script = {"/_bulk", 1, 200, .fault = REJECTED(429)};
    assert_ok(try_add(&script, &err), &err);
    assert_int_equal(script.n_bulks, 2);
}

static void a_rejected_entry_fails_the_add_and_is_never_committed(void **state)
{
    (void)state;
    struct script script = {"/_bulk", 1, 200, .fault = REJECTED(400)};
    ponder_error err;
    assert_false(try_add(&script, &err));
    assert_contains(err.message, "no room");
    assert_int_equal(script.n_updates, 1);
    assert_int_equal(script.n_deletes, 1);
}

static void a_commit_cut_short_says_so_and_deletes_no_more(void **state)
{
    (void)state;
    struct script script = {"/_delete_by_query", 1, 200, .fault = "{'failures': [{}]}"};
    ponder_error err;
    assert_false(try_add(&script, &err));
    assert_contains(err.message, "until you add again");
    assert_int_equal(script.n_deletes, 1);
}

static void a_newer_index_is_not_written(void **state)
{
    (void)state;
    struct script script = {"/_mapping", 1, 200, .fault = OUR_MAPPING(2)};
    ponder_error err;
    assert_false(try_add(&script, &err));
    assert_contains(err.message, "newer ponder");
    assert_int_equal(script.n_updates + script.n_bulks + script.n_deletes, 0);
}

static uint64_t removed_by_pruning(const char *folder, const char *origin)
{
    g_autofree char *hits =
        g_strdup_printf("{'hits': {'hits': [{'_source': {'origin': '%s'}}]}}", origin);
    struct script script = {"/_search", 1, 200, .fault = hits};
    g_autoptr(mock_http) mock = mock_http_start(play, &script);
    g_autofree char *url = mock_http_url(mock, "/notes");
    ponder_error err;
    struct sink *sink = opensearch_sink_open(url, NULL, &err);
    assert_ok(sink, &err);
    g_autoptr(GHashTable) kept = g_hash_table_new(g_str_hash, g_str_equal);
    uint64_t removed = 0;
    assert_ok(sink->methods->prune(sink, folder, kept, &removed, &err), &err);
    sink->methods->close(sink);
    return removed;
}

static void a_file_that_is_excluded_from_its_folder_but_still_there_stays(void **state)
{
    g_autofree char *folder = g_strconcat(*state, "/", NULL);
    g_autofree char *odd = scratch_write(state, "odd.csv", "");
    g_autofree char *gone = scratch_path(state, "gone.csv");
    assert_int_equal(removed_by_pruning(folder, odd), 0);
    assert_int_equal(removed_by_pruning(folder, gone), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wrong_url_is_refused_before_anything_is_sent),
        cmocka_unit_test_teardown(credentials_come_from_the_environment_and_stay_out_of_errors,
                                  forget_credentials),
        cmocka_unit_test(a_redirect_to_another_server_is_not_followed),
        cmocka_unit_test(a_search_that_cannot_be_trusted_fails),
        cmocka_unit_test(a_busy_server_is_tried_again),
        cmocka_unit_test(a_rejected_entry_fails_the_add_and_is_never_committed),
        cmocka_unit_test(a_commit_cut_short_says_so_and_deletes_no_more),
        cmocka_unit_test(a_newer_index_is_not_written),
        scratch_test(a_file_that_is_excluded_from_its_folder_but_still_there_stays),
    };
    return cmocka_run_group_tests(tests, forget_credentials, NULL);
}
