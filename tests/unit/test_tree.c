/* The default method of solve, on scripted models. */
#include "support/test.h"

#include <math.h>
#include <string.h>

#include "base/cancel.h"
#include "base/results.h"
#include "base/trace.h"
#include "solve/branch.h"
#include "solve/prompts.h"
#include "support/scripted.h"

#define PROBLEM "How many eggs are left?"

/* With the verifier of the fixture, these are right 95%, 50% and 5% of the time. */
#define SURE(answer) "It is surely so.\nThe answer is surely " #answer "."
#define PLAIN(answer) "It is so.\nThe answer is " #answer "."
#define UNSURE(answer) "It is maybe so.\nSo maybe. The answer is " #answer "."

static ponder_solve_options tree(int samples, int rollouts)
{
    ponder_solve_options options = ponder_solve_options_default();
    options.samples = samples;
    options.rollouts = rollouts;
    return options;
}

static ponder_solve_result *solve(ponder_model *model, const char *problem,
                                  ponder_solve_options options)
{
    ponder_error err;
    ponder_solve_result *result = ponder_solve(model, problem, &options, &err);
    assert_ok(result, &err);
    return result;
}

static ponder_solve_result *solve_verified(ponder_model *model, const char *problem,
                                           ponder_solve_options options)
{
    ponder_error err;
    g_autoptr(ponder_verifier) verifier =
        ponder_verifier_open(TESTS_DIR "/data/verifier-1.json", &err);
    assert_ok(verifier, &err);
    scripted_show_states(model);
    options.scoring.verifier = verifier;
    return solve(model, problem, options);
}

static const struct step *node(const ponder_solve_result *result, size_t index)
{
    assert_true(index < result->trace->steps->len);
    return trace_step(result->trace, index);
}

static void two_trusted_solutions_that_agree_end_the_search(void **state)
{
    (void)state;
    g_autoptr(ponder_model) model = scripted_model(SURE(0.5), SURE(1 / 2));
    g_autoptr(ponder_solve_result) result =
        solve_verified(model, PROBLEM, ponder_solve_options_default());
    assert_string_equal(result->trace->method, "tree");
    assert_string_equal(result->answer, "0.5");
    assert_int_equal(result->votes, 2);
    assert_int_equal(scripted_count(model), 2);
    assert_int_equal(scripted_call(model, 0)->batch, scripted_call(model, 1)->batch);

    double vote = pow(1 / (1 + exp(-3)), 1.5);
    assert_float_equal(result->confidence, 2 * vote / (2 * vote + 0.22), 1e-6);
}

static void a_trusted_answer_outweighs_a_commoner_one(void **state)
{
    (void)state;
    g_autoptr(ponder_model) model = scripted_model(UNSURE(7), UNSURE(7), UNSURE(7), SURE(9));
    g_autoptr(ponder_solve_result) result = solve_verified(model, PROBLEM, tree(4, 0));
    assert_string_equal(result->answer, "9");
    assert_int_equal(result->votes, 1);
    assert_true(node(result, 4)->chosen);
}

static void where_nothing_agrees_the_confidence_is_low(void **state)
{
    (void)state;
    g_autoptr(ponder_model) model = scripted_model(PLAIN(1), PLAIN(2), PLAIN(3), PLAIN(4));
    g_autoptr(ponder_solve_result) result = solve_verified(model, PROBLEM, tree(4, 0));
    assert_int_equal(result->n_candidates, 4);
    assert_int_equal(result->votes, 1);
    assert_true(result->confidence < 0.25);
}

static void a_false_step_is_named_and_the_rewrite_goes_on_from_its_true_result(void **state)
{
    (void)state;
    g_autoptr(ponder_model) model =
        scripted_model("There are 2 boxes.\nThey hold 2 * 6 = 13 eggs.\nThe answer is 13.",
                       UNSURE(5), " eggs.\nThe answer is 12.");
    g_autoptr(ponder_solve_result) result = solve_verified(model, PROBLEM, tree(2, 8));
    const struct step *mended = node(result, 3);
    assert_ptr_equal(mended->parent, node(result, 1));
    assert_string_equal(mended->critique, "\"2 * 6 = 13\" is false: it comes to 12.");
    assert_string_equal(mended->text,
                        "There are 2 boxes.\nThey hold 2 * 6 = 12 eggs.\nThe answer is 12.");
    assert_true(mended->q > mended->parent->q);
    assert_float_equal(mended->parent->q_backed_up, (mended->parent->q + mended->q) / 2, 1e-6);
    assert_string_equal(result->answer, "12");
}

