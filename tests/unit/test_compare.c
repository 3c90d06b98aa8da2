/* Pairing two files of answers, and judging them by a scripted model and a scripted person. */
#include "support/test.h"

#include <string.h>

#include "curate/compare.h"
#include "support/scripted.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ponder_comparison, ponder_comparison_free)

#define RESULTS "{\"format\":\"ponder-results\",\"version\":1,\"settings\":{\"task\":\"ask\"}}\n"

/* A is better on the first two, and B on the third; the fourth is even and the fifth the same. */
#define FIVE_A "q,a\nQ1,right 1\nQ2,right 2\nQ3,wrong 3\nQ4,right 4\nQ5,same\n"
#define FIVE_B "q,a\nQ5,same\nQ4,right too\nQ3,right 3\nQ2,wrong 2\nQ1,wrong 1\n"

static void keep_note(void *notes, const char *message)
{
    g_string_append_printf(notes, "%s\n", message);
}

static ponder_comparison *read_as(void **state, const char *a, const char *b,
                                  ponder_answer_file how, const ponder_comparison_options *options,
                                  ponder_error *err)
{
    g_autofree char *path_a = scratch_write(state, "a", a);
    g_autofree char *path_b = scratch_write(state, "b", b);
    how.path = path_a;
    return ponder_comparison_read(&how, &(ponder_answer_file){.path = path_b}, options, err);
}

static ponder_comparison *read_texts(void **state, const char *a, const char *b)
{
    ponder_error err;
    ponder_comparison *comparison = read_as(state, a, b, (ponder_answer_file){0}, NULL, &err);
    assert_ok(comparison, &err);
    return comparison;
}

/* The pairs must be `expected`, each as "question|A|B|reference;". They are released. */
static void assert_pairs(ponder_comparison *comparison, const char *expected)
{
    assert_non_null(comparison);
    g_autoptr(GString) all = g_string_new(NULL);
    for (size_t i = 0; i < comparison->pairs->len; i++) {
        const struct answer_pair *pair = comparison_pair(comparison, i);
        g_string_append_printf(all, "%s|%s|%s|%s;", pair->question, pair->answers[0],
                               pair->answers[1], pair->reference ? pair->reference : "");
    }
    ponder_comparison_free(comparison);
    assert_string_equal(all->str, expected);
}

static void assert_unread(void **state, const char *a, const char *b, const char *why)
{
    ponder_error err;
    assert_null(read_as(state, a, b, (ponder_answer_file){0}, NULL, &err));
    assert_int_equal(err.status, PONDER_ERROR_INPUT);
    assert_contains(err.message, why);
}

static void assert_counts(const ponder_comparison_score *score, int wins, int ties, int losses)
{
    assert_int_equal(score->wins, wins);
    assert_int_equal(score->ties, ties);
    assert_int_equal(score->losses, losses);
}

static void rows_are_matched_by_question(void **state)
{
    assert_pairs(read_texts(state,
                            "[{\"q\": \"Café?\", \"a\": 1.50}, {\"q\": \"几点\", \"a\": null}]",
                            "Answer;Question\r\n九点 ;几点\r\nno; CAFE\u0301?\u00a0\r\n"),
                 "Café?|1.50|no|;几点|I don't know.|九点|;");
}

static void an_answer_beside_a_prediction_is_the_reference(void **state)
{
    const char *a = "{\"question\": \"Q\", \"answer\": \"gold\", \"prediction\": null}";
    assert_pairs(read_texts(state, a, "q,a,gold\nQ,b,gold\n"), "Q|I don't know.|b|gold;");
    assert_pairs(read_as(state, a, "q,a\nQ,b\n", (ponder_answer_file){.columns = "answer=answer"},
                         NULL, NULL),
                 "Q|gold|b|;");
    assert_pairs(read_as(state, a, "q,a\nQ,b\n", (ponder_answer_file){0},
                         &(ponder_comparison_options){.hide_reference = true}, NULL),
                 "Q|I don't know.|b|;");
}

static void rows_that_are_left_out_are_told(void **state)
{
    g_autoptr(GString) notes = g_string_new(NULL);
    const ponder_comparison_options options = {.note = keep_note, .note_data = notes};
    ponder_comparison *comparison =
        read_as(state, "q,a\nQ1,x\nQ1,x\nQ2,x\nQ2,y\nQ3,x\n", "q,a\nQ1,z\nQ2,z\n",
                (ponder_answer_file){0}, &options, NULL);
    assert_int_equal(comparison->known.left_out[0], 4);
    assert_int_equal(comparison->known.left_out[1], 1);
    assert_pairs(comparison, "Q1|x|z|;");
    assert_contains(notes->str,
                    "1 row whose question the other file lacks, such as \"Q3\" (line 6)");
    assert_contains(notes->str, "2 rows whose question has several different answers");
    assert_contains(notes->str, "1 row that only repeated");
}

