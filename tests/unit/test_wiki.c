/* The wiki source against a mock, for what a real MediaWiki cannot be made to do on demand. */
#include <string.h>

#include "base/cancel.h"
#include "knowledge/wiki.h"
#include "knowledge/wiki_queries.h"
#include "support/mock_http.h"
#include "support/test.h"

#define PAGE(id, title, extract)                                                                   \
    "{\"pageid\":" #id ",\"index\":" #id ",\"title\":\"" title "\",\"extract\":\"" extract "\"}"
#define PAGES(pages) "{\"batchcomplete\":true,\"query\":{\"pages\":[" pages "]}}"
#define API_ERROR(code) "{\"error\":{\"code\":\"" code "\",\"info\":\"because\"}}"
#define FERRY PAGES(PAGE(1, "Ferry", "It sails at six."))

/* The first `n_faults` requests get the fault, and the rest get `body`. */
struct script {
    int n_faults;
    int status;
    const char *fault;
    const char *header, *value;
    bool hang_up;
    const char *body;
    double delay_seconds;
    char user_agent[100];
};

static void play(void *data, const struct mock_request *request, struct mock_reply *reply)
{
    struct script *script = data;
    g_strlcpy(script->user_agent, mock_header(request, "User-Agent"), sizeof script->user_agent);
    reply->delay_seconds = script->delay_seconds;
    if (request->index >= script->n_faults) {
        mock_reply_text(reply, 200, "%s", script->body ? script->body : FERRY);
        return;
    }
    reply->hang_up = script->hang_up;
    mock_reply_text(reply, script->status, "%s", script->fault ? script->fault : "");
    if (script->header)
        mock_reply_header(reply, script->header, script->value);
}

/* The mock, treated as one of Wikimedia's wikis but with short waits. */
static ponder_source *open_mock(const mock_http *mock, unsigned requests_per_window)
{
    g_autofree char *url = mock_http_url(mock, "/w/api.php");
    g_auto(wiki_site) site = {0};
    assert_true(wiki_site_init(&site, url, "me@example.org", NULL));
    site.wikimedia = true;
    site.requests_per_window = requests_per_window;
    site.busy_seconds = 0.01;
    return wiki_new(&site);
}

static ponder_hits *search(ponder_source *wiki, const char *query, double seconds,
                           ponder_error *err)
{
    g_autoptr(ponder_cancel) limit = cancel_new_child(NULL, seconds);
    return ponder_source_search(wiki, query, PONDER_ANY_KIND, 5, limit, err);
}

static void assert_finds_ferry(ponder_source *wiki, const char *query)
{
    ponder_error err;
    g_autoptr(ponder_hits) hits = search(wiki, query, 0, &err);
    assert_ok(hits, &err);
    assert_string_equal(ponder_hits_get(hits, 0)->text, "It sails at six.");
}

static void an_address_is_read_without_the_network(void **state)
{
    (void)state;
    static const struct {
        const char *wiki, *contact, *url;
        unsigned rate;
    } cases[] = {
        {"en", NULL, "https://en.wikipedia.org/w/api.php", 10},
        {"RU", "me@example.org", "https://ru.wikipedia.org/w/api.php", 200},
        {"simple", "", "https://simple.wikipedia.org/w/api.php", 10},
        {"zh", NULL, "https://zh.wikipedia.org/w/api.php?variant=zh-hans", 10},
        {"zh-TW", NULL, "https://zh.wikipedia.org/w/api.php?variant=zh-tw", 10},
        {"zh-min-nan", NULL, "https://zh-min-nan.wikipedia.org/w/api.php", 10},
        {"https://de.wiktionary.org/w/api.php", NULL, "https://de.wiktionary.org/w/api.php", 10},
        {"https://wikipedia.org.example/api.php", NULL, "https://wikipedia.org.example/api.php",
         600},
        {"http://127.0.0.1:8/api.php#top", NULL, "http://127.0.0.1:8/api.php", 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(wiki_site) site = {0};
        assert_true(wiki_site_init(&site, cases[i].wiki, cases[i].contact, NULL));
        assert_string_equal(site.url, cases[i].url);
        assert_int_equal(site.requests_per_window, cases[i].rate);
    }

    static const char *const wrong[] = {"",     "english",       "en.example/",
                                        "en\n", "file:///a.php", "http://me:hunter2@example/"};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        g_auto(wiki_site) site = {0};
        ponder_error err;
        assert_false(wiki_site_init(&site, wrong[i], NULL, &err));
        assert_int_equal(err.status, PONDER_ERROR_INPUT);
        assert_null(strstr(err.message, "hunter2"));
    }
}

