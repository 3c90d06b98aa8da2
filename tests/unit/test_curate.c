/* Settling questions, and what becomes of the base and the files beside it. */
#include <glib/gstdio.h>
#include <string.h>

#include "support/curating.h"
#include "support/scripted.h"

/* What the model says to every question. */
struct script {
    const char *kind;
    const char *answers[6]; /* in turn */
    const char *summary;
    size_t next;
};

static char *reply(void *data, const struct request *request, const char *prompt)
{
    struct script *script = data;
    if (request->labels)
        return g_strdup(script->kind ? script->kind : " fact");
    if (strstr(prompt, "Viewpoints:"))
        return g_strdup(script->summary);
    return g_strdup(script->answers[script->next++ % g_strv_length((char **)script->answers)]);
}

static ponder_curate_result *try_curate(void **state, ponder_model *model, const char *lines,
                                        ponder_curate_options options, ponder_error *err)
{
    g_autoptr(ponder_log) log = log_of(state, lines);
    g_autofree char *base = scratch_path(state, "base");
    options.samples = model ? options.samples : 0;
    options.parallel = 1;
    return ponder_curate(model, log, base, &options, err);
}

static ponder_curate_result *curate_with(void **state, struct script *script, const char *lines,
                                         ponder_curate_options options)
{
    g_autoptr(ponder_model) model = script ? scripted_model_from(reply, script) : NULL;
    ponder_error err = {0};
    ponder_curate_result *result = try_curate(state, model, lines, options, &err);
    assert_ok(result, &err);
    return result;
}

static void curate(void **state, const char *lines)
{
    ponder_curate_result_free(curate_with(state, NULL, lines, ponder_curate_options_default()));
}

static char *read_scratch(void **state, const char *name)
{
    g_autofree char *path = scratch_path(state, name);
    char *text = NULL;
    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return text;
}

static void edit_scratch(void **state, const char *name, const char *old, const char *new)
{
    g_autofree char *before = read_scratch(state, name);
    g_autoptr(GString) text = g_string_new(before);
    assert_int_equal(g_string_replace(text, old, new, 1), 1);
    g_free(scratch_write(state, name, text->str));
}

static bool collect_line(void *data, const char *json)
{
    g_string_append_printf(data, "%s\n", json);
    return true;
}

static char *export_base(void **state)
{
    g_autofree char *base = scratch_path(state, "base");
    GString *text = g_string_new(NULL);
    assert_true(ponder_kb_export(base, collect_line, text, NULL, NULL));
    return g_string_free(text, FALSE);
}

#define EMMA "Who wrote Emma?"
#define SURE(answer)                                                                               \
    {                                                                                              \
        .answers = { answer }                                                                      \
    }
#define GUESSING                                                                                   \
    {                                                                                              \
        .answers = { "Hardy", "Woolf", "Dickens", "I don't know.", "Gaskell" }                     \
    }

static void the_vote_weighs_the_log_against_the_model(void **state)
{
    struct {
        const char *log;
        struct script model;
        const char *stored;
    } cases[] = {
        {"2*" EMMA "\tAusten", GUESSING, EMMA " = Austen"},
        {"3*" EMMA "\tAusten", SURE("Hardy"), EMMA " = Austen"},
        {"2*" EMMA "\tAusten\n" EMMA "\tIt was Jane Austen.\n" EMMA "\tEliot", GUESSING,
         EMMA " = Austen"},
        {EMMA "\tAusten", SURE("Jane Austen wrote Emma."), EMMA " = Austen"},
        {EMMA "\tAusten\n" EMMA "\tEliot", SURE("Austen"), EMMA " = Austen"},
        {"2*" EMMA "\tAusten\n9*" EMMA "\tI don't know.", GUESSING, EMMA " = Austen"},
        {EMMA, SURE("Austen"), EMMA " = Austen"},
        {EMMA, GUESSING, ""},
        {EMMA, SURE("Austen" SCRIPTED_CUT_OFF), ""},
        {EMMA "\tAusten", GUESSING, ""},
        {EMMA "\tAusten", SURE("Hardy"), ""},
        {"3*" EMMA "\tAusten\n2*" EMMA "\tEliot", GUESSING, ""},
        {"12*" EMMA "\tAusten\n10*" EMMA "\tEliot", GUESSING, ""},
        {"Is Emma a poem?", SURE("Yes"), ""},
        {"How long does your delivery take?", SURE("3 days"), ""},
    };
    g_autofree char *base = scratch_path(state, "base");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(ponder_curate_result) result =
            curate_with(state, &cases[i].model, cases[i].log, ponder_curate_options_default());
        g_autofree char *stored = base_contents(state);
        if (strcmp(stored, cases[i].stored) != 0 || result->held != !*stored)
            fail_msg("case %zu stored \"%s\"", i, stored);
        assert_int_equal(g_unlink(base), 0);
    }
}