#define DOUBTFUL "A surely.\nB surely.\nC maybe.\nD surely.\nThe answer is 1."

static void the_best_node_is_rewritten_from_its_most_doubtful_step(void **state)
{
    (void)state;
    g_autoptr(ponder_model) model = scripted_model(
        DOUBTFUL, UNSURE(2), "E surely.\nThe answer is surely 3.", UNSURE(4), UNSURE(5), UNSURE(6));
    g_autoptr(ponder_solve_result) result = solve_verified(model, PROBLEM, tree(5, 1));
    const struct step *rewrite = node(result, 3);
    assert_ptr_equal(rewrite->parent, node(result, 1));
    assert_string_equal(rewrite->critique, "Step 3 is the most doubtful: \"C maybe.\"");
    assert_string_equal(rewrite->text, "A surely.\nB surely.\nE surely.\nThe answer is surely 3.");
    assert_float_equal(rewrite->q, 100 * tanh(1.5), 1e-4);
    assert_int_equal(scripted_call(model, 2)->batch, scripted_call(model, 5)->batch);
    assert_string_equal(result->answer, "3");
}

static void a_rewrite_that_keeps_its_answer_is_no_second_vote(void **state)
{
    (void)state;
    g_autoptr(ponder_model) model =
        scripted_model(DOUBTFUL, UNSURE(2), "C maybe.\nD surely.\nThe answer is 1.", UNSURE(4),
                       UNSURE(5), UNSURE(6));
    g_autoptr(ponder_model) without =
        scripted_model(DOUBTFUL, UNSURE(2), UNSURE(4), UNSURE(5), UNSURE(6));
    g_autoptr(ponder_solve_result) deep = solve_verified(model, PROBLEM, tree(5, 1));
    g_autoptr(ponder_solve_result) wide = solve_verified(without, PROBLEM, tree(5, 0));
    assert_int_equal(deep->n_candidates, 6);
    assert_float_equal(deep->confidence, wide->confidence, 1e-9);

    /* The roots are the same requests either way, so a reply cache serves both. */
    assert_int_equal(scripted_call(model, 3)->seed, scripted_call(without, 2)->seed);
}

static void without_a_verifier_the_model_is_asked_for_one_token(void **state)
{
    (void)state;
    g_autoptr(ponder_model) model = scripted_model(PLAIN(1), PLAIN(2), "No", "Yes");
    g_autoptr(ponder_solve_result) result = solve(model, PROBLEM, tree(2, 0));
    assert_string_equal(result->answer, "2");
    assert_contains(scripted_call(model, 3)->prompt,
                    "assistant: " PLAIN(2) "\nuser: Is that solution correct?");
    assert_float_equal(node(result, 2)->q, 50, 1e-4);
}

static void another_model_may_be_the_judge(void **state)
{
    (void)state;
    g_autoptr(ponder_model) model = scripted_model(PLAIN(1), PLAIN(2));
    g_autoptr(ponder_model) judge = scripted_model("No", "Yes");
    ponder_solve_options options = tree(2, 0);
    options.scoring.judge = judge;
    g_autoptr(ponder_solve_result) result = solve(model, PROBLEM, options);
    assert_string_equal(result->answer, "2");
    assert_int_equal(result->usage.calls, 4);
}

static void a_verifier_for_another_model_is_refused(void **state)
{
    (void)state;
    g_autoptr(ponder_verifier) verifier =
        ponder_verifier_open(TESTS_DIR "/data/verifier-1.json", NULL);
    g_autoptr(ponder_model) model = scripted_model(PLAIN(1));
    ponder_solve_options options = tree(2, 0);
    options.scoring.verifier = verifier;
    ponder_error err;
    assert_null(ponder_solve(model, PROBLEM, &options, &err));
    assert_int_equal(err.status, PONDER_ERROR_INPUT);
    assert_contains(err.message, "only the built-in engine");
    assert_int_equal(scripted_count(model), 0);
}