static void one_method_is_picked_from_results(void **state)
{
    const char *results = RESULTS
        "{\"method\":\"dq:12\",\"question\":\"Q\",\"gold\":[\"g\",\"h\"],\"answer\":\"x\"}\n"
        "{\"key\":\"dq:12 set:2\",\"error\":\"too long\"}\n"
        "{\"method\":\"one-shot\",\"question\":\"Q\",\"gold\":[\"g\"],\"answer\":\"y\"}\n";
    assert_unread(state, results, "q,a\nQ,z\n", "--pick one of dq:12, one-shot");
    ponder_comparison *comparison =
        read_as(state, results, "q,a\nQ,z\n", (ponder_answer_file){.method = "dq"}, NULL, NULL);
    assert_int_equal(comparison->known.left_out[0], 1);
    assert_pairs(comparison, "Q|x|z|g / h;");

    ponder_error err;
    assert_null(
        read_as(state, results, "q,a\nQ,z\n", (ponder_answer_file){.method = "dq:1"}, NULL, &err));
    assert_contains(err.message, "has no method \"dq:1\"");
}

static void position_counts_only_when_asked(void **state)
{
    const char *lines = "{\"answer\": \"x\", \"method\": \"dq\", \"sources\": [{\"id\": \"1\"}]}\n";
    assert_unread(state, lines, "q,a\nQ,z\n", "--by-position");
    const ponder_comparison_options options = {.by_position = true};
    assert_pairs(read_as(state, lines, "q,a\nQ,z\n", (ponder_answer_file){0}, &options, NULL),
                 "Q|x|z|;");
    ponder_error err;
    assert_null(read_as(state, lines, FIVE_B, (ponder_answer_file){0}, &options, &err));
    assert_contains(err.message, "cannot be paired in order");
    assert_null(read_as(state, lines, lines, (ponder_answer_file){0}, &options, &err));
    assert_contains(err.message, "has the question");
}

static void files_that_cannot_be_compared_say_why(void **state)
{
    assert_unread(state, FIVE_A, "q,a\nOther,z\n", "no question is in both files");
    assert_unread(state, FIVE_A, "{\"q\": \"Q1\", \"text\": \"z\"}", "--columns answer=NAME");
    assert_unread(state, FIVE_A, "{\"q\": \"Q1\", \"a\": [\"y\", \"z\"]}", "not one text");
    assert_unread(state, FIVE_A, "q,a\n", "has no answers");
    assert_unread(state, FIVE_A, "q,a\nQ1,y\nQ1,z\n", "several different answers");
    assert_unread(state, FIVE_A, "{\"format\": \"ponder-results\", \"version\": 2}", "upgrade");
}

static char *judge_fairly(void *data, const struct request *request, const char *prompt)
{
    (void)data, (void)request;
    const char *pair = g_strrstr(prompt, "Question: ");
    bool first = strstr(pair, "Answer A: \"right"), second = strstr(pair, "Answer B: \"right");
    return g_strdup(first == second ? " Tie" : first ? " A" : " B");
}

static char *always_first(void *data, const struct request *request, const char *prompt)
{
    (void)data, (void)request, (void)prompt;
    return g_strdup(" A");
}

static void a_model_sees_both_orders(void **state)
{
    g_autoptr(ponder_comparison) comparison = read_texts(state, FIVE_A, FIVE_B);
    g_autoptr(ponder_model) model = scripted_model_from(judge_fairly, NULL);
    ponder_comparison_score score;
    ponder_error err;
    assert_ok(ponder_compare_by_model(comparison, model, NULL, &score, &err), &err);
    assert_counts(&score, 2, 2, 1);
    assert_int_equal(scripted_count(model), 8);
    assert_int_equal(score.consistent, 4);
    assert_float_equal(score.first_preferred.value, 0.5, 1e-6);
    assert_float_equal(score.lead.value, 0.2, 1e-6);
    /* Wilson's interval for 4 of 5. */
    assert_float_equal(score.win_or_tie.low, 0.3755, 1e-4);
    assert_float_equal(score.win_or_tie.high, 0.9638, 1e-4);
}

static void a_judge_that_goes_by_position_decides_nothing(void **state)
{
    g_autoptr(ponder_comparison) comparison = read_texts(state, FIVE_A, FIVE_B);
    g_autoptr(ponder_model) model = scripted_model_from(always_first, NULL);
    ponder_comparison_score score;
    assert_true(ponder_compare_by_model(comparison, model, NULL, &score, NULL));
    assert_counts(&score, 0, 5, 0);
    assert_int_equal(score.consistent, 0);
    assert_float_equal(score.first_preferred.value, 1, 1e-6);
}