static void a_pair_keeps_its_frequency_votes_model_and_spellings(void **state)
{
    struct script model = {.answers = {"Austen", "Austen", "Hardy", "Woolf", "Austen"}};
    g_autoptr(ponder_curate_result) result =
        curate_with(state, &model, "3*" EMMA "\tAusten\nwho wrote emma\tEliot",
                    ponder_curate_options_default());
    g_autofree char *exported = export_base(state);
    assert_contains(exported,
                    "\"frequency\": 4, \"votes\": 6, \"samples\": 9, \"model\": \"scripted\", "
                    "\"spellings\": [\"who wrote emma\"]");
    assert_int_equal(result->usage.calls, 6);
    assert_true(result->estimated_tokens > 0);
}

static void nonsense_is_dropped_unless_the_log_has_its_answer(void **state)
{
    struct script model = {.kind = " nonsense", .answers = {"I don't know."}};
    g_autoptr(ponder_curate_result) result = curate_with(
        state, &model, "blue seven running table\n2*Who runs Zorvix?\tAnn\nHow old is he?",
        ponder_curate_options_default());
    assert_text(base_contents(state), "Who runs Zorvix? = Ann");
    assert_int_equal(result->dropped, 2);
    g_autofree char *dropped = read_scratch(state, "base.dropped.csv");
    assert_contains(dropped, "\"How old is he?\",\"unclear: it refers");
    assert_contains(dropped, "\"blue seven running table\",\"ungrammatical or unclear");

    curate(state, "Where is she?");
    g_autofree char *replaced = read_scratch(state, "base.dropped.csv");
    assert_contains(replaced, "Where is she?");
}

static void a_later_run_replaces_only_what_it_settles(void **state)
{
    curate(state, "2*" EMMA "\tEliot\n2*Where is Bergen?\tNorway\n2*Where is Graz?\tAustria\n"
                  "2*Where is Pisa?\tSpain");
    curate(state,
           "2*who wrote emma\tAusten\nWhere is Graz?\nWhere is Pisa?\tItaly\nWhere is Pisa?\tPeru");
    assert_text(base_contents(state),
                "Where is Graz? = Austria | Where is Bergen? = Norway | who wrote emma = Austen");
    g_autofree char *held = read_scratch(state, "base.held.csv");
    assert_contains(held, "\"Spain\",\"stored until now\"");

    g_autofree char *base = scratch_path(state, "base");
    assert_true(ponder_kb_remove(base, "curated", NULL, NULL, NULL));
    assert_text(base_contents(state), "");
}

static void a_persons_pair_is_never_overwritten(void **state)
{
    base_add_text(state, "faq.csv", "question,answer\nWho was the author of Emma?,Jane Austen\n");
    static const char LOG[] = "5*Who is the author of Emma?\tEliot\n2*Where is Graz?\tPeru\n"
                              "2*Where is Pisa?\tSpain";
    g_autoptr(ponder_curate_result) first =
        curate_with(state, NULL, LOG, ponder_curate_options_default());
    assert_int_equal(first->kept, 1);

    /* One is corrected in an export, and one by a pair of its own, which takes its place at once.
     */
    g_autofree char *exported = export_base(state);
    g_free(scratch_write(state, "export.jsonl", exported));
    edit_scratch(state, "export.jsonl", "Peru", "Austria");
    base_add(state, "export.jsonl", NULL);
    base_add_text(state, "fix.csv", "question,answer\nwhere is Pisa,Italy\n");
    static const char RIGHT[] = "Who was the author of Emma? = Jane Austen | where is Pisa = Italy "
                                "| Where is Graz? = Austria";
    assert_text(base_contents(state), RIGHT);
    g_autoptr(ponder_curate_result) second =
        curate_with(state, NULL, LOG, ponder_curate_options_default());
    assert_int_equal(second->kept, 3);
    assert_text(base_contents(state), RIGHT);
}