/* Solutions of 100 tokens that never agree. */
static char *never_the_same(void *data, const struct request *request, const char *prompt)
{
    (void)request, (void)prompt;
    return g_strdup_printf("%380s The answer is %3d.", "So.", ++*(int *)data);
}

static void the_default_budget_ends_a_search_whose_solutions_are_long(void **state)
{
    (void)state;
    int n = 0;
    g_autoptr(ponder_model) model = scripted_model_from(never_the_same, &n);
    ponder_solve_options options = tree(10, 0);
    options.max_tokens = 100;
    g_autoptr(ponder_solve_result) result = solve_verified(model, PROBLEM, options);
    assert_int_equal(result->n_candidates, 6);
    assert_int_equal(result->stop, PONDER_STOP_DONE);
    assert_float_equal(result->trace->progress, 1, 1e-9);

    g_autoptr(ponder_model) again = scripted_model_from(never_the_same, &n);
    options.max_tokens = 200;
    g_autoptr(ponder_solve_result) longer = solve_verified(again, PROBLEM, options);
    assert_int_equal(longer->n_candidates, 10);
}

static void any_budget_gives_the_best_answer_so_far_and_is_kept(void **state)
{
    (void)state;
    for (uint64_t budget = 900; budget < 4000; budget += 173) {
        int n = 0;
        g_autoptr(ponder_model) model = scripted_model_from(never_the_same, &n);
        ponder_solve_options options = tree(50, 8);
        options.search.budget_tokens = budget;
        g_autoptr(ponder_solve_result) result = solve_verified(model, PROBLEM, options);
        assert_int_equal(result->stop, PONDER_STOP_BUDGET);
        assert_non_null(result->answer);
        assert_true(result->usage.prompt_tokens + result->usage.completion_tokens <= budget);
    }
}

static void a_search_cancelled_in_a_round_keeps_what_had_finished(void **state)
{
    (void)state;
    g_autoptr(ponder_model) model = scripted_model(UNSURE(1), UNSURE(2), SURE(3));
    g_autoptr(ponder_cancel) cancel = ponder_cancel_new();
    scripted_cancel_after(model, 3, cancel);
    ponder_solve_options options = tree(8, 0);
    options.search.cancel = cancel;
    g_autoptr(ponder_solve_result) result = solve_verified(model, PROBLEM, options);
    assert_int_equal(result->stop, PONDER_STOP_CANCELLED);
    assert_string_equal(result->answer, "3");
}

static void a_loop_is_told_from_honest_repetition(void **state)
{
    (void)state;
    g_autoptr(GString) loop = g_string_new("He starts with 5.\n");
    g_autoptr(GString) count = g_string_new(NULL);
    for (int i = 0; i < 12; i++) {
        g_string_append(loop, "So he has 5 apples.\n");
        g_string_append_printf(count, "On day %d he has 5 apples.\n", i);
    }
    assert_true(branch_loops(loop->str));
    assert_false(branch_loops(count->str));
    assert_false(branch_loops("It is 1000000000000000000000000000000"));
    assert_false(branch_loops(""));

    g_string_append(loop, "So he has 5");
    g_autoptr(ponder_model) model = scripted_model(loop->str, UNSURE(2));
    g_autoptr(ponder_solve_result) result = solve_verified(model, PROBLEM, tree(2, 0));
    assert_null(result->candidates[0].answer);
    assert_string_equal(result->answer, "2");
}

static char *use_calculator(void *data, const struct request *request, const char *prompt)
{
    (void)data, (void)prompt;
    g_autofree char *result = request->insert(request->insert_data, "It is 1234 * 5678 =");
    return g_strdup_printf("It is 1234 * 5678 =%s.\nThe answer is%s.", result, result);
}

static void on_the_engine_a_sum_gets_its_true_result_as_it_is_written(void **state)
{
    (void)state;
    g_autoptr(ponder_model) model = scripted_model_from(use_calculator, NULL);
    g_autoptr(ponder_solve_result) result = solve_verified(model, PROBLEM, tree(1, 0));
    assert_string_equal(result->answer, "7006652");
}

