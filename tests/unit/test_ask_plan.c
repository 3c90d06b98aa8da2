/* The opening of D&Q: a question's parts, the pages that are chosen, and the search over them. All
 * the facts are invented. */
#include "support/asking.h"

#include <string.h>

#include "ask/parts.h"
#include "ask/spelling.h"
#include "base/trace.h"
#include "knowledge/source.h"

#define NEED(part) PART_LABEL " " part

#define QUESTION "Where was the author of Moonfall born?"
#define AUTHOR NEED("the author of Moonfall")
#define BOOKS                                                                                      \
    PASSAGE("Moonfall", "Bo Orr praised it. Its author is Ada Venn.")                              \
    PASSAGE("Ada Venn", "She writes. She was born in Quill.")                                      \
    PASSAGE("Tea", "Tea is a drink.")

/* ---- Parts ---- */

static void descriptions_are_offered_as_parts(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {QUESTION, "the author of Moonfall"},
        {"When did the director of film Tide (1940 film) die?",
         "the director of film Tide (1940 film)"},
        {"Who founded the firm that publishes Fen Weekly?", "the firm that publishes Fen Weekly"},
        {"What is the date of birth of the singer of Low Tide?", "the singer of Low Tide"},
        {"Who leads the country Harn is in?", "the country Harn is in"},
        {"When did the town where Ada was born flood last?",
         "the town where Ada was born|the town where Ada was born flood"},
        {"Who is Ada Venn's paternal grandmother?", "Ada Venn's father"},
        {"Who is the father-in-law of Bo Orr?", "the spouse of Bo Orr"},
        {"Which river is near Émile's city of birth?", "Émile's city|Émile's city of birth"},
        {"Who is the author of Moonfall?", ""},
        {"Who was the mayor of Quill in 1990?", ""},
        {"When was the film Moonfall made?", ""},
        {"Who is older, the author of Moonfall or Bo Orr?", ""},
        {"Are the authors of Moonfall and Tide alive?", ""},
        {"《月落》的作者生在哪里？", ""},
    };
    g_autoptr(analyzer) words = analyzer_new(0);
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *question = parts_unfold(CASES[i][0]);
        g_auto(GStrv) parts = parts_find(words, question, NULL);
        g_autofree char *joined = g_strjoinv("|", parts);
        assert_string_equal(joined, CASES[i][1]);
    }
    g_auto(GStrv) parts = parts_find(words, "Who is Bo af Harn's mother?", "Bo af Harn");
    assert_null(parts[0]);
}

/* ---- The search ---- */

static void a_tuned_model_has_the_plan_too_and_reads_without_examples(void **state)
{
    g_autoptr(ponder_model) model = scripted_model(AUTHOR, FIND("Ada Venn"), READ("Quill"));
    ponder_ask_options options = ponder_ask_options_default();
    options.examples = PONDER_EXAMPLES_NEVER;
    g_autoptr(ponder_ask_result) result = ask_base(state, BOOKS, model, QUESTION, &options);
    assert_string_equal(result->answer, "Quill");
    assert_null(strstr(scripted_call(model, 1)->fixed, "assistant:"));
    assert_null(strstr(scripted_call(model, 2)->fixed, "assistant:"));
}

static void a_name_that_is_found_takes_the_place_of_its_part(void **state)
{
    g_autoptr(ponder_model) model = scripted_model(AUTHOR, FIND("Ada Venn"), READ("Quill"));
    g_autoptr(ponder_ask_result) result = ask_base(state, BOOKS, model, QUESTION, NULL);
    assert_string_equal(scripted_call(model, 0)->choices, "[ the author of Moonfall][ nothing]");
    assert_string_equal(dialogue(model, 2), "user: Ada Venn: She writes. She was born in Quill.\n\n"
                                            "Question: Where was Ada Venn born?\n");
    assert_string_equal(result->answer, "Quill");
    assert_string_equal(result->explanation, "The author of Moonfall: Ada Venn. It says so.");
    assert_int_equal(result->n_sources, 2);
    assert_string_equal(result->sources[0].quote, "Its author is Ada Venn.");
    assert_string_equal(result->sources[1].quote, "She was born in Quill.");
    assert_int_equal(result->stop, PONDER_STOP_DONE);
}