static void queries_shrink_and_hold_no_syntax(void **state)
{
    (void)state;
    g_auto(wiki_queries) queries = wiki_queries_make("Did Odile Brannock visit Quill in winter?");
    assert_string_equal(queries.ladder->pdata[0], "odile brannock visit quill winter");
    assert_string_equal(queries.ladder->pdata[1], "odile brannock quill");
    assert_int_equal(queries.names->len, 2);
    assert_string_equal(queries.names->pdata[0], "odile brannock");

    g_autoptr(GString) text = g_string_new("-tide OR \"moon*\" insource:/a/ !sun~2 prefix:Sea");
    for (int i = 0; i < 100; i++)
        g_string_append(text, " extraordinarily");
    g_auto(wiki_queries) plain = wiki_queries_make(text->str);
    assert_contains(plain.ladder->pdata[0], "moon insource");
    for (size_t i = 0; i < plain.ladder->len; i++) {
        assert_null(strpbrk(plain.ladder->pdata[i], "-\"*:!~/O"));
        assert_in_range(strlen(plain.ladder->pdata[i]), 1, 300);
    }
}

static void a_ranked_wiki_keeps_its_order_and_is_asked_once(void **state)
{
    (void)state;
    struct script script = {
        .body = "\uFEFF" PAGES(PAGE(2, "Ferry", "A ferry.") "," PAGE(1, "Boat", "It floats."))};
    g_autoptr(mock_http) mock = mock_http_start(play, &script);
    g_autoptr(ponder_source) wiki = open_mock(mock, 0);
    for (int i = 0; i < 2; i++) {
        g_autoptr(ponder_hits) hits = search(wiki, "When does the ferry sail?", 0, NULL);
        assert_int_equal(ponder_hits_count(hits), 2);
        assert_string_equal(ponder_hits_get(hits, 0)->id, "Boat#1");
    }
    assert_int_equal(mock_http_counts(mock).requests, 1);
    assert_string_equal(script.user_agent, "ponder/" PONDER_VERSION " (me@example.org)");
}

static void words_are_dropped_until_something_is_found(void **state)
{
    (void)state;
    struct script script = {.n_faults = 2, .status = 200, .fault = "{\"batchcomplete\":true}"};
    g_autoptr(mock_http) mock = mock_http_start(play, &script);
    g_autoptr(ponder_source) wiki = open_mock(mock, 0);
    assert_finds_ferry(wiki, "Did Odile Brannock visit Quill in winter?");
    assert_int_equal(mock_http_counts(mock).requests, 3);
}

static void refuse_titles(void *data, const struct mock_request *request, struct mock_reply *reply)
{
    (void)data;
    bool titles = g_strcmp0(mock_query(request, "gsrwhat"), "title") == 0;
    mock_reply_text(reply, 200, "%s", titles ? API_ERROR("search-title-disabled") : FERRY);
}

static void a_wiki_without_a_search_of_titles_works(void **state)
{
    (void)state;
    g_autoptr(mock_http) mock = mock_http_start(refuse_titles, NULL);
    g_autofree char *url = mock_http_url(mock, "/api.php");
    g_autoptr(ponder_source) wiki = ponder_wiki_open(url, NULL);
    assert_finds_ferry(wiki, "Ferry");
}