static void a_proof_gets_the_best_solution_and_no_answer(void **state)
{
    (void)state;
    g_autoptr(ponder_model) model = scripted_model("It is maybe 2.", "It is surely 2.");
    g_autoptr(ponder_solve_result) result =
        solve_verified(model, "Prove that the only even prime is 2.", tree(2, 0));
    assert_null(result->answer);
    assert_string_equal(result->solution, "It is surely 2.");

    assert_true(prompts_is_open("Докажите, что 2 простое."));
    assert_true(prompts_is_open("证明2是质数。"));
    assert_false(prompts_is_open("Find x. Explain why."));
    assert_false(prompts_is_open("Sales improve by 5%. Give the total."));
}

static void a_problem_is_prompted_in_its_own_language(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"Найдите $\\frac{x}{2}$, если $\\sqrt{x} = 4$.", "на русском"},
        {"求 $\\frac{x}{2}$，已知 $x = 4$。", "请用中文"},
        {"Иван has three apples and eats one. How many are left?", "Solve the maths"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(ponder_model) model = scripted_model(SURE(2));
        ponder_solve_result_free(solve_verified(model, cases[i][0], tree(1, 0)));
        assert_contains(scripted_call(model, 0)->fixed, cases[i][1]);
    }
}

static void a_users_prompts_replace_only_what_they_give(void **state)
{
    (void)state;
    g_autoptr(ponder_model) model = scripted_model(PLAIN(2), "Yes");
    ponder_solve_options options = tree(1, 0);
    options.prompts = &(ponder_prompts){.examples = &(ponder_example){"1 + 1?", "It is 100%s."},
                                        .n_examples = 1,
                                        .judging = "Right, %n?"};
    ponder_solve_result_free(solve(model, PROBLEM, options));
    assert_contains(scripted_call(model, 0)->fixed,
                    "and the answer.\nuser: 1 + 1?\nassistant: It is 100%s.\n");
    assert_contains(scripted_call(model, 1)->prompt, "user: Right, %n?\n");
}

static void a_bad_file_of_prompts_is_refused_with_its_fault(void **state)
{
    static const char *const cases[][2] = {
        {"{\"instruction\": \"Go\",\n}", "line 2"},
        {"{\"instructions\": \"Go\"}", "instructions"},
        {"{\"examples\": [{\"problem\": \"1 + 1\"}]}", "solution"},
        {"{\"examples\": \"none\"}", "Expected array"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = scratch_write(state, "prompts.json", cases[i][0]);
        g_auto(command_result) run = run_ponder("solve", PROBLEM, "--prompts", path);
        assert_refused(&run, 2, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_trusted_solutions_that_agree_end_the_search),
        cmocka_unit_test(a_trusted_answer_outweighs_a_commoner_one),
        cmocka_unit_test(where_nothing_agrees_the_confidence_is_low),
        cmocka_unit_test(a_false_step_is_named_and_the_rewrite_goes_on_from_its_true_result),
        cmocka_unit_test(the_best_node_is_rewritten_from_its_most_doubtful_step),
        cmocka_unit_test(a_rewrite_that_keeps_its_answer_is_no_second_vote),
        cmocka_unit_test(without_a_verifier_the_model_is_asked_for_one_token),
        cmocka_unit_test(another_model_may_be_the_judge),
        cmocka_unit_test(a_verifier_for_another_model_is_refused),
        cmocka_unit_test(the_default_budget_ends_a_search_whose_solutions_are_long),
        cmocka_unit_test(any_budget_gives_the_best_answer_so_far_and_is_kept),
        cmocka_unit_test(a_search_cancelled_in_a_round_keeps_what_had_finished),
        cmocka_unit_test(a_loop_is_told_from_honest_repetition),
        cmocka_unit_test(on_the_engine_a_sum_gets_its_true_result_as_it_is_written),
        cmocka_unit_test(a_proof_gets_the_best_solution_and_no_answer),
        cmocka_unit_test(a_problem_is_prompted_in_its_own_language),
        cmocka_unit_test(a_users_prompts_replace_only_what_they_give),
        scratch_test(a_bad_file_of_prompts_is_refused_with_its_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
