/* The library's evaluations, on scripted models. The places and people are invented. */
#include "support/test.h"

#include <glib/gstdio.h>
#include <libxml/parser.h>
#include <string.h>

#include "base/random.h"
#include "jobs/dataset.h"
#include "knowledge/source.h"
#include "model/cache.h"
#include "support/scripted.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ponder_report, ponder_report_free)

/* Follows a path such as "methods/1/accuracy". */
static const json_t *at(const json_t *json, const char *path)
{
    g_auto(GStrv) steps = g_strsplit(path, "/", -1);
    for (char **step = steps; *step; step++)
        json = json_is_array(json) ? json_array_get(json, g_ascii_strtoull(*step, NULL, 10))
                                   : json_object_get(json, *step);
    if (!json)
        fail_msg("the report has no %s", path);
    return json;
}

#define assert_at(json, path, expected)                                                            \
    assert_float_equal(json_number_value(at(json, path)), expected, 1e-4)

static json_t *report_json(const ponder_report *report)
{
    g_autofree char *text = ponder_report_json(report);
    return json_loads(text, 0, NULL);
}

static ponder_dataset *dataset_of(void **state, ponder_eval_task task, const char *text)
{
    g_autofree char *path = scratch_write(state, "data.txt", text);
    ponder_dataset_options options = ponder_dataset_options_default(task);
    options.own_paragraphs = task != PONDER_EVAL_SOLVE;
    ponder_error err;
    ponder_dataset *dataset =
        ponder_dataset_read(&(ponder_dataset_file){.path = path}, 1, &options, &err);
    assert_ok(dataset, &err);
    g_unlink(path);
    return dataset;
}

static ponder_solve_options method(ponder_solve_method kind, int size)
{
    ponder_solve_options options = ponder_solve_options_default();
    options.method = kind;
    options.samples = options.rollouts = size;
    return options;
}

static ponder_report *solve(void **state, ponder_model *model, const char *data,
                            const ponder_solve_options *methods, size_t count, int parallel)
{
    g_autoptr(ponder_dataset) dataset = dataset_of(state, PONDER_EVAL_SOLVE, data);
    ponder_error err;
    ponder_report *report = ponder_eval_solve(model, dataset, methods, count,
                                              &(ponder_eval_options){.parallel = parallel}, &err);
    assert_ok(report, &err);
    return report;
}

static const char FOUR_PROBLEMS[] = "question,answer,level\n"
                                    "First?,1,10\nSecond?,1/2,2\nThird?,3,2\nFourth?,4,2\n";

#define SAYS(answer) "The answer is " answer "."

static ponder_report *single_and_vote(void **state, ponder_model **model)
{
    *model = scripted_model(SAYS("1"), SAYS("9"), SAYS("9"), "So we" SCRIPTED_CUT_OFF, /* single */
                            SAYS("1"), SAYS("1"), SAYS("1"), SAYS("9"), SAYS("0.5"), SAYS("0.5"),
                            SAYS("3"), SAYS("9"), SAYS("9"), SAYS("4"), SAYS("4"), SAYS("9"));
    ponder_solve_options methods[] = {method(PONDER_SOLVE_SINGLE, 1), method(PONDER_SOLVE_VOTE, 3)};
    return solve(state, *model, FOUR_PROBLEMS, methods, 2, 1);
}

