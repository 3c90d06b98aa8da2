/* ponder view, and the page as text. tests/services/test_page.c runs it in a browser. */
#include <string.h>

#include "server/page.h"
#include "server/page_trace.h"
#include "support/command_json.h"
#include "support/scripted.h"

#include "base/results.h"

static const char SOLVE_TRACE[] = TESTS_DIR "/data/page/solve.json";
static const char ASK_TRACE[] = TESTS_DIR "/data/page/ask.json";
#define STORED "<script type=\"application/json\" id=\"trace\">"

static char *read_file(const char *path)
{
    char *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

/* The text of a trace with its first `old` replaced. */
static char *edited(const char *path, const char *old, const char *new)
{
    g_autofree char *text = read_file(path);
    GString *copy = g_string_new(text);
    assert_int_equal(g_string_replace(copy, old, new, 1), 1);
    return g_string_free(copy, FALSE);
}

/* The trace in a page, read as a browser would: up to the first tag. */
static json_t *stored_trace(const char *html)
{
    assert_contains(html, STORED);
    const char *start = strstr(html, STORED) + strlen(STORED);
    json_t *trace = json_loadb(start, strcspn(start, "<"), JSON_ALLOW_NUL, NULL);
    assert_non_null(trace);
    return trace;
}

static json_t *view(void **state, const char *text)
{
    g_autofree char *path = scratch_write(state, "trace.json", text);
    g_auto(command_result) result = run_ponder("view", path, "--out", "-");
    assert_string_equal(result.err, "");
    assert_int_equal(result.status, 0);
    return stored_trace(result.out);
}

static json_t *step_field(const json_t *trace, size_t step, const char *name)
{
    return json_object_get(json_array_get(json_object_get(trace, "steps"), step), name);
}

static void assert_not_shown(void **state, const char *text, const char *message)
{
    g_autofree char *path = scratch_write(state, "bad.json", text);
    g_autofree char *page = scratch_path(state, "bad.html");
    g_auto(command_result) result = run_ponder("view", path);
    assert_refused(&result, 2, message);
    assert_contains(result.err, "bad.json");
    assert_false(g_file_test(page, G_FILE_TEST_EXISTS));
}

static void page_is_written_beside_the_trace_and_can_be_written_again(void **state)
{
    g_autofree char *text = read_file(ASK_TRACE);
    g_autofree char *path = scratch_write(state, "run.json", text);
    g_autofree char *page = scratch_path(state, "run.html");
    for (int i = 0; i < 2; i++) {
        g_autoptr(json_t) report = command_json(run_ponder("view", path, "--json"));
        assert_string_equal(json_get_string(report, "page"), page);
    }
    g_autofree char *html = read_file(page);
    g_autoptr(json_t) stored = stored_trace(html);
    g_autoptr(json_t) original = json_loads(text, 0, NULL);
    assert_true(json_equal(stored, original));
}

static void trace_of_a_search_shows_with_its_false_steps(void **state)
{
    ponder_model *model = scripted_model("Zoë has 6 * 7 = 41 pens. The answer is 41.");
    ponder_solve_options options = ponder_solve_options_default();
    options.method = PONDER_SOLVE_SINGLE;
    g_autoptr(ponder_solve_result) result = ponder_solve(model, "Is 2 + 2 = 5?", &options, NULL);
    ponder_model_close(model);
    g_autofree char *text = ponder_trace_json(result->trace);

    g_autoptr(json_t) trace = view(state, text);
    g_autoptr(json_t) expected =
        json_pack("[{ss ss si si}]", "step", "6 * 7 = 41", "value", "42", "start", 9, "end", 19);
    assert_true(json_equal(step_field(trace, 1, "false_steps"), expected));
    assert_null(step_field(trace, 0, "false_steps"));
}

static void stored_false_steps_are_worked_out_afresh(void **state)
{
    g_autofree char *text = edited(SOLVE_TRACE, "\"id\": 3,", "\"id\": 3, \"false_steps\": [7],");
    g_autoptr(json_t) trace = view(state, text);
    assert_null(step_field(trace, 3, "false_steps"));
    assert_int_equal(json_array_size(step_field(trace, 1, "false_steps")), 1);
}

static void page_loads_nothing_and_only_the_served_one_connects(void **state)
{
    (void)state;
    g_auto(command_result) result = run_ponder("view", SOLVE_TRACE, "--out", "-");
    g_autofree char *served = page_html(NULL);
    assert_contains(result.out, "connect-src 'none'");
    assert_contains(served, "connect-src 'self'");
    assert_null(strstr(served, STORED));

    assert_contains(served, "default-src 'none'");
    assert_contains(served, "src:url(data:font/woff2;base64,d09GMg");
    assert_false(g_regex_match_simple("\\burl\\((?!data:)|<\\w[^<>]* (src|href)=\"(?!data:)|"
                                      "'unsafe-|innerHTML",
                                      served, 0, 0));
}

static void text_cannot_end_the_element_that_holds_it(void **state)
{
    g_autofree char *text = edited(SOLVE_TRACE, "Start again.", "</script><!--<b>\\u0000&lt;");
    g_autoptr(json_t) trace = view(state, text);
    g_autoptr(json_t) expected = json_stringn("</script><!--<b>\0&lt;", 21);
    assert_true(json_equal(step_field(trace, 5, "critique"), expected));
}

static void trace_is_found_in_a_result_or_behind_a_byte_order_mark(void **state)
{
    g_autofree char *text = read_file(SOLVE_TRACE);
    g_autoptr(json_t) plain = view(state, text);
    g_autofree char *saved = g_strdup_printf("\xEF\xBB\xBF{\"trace\":\r\n%s}\r\n\r\n", text);
    g_autoptr(json_t) found = view(state, saved);
    assert_true(json_equal(found, plain));
}

static void fields_of_a_later_ponder_are_let_through(void **state)
{
    g_autofree char *text = edited(SOLVE_TRACE, "\"kind\": \"dummy\"", "\"kind\": \"x\", \"y\": 1");
    g_autoptr(json_t) trace = view(state, text);
    assert_string_equal(json_string_value(step_field(trace, 2, "kind")), "x");
}

static void foreign_and_newer_files_are_refused(void **state)
{
    assert_not_shown(state, "", "is empty");
    assert_not_shown(state, "question,answer\n", "is not a trace");
    assert_not_shown(state, "[1, 2]", "is not a trace");
    assert_not_shown(state, "{\"answer\": \"18\"}", "write one with --trace");
    assert_not_shown(state, "{\"format\": \"ponder-trace\", \"version\": 2}",
                     "version 2, and this ponder reads up to 1");

    g_autofree char *text = read_file(SOLVE_TRACE);
    g_autofree char *two = g_strconcat(text, text, NULL);
    assert_not_shown(state, two, "more than one record");

    g_auto(command_result) missing = run_ponder("view", "no-such-trace.json");
    assert_refused(&missing, 2, "no-such-trace.json");
}

static void damage_is_named(void **state)
{
    static const char *const CASES[][3] = {
        {"\n]}", "", "the trace is damaged"},
        {"\"version\": 1", "\"version\": \"1\"", "\"version\" is missing or wrong"},
        {"\"steps\": [", "\"steps\": [], \"other\": [", "\"steps\" is missing or wrong"},
        {"\"seconds\": 12.5", "\"seconds\": null", "\"usage\" is missing or wrong"},
        {"\"steps\":", "\"sources\": [{\"id\": \"a\"}], \"steps\":", "\"sources\" is missing"},
        {"\"id\": 2", "\"id\": 9", "\"id\" of step 2"},
        {"\"parent\": null", "\"parent\": 0", "\"parent\" of step 0"},
        {"\"parent\": 3", "\"parent\": 4", "\"parent\" of step 4"},
        {"\"parent\": 3", "\"parent\": -1", "\"parent\" of step 4"},
        {"\"task\"", "\"solution\"", "\"kind\" of step 0"},
        {"\"dummy\"", "\"task\"", "\"kind\" of step 2"},
        {"\"answer\": \"94\"", "\"answer\": 94", "\"answer\" of step 1"},
        {"[-40, -60]", "[-40, \"x\"]", "\"rewards\" of step 1"},
        {"\"q\": -55,", "", "\"q\" of step 1"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *text = edited(SOLVE_TRACE, CASES[i][0], CASES[i][1]);
        assert_not_shown(state, text, CASES[i][2]);
    }
}

static void trace_with_too_many_steps_is_refused(void **state)
{
    g_autoptr(GString) steps = g_string_new(NULL);
    for (int i = 0; i < PAGE_TRACE_MAX_STEPS; i++)
        g_string_append(steps, ",{}");
    g_autofree char *text = edited(SOLVE_TRACE, "\n]}", g_string_append(steps, "]}")->str);
    assert_not_shown(state, text, "shows at most 20000");
}

static void other_files_are_not_overwritten(void **state)
{
    g_autofree char *path = scratch_write(state, "index.html", "<!doctype html>\n<p>Mine");
    g_auto(command_result) result = run_ponder("view", SOLVE_TRACE, "--out", path);
    assert_refused(&result, 2, "is not a page of ponder's");
    g_autofree char *kept = read_file(path);
    assert_string_equal(kept, "<!doctype html>\n<p>Mine");

    g_autofree char *nowhere = scratch_path(state, "missing/page.html");
    g_auto(command_result) lost = run_ponder("view", SOLVE_TRACE, "--out", nowhere);
    assert_refused(&lost, 2, "missing/page.html: No such file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(page_is_written_beside_the_trace_and_can_be_written_again),
        scratch_test(trace_of_a_search_shows_with_its_false_steps),
        scratch_test(stored_false_steps_are_worked_out_afresh),
        cmocka_unit_test(page_loads_nothing_and_only_the_served_one_connects),
        scratch_test(text_cannot_end_the_element_that_holds_it),
        scratch_test(trace_is_found_in_a_result_or_behind_a_byte_order_mark),
        scratch_test(fields_of_a_later_ponder_are_let_through),
        scratch_test(foreign_and_newer_files_are_refused),
        scratch_test(damage_is_named),
        scratch_test(trace_with_too_many_steps_is_refused),
        scratch_test(other_files_are_not_overwritten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