static void held_questions_come_back_from_a_spreadsheet_as_text(void **state)
{
    static const char LOG[] =
        "2*=SUM(A1) gives what?\t3/4\n2*=SUM(A1) gives what?\t-1\nWhere is Graz?";
    curate(state, LOG);
    assert_text(base_contents(state), "");
    g_autofree char *held = read_scratch(state, "base.held.csv");
    assert_contains(held, "\r\n\"'=SUM(A1) gives what?\",\"\",\"the answers conflict\",4,");
    assert_contains(held, "\"'3/4\",\"2 in the log and 0 from the model\"");

    edit_scratch(state, "base.held.csv", "what?\",\"\"", "what?\",#NAME?");
    g_autofree char *refusal = base_add_error(state, "base.held.csv");
    assert_contains(refusal, "line 2: the spreadsheet took a cell for a formula");
    edit_scratch(state, "base.held.csv", "#NAME?", "4-Mar");
    g_autofree char *date = base_add_error(state, "base.held.csv");
    assert_contains(date, "\"4-Mar\"; type it again");
    edit_scratch(state, "base.held.csv", "4-Mar", "'3/4");
    assert_int_equal(base_add(state, "base.held.csv", NULL).skipped, 1);
    assert_text(base_contents(state), "=SUM(A1) gives what? = 3/4");
    g_autofree char *exported = export_base(state);
    assert_contains(exported, "\"corrected\": true, \"frequency\": 4");
}

static void a_later_run_loses_no_review(void **state)
{
    static const char LOG[] = "Where is Graz?\nWhere is Pisa?";
    curate(state, LOG);
    g_autoptr(ponder_curate_result) unedited =
        curate_with(state, NULL, LOG, ponder_curate_options_default());
    assert_true(g_str_has_suffix(unedited->held_path, "/base.held.csv"));

    edit_scratch(state, "base.held.csv", "Graz?\",\"\"", "Graz?\",Austria");
    g_autoptr(ponder_curate_result) edited =
        curate_with(state, NULL, LOG, ponder_curate_options_default());
    assert_true(g_str_has_suffix(edited->held_path, "/base.held-2.csv"));

    /* Its name stays taken once the file is gone: adding another by it would replace Graz. */
    base_add(state, "base.held.csv", NULL);
    assert_int_equal(g_unlink(unedited->held_path), 0);
    g_autoptr(ponder_curate_result) added =
        curate_with(state, NULL, LOG, ponder_curate_options_default());
    assert_string_equal(added->held_path, edited->held_path);
    edit_scratch(state, "base.held-2.csv", "Pisa?\",\"\"", "Pisa?\",Italy");
    base_add(state, "base.held-2.csv", NULL);
    assert_text(base_contents(state), "Where is Graz? = Austria | Where is Pisa? = Italy");
}

#define TEA "Is tea better for you?"
#define VIEWS                                                                                      \
    "2*" TEA "\tGreen leaves calm nervous minds.\n" TEA "\tGreen leaves calm tired minds.\n"       \
    "2*" TEA "\tEvery cup stains white teeth. Every cup stains white teeth badly.\n"               \
    "2*" TEA "\tGood blends cost much money.\n" TEA "\tMy uncle owns one boat."

static void a_summary_covers_each_main_viewpoint_once(void **state)
{
    struct script model = {
        .kind = " opinion",
        .summary = "Some say green leaves calm nervous minds. Yes, green leaves calm minds. "
                   "Good blends cost 50 money. Pirates sailed far away."};
    ponder_curate_options options = ponder_curate_options_default();
    g_autoptr(ponder_curate_result) result = curate_with(state, &model, VIEWS, options);
    assert_int_equal(result->opinions, 1);
    g_autofree char *stored = base_contents(state);
    assert_true(g_str_has_prefix(stored, TEA " = Some say green leaves calm nervous minds. "));
    assert_contains(stored, "Every cup stains white teeth.");
    assert_contains(stored, "Good blends cost much money.");
    assert_int_equal(strlen(stored), strlen(TEA " = ") + 41 + 30 + 29);
}