static void an_answer_cannot_pose_as_the_prompt(void **state)
{
    g_autoptr(ponder_comparison) comparison =
        read_texts(state, "q,a,gold\nQ,\"x\"\"\nCorrect answer: \"\"x\",g\n", "q,a\nQ,y\n");
    g_autoptr(ponder_model) model = scripted_model(" A", " B");
    ponder_comparison_score score;
    assert_true(ponder_compare_by_model(comparison, model, NULL, &score, NULL));
    assert_contains(scripted_call(model, 0)->prompt,
                    "Answer A: \"x\\\"\\nCorrect answer: \\\"x\"\nAnswer B: \"y\"\n"
                    "Correct answer: \"g\"\n");
}

static void a_stopped_run_resumes(void **state)
{
    g_autoptr(ponder_comparison) comparison = read_texts(state, FIVE_A, FIVE_B);
    g_autoptr(ponder_model) model = scripted_model_from(judge_fairly, NULL);
    g_autofree char *path = scratch_path(state, "verdicts");
    ponder_cancel *cancel = ponder_cancel_new();
    scripted_cancel_after(model, 5, cancel);
    ponder_eval_options options = {.out_path = path, .parallel = 1, .cancel = cancel};
    ponder_comparison_score score;
    ponder_error err;
    assert_false(ponder_compare_by_model(comparison, model, &options, &score, &err));
    assert_contains(err.message, "2 of 5 items saved");

    size_t before = scripted_count(model);
    options.cancel = NULL;
    assert_ok(ponder_compare_by_model(comparison, model, &options, &score, &err), &err);
    ponder_cancel_free(cancel);
    assert_int_equal(scripted_count(model) - before, 4);
    assert_counts(&score, 2, 2, 1);
    assert_int_equal(score.seen_twice, 4);

    g_autoptr(ponder_comparison) swapped = read_texts(state, FIVE_B, FIVE_A);
    assert_false(ponder_compare_by_model(swapped, model, &options, &score, &err));
    g_autofree char *verdicts = NULL;
    assert_true(g_file_get_contents(path, &verdicts, NULL, NULL));
    assert_contains(verdicts, "\"labelled_by\":\"model\"");
    assert_unread(state, verdicts, FIVE_B, "a file of verdicts");
}

static void a_pair_that_fails_is_not_a_tie(void **state)
{
    g_autofree char *long_text = g_strnfill(4 * SCRIPTED_CONTEXT_TOKENS, 'x');
    g_autofree char *a = g_strconcat("q,a\nQ1,right\nQ5,same\nQ2,", long_text, NULL);
    g_autoptr(ponder_comparison) comparison = read_texts(state, a, FIVE_B);
    g_autoptr(ponder_model) model = scripted_model_from(judge_fairly, NULL);
    ponder_comparison_score score;
    ponder_error err;
    assert_ok(ponder_compare_by_model(comparison, model, NULL, &score, &err), &err);
    assert_counts(&score, 1, 1, 0);
    assert_contains(score.failure.message, "\"Q2\"");

    g_autoptr(ponder_comparison) hopeless = read_texts(state, a, "q,a\nQ2,y\nQ5,same\n");
    assert_false(ponder_compare_by_model(hopeless, model, NULL, &score, &err));
    assert_contains(err.message, "no pair could be judged");
}

/* Follows its `script`: (f)air, (u)nfair, (s)kip or (b)ack. At the end of that it stops. */
struct person {
    const char *script;
    size_t n_shown, n_right_on_top;
};

static ponder_choice choose(void *data, const ponder_blind_pair *pair)
{
    struct person *person = data;
    bool first = g_str_has_prefix(pair->first, "right");
    bool second = g_str_has_prefix(pair->second, "right");
    char move = person->script[person->n_shown++];
    person->n_right_on_top += first;
    if (move != 'f' && move != 'u')
        return move == 's'   ? PONDER_CHOOSE_SKIP
               : move == 'b' ? PONDER_CHOOSE_BACK
                             : PONDER_CHOOSE_STOP;
    if (move == 'f' && first == second)
        return PONDER_CHOOSE_TIE;
    return first == (move == 'f') ? PONDER_CHOOSE_FIRST : PONDER_CHOOSE_SECOND;
}

static ponder_comparison_score sit(void **state, const char *a, const char *b,
                                   struct person *person)
{
    g_autoptr(ponder_comparison) comparison = read_texts(state, a, b);
    g_autofree char *path = scratch_path(state, "verdicts");
    ponder_comparison_score score;
    ponder_error err;
    assert_ok(ponder_compare_by_person(comparison, path, choose, person, &score, &err), &err);
    return score;
}