static void solve_scores_the_chosen_answer_beside_pass_any(void **state)
{
    g_autoptr(ponder_model) model = NULL;
    g_autoptr(ponder_report) report = single_and_vote(state, &model);
    g_autoptr(json_t) json = report_json(report);
    assert_at(json, "count", 4);
    assert_at(json, "accuracy", 0.25);
    assert_at(json, "answered", 0.75);
    assert_at(json, "interval/0", 0.0456);
    assert_at(json, "usage/calls", 4);
    assert_at(json, "methods/1/accuracy", 0.75);
    assert_at(json, "methods/1/pass_any", 1);
    assert_at(json, "methods/1/usage/calls", 12);
    assert_at(json, "methods/1/by/level/2/count", 3);
    assert_at(json, "methods/1/by/level/2/accuracy", 2.0 / 3);
    assert_at(json, "comparisons/0/difference", 0.5);
    assert_at(json, "comparisons/0/wins", 2);
    assert_at(json, "comparisons/0/p_value", 0.5);
    assert_at(json, "comparisons/0/pass_any/difference", 0.75);
    assert_true(ponder_report_score(report, 1).value == 0.75);

    g_autofree char *text = ponder_report_text(report);
    assert_contains(text, "vote:3  75.0% (30.1-95.4)    100.0%");
    assert_contains(text, "vote:3 against single: +50.0 points");
    assert_true(strstr(text, "\n2  ") < strstr(text, "\n10  "));
}

static long coordinate(const char *svg, const char *name, size_t mark)
{
    g_auto(GStrv) pieces = g_strsplit(svg, name, -1);
    assert_true(g_strv_length(pieces) > mark + 1);
    return g_ascii_strtoll(pieces[mark + 1], NULL, 10);
}

static void the_plot_puts_a_better_and_dearer_method_up_and_right(void **state)
{
    g_autoptr(ponder_model) model = NULL;
    g_autoptr(ponder_report) report = single_and_vote(state, &model);
    g_autofree char *svg = ponder_report_svg(report);
    xmlDoc *document = xmlReadMemory(svg, strlen(svg), NULL, NULL, XML_PARSE_NONET);
    assert_non_null(document);
    xmlFreeDoc(document);
    assert_contains(svg, "vote:3, 75.0%");
    /* Each method's mark is followed by its mark in the legend. */
    assert_true(coordinate(svg, "cx='", 2) > coordinate(svg, "cx='", 0));
    assert_true(coordinate(svg, "cy='", 2) < coordinate(svg, "cy='", 0));
}

/* Answers 1, 2 or 3 by the seed, grades likewise, and fails on one problem. */
static char *by_seed(void *data, const struct request *request, const char *prompt)
{
    (void)data;
    int draw = (int)(random_bits(request->seed, 0) % 3) + 1;
    if (strstr(prompt, "Broken?"))
        return NULL;
    if (request->n_segments > 1)
        return g_strdup_printf("Review: fair.\nScore: %d", 20 * draw);
    return g_strdup_printf(SAYS("%d"), draw);
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* All that the model was asked, in an order that does not depend on the threads. */
static char *all_requests(const ponder_model *model)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < scripted_count(model); i++) {
        const struct scripted_call *call = scripted_call(model, i);
        g_ptr_array_add(lines, g_strdup_printf("%s %s %g %" G_GUINT64_FORMAT, call->prompt,
                                               call->choices, call->temperature, call->seed));
    }
    assert_true(lines->len > 0);
    g_ptr_array_sort(lines, compare_texts);
    g_ptr_array_add(lines, NULL);
    return g_strjoinv("\n", (char **)lines->pdata);
}

static void neither_gold_nor_order_changes_a_solve_search(void **state)
{
    const char *data[] = {"question,answer\nFirst?,1\nSecond?,2\nThird?,3\n",
                          "question,answer\nThird?,777\nFirst?,778\nSecond?,779\n"};
    ponder_solve_options methods[] = {method(PONDER_SOLVE_SINGLE, 1), method(PONDER_SOLVE_VOTE, 5),
                                      method(PONDER_SOLVE_PAPER, 4)};
    g_auto(GStrv) requests = g_new0(char *, 3);
    for (int i = 0; i < 2; i++) {
        g_autoptr(ponder_model) model = scripted_model_from(by_seed, NULL);
        g_autoptr(ponder_report) report = solve(state, model, data[i], methods, 3, i ? 3 : 1);
        requests[i] = all_requests(model);
        g_autoptr(json_t) json = report_json(report);
        assert_int_equal(json_number_value(at(json, "methods/2/pass_any")) > 0, i == 0);
    }
    assert_string_equal(requests[0], requests[1]);
}