static void a_summary_whose_opening_is_struck_out_starts_with_a_viewpoint(void **state)
{
    struct script model = {
        .kind = " opinion",
        .summary = "Pirates sailed far away. Others say green leaves calm nervous minds. Others "
                   "say every cup stains white teeth. Others say good blends cost much money."};
    ponder_curate_result_free(curate_with(state, &model, VIEWS, ponder_curate_options_default()));
    g_autofree char *stored = base_contents(state);
    assert_contains(stored, ". Others say");
    assert_null(strstr(stored, "= Others say"));
}

static void an_aggregator_is_trained_on_the_very_prompt_that_it_gets(void **state)
{
    static const char SUMMARY[] =
        "Green leaves calm minds. Every cup stains teeth. Good blends cost money.";
    g_autoptr(ponder_model) aggregator = scripted_model(SUMMARY);
    g_autofree char *out = scratch_path(state, "results.jsonl");
    ponder_curate_options options = ponder_curate_options_default();
    options.aggregator = aggregator;
    options.out_path = out;
    ponder_curate_result_free(curate_with(state, NULL, VIEWS "\n2*" EMMA "\tAusten", options));

    g_autoptr(GString) rows = g_string_new(NULL);
    ponder_export_options export = {.line = collect_line, .data = rows};
    ponder_export_counts counts;
    ponder_error err = {0};
    assert_ok(ponder_export_summaries((const char *[]){out, NULL}, &export, &counts, &err), &err);
    assert_int_equal(counts.rows, 1);
    g_autoptr(json_t) row = json_loads(rows->str, 0, NULL);
    g_autoptr(GString) prompt = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(json_object_get(row, "prompt")); i++) {
        const json_t *message = json_array_get(json_object_get(row, "prompt"), i);
        g_string_append_printf(prompt, "%s: %s\n", json_get_string(message, "role"),
                               json_get_string(message, "content"));
    }
    assert_string_equal(prompt->str, scripted_call(aggregator, 0)->prompt);
    assert_string_equal(
        json_get_string(json_array_get(json_object_get(row, "completion"), 0), "content"), SUMMARY);

    g_autofree char *log = scratch_path(state, "log.jsonl");
    assert_false(ponder_export_summaries((const char *[]){log, NULL}, &export, &counts, &err));
    assert_contains(err.message, "ponder curate --out");
}

static void the_split_has_each_group_once(void **state)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    for (int i = 0; i < 20; i++)
        g_string_append_printf(lines, "Who lives in flat %d?\tAnn\nwho lives in flat %d\tAnn\n", i,
                               i);
    g_autofree char *folder = scratch_path(state, "split");
    ponder_curate_options options = ponder_curate_options_default();
    options.split_folder = folder;
    for (int run = 0; run < 2; run++)
        ponder_curate_result_free(curate_with(state, NULL, lines->str, options));

    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int is_test = 0; is_test <= 1; is_test++) {
        g_autofree char *text =
            read_scratch(state, is_test ? "split/test.json" : "split/train.json");
        g_autoptr(json_t) rows = json_loads(text, 0, NULL);
        assert_int_equal(json_array_size(rows), is_test ? 2 : 18);
        for (size_t i = 0; i < json_array_size(rows); i++) {
            assert_true(
                g_hash_table_add(seen, g_strdup(json_get_string(json_array_get(rows, i), "q"))));
            assert_string_equal(json_get_string(json_array_get(rows, i), "a"), "Ann");
        }
    }
    g_free(scratch_write(state, "split/test.json", "[{\"q\": \"mine\"}]"));
    ponder_error err = {0};
    assert_null(try_curate(state, NULL, lines->str, options, &err));
    assert_contains(err.message, "test.json exists and is not a split");
}

#define THREE "3*Where is Graz?\tAustria\n2*Where is Pisa?\tItaly\n" EMMA