static void four_hops_run_through_passages_and_pairs(void **state)
{
    g_autoptr(ponder_model) model =
        scripted_model(AUTHOR, FIND("Ada Venn"), NEED("the town where Ada Venn was born"),
                       FIND("Quill"), NEED("the river of Quill"), FIND("Oster"), READ("90 km"));
    base_add_text(state, "pairs.jsonl",
                  PAIR("Which river has Quill?", "The Oster.")
                      PAIR("How long is the Oster?", "90 km.")
                          PAIR("How long is the Vell?", "12 km."));
    g_autoptr(ponder_ask_result) result =
        ask_base(state, BOOKS, model,
                 "How long is the river of the town where the author of Moonfall was born?", NULL);
    assert_string_equal(result->answer, "90 km");
    assert_int_equal(result->n_sources, 4);
    assert_int_equal(result->backtracks, 0);
}

static void a_page_without_the_answer_gives_way_to_the_next(void **state)
{
    g_autoptr(ponder_model) model =
        scripted_model(AUTHOR, FIND("Ada Venn"), READ("unknown"), READ("Quill"));
    g_autoptr(ponder_ask_result) result = ask_base(
        state,
        PASSAGE("Moonfall", "Its author is Ada Venn.") PASSAGE("Ada Venn", "She was born early.")
            PASSAGE("Poets", "Ada Venn is a native of Quill."),
        model, "Of which town is the author of Moonfall a native born?", NULL);
    assert_string_equal(result->answer, "Quill");
    assert_int_equal(result->backtracks, 1);
    assert_int_equal(result->n_sources, 2);
}

static void a_name_that_leads_nowhere_leaves_no_mark_on_the_answer(void **state)
{
    g_autoptr(ponder_model) model =
        scripted_model(AUTHOR, FIND("Bo Orr"), READ("unknown"), READ("Quill"));
    g_autoptr(ponder_ask_result) result =
        ask_base(state, BOOKS PASSAGE("Bo Orr", "He was born late."), model, QUESTION, NULL);
    assert_contains(dialogue(model, 3), "Ada Venn: She writes.");
    assert_contains(dialogue(model, 3), QUESTION);
    assert_string_equal(result->answer, "Quill");
    assert_string_equal(result->explanation, "It says so.");
    assert_int_equal(result->backtracks, 2);
    for (size_t i = 0; i < result->n_sources; i++)
        assert_null(strstr(result->sources[i].quote, "Orr"));
    for (size_t i = 0; i < result->trace->steps->len; i++) {
        const struct step *step = trace_step(result->trace, i);
        assert_false(step->chosen && step->state == STEP_DEAD_END);
    }
}

static void a_name_from_memory_is_not_followed(void **state)
{
    g_autoptr(ponder_model) model =
        scripted_model(AUTHOR, FIND("Cy Lund"), FIND("unknown"), READ("Quill"));
    g_autoptr(ponder_ask_result) result =
        ask_base(state, BOOKS PASSAGE("Cy Lund", "He is from Harn."), model, QUESTION, NULL);
    assert_null(strstr(dialogue(model, 3), "Lund"));
    assert_string_equal(result->answer, "Quill");
}

static void the_model_goes_on_from_the_pages_that_gave_no_answer(void **state)
{
    g_autoptr(ponder_model) model = scripted_model(NEED(NO_PART), READ("unknown"), SEARCH("cradle"),
                                                   OPEN("Notes"), FINISH("Success"), READ("Harn"));
    g_autoptr(ponder_ask_result) result = ask_base(
        state,
        PASSAGE("Moonfall", "Its author is Ada Venn.") PASSAGE("Ada Venn", "She was born early.")
            PASSAGE("Notes", "The cradle of Ada Venn stood in Harn."),
        model, QUESTION, NULL);
    assert_contains(dialogue(model, 2), TURN("I look it up.", "PageRetriever", "Ada Venn"));
    assert_string_equal(scripted_call(model, 2)->choices,
                        "[ ArticleRetriever\n##Param:][ Finish\n##Param: Failed]");
    assert_string_equal(result->answer, "Harn");
}

static void after_a_plan_three_fruitless_calls_end_the_search(void **state)
{
    g_autoptr(ponder_model) model =
        scripted_model(NEED(NO_PART), READ("unknown"), SEARCH("drink"), OPEN("Tea"), SEARCH("tea"));
    g_autoptr(ponder_ask_result) result = ask_base(state, BOOKS, model, QUESTION, NULL);
    assert_null(result->answer);
    assert_int_equal(result->stop, PONDER_STOP_DONE);
    assert_contains(result->explanation, "PageRetriever \"Tea\"");
}