static void with_a_cache_methods_pay_only_for_what_differs(void **state)
{
    g_autofree char *path = scratch_path(state, "cache");
    ponder_model *inner = scripted_model_from(by_seed, NULL);
    g_autoptr(ponder_model) model = cache_open(inner, path, NULL);
    ponder_solve_options methods[] = {method(PONDER_SOLVE_VOTE, 2), method(PONDER_SOLVE_VOTE, 5)};
    for (int round = 0; round < 2; round++) {
        g_autoptr(ponder_report) report = solve(state, model, FOUR_PROBLEMS, methods, 2, 8);
        g_autoptr(json_t) json = report_json(report);
        assert_at(json, "methods/1/usage/calls", 20);
        assert_int_equal(scripted_count(inner), 20);
    }
    methods[0].search.seed = 1;
    ponder_report_free(solve(state, model, FOUR_PROBLEMS, methods, 1, 8));
    assert_int_equal(scripted_count(inner), 28);
}

static void a_failed_item_counts_as_wrong_and_is_listed(void **state)
{
    g_autofree char *huge = g_strnfill(8 * SCRIPTED_CONTEXT_TOKENS, 'x');
    g_autofree char *data = g_strdup_printf("question,answer\nBroken?,1\n%s,1\nFine?,1\n", huge);
    g_autoptr(ponder_model) model = scripted_model_from(by_seed, NULL);
    ponder_solve_options vote = method(PONDER_SOLVE_VOTE, 30);
    g_autoptr(ponder_report) report = solve(state, model, data, &vote, 1, 2);

    g_autoptr(json_t) json = report_json(report);
    assert_at(json, "count", 3);
    assert_at(json, "pass_any", 1.0 / 3);
    assert_at(json, "failed", 2);
    assert_true(json_is_true(at(json, "failures/0/retry")));
    assert_true(json_is_false(at(json, "failures/1/retry")));
    g_autofree char *text = ponder_report_text(report);
    assert_contains(text, "counted as wrong: 2\n  data.txt:1: ");
}

static void a_spent_budget_is_graded_but_a_broken_model_is_not(void **state)
{
    g_autoptr(ponder_model) model = scripted_model(SAYS("1"), SAYS("1"), SAYS("0.5"));
    ponder_solve_options vote = method(PONDER_SOLVE_VOTE, 2);
    const char *data = "question,answer\nFirst?,1\nSecond?,1/2\n";
    g_autoptr(ponder_report) broken = solve(state, model, data, &vote, 1, 1);
    g_autoptr(json_t) first = report_json(broken);
    assert_at(first, "accuracy", 0.5);
    assert_at(first, "failed", 1);

    g_autoptr(ponder_model) steady = scripted_model_from(by_seed, NULL);
    ponder_solve_options paper = method(PONDER_SOLVE_PAPER, 100);
    paper.search.budget_tokens = 5000;
    g_autoptr(ponder_report) spent = solve(state, steady, data, &paper, 1, 1);
    g_autoptr(json_t) second = report_json(spent);
    assert_at(second, "answered", 1);
    assert_at(second, "cut_short", 2);
}

static void a_search_cut_off_by_ctrl_c_is_run_again(void **state)
{
    g_autoptr(ponder_dataset) dataset = dataset_of(state, PONDER_EVAL_SOLVE, FOUR_PROBLEMS);
    g_autofree char *out = scratch_path(state, "out.jsonl");
    ponder_solve_options paper = method(PONDER_SOLVE_PAPER, 1);
    ponder_cancel *cancel = ponder_cancel_new();
    ponder_eval_options options = {.out_path = out, .parallel = 1, .cancel = cancel};
    g_autoptr(ponder_model) model = scripted_model_from(by_seed, NULL);
    scripted_cancel_after(model, 10, cancel);
    ponder_error err;
    assert_null(ponder_eval_solve(model, dataset, &paper, 1, &options, &err));
    assert_int_equal(err.status, PONDER_ERROR_CANCELLED);

    options.cancel = NULL;
    g_autoptr(ponder_report) report = ponder_eval_solve(model, dataset, &paper, 1, &options, &err);
    assert_ok(report, &err);
    g_autoptr(json_t) json = report_json(report);
    assert_at(json, "resumed", 1);
    assert_at(json, "usage/calls", 4 * 7);

    paper.max_tokens = 99;
    assert_null(ponder_eval_solve(model, dataset, &paper, 1, &options, &err));
    assert_contains(err.message, "max_tokens");
    ponder_cancel_free(cancel);
}

