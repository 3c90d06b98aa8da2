/* MCTSr's arithmetic and the three methods of solve, on scripted models. */
#include "support/test.h"

#include <math.h>
#include <string.h>

#include "base/cancel.h"
#include "base/results.h"
#include "solve/mctsr.h"
#include "solve/prompts.h"
#include "support/scripted.h"

#define PROBLEM "Solve 2x = 8."
#define IS(answer) "The answer is " #answer "."
#define SCORE(score) " Checked.\nScore: " #score
#define assert_near(value, expected) assert_float_equal(value, expected, 1e-4)

static ponder_solve_options paper(int rollouts)
{
    ponder_solve_options options = ponder_solve_options_default();
    options.method = PONDER_SOLVE_PAPER;
    options.rollouts = rollouts;
    return options;
}

static ponder_solve_options vote(int samples)
{
    ponder_solve_options options = ponder_solve_options_default();
    options.method = PONDER_SOLVE_VOTE;
    options.samples = samples;
    return options;
}

static ponder_solve_result *solve(ponder_model *model, ponder_solve_options options)
{
    ponder_error err;
    ponder_solve_result *result = ponder_solve(model, PROBLEM, &options, &err);
    assert_ok(result, &err);
    return result;
}

static ponder_trace *empty_tree(void)
{
    return trace_new("solve", "paper", "none", PROBLEM, &(ponder_search_options){0});
}

static struct step *add_node(ponder_trace *tree, size_t parent, double reward)
{
    struct step *node = trace_add(tree, trace_step(tree, parent), STEP_SOLUTION);
    mctsr_add_reward(node, reward);
    return node;
}

static void q_and_uct_follow_the_formulas(void **state)
{
    (void)state;
    g_autoptr(ponder_trace) tree = empty_tree();
    struct step *root = add_node(tree, 0, 80);
    mctsr_add_reward(root, 20);
    mctsr_add_reward(root, 50);
    struct step *child = add_node(tree, 1, 61);
    assert_near(root->q, 35);
    assert_near(mctsr_uct(child), 61 + 1.4 * sqrt(log(3) + 1));
    assert_near(mctsr_uct(root), 48 + 1.4 * sqrt((log(3) + 1) / 3));
}

static void values_back_up_through_every_ancestor(void **state)
{
    (void)state;
    g_autoptr(ponder_trace) tree = empty_tree();
    struct step *root = add_node(tree, 0, 0);
    struct step *child = add_node(tree, 1, 20);
    add_node(tree, 1, 30);
    struct step *grandchild = add_node(tree, 2, 40);
    add_node(tree, 4, 80);
    assert_near(grandchild->q_backed_up, 60);
    assert_near(child->q_backed_up, 40);
    assert_near(root->q_backed_up, 20);
    assert_near(root->q, 0);
}

static void a_node_closes_with_three_children_and_one_as_good(void **state)
{
    (void)state;
    g_autoptr(ponder_trace) tree = empty_tree();
    struct step *root = add_node(tree, 0, 50);
    for (int i = 0; i < 3; i++)
        add_node(tree, 1, 40);
    assert_false(mctsr_is_closed(root));
    assert_ptr_equal(mctsr_select(tree), root);

    struct step *equal = add_node(tree, 1, 50);
    assert_true(mctsr_is_closed(root));
    assert_ptr_equal(mctsr_select(tree), equal);
    add_node(tree, equal->index, 90);
    add_node(tree, equal->index, 90);
    assert_false(mctsr_is_closed(equal));
}

static void scores_are_read_as_models_write_them(void **state)
{
    (void)state;
    const struct {
        const char *text;
        double reward;
    } readable[] = {{" 95", 95},   {" 96", 91},        {"100", 95},  {" -100", -100},
                    {" −30", -30}, {"**85**/100", 85}, {"+7.5", 7.5}};
    double reward = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(readable); i++) {
        assert_true(mctsr_read_reward(readable[i].text, false, &reward));
        assert_near(reward, readable[i].reward);
    }
    const char *const unreadable[] = {"", "good", "101", "8/10", "step 2 is wrong"};
    for (size_t i = 0; i < G_N_ELEMENTS(unreadable); i++)
        assert_false(mctsr_read_reward(unreadable[i], false, &reward));
    assert_false(mctsr_read_reward(" 8", true, &reward));
}

