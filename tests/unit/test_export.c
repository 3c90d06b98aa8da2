#include <glib/gstdio.h>
#include <string.h>

#include "base/results.h"
#include "support/command_json.h"
#include "support/kb_tools.h"
#include "support/scripted.h"

static const char ANNOTATED[] = TESTS_DIR "/data/trace/annotated1.jsonl";

#define TREE(answer, steps)                                                                        \
    "{\"format\": \"ponder-trace\", \"version\": 1, \"search\": \"solve\", \"method\": "           \
    "\"paper\", "                                                                                  \
    "\"model\": \"m\", \"seed\": \"0\", \"steps\": [{\"id\": 0, \"parent\": null, \"kind\": "      \
    "\"task\", \"state\": \"done\", \"chosen\": true, \"text\": \"Solve 2x = 8.\", \"answer\": "   \
    "\"" answer "\"}" steps "]}"
#define STEP(id, parent, kind, state, more)                                                        \
    ", {\"id\": " #id ", \"parent\": " #parent ", \"kind\": \"" kind "\", \"state\": \"" state     \
    "\", \"chosen\": false, " more "}"
#define SAYS(text, answer) "\"text\": \"" text "\", \"answer\": \"" answer "\""
#define VALUE(q) ", \"rewards\": [" #q "], \"q\": " #q ", \"q_backed_up\": 0"
#define SOLUTION(id, parent, text, answer, value)                                                  \
    STEP(id, parent, "solution", "done", SAYS(text, answer) "" value)
#define GRADED(gold, tree) "{\"key\": \"k\", \"gold\": [\"" gold "\"], \"trace\": " tree "}\n"

static const char *last_said(const json_t *row, const char *column)
{
    const json_t *messages = json_object_get(row, column);
    return json_get_string(json_array_get(messages, json_array_size(messages) - 1), "content");
}

static bool list_pair(void *list, const char *json)
{
    g_autoptr(json_t) row = json_loads(json, 0, NULL);
    assert_string_equal(last_said(row, "prompt"), "Solve 2x = 8.");
    g_string_append_printf(list, "%s>%s ", last_said(row, "chosen"), last_said(row, "rejected"));
    return true;
}

static char *pairs_of(void **state, const char *records, size_t most)
{
    g_autofree char *path = scratch_write(state, "traces", records);
    GString *list = g_string_new(NULL);
    ponder_export_counts counts;
    ponder_error err;
    const ponder_export_options options = {.line = list_pair, .data = list, .pairs = most};
    assert_ok(ponder_export_dpo((const char *[]){path, NULL}, &options, &counts, &err), &err);
    return g_strchomp(g_string_free(list, FALSE));
}

/* The rewards favour the wrong solution `a`, which the search then chose. */
#define MIXED                                                                                      \
    TREE("3", SOLUTION(1, 0, "a", "3", VALUE(90))                                                  \
                  STEP(2, 0, "dummy", "done", SAYS("dummy", "") VALUE(-100))                       \
                      SOLUTION(3, 2, "b", "5", VALUE(10)) SOLUTION(4, 3, "c", "6", VALUE(95))      \
                          SOLUTION(5, 4, "d", "4.0", VALUE(20)) SOLUTION(6, 5, "e", "3", VALUE(0)) \
                              STEP(7, 5, "solution", "cut_off", "\"text\": \"cut\"")               \
                                  SOLUTION(8, 1, "b", "5", VALUE(10)))

static void gold_outranks_rewards_and_mended_solutions_come_first(void **state)
{
    assert_text(pairs_of(state, GRADED("4", MIXED), 9), "d>c d>b d>e d>a");
    assert_text(pairs_of(state, GRADED("4", MIXED), 1), "d>c");
    assert_text(pairs_of(state, GRADED("7", MIXED), 9), "");
}

static void without_gold_the_answer_and_the_value_must_agree(void **state)
{
    assert_text(pairs_of(state, MIXED, 9), "a>b a>d");
    assert_text(
        pairs_of(state,
                 TREE("4", SOLUTION(1, 0, "a", "4", VALUE(90)) SOLUTION(2, 1, "b", "4", VALUE(5))),
                 9),
        "");
}