static void a_limit_leaves_one_reading_whose_answer_is_partial(void **state)
{
    for (int by_budget = 0; by_budget <= 1; by_budget++) {
        g_autoptr(ponder_model) model = scripted_model(READ("Quill"));
        ponder_ask_options options = ponder_ask_options_default();
        options.max_steps = by_budget ? 12 : 1;
        options.search.budget_tokens = by_budget ? 1500 : 0;
        g_autoptr(ponder_ask_result) result = ask_base(state, BOOKS, model, QUESTION, &options);
        assert_string_equal(result->answer, "Quill");
        assert_int_equal(result->stop, by_budget ? PONDER_STOP_BUDGET : PONDER_STOP_STEPS);
    }
}

static void a_cancelled_plan_quotes_what_it_has_read(void **state)
{
    ponder_cancel *cancel = ponder_cancel_new();
    g_autoptr(ponder_model) model = scripted_model(AUTHOR, FIND("Ada Venn"), READ("Quill"));
    scripted_cancel_after(model, 2, cancel);
    ponder_ask_options options = ponder_ask_options_default();
    options.search.cancel = cancel;
    g_autoptr(ponder_ask_result) result = ask_base(state, BOOKS, model, QUESTION, &options);
    ponder_cancel_free(cancel);
    assert_null(result->answer);
    assert_int_equal(result->stop, PONDER_STOP_CANCELLED);
    assert_int_equal(result->n_sources, 1);
    assert_string_equal(result->sources[0].quote, "Its author is Ada Venn.");
}

static void the_plan_votes_with_the_other_decompositions(void **state)
{
    g_autoptr(ponder_model) model =
        scripted_model(AUTHOR, FIND("Ada Venn"), READ("Quill"), SEARCH("Moonfall"),
                       OPEN("Moonfall"), FINISH("Success"), READ("Quill"));
    ponder_ask_options options = ponder_ask_options_default();
    options.samples = 2;
    g_autoptr(ponder_ask_result) result = ask_base(state, BOOKS, model, QUESTION, &options);
    assert_int_equal(result->votes, 2);
}

static void the_dates_of_two_directors_are_found_without_the_model(void **state)
{
    g_autoptr(ponder_model) model = scripted_model(NULL);
    g_autoptr(ponder_ask_result) result = ask_base(
        state,
        PASSAGE("Tide", "Tide is a film directed by Ada Venn.") PASSAGE("Tide (song)", "A song.")
            PASSAGE("Frost", "Frost is a film directed by Bo Orr.")
                PASSAGE("Ada Venn", "Ada Venn (1901 – 1980) sang.")
                    PASSAGE("Bo Orr", "Bo Orr (1890 – 1990) rowed."),
        model, "Which film has the director who died first, Frost or Tide?", NULL);
    assert_string_equal(result->answer, "Tide");
    assert_int_equal(result->usage.calls, 0);
}

/* ---- Names that the base lacks ---- */

static void an_absent_name_ends_the_search_before_any_request(void **state)
{
    g_autoptr(ponder_model) model = scripted_model(NULL);
    ponder_ask_options options = ponder_ask_options_default();
    options.samples = 3;
    g_autoptr(ponder_ask_result) result =
        ask_base(state, BOOKS, model, "Where was Ada Vann born?", &options);
    assert_null(result->answer);
    assert_int_equal(result->stop, PONDER_STOP_DONE);
    assert_contains(result->explanation, "no mention of \"Ada Vann\". Tried: ArticleRetriever");
}

static ponder_kind only_passages(ponder_source *source)
{
    (void)source;
    return PONDER_PASSAGES;
}

static ponder_hits *list_introduction(ponder_source *source, const char *query, ponder_kind kinds,
                                      size_t limit, const ponder_cancel *cancel, ponder_error *err)
{
    (void)source, (void)query, (void)kinds, (void)limit, (void)cancel, (void)err;
    ponder_hits *hits = hits_new();
    hits_add(hits, &(ponder_hit){.kind = PONDER_PASSAGES,
                                 .id = "1",
                                 .title = "Moonfall",
                                 .text = "Moonfall is a novel."});
    return hits;
}