static void passing_faults_are_retried(void **state)
{
    (void)state;
    struct script scripts[] = {
        {.n_faults = 2, .status = 429},
        {.n_faults = 2, .status = 503, .header = "Retry-After", .value = "0"},
        {.n_faults = 2, .status = 200, .fault = API_ERROR("maxlag")},
        {.n_faults = 2, .status = 200, .fault = API_ERROR("ratelimited")},
        {.n_faults = 1, .status = 200, .hang_up = true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(scripts); i++) {
        g_autoptr(mock_http) mock = mock_http_start(play, &scripts[i]);
        g_autoptr(ponder_source) wiki = open_mock(mock, 0);
        assert_finds_ferry(wiki, "ferry");
        assert_int_equal(mock_http_counts(mock).requests, scripts[i].n_faults + 1);
    }
}

static void lasting_faults_are_explained_and_not_cached(void **state)
{
    (void)state;
    struct {
        struct script script;
        const char *message;
    } cases[] = {
        {{.n_faults = 4, .status = 429}, "PONDER_WIKI_CONTACT"},
        {{.n_faults = 1, .status = 200, .fault = API_ERROR("internal_api_error")}, "because"},
        {{.n_faults = 1, .status = 200, .fault = "<html>"}, "is not a MediaWiki API"},
        {{.n_faults = 1, .status = 200, .fault = "{\"query\":"}, "is not a MediaWiki API"},
        {{.n_faults = 1, .status = 200, .fault = "{\"ok\":true}"}, "is not a MediaWiki API"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(mock_http) mock = mock_http_start(play, &cases[i].script);
        g_autoptr(ponder_source) wiki = open_mock(mock, 0);
        ponder_error err;
        assert_null(search(wiki, "ferry", 0, &err));
        assert_contains(err.message, cases[i].message);
        assert_finds_ferry(wiki, "ferry");
    }
}

static void a_query_does_not_follow_a_redirect_to_another_server(void **state)
{
    (void)state;
    struct script good = {0};
    g_autoptr(mock_http) other = mock_http_start(play, &good);
    g_autofree char *target = mock_http_url(other, "/api.php");
    struct script script = {.n_faults = 1, .status = 302, .header = "Location", .value = target};
    g_autoptr(mock_http) mock = mock_http_start(play, &script);
    g_autoptr(ponder_source) wiki = open_mock(mock, 0);
    ponder_error err;
    assert_null(search(wiki, "ferry", 0, &err));
    assert_contains(err.message, target);
    assert_int_equal(mock_http_counts(other).requests, 0);
}

static void a_spent_allowance_holds_requests_but_not_the_cache(void **state)
{
    (void)state;
    struct script script = {0};
    g_autoptr(mock_http) mock = mock_http_start(play, &script);
    g_autoptr(ponder_source) wiki = open_mock(mock, 2);
    assert_finds_ferry(wiki, "ferry");
    assert_finds_ferry(wiki, "boat");
    ponder_error err;
    assert_null(search(wiki, "ship", 0.1, &err));
    assert_int_equal(err.status, PONDER_ERROR_CANCELLED);
    assert_finds_ferry(wiki, "ferry");
    assert_int_equal(mock_http_counts(mock).requests, 2);
}

static void the_allowance_comes_back(void **state)
{
    (void)state;
    struct script script = {0};
    g_autoptr(mock_http) mock = mock_http_start(play, &script);
    g_autofree char *url = mock_http_url(mock, "/api.php");
    wiki_site site = {
        .url = url, .wikimedia = true, .requests_per_window = 1, .window_seconds = 0.1};
    g_autoptr(ponder_source) wiki = wiki_new(&site);
    double start = clock_seconds();
    assert_finds_ferry(wiki, "ferry");
    assert_finds_ferry(wiki, "boat");
    assert_true(clock_seconds() - start >= 0.1);
}

static void retry_after_holds_every_caller(void **state)
{
    (void)state;
    struct script script = {.n_faults = 1, .status = 429, .header = "Retry-After", .value = "3600"};
    g_autoptr(mock_http) mock = mock_http_start(play, &script);
    g_autoptr(ponder_source) wiki = open_mock(mock, 0);
    ponder_error err;
    assert_null(search(wiki, "ferry", 0, &err));
    assert_contains(err.message, "429");
    assert_null(search(wiki, "boat", 0.1, &err));
    assert_int_equal(mock_http_counts(mock).requests, 1);
}

struct branch {
    ponder_source *wiki;
    char query[8];
    GThread *thread;
};

static void *run_branch(void *data)
{
    struct branch *branch = data;
    return search(branch->wiki, branch->query, 0, NULL);
}

static void branches_share_requests_and_send_three_at_a_time(void **state)
{
    (void)state;
    struct script script = {.delay_seconds = 0.05};
    g_autoptr(mock_http) mock = mock_http_start(play, &script);
    g_autoptr(ponder_source) wiki = open_mock(mock, 0);
    struct branch branches[18];
    for (int i = 0; i < 18; i++) {
        branches[i].wiki = wiki;
        g_snprintf(branches[i].query, sizeof branches[i].query, "word%d", i / 3);
        branches[i].thread = g_thread_new("branch", run_branch, &branches[i]);
    }
    for (int i = 0; i < 18; i++) {
        g_autoptr(ponder_hits) hits = g_thread_join(branches[i].thread);
        assert_non_null(hits);
    }
    assert_int_equal(mock_http_counts(mock).requests, 6);
    assert_in_range(mock_http_counts(mock).most_at_once, 1, 3);
}

static void a_long_page_is_read_around_a_passage(void **state)
{
    (void)state;
    g_autoptr(GString) extract = g_string_new(NULL);
    for (int i = 1; i <= 400; i++)
        g_string_append_printf(extract, "\\n== Day %d ==\\nCalm.", i);
    g_autofree char *body = g_strdup_printf(PAGES(PAGE(1, "Log", "%s")), extract->str);
    struct script script = {.body = body};
    g_autoptr(mock_http) mock = mock_http_start(play, &script);
    g_autoptr(ponder_source) wiki = open_mock(mock, 0);
    static const char *const cases[][2] = {
        {NULL, "Day 1\nCalm."}, {"Log#250", "Day 150\nCalm."}, {"Log#400", "Day 201\nCalm."}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(ponder_hits) page = source_page(wiki, "Log", cases[i][0], NULL, NULL);
        assert_int_equal(ponder_hits_count(page), SOURCE_PAGE_PASSAGES);
        assert_string_equal(ponder_hits_get(page, 0)->text, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_is_read_without_the_network),
        cmocka_unit_test(queries_shrink_and_hold_no_syntax),
        cmocka_unit_test(a_ranked_wiki_keeps_its_order_and_is_asked_once),
        cmocka_unit_test(words_are_dropped_until_something_is_found),
        cmocka_unit_test(a_wiki_without_a_search_of_titles_works),
        cmocka_unit_test(passing_faults_are_retried),
        cmocka_unit_test(lasting_faults_are_explained_and_not_cached),
        cmocka_unit_test(a_query_does_not_follow_a_redirect_to_another_server),
        cmocka_unit_test(a_spent_allowance_holds_requests_but_not_the_cache),
        cmocka_unit_test(the_allowance_comes_back),
        cmocka_unit_test(retry_after_holds_every_caller),
        cmocka_unit_test(branches_share_requests_and_send_three_at_a_time),
        cmocka_unit_test(a_long_page_is_read_around_a_passage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