static void a_vote_gives_pairs_only_with_gold_and_each_once(void **state)
{
#define VOTE                                                                                       \
    TREE("4", SOLUTION(1, 0, "a", "4", ) SOLUTION(2, 0, "b", "4", ) SOLUTION(3, 0, "c", "1", )     \
                  SOLUTION(4, 0, "d", "2", ))
    assert_text(pairs_of(state, VOTE, 9), "");
    assert_text(pairs_of(state, GRADED("4", VOTE) GRADED("4", VOTE), 9), "a>c b>d");
}

static bool keep_prompt(void *text, const char *json)
{
    g_autoptr(json_t) row = json_loads(json, 0, NULL);
    const json_t *prompt = json_object_get(row, "prompt");
    for (size_t i = 0; i < json_array_size(prompt); i++)
        g_string_append_printf(text, "%s: %s\n", json_get_string(json_array_get(prompt, i), "role"),
                               json_get_string(json_array_get(prompt, i), "content"));
    return true;
}

static void a_pair_has_the_prompt_that_solve_sent(void **state)
{
    g_autoptr(ponder_model) model = scripted_model("The answer is 3.", "The answer is 4.");
    ponder_solve_options options = ponder_solve_options_default();
    options.method = PONDER_SOLVE_VOTE;
    options.samples = 2;
    ponder_error err;
    g_autoptr(ponder_solve_result) result = ponder_solve(model, "Solve 2x = 8.", &options, &err);
    assert_ok(result, &err);
    g_autofree char *trace = ponder_trace_json(result->trace);
    g_autofree char *record = g_strdup_printf(GRADED("4", "%s"), trace);
    g_autofree char *path = scratch_write(state, "results", record);

    g_autoptr(GString) prompt = g_string_new(NULL);
    ponder_export_counts counts;
    assert_ok(ponder_export_dpo((const char *[]){path, NULL},
                                &(ponder_export_options){.line = keep_prompt, .data = prompt},
                                &counts, &err),
              &err);
    assert_string_equal(prompt->str, scripted_call(model, 0)->prompt);
}