static ponder_hits *give_whole_page(ponder_source *source, const char *title, const char *near_id,
                                    const ponder_cancel *cancel, ponder_error *err)
{
    ponder_hits *hits = list_introduction(source, near_id, PONDER_PASSAGES, 1, cancel, err);
    hits_add(hits, &(ponder_hit){.kind = PONDER_PASSAGES,
                                 .id = "2",
                                 .title = title,
                                 .text = "Bo Orr reviewed it in 1950."});
    return hits;
}

static void a_name_deep_in_a_wikis_page_is_not_absent(void **state)
{
    (void)state;
    const struct source_methods methods = {only_passages, list_introduction, give_whole_page, NULL};
    g_autoptr(ponder_model) model = scripted_model(READ("1950"));
    g_autoptr(ponder_ask_result) result = ponder_ask(
        model, &(ponder_source){&methods}, "When did Bo Orr review Moonfall?", NULL, NULL);
    assert_string_equal(result->answer, "1950");
}

static void a_slip_in_a_name_is_corrected_and_owned(void **state)
{
    g_autoptr(ponder_model) model = scripted_model(READ("Ada Venn"));
    g_autoptr(ponder_ask_result) result =
        ask_base(state, BOOKS, model, "Who is the author of Moonfsll?", NULL);
    assert_string_equal(result->answer, "Ada Venn");
    assert_string_equal(
        result->explanation,
        "\"Moonfsll\" is not in the base, and was taken for \"Moonfall\". It says so.");
}

static void only_a_letter_inside_a_long_word_may_slip(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"Tarnwik", "Tarnwick"},
        {"Tanrwick", "Tarnwick"},
        {"Tarnawick", "Tarnwick"},
        {"Daniel Brøol", NULL},
        {"Danial Brool", "Daniel Brool"},
        {"Daniela Brool", NULL},
        {"Barnwick", NULL},
        {"Tarnwicks", NULL},
        {"Tornwack", NULL},
        {"Corvid2010", NULL},
        {"T", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *found = spelling_near(CASES[i][0], "Daniel Brool of Tarnwick, Corvid2020");
        if (g_strcmp0(found, CASES[i][1]) != 0)
            fail_msg("%s gave %s", CASES[i][0], found ? found : "nothing");
    }
}

/* ---- Choosing pages ---- */

static void one_shot_reads_only_the_entries_that_belong_together(void **state)
{
    g_autoptr(ponder_model) model = scripted_model(READ("Quill"));
    ponder_ask_options options = ponder_ask_options_default();
    options.method = PONDER_ASK_ONE_SHOT;
    g_autoptr(ponder_ask_result) result = ask_base(
        state,
        BOOKS PASSAGE("Cy Lund", "An author, born in Harn.") PASSAGE("Di Marn", "Born an author."),
        model, QUESTION, &options);
    assert_string_equal(dialogue(model, 0),
                        "user: Moonfall: Bo Orr praised it. Its author is Ada Venn.\n"
                        "Ada Venn: She writes. She was born in Quill.\n\nQuestion: " QUESTION "\n");
    assert_int_equal(result->n_retrieved, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(descriptions_are_offered_as_parts),
        scratch_test(a_tuned_model_has_the_plan_too_and_reads_without_examples),
        scratch_test(a_name_that_is_found_takes_the_place_of_its_part),
        scratch_test(four_hops_run_through_passages_and_pairs),
        scratch_test(a_page_without_the_answer_gives_way_to_the_next),
        scratch_test(a_name_that_leads_nowhere_leaves_no_mark_on_the_answer),
        scratch_test(a_name_from_memory_is_not_followed),
        scratch_test(the_model_goes_on_from_the_pages_that_gave_no_answer),
        scratch_test(after_a_plan_three_fruitless_calls_end_the_search),
        scratch_test(a_limit_leaves_one_reading_whose_answer_is_partial),
        scratch_test(a_cancelled_plan_quotes_what_it_has_read),
        scratch_test(the_plan_votes_with_the_other_decompositions),
        scratch_test(the_dates_of_two_directors_are_found_without_the_model),
        scratch_test(an_absent_name_ends_the_search_before_any_request),
        scratch_test(a_name_deep_in_a_wikis_page_is_not_absent),
        scratch_test(a_slip_in_a_name_is_corrected_and_owned),
        scratch_test(only_a_letter_inside_a_long_word_may_slip),
        scratch_test(one_shot_reads_only_the_entries_that_belong_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