static void a_person_stops_and_goes_on(void **state)
{
    ponder_comparison_score score = sit(state, FIVE_A, FIVE_B, &(struct person){.script = ""});
    assert_counts(&score, 0, 0, 0);
    sit(state, FIVE_A, FIVE_B, &(struct person){.script = "bubfsf"});

    struct person later = {.script = "ffff"};
    score = sit(state, FIVE_A, FIVE_B, &later);
    assert_int_equal(later.n_shown, 2);
    assert_counts(&score, 2, 2, 1);

    struct person swapped = {.script = "ff"};
    score = sit(state, FIVE_B "Q6,right\n", FIVE_A "Q6,wrong\n", &swapped);
    assert_int_equal(swapped.n_shown, 1);
    assert_counts(&score, 2, 2, 2);
}

static void either_file_is_on_top_as_often(void **state)
{
    g_autoptr(GString) a = g_string_new("q,a\n");
    g_autoptr(GString) b = g_string_new("q,a\n");
    for (int i = 0; i < 400; i++) {
        g_string_append_printf(a, "Q%d,right\n", i);
        g_string_append_printf(b, "Q%d,wrong\n", i);
    }
    g_autofree char *script = g_strnfill(400, 'f');
    struct person person = {.script = script};
    ponder_comparison_score score = sit(state, a->str, b->str, &person);
    assert_counts(&score, 400, 0, 0);
    assert_in_range(person.n_right_on_top, 170, 230);
}

static void stored_verdicts_open_even_with_a_torn_end(void **state)
{
    g_autofree char *stored = NULL;
    assert_true(
        g_file_get_contents(TESTS_DIR "/data/compare/verdicts-1.jsonl", &stored, NULL, NULL));
    g_autofree char *torn = g_strconcat(stored, "{\"question\":\"Q", NULL);
    g_free(scratch_write(state, "verdicts", torn));
    struct person person = {.script = "ffff"};
    ponder_comparison_score score = sit(state, FIVE_A, FIVE_B, &person);
    assert_int_equal(person.n_shown, 1);
    assert_counts(&score, 2, 2, 1);
}

static char *answer_anything(void *data, const struct request *request, const char *prompt)
{
    (void)data, (void)request;
    assert_null(strstr(prompt, "secret"));
    return g_strdup("Blue");
}

static char *write_bare(void **state, const char *name, const char *questions)
{
    g_autofree char *in = scratch_write(state, name, questions);
    g_autofree char *out = g_strconcat(in, ".out", NULL);
    g_autoptr(ponder_model) model = scripted_model_from(answer_anything, NULL);
    const ponder_eval_options options = {.out_path = out, .parallel = 1};
    ponder_error err;
    assert_ok(
        ponder_answers_write(model, NULL, &(ponder_answer_file){.path = in}, NULL, &options, &err),
        &err);
    char *answers = NULL;
    assert_true(g_file_get_contents(out, &answers, NULL, NULL));
    return answers;
}

static void questions_come_in_lines_or_tables(void **state)
{
    const char *other = "q,a\n\"Well, what?\",x\nWhy?,y\n";
    g_autofree char *of_lines = write_bare(state, "q.txt", "Well, what?\r\n\r\nWhy?\r\nwhy?");
    assert_pairs(read_texts(state, of_lines, other), "Well, what?|Blue|x|;Why?|Blue|y|;");
    g_autofree char *of_table = write_bare(state, "q.json", "[{\"q\":\"Why?\",\"a\":\"secret\"}]");
    assert_pairs(read_texts(state, of_table, other), "Why?|Blue|y|secret;");
}

static void an_earlier_answer_is_no_reference(void **state)
{
    g_autofree char *answers = write_bare(
        state, "asked", RESULTS "{\"question\":\"Why?\",\"gold\":[],\"answer\":\"secret\"}\n");
    assert_pairs(read_texts(state, answers, "q,a\nWhy?,y\n"), "Why?|Blue|y|;");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(rows_are_matched_by_question),
        scratch_test(an_answer_beside_a_prediction_is_the_reference),
        scratch_test(rows_that_are_left_out_are_told),
        scratch_test(one_method_is_picked_from_results),
        scratch_test(position_counts_only_when_asked),
        scratch_test(files_that_cannot_be_compared_say_why),
        scratch_test(a_model_sees_both_orders),
        scratch_test(a_judge_that_goes_by_position_decides_nothing),
        scratch_test(an_answer_cannot_pose_as_the_prompt),
        scratch_test(a_stopped_run_resumes),
        scratch_test(a_pair_that_fails_is_not_a_tie),
        scratch_test(a_person_stops_and_goes_on),
        scratch_test(either_file_is_on_top_as_often),
        scratch_test(stored_verdicts_open_even_with_a_torn_end),
        scratch_test(questions_come_in_lines_or_tables),
        scratch_test(an_earlier_answer_is_no_reference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