/* A new option must go into the settings in src/jobs, or a resumed run would mix results made
 * with and without it. Once it is there, count it here. */
static void resuming_knows_every_option_of_a_search(void **state)
{
    (void)state;
    size_t common = 3 * sizeof(uint64_t) + sizeof(void *) + sizeof(ponder_listener);
    assert_int_equal(sizeof(ponder_solve_options),
                     4 * sizeof(int) + common + sizeof(ponder_scoring) + sizeof(void *));
    assert_int_equal(sizeof(ponder_ask_options), 6 * sizeof(int) + common);
}

/* ---- Questions about paragraphs ---- */

#define PARAGRAPHS                                                                                 \
    "\"context\": [[\"Vell\", [\"Vell is a town on the river Oster.\"]], "                         \
    "[\"Harn\", [\"Harn is a village whose mayor is Ida Brask.\"]], "                              \
    "[\"Quill\", [\"Quill lighthouse burns paraffin.\"]]]"

static char *questions_with(const char *first_answer, const char *first_title)
{
    return g_strdup_printf(
        "{\"question\": \"Which river flows through Vell?\", \"answer\": \"%s\", "
        "\"gold_titles\": [\"%s\"], " PARAGRAPHS "}\n"
        "{\"question\": \"Harn: its mayor?\", \"answer\": \"Mayor Ida Brask\", "
        "\"answer_aliases\": [\"Brask\"], \"gold_titles\": [\"Harn\", \"Nowhere\"]}\n"
        "{\"question\": \"What does the lighthouse burn?\", \"answer\": \"paraffin\"}\n",
        first_answer, first_title);
}

static ponder_source *source_of(const ponder_dataset *dataset)
{
    ponder_kb_options options = ponder_kb_options_default();
    ponder_error err;
    ponder_source *source = ponder_dataset_source(dataset, &options, &err);
    assert_ok(source, &err);
    return source;
}

static void search_scores_gold_passages_or_else_the_answer(void **state)
{
    g_autofree char *data = questions_with("Oster", "Vell");
    g_autoptr(ponder_dataset) dataset = dataset_of(state, PONDER_EVAL_SEARCH, data);
    g_autoptr(ponder_source) source = source_of(dataset);
    ponder_error err;
    g_autoptr(ponder_report) report = ponder_eval_search(source, dataset, 2, NULL, &err);
    assert_ok(report, &err);
    g_autoptr(json_t) json = report_json(report);
    assert_at(json, "recall", 2.5 / 3);
    assert_at(json, "recall_at_1", 2.5 / 3);
    assert_at(json, "all_found", 2.0 / 3);
    assert_at(json, "without_gold_passages", 1);
    assert_at(json, "own_paragraphs", 3);
    assert_true(json_number_value(at(json, "queries_per_s")) > 0);
}

/* Reads an answer off the pages; in a dialogue, it searches, opens the first title and gives up. */
static char *reader(void *data, const struct request *request, const char *prompt)
{
    (void)data, (void)prompt;
    const char *asked = request->messages[request->n_messages - 1].text;
    GString *reply = g_string_new(NULL);
    for (size_t i = 0; i < request->n_segments; i++) {
        const struct segment *segment = &request->segments[i];
        if (segment->kind == SEGMENT_LITERAL)
            g_string_append(reply, segment->literal);
        else if (segment->kind == SEGMENT_CHOICE)
            g_string_append(reply, segment->choices[0]);
        else
            g_string_append(reply, strstr(asked, "Which river") ? " the river Oster"
                                   : strstr(asked, "its mayor") ? " Brask"
                                                                : " unknown");
    }
    return g_string_free(reply, FALSE);
}