static char *contents_of(const char *path)
{
    char *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

static json_int_t rows_from(void **state, const char *records)
{
    g_autofree char *path = scratch_write(state, "traces", records);
    g_autoptr(json_t) summary =
        command_json(run_ponder("export", "sft", path, "--out", "/dev/null", "--json"));
    return json_integer_value(json_object_get(summary, "rows"));
}

static void trajectories_of_version_1_export(void **state)
{
    g_auto(command_result) result = run_ponder("export", "sft", ANNOTATED, "--limit", "1");
    assert_int_equal(result.status, 0);
    assert_string_equal(result.err, "5 rows from 1 of 1 trajectories.\n");
    assert_contains(result.out, "\"completion\": [{\"role\": \"assistant\", \"content\": \"Answer: "
                                "Ansa Korrel\\nBecause: Her skipper is Ansa Korrel.\"}]}\n");

    g_autofree char *whole = contents_of(ANNOTATED);
    g_autofree char *joined = g_strconcat(whole, whole, NULL);
    g_autofree char *torn = g_strconcat(whole, "{\"key\": \"questi", NULL);
    assert_int_equal(rows_from(state, whole), 11);
    assert_int_equal(rows_from(state, joined), 22);
    assert_int_equal(rows_from(state, torn), 11);
}

static void later_trajectories_can_give_only_their_readings(void **state)
{
    (void)state;
    g_auto(command_result) result =
        run_ponder("export", "sft", ANNOTATED, ANNOTATED, "--turns", "1");
    assert_string_equal(result.err, "6 rows from 2 of 6 trajectories.\n");
    assert_true(g_str_has_suffix(result.out, "Her skipper is Ansa Korrel.\"}]}\n"));
}

static void a_long_file_is_read_to_its_end(void **state)
{
    g_autofree char *whole = contents_of(ANNOTATED);
    g_autoptr(GString) many = g_string_new(NULL);
    for (int i = 0; i < 100; i++)
        g_string_append(many, whole);
    assert_int_equal(rows_from(state, many->str), 1100);
}

/* Makes one change in the fixture, and expects a refusal that leaves the earlier export alone. */
static void assert_change_refused(void **state, const char *from, const char *to, const char *part)
{
    g_autofree char *whole = contents_of(ANNOTATED);
    g_autoptr(GString) changed = g_string_new(whole);
    assert_int_equal(g_string_replace(changed, from, to, 1), 1);
    g_autofree char *path = scratch_write(state, "traces", changed->str);
    g_autofree char *out = scratch_write(state, "rows", "{\"group\": \"earlier\"}\n");
    g_auto(command_result) result = run_ponder("export", "sft", path, "--out", out);
    assert_refused(&result, 2, part);
    assert_text(contents_of(out), "{\"group\": \"earlier\"}\n");
}

static void damaged_and_newer_files_are_refused(void **state)
{
    assert_change_refused(state, "\"version\":1", "\"version\":2", "upgrade ponder");
    assert_change_refused(state, "\"evidence_hidden\":true", "oops", "line 3");
    assert_change_refused(state, "\"parent\":0", "\"parent\":9", "line 2 is damaged");
    assert_change_refused(state, "\"role\":\"user\"", "\"role\":1", "round 1 is damaged");
    assert_change_refused(state, "\"rounds\"", "\"other\"", "`ponder annotate`");

    g_autoptr(GDir) folder = g_dir_open(*state, 0, NULL);
    size_t n_files = 0;
    while (g_dir_read_name(folder))
        n_files++;
    assert_int_equal(n_files, 2);
}

static void the_wrong_kind_of_file_is_named(void **state)
{
    g_autofree char *tree = scratch_write(state, "tree", MIXED);
    g_autofree char *table = scratch_write(state, "table.csv", "question,answer\n");
    g_auto(command_result) sft = run_ponder("export", "sft", tree);
    assert_refused(&sft, 2, "ponder export dpo");
    g_auto(command_result) dpo = run_ponder("export", "dpo", ANNOTATED);
    assert_refused(&dpo, 2, "ponder export sft");
    g_auto(command_result) other = run_ponder("export", "dpo", table);
    assert_refused(&other, 2, "is not a trace");
}

static void out_replaces_only_an_earlier_export(void **state)
{
    g_autofree char *tree = scratch_write(state, "tree", MIXED);
    g_autofree char *vote = scratch_write(state, "vote", VOTE);
    g_auto(command_result) onto_input = run_ponder("export", "dpo", tree, "--out", tree);
    assert_refused(&onto_input, 2, "is not an export");
    assert_text(contents_of(tree), MIXED);

    g_autofree char *out = scratch_path(state, "rows");
    g_auto(command_result) first = run_ponder("export", "sft", ANNOTATED, "--out", out);
    assert_int_equal(first.status, 0);
    g_auto(command_result) second = run_ponder("export", "dpo", tree, "--out", out);
    assert_string_equal(second.out, "2 rows from 1 of 1 searches.\n");
    g_auto(command_result) none = run_ponder("export", "dpo", vote, "--out", out);
    assert_int_equal(none.status, 1);
    g_autofree char *rows = contents_of(out);
    assert_contains(rows, "\"rejected\"");

    g_auto(command_result) full = run_ponder("export", "sft", ANNOTATED, "--out", "/dev/full");
    assert_refused(&full, 3, "cannot write /dev/full");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(gold_outranks_rewards_and_mended_solutions_come_first),
        scratch_test(without_gold_the_answer_and_the_value_must_agree),
        scratch_test(a_vote_gives_pairs_only_with_gold_and_each_once),
        scratch_test(a_pair_has_the_prompt_that_solve_sent),
        scratch_test(trajectories_of_version_1_export),
        cmocka_unit_test(later_trajectories_can_give_only_their_readings),
        scratch_test(a_long_file_is_read_to_its_end),
        scratch_test(damaged_and_newer_files_are_refused),
        scratch_test(the_wrong_kind_of_file_is_named),
        scratch_test(out_replaces_only_an_earlier_export),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