static void a_stopped_run_resumes_and_a_grown_log_redoes_only_what_changed(void **state)
{
    g_autofree char *out = scratch_path(state, "results.jsonl"),
                    *base = scratch_path(state, "base");
    ponder_cancel *cancel = ponder_cancel_new();
    g_autoptr(ponder_model) model =
        scripted_model_from(reply, &(struct script)SURE("I don't know."));
    scripted_cancel_after(model, 8, cancel);
    ponder_curate_options options = ponder_curate_options_default();
    options.out_path = out;
    options.cancel = cancel;
    ponder_error err = {0};
    assert_null(try_curate(state, model, THREE, options, &err));
    ponder_cancel_free(cancel);
    assert_contains(err.message, "1 of 3 items saved");
    assert_false(g_file_test(base, G_FILE_TEST_EXISTS));

    options.cancel = NULL;
    struct script script = SURE("I don't know.");
    g_autoptr(ponder_curate_result) resumed = curate_with(state, &script, THREE, options);
    assert_int_equal(resumed->resumed, 1);
    assert_int_equal(script.next, 10);
    g_autoptr(ponder_curate_result) grown =
        curate_with(state, &script, THREE "\n2*" EMMA "\tAusten", options);
    assert_int_equal(grown->resumed, 2);
    assert_int_equal(grown->facts, 3);

    options.samples = 4;
    g_autoptr(ponder_model) other = scripted_model_from(reply, &script);
    assert_null(try_curate(state, other, THREE, options, &err));
    assert_contains(err.message, "samples was 5 and is now 4");
}

static char *reply_and_spoil_base(void *data, const struct request *request, const char *prompt)
{
    g_free(scratch_write(data, "base", "not a base"));
    return reply(&(struct script)SURE("Austen"), request, prompt);
}

static void results_that_could_not_be_stored_are_kept(void **state)
{
    g_autofree char *folder = scratch_path(state, "runs"), *base = scratch_path(state, "base");
    ponder_curate_options options = ponder_curate_options_default();
    options.resume_folder = folder;
    g_autoptr(ponder_model) model = scripted_model_from(reply_and_spoil_base, state);
    ponder_error err = {0};
    assert_null(try_curate(state, model, EMMA, options, &err));
    assert_contains(err.message, "nothing was stored");

    assert_int_equal(g_unlink(base), 0);
    g_autoptr(ponder_curate_result) result =
        curate_with(state, &(struct script)SURE("Hardy"), EMMA, options);
    assert_text(base_contents(state), EMMA " = Austen");
    assert_int_equal(result->resumed, 1);
    assert_int_equal(g_rmdir(folder), 0);
}

static void a_base_with_another_encoder_is_refused_before_any_work(void **state)
{
    base_of_format_1(state);
    g_autoptr(ponder_model) model = scripted_model(" fact");
    ponder_error err = {0};
    assert_null(try_curate(state, model, EMMA, ponder_curate_options_default(), &err));
    assert_contains(err.message, "is not that encoder");
    assert_int_equal(scripted_count(model), 0);
}

static void the_command_refuses_slips_before_it_opens_anything(void **state)
{
    g_autofree char *log = scratch_write(state, "log.txt", EMMA),
                    *base = scratch_path(state, "base");
    g_auto(command_result) no_base = run_ponder("curate", log);
    assert_refused(&no_base, 2, "--kb FILE");
    g_auto(command_result) no_top = run_ponder("curate", log, "--kb", base, "--top", "0");
    assert_refused(&no_top, 2, "--top");
    g_auto(command_result) no_log = run_ponder("curate", "missing.txt", "--kb", base);
    assert_refused(&no_log, 2, "missing.txt");
    assert_false(g_file_test(base, G_FILE_TEST_EXISTS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(the_vote_weighs_the_log_against_the_model),
        scratch_test(a_pair_keeps_its_frequency_votes_model_and_spellings),
        scratch_test(nonsense_is_dropped_unless_the_log_has_its_answer),
        scratch_test(a_later_run_replaces_only_what_it_settles),
        scratch_test(a_persons_pair_is_never_overwritten),
        scratch_test(held_questions_come_back_from_a_spreadsheet_as_text),
        scratch_test(a_later_run_loses_no_review),
        scratch_test(a_summary_covers_each_main_viewpoint_once),
        scratch_test(a_summary_whose_opening_is_struck_out_starts_with_a_viewpoint),
        scratch_test(an_aggregator_is_trained_on_the_very_prompt_that_it_gets),
        scratch_test(the_split_has_each_group_once),
        scratch_test(a_stopped_run_resumes_and_a_grown_log_redoes_only_what_changed),
        scratch_test(results_that_could_not_be_stored_are_kept),
        scratch_test(a_base_with_another_encoder_is_refused_before_any_work),
        scratch_test(the_command_refuses_slips_before_it_opens_anything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