static json_t *ask(void **state, ponder_model *model, const char *data)
{
    g_autoptr(ponder_dataset) dataset = dataset_of(state, PONDER_EVAL_ASK, data);
    g_autoptr(ponder_source) source = source_of(dataset);
    ponder_ask_options methods[] = {ponder_ask_options_default(), ponder_ask_options_default()};
    methods[0].method = PONDER_ASK_ONE_SHOT;
    methods[1].method = PONDER_ASK_DQ;
    ponder_error err;
    g_autoptr(ponder_report) report =
        ponder_eval_ask(model, source, dataset, methods, 2, NULL, &err);
    assert_ok(report, &err);
    return report_json(report);
}

static void ask_scores_the_answer_and_the_passages_found(void **state)
{
    g_autofree char *data = questions_with("Oster", "Vell");
    g_autoptr(ponder_model) model = scripted_model_from(reader, NULL);
    g_autoptr(json_t) json = ask(state, model, data);
    assert_at(json, "failed", 0);
    assert_at(json, "em", 1.0 / 3);
    assert_at(json, "f1", (2.0 / 3 + 1) / 3);
    assert_at(json, "answered", 2.0 / 3);
    assert_at(json, "recall", 0.75);
    assert_at(json, "backtracks", 0);
    assert_at(json, "methods/1/failed", 0);
    assert_true(json_number_value(at(json, "methods/1/steps")) >= 2);
    assert_at(json, "comparisons/0/difference",
              json_number_value(at(json, "methods/1/f1")) - (2.0 / 3 + 1) / 3);
}

static void declining_is_right_only_where_there_is_no_answer(void **state)
{
    g_autoptr(ponder_model) model = scripted_model_from(reader, NULL);
    g_autoptr(json_t) json =
        ask(state, model,
            "{\"question\": \"Who built Quill?\", \"answers\": [], \"type\": \"none\", " PARAGRAPHS
            "}\n"
            "{\"question\": \"Is Harn big?\", \"answer\": \"unknown\", \"type\": \"some\"}\n");
    assert_at(json, "by/type/none/f1", 1);
    assert_at(json, "by/type/some/f1", 0);
    assert_true(json_is_null(at(json, "recall")));
}

static void gold_answers_and_passages_change_no_ask_search(void **state)
{
    g_auto(GStrv) requests = g_new0(char *, 3);
    for (int i = 0; i < 2; i++) {
        g_autofree char *data =
            questions_with(i ? "paraffin" : "river Oster", i ? "Quill" : "Vell");
        g_autoptr(ponder_model) model = scripted_model_from(reader, NULL);
        g_autoptr(json_t) json = ask(state, model, data);
        assert_at(json, "em", i ? 1.0 / 3 : 2.0 / 3);
        requests[i] = all_requests(model);
    }
    assert_string_equal(requests[0], requests[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(solve_scores_the_chosen_answer_beside_pass_any),
        scratch_test(the_plot_puts_a_better_and_dearer_method_up_and_right),
        scratch_test(neither_gold_nor_order_changes_a_solve_search),
        scratch_test(with_a_cache_methods_pay_only_for_what_differs),
        scratch_test(a_failed_item_counts_as_wrong_and_is_listed),
        scratch_test(a_spent_budget_is_graded_but_a_broken_model_is_not),
        scratch_test(a_search_cut_off_by_ctrl_c_is_run_again),
        cmocka_unit_test(resuming_knows_every_option_of_a_search),
        scratch_test(search_scores_gold_passages_or_else_the_answer),
        scratch_test(ask_scores_the_answer_and_the_passages_found),
        scratch_test(declining_is_right_only_where_there_is_no_answer),
        scratch_test(gold_answers_and_passages_change_no_ask_search),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