/* Writes distinct solutions of some length, and grades each higher than the last. */
static char *ever_better(void *data, const struct request *request, const char *prompt)
{
    (void)prompt;
    int call = ++*(int *)data;
    if (request->n_segments > 1)
        return g_strdup_printf("\nScore: %d", strstr(prompt, DUMMY_SOLUTION) ? -100 : call);
    return g_strdup_printf("Call %d.%*s The answer is %d.", call, 300, "", call);
}

static void n_rollouts_cost_3_plus_4n_calls(void **state)
{
    (void)state;
    for (int rollouts = 0; rollouts <= 8; rollouts++) {
        g_autoptr(ponder_model) model = scripted_model_from(ever_better, &(int){0});
        g_autoptr(ponder_solve_result) result = solve(model, paper(rollouts));
        assert_int_equal(result->usage.calls, 3 + 4 * rollouts);
        assert_int_equal(result->n_candidates, 1 + rollouts);
    }
}

static void rewrites_see_their_path_and_grades_do_not(void **state)
{
    (void)state;
    g_autoptr(ponder_model) model =
        scripted_model(IS(3), SCORE(10), SCORE(-100), "First flaw.", IS(4), SCORE(70), SCORE(0),
                       "Second flaw.", IS(5), SCORE(20), SCORE(50));
    g_autoptr(ponder_solve_result) result = solve(model, paper(2));
    assert_string_equal(result->answer, "4");
    assert_near(trace_step(result->trace, 3)->q, 55);
    assert_near(trace_step(result->trace, 1)->q_backed_up, (2.5 + (55 + 20) / 2.0) / 2);

    ponder_prompts own = prompts_for(PROBLEM, NULL);
    g_autofree char *path = g_strdup_printf(
        "user: " PROBLEM
        "\nassistant: " IS(3) "\nuser: %s\nassistant: First flaw.\nuser: %s\n"
                              "assistant: " IS(4) "\nuser: %s\nassistant: Second flaw.\nuser: %s\n",
        own.critique, own.rewrite, own.critique, own.rewrite);
    const struct scripted_call *rewrite = scripted_call(model, 8), *grade = scripted_call(model, 9);
    assert_string_equal(rewrite->prompt + strlen(rewrite->fixed), path);
    assert_string_equal(grade->prompt + strlen(grade->fixed),
                        "user: Problem: " PROBLEM "\n\nSolution: " IS(5) "\n");
    assert_int_equal(grade->batch, scripted_call(model, 10)->batch);
}

static void the_oldest_history_gives_way_to_the_context(void **state)
{
    (void)state;
    g_autoptr(ponder_model) model = scripted_model_from(ever_better, &(int){0});
    scripted_set_context(model, 1400);
    g_autoptr(ponder_solve_result) result = solve(model, paper(8));
    assert_int_equal(result->stop, PONDER_STOP_DONE);
    const char *last_rewrite = scripted_call(model, 32)->prompt;
    assert_contains(last_rewrite, "Call 29.");
    assert_null(strstr(last_rewrite, "Call 1."));
}

static void neither_the_dummy_nor_a_cut_off_solution_wins(void **state)
{
    (void)state;
    g_autoptr(ponder_model) model = scripted_model(IS(3), SCORE(-50), SCORE(90), "No answer.",
                                                   IS(4) SCRIPTED_CUT_OFF, SCORE(90), SCORE(90));
    g_autoptr(ponder_solve_result) result = solve(model, paper(1));
    assert_string_equal(result->answer, "3");
    assert_null(result->candidates[1].answer);
}

static void an_unreadable_score_is_tried_three_times(void **state)
{
    (void)state;
    g_autoptr(ponder_model) model = scripted_model(IS(3), "Hm.", "Hm.", SCORE(40), "Hm.", "Hm.");
    g_autoptr(ponder_solve_result) result = solve(model, paper(0));
    assert_int_equal(result->usage.calls, 6);
    assert_near(trace_step(result->trace, 1)->q, 40);
    assert_near(trace_step(result->trace, 2)->q, -100);
}

static void equal_answers_vote_together_in_one_batch(void **state)
{
    (void)state;
    g_autoptr(ponder_model) model =
        scripted_model(IS(3), IS(0.5), IS(3) SCRIPTED_CUT_OFF, "\\boxed{\\frac{1}{2}}");
    g_autoptr(ponder_solve_result) result = solve(model, vote(4));
    assert_string_equal(result->answer, "0.5");
    assert_near(result->confidence, 0.5);
    const struct scripted_call *first = scripted_call(model, 0), *last = scripted_call(model, 3);
    assert_int_equal(first->batch, last->batch);
    assert_int_equal(first->affinity, last->affinity);
    assert_int_not_equal(first->seed, last->seed);
}

static void every_copy_of_every_spelling_votes(void **state)
{
    (void)state;
    g_autoptr(ponder_model) model = scripted_model(IS(3), IS(3), IS(3), IS(0.5), "\\boxed{1/2}",
                                                   "\\boxed{1/2}", IS(0.5), IS(-3));
    g_autoptr(ponder_solve_result) result = solve(model, vote(8));
    assert_string_equal(result->answer, "0.5");
    assert_int_equal(result->votes, 4);
}

static void a_search_that_ends_early_gives_its_best_so_far(void **state)
{
    (void)state;
    g_autoptr(ponder_cancel) cancel = ponder_cancel_new();
    g_autoptr(ponder_model) model = scripted_model(IS(3), IS(4), IS(4), IS(5));
    scripted_cancel_after(model, 3, cancel);
    ponder_solve_options options = vote(8);
    options.search.cancel = cancel;
    g_autoptr(ponder_solve_result) cancelled = solve(model, options);
    assert_string_equal(cancelled->answer, "4");
    assert_int_equal(cancelled->stop, PONDER_STOP_CANCELLED);

    g_autoptr(ponder_solve_result) failed = solve(model, vote(8));
    assert_string_equal(failed->answer, "5");
    assert_int_equal(failed->stop, PONDER_STOP_FAILED);

    options = vote(8);
    options.search.timeout_seconds = 1e-9;
    g_autoptr(ponder_solve_result) late = solve(model, options);
    assert_null(late->answer);
    assert_int_equal(late->stop, PONDER_STOP_TIMEOUT);
}

static void no_budget_is_overspent(void **state)
{
    (void)state;
    for (uint64_t budget = 1; budget < 3000; budget += 97) {
        g_autoptr(ponder_model) model = scripted_model_from(ever_better, &(int){0});
        ponder_solve_options options = budget % 2 ? paper(8) : vote(16);
        options.search.budget_tokens = budget;
        g_autoptr(ponder_solve_result) result = solve(model, options);
        assert_int_equal(result->stop, PONDER_STOP_BUDGET);
        assert_in_range(result->usage.prompt_tokens + result->usage.completion_tokens, 0, budget);
        assert_true(result->answer || budget < 500);
    }
}

static void bad_problems_are_refused_before_any_call(void **state)
{
    (void)state;
    g_autoptr(ponder_model) model = scripted_model(IS(3));
    ponder_error err;
    assert_null(ponder_solve(model, "\xEF\xBB\xBF \r\n", NULL, &err));
    assert_string_equal(err.message, "the problem is empty");
    g_autofree char *long_problem = g_strnfill(40000, 'x');
    assert_null(ponder_solve(model, long_problem, NULL, &err));
    assert_int_equal(err.status, PONDER_ERROR_CONTEXT);
    assert_null(ponder_solve(model, PROBLEM, &(ponder_solve_options){0}, &err));
    assert_int_equal(scripted_count(model), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(q_and_uct_follow_the_formulas),
        cmocka_unit_test(values_back_up_through_every_ancestor),
        cmocka_unit_test(a_node_closes_with_three_children_and_one_as_good),
        cmocka_unit_test(scores_are_read_as_models_write_them),
        cmocka_unit_test(n_rollouts_cost_3_plus_4n_calls),
        cmocka_unit_test(rewrites_see_their_path_and_grades_do_not),
        cmocka_unit_test(the_oldest_history_gives_way_to_the_context),
        cmocka_unit_test(neither_the_dummy_nor_a_cut_off_solution_wins),
        cmocka_unit_test(an_unreadable_score_is_tried_three_times),
        cmocka_unit_test(equal_answers_vote_together_in_one_batch),
        cmocka_unit_test(every_copy_of_every_spelling_votes),
        cmocka_unit_test(a_search_that_ends_early_gives_its_best_so_far),
        cmocka_unit_test(no_budget_is_overspent),
        cmocka_unit_test(bad_problems_are_refused_before_any_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
