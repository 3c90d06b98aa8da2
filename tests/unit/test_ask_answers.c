/* Answers that `ask` takes from the store, computes or declines. All the facts are invented. */
#include "support/asking.h"

#include <string.h>

#include "ask/stored.h"

static ponder_ask_result *read_once(void **state, const char *entries, const char *question,
                                    const char *reply)
{
    g_autoptr(ponder_model) model = scripted_model(reply, FIND("unknown"));
    ponder_ask_options options = ponder_ask_options_default();
    options.method = PONDER_ASK_ONE_SHOT;
    return ask_base(state, entries, model, question, &options);
}

struct example {
    const char *question;
    const char *answer; /* NULL if it must be declined */
    const char *reply;  /* NULL if the model must not be asked */
};

static void check_examples(void **state, const char *entries, const struct example *examples)
{
    for (const struct example *it = examples; it->question; it++) {
        g_autoptr(ponder_ask_result) result = read_once(state, entries, it->question, it->reply);
        if (g_strcmp0(result->answer, it->answer) != 0)
            fail_msg("%s gave %s", it->question, result->answer ? result->answer : "nothing");
        for (size_t i = 0; i < result->n_sources; i++)
            assert_contains(entries, result->sources[i].quote);
        assert_int_equal(result->n_sources > 0, it->answer != NULL);
    }
}

/* ---- Stored questions ---- */

static void a_stored_question_is_answered_without_the_model(void **state)
{
    g_autoptr(ponder_model) model = scripted_model(NULL);
    g_autoptr(ponder_ask_result) result = ask_base(state,
                                                   PAIR("What is the fare to Quill?", "3 florins.")
                                                       PAIR("What is the fare to Harn?", "5."),
                                                   model, "what's the fare to quill", NULL);
    assert_string_equal(result->answer, "3 florins.");
    assert_string_equal(result->sources[0].title, "What is the fare to Quill?");
    assert_string_equal(result->sources[0].quote, "3 florins.");
    assert_int_equal(result->usage.calls, 0);
}

static void stored_answers_that_disagree_are_searched(void **state)
{
    g_autoptr(ponder_model) model =
        scripted_model(TURN("Hm.", "QuestionRetriever", "zebra"), FINISH("Failed"));
    g_autoptr(ponder_ask_result) result =
        ask_in_turns(state, PAIR("Is Quill far?", "Yes.") PAIR("is Quill far", "No."), model,
                     "Is Quill far?", NULL);
    assert_null(result->answer);
}

static void check_wordings(const char *const (*pairs)[2], bool same)
{
    for (; **pairs; pairs++) {
        g_autofree char *a = wording_key((*pairs)[0]);
        g_autofree char *b = wording_key((*pairs)[1]);
        if ((strcmp(a, b) == 0) != same)
            fail_msg("\"%s\" against \"%s\"", a, b);
    }
}

static void only_the_manner_of_writing_may_differ(void **state)
{
    (void)state;
    check_wordings((const char *const[][2]){{"Where is  Quill?", "please, where’s QUILL"},
                                            {"Who won in 1990?", "who won in 1990."},
                                            {"Who wrote \"Moonfall\"?", "Who wrote Moonfall"},
                                            {"《月落》的作者是谁？", "请问，月落的作者是谁呀"},
                                            {"Ｃ＋＋ 是什么", "c++是什么?"},
                                            {0}},
                   true);
    check_wordings((const char *const[][2]){{"Who is Williams?", "Who is William?"},
                                            {"What is vitamin A?", "What is vitamin?"},
                                            {"What is C++?", "What is C?"},
                                            {"Is 1.5 enough?", "Is 15 enough?"},
                                            {"Is .5 enough?", "Is 5 enough?"},
                                            {"Is -5 cold?", "Is 5 cold?"},
                                            {"What is 2²?", "What is 22?"},
                                            {"What is 5!", "What is 5"},
                                            {"Why is it open?", "Why isn't it open?"},
                                            {"From Harn to Quill?", "From Quill to Harn?"},
                                            {"能退货吗", "不能退货吗"},
                                            {0}},
                   false);
}

static void a_stored_question_about_something_else_is_no_evidence(void **state)
{
    check_examples(
        state,
        PAIR("Which river flows through Quill?", "The Oster flows through Quill.")
            PAIR("Which road runs through Quill?", "The Long Way runs through Quill.")
                PAIR("Who won the cup in 1990?", "Harn.")
                    PAIR("Which goods can be returned?", "Books.")
                        PAIR("维洛国的首都是哪里？", "潭威市。"),
        (const struct example[]){{"What river goes through Quill?", "Oster", READ("Oster")},
                                 {"Which river flows through Vell?", NULL, READ("Oster")},
                                 {"which river flows through vell", NULL, READ("Oster")},
                                 {"Who won the cup in 1991?", NULL, READ("Harn")},
                                 {"Which goods cannot be returned?", NULL, READ("Books")},
                                 {"奎尔国的首都是哪里？", NULL, READ("潭威市")},
                                 {0}});
}

/* ---- Computed answers ---- */

#define LIVES                                                                                      \
    PASSAGE("Ada Venn",                                                                            \
            "Ada Venn (3 May 1901 – April 9, 1980) was a director. She married in 1925.")          \
    PASSAGE("Bo Orr", "Bo Orr (born 20 May 1901) is a director. His father died in 1950.")         \
    PASSAGE("Cy Lund",                                                                             \
            "Cy Lund was a poet. He was born in Harn in 1901. Lund died on 1999-01-02.")           \
    PASSAGE("Moonfall (film)", "Moonfall is a 1950 film starring Cy Lund, directed by Bo Orr.")    \
    PASSAGE("Salt or Sand", "Salt or Sand, set in 1800, was released in 1961. Ada Venn made it.")  \
    PASSAGE("Tide", "Tide is a 1940 film directed by Ada Venn.")                                   \
    PASSAGE("2012: Frost", "2012: Frost is a 1930 film.")                                          \
    PASSAGE("Di Marn", "Di Marn (May 2, 1894 May 3, 1970) sang.")                                  \
    PASSAGE("文艾达", "文艾达，1951年3月生于潭威市。")                                             \
    PASSAGE("皮海", "皮海（1940年－2001年）是车手。")

static void which_came_first_is_computed_from_the_dates(void **state)
{
    check_examples(
        state, LIVES,
        (const struct example[]){
            {"Who was born first, Bo Orr or Ada Venn?", "Ada Venn", NULL},
            {"Who is younger, Bo Orr or Ada Venn?", "Bo Orr", NULL},
            {"Was Bo Orr or Ada Venn born later?", "Bo Orr", NULL},
            {"Is Bo Orr or Ada Venn older?", "Ada Venn", NULL},
            {"Who died later, Ada Venn or Cy Lund?", "Cy Lund", NULL},
            {"Who lived longer, Ada Venn or Cy Lund?", "Cy Lund", NULL},
            {"Which film came out first, Moonfall or Tide?", "Tide", NULL},
            {"Which film, Moonfall or Salt or Sand, was released more recently?", "Salt or Sand",
             NULL},
            {"Which film has the director born later, Tide or Moonfall (Film)?", "Moonfall (Film)",
             NULL},
            {"Which film has the director who is older than the other, Tide or Moonfall?", "Tide",
             NULL},
            {"Which came out first, 2012: Frost or Tide?", "2012: Frost", NULL},
            {"Who died first, Di Marn or Ada Venn?", "Di Marn", NULL},
            {"文艾达还是皮海更早出生？", "皮海", NULL},
            {0}});
}

static void what_the_dates_do_not_decide_is_read(void **state)
{
    check_examples(state, LIVES,
                   (const struct example[]){
                       {"Who was born first, Cy Lund or Ada Venn?", NULL, READ("unknown")},
                       {"Who died first, Bo Orr or Ada Venn?", NULL, READ("unknown")},
                       {"Who married first, Bo Orr or Ada Venn?", NULL, READ("unknown")},
                       {"Who was born first, Bo Orr or Ada Venn Junior?", NULL, READ("unknown")},
                       {"Who was born first, Bo Orr or Ada Venn's son?", NULL, READ("unknown")},
                       {"Who was born first, Cy Lund, Bo Orr or Ada Venn?", NULL, READ("unknown")},
                       {0}});
}

static void a_year_becomes_the_date_that_the_page_gives(void **state)
{
    check_examples(
        state, PASSAGE("Ada Venn", "Ada Venn (born 3 May 1901) married in 1925."),
        (const struct example[]){{"When was Ada Venn born?", "3 May 1901", READ("1901")},
                                 {"In which year was Ada Venn born?", "1901", READ("1901")},
                                 {"When was Ada Venn married?", "1925", READ("**1925**.")},
                                 {0}});
}

static void the_pages_must_have_the_names_of_the_question(void **state)
{
    check_examples(
        state,
        PASSAGE("Ada Venn",
                "Ada Mary Venn was born in Quill, where she later met the poet Bo Orr."),
        (const struct example[]){{"Where was Dr Ada Venn born?", "Quill", READ("Quill")},
                                 {"Where Was The Famous Venn Born?", "Quill", READ("Quill")},
                                 {"Where was Ada Lund born?", NULL, NULL},
                                 {"Where was Bo Venn born?", NULL, NULL},
                                 {"Were Ada Venn and Cy born in Quill?", NULL, NULL},
                                 {0}});
}

static void an_answer_must_be_of_the_kind_that_is_asked_for(void **state)
{
    check_examples(
        state,
        PASSAGE("Ada Venn", "Ada Venn, the author of Moonfall, died at dawn in Quill in 1980."),
        (const struct example[]){
            {"Who is the author of Moonfall?", NULL, READ("Moonfall")},
            {"Who is the author of Moonfall?", NULL, READ("yes")},
            {"Who died, Ada Venn or Moonfall?", "Ada Venn", READ("Ada Venn")},
            {"Where did Ada Venn die?", NULL, READ("1980")},
            {"When did the author of Moonfall die?", NULL, READ("Ada Venn")},
            {"When did the author of Moonfall die?", "at dawn", READ("at dawn")},
            {"What is the date and place of death of Venn?", "1980", READ("1980")},
            {0}});
}

static void a_name_from_memory_gives_way_to_a_choice_among_the_pages_names(void **state)
{
    g_autoptr(ponder_model) model = scripted_model(READ("Paris"), FIND("Quill"));
    ponder_ask_options options = ponder_ask_options_default();
    options.method = PONDER_ASK_ONE_SHOT;
    g_autoptr(ponder_ask_result) result = ask_base(
        state, PASSAGE("Ada Venn", "Ada Venn (3 May 1901, Quill) wrote Moonfall. She sang."), model,
        "Where was Ada Venn born?", &options);
    assert_string_equal(scripted_call(model, 1)->choices, "[ Quill][ Moonfall][ unknown]");
    assert_string_equal(result->answer, "Quill");
    assert_string_equal(result->explanation, "Ada Venn (3 May 1901, Quill) wrote Moonfall.");
}

static void articles_that_only_brush_the_question_are_not_read(void **state)
{
    check_examples(state,
                   PASSAGE("Tide", "Tide is a film that Ada Venn liked. It was shot in Quill.")
                       PASSAGE("Frost", "Frost is a film with music by Bo Orr, made in 1950.")
                           PASSAGE("Cy Lund", "Cy Lund is a poet who wrote Frost."),
                   (const struct example[]){
                       {"Where was the film Tide shot?", "Quill", READ("Quill")},
                       {"Who wrote the film with music by Bo Orr?", "Cy Lund", READ("Cy Lund")},
                       {"Which film that Ada Venn liked has music by Bo Orr?", NULL, NULL},
                       {"Are Cy Lund and Ada Venn both poets?", NULL, NULL},
                       {"Moonfall is a film shot where?", NULL, NULL},
                       {"Who wrote the 1951 film Frost?", NULL, NULL},
                       {0}});
    check_examples(
        state,
        PASSAGE("Section 4", "Staff in Quill get 25 days of leave.")
            PASSAGE("Section 9", "Staff in Harn get 28 days of leave."),
        (const struct example[]){
            {"Which staff get more leave, in Quill or Harn?", "Harn", READ("Harn")}, {0}});
}

static void a_section_is_known_by_its_last_heading(void **state)
{
    check_examples(
        state,
        PASSAGE("Boats > Tern", "Tern is a trawler, moored at Gull Quay by Bo Orr.")
            PASSAGE("Boats > Skua", "Skua is a launch for six.")
                PASSAGE("People > Bo Orr", "Bo Orr moored a ferry at a quay once.")
                    PASSAGE("Places > Gull Quay", "It measures 310 metres."),
        (const struct example[]){
            {"Which is the launch, Tern or Skua?", "Skua", READ("Skua")},
            {"How long is the quay where Tern is moored?", "310 metres", READ("310 metres")},
            {0}});
}

#define JUDGED_NO FACTS_LABEL " They differ.\n" ANSWER_LABEL " no"

static void what_both_pages_state_is_confirmed_without_the_model(void **state)
{
    check_examples(
        state,
        PASSAGE("Ada Venn", "Ada Venn is a Dutch film director, poet and rower.")
            PASSAGE("Bo Orr", "Bo Orr was a Danish poet and film director who rowed.")
                PASSAGE("Cy Lund", "Cy Lund is a Dutch farmer, married to a poet."),
        (const struct example[]){{"Are both Ada Venn and Bo Orr film directors?", "yes", NULL},
                                 {"Are Ada Venn and Bo Orr both poets?", "yes", NULL},
                                 {"Are Ada Venn and Bo Orr both Dutch poets?", "no", JUDGED_NO},
                                 {"Are Ada Venn and Bo Orr both films?", "no", JUDGED_NO},
                                 {"Are Ada Venn and Bo Orr both not poets?", "no", JUDGED_NO},
                                 {"Are Ada Venn and Cy Lund both poets?", "no", JUDGED_NO},
                                 {0}});
    check_examples(state,
                   PASSAGE("Quill", "Quill is a village located in Fen District, Veloria.")
                       PASSAGE("Harn", "Harn is a town located in Low County, Veloria.")
                           PASSAGE("Tarn", "Tarn is a town located in Low County, Orrimar."),
                   (const struct example[]){
                       {"Are Quill and Harn located in the same country?", "yes", NULL},
                       {"Are Tarn and Harn located in the same country?", "no", JUDGED_NO},
                       {"Are Quill and Harn located in the same county?", "no", JUDGED_NO},
                       {0}});
}

static void the_facts_come_before_a_yes_or_no(void **state)
{
    g_autoptr(ponder_ask_result) result = read_once(
        state, LIVES, "Was Bo Orr a poet?", FACTS_LABEL " He is a director.\n" ANSWER_LABEL " no");
    assert_string_equal(result->answer, "no");
    assert_string_equal(result->explanation, "He is a director.");
}

static void an_age_can_be_counted_only_from_a_birth(void **state)
{
    const char *entries = PASSAGE("Ada", "Ada (born 1901) married in 1925.")
        PASSAGE("Bo", "Bo (1930 – 1999) sang.") PASSAGE("Cy", "Cy (born 1950) met Ada.");
    g_autoptr(ponder_ask_result) result =
        read_once(state, entries, "How many years older is Ada than Bo?", NULL);
    assert_string_equal(result->answer, "29");
    assert_string_equal(result->explanation, "1930 − 1901 = 29");

    g_autoptr(ponder_model) model = scripted_model("First value: 1925\nSecond value: 1950");
    ponder_ask_options options = ponder_ask_options_default();
    options.method = PONDER_ASK_ONE_SHOT;
    g_autofree char *path = scratch_path(state, "base");
    g_autoptr(ponder_source) source = ponder_kb_open(path, NULL, NULL);
    ponder_error err;
    assert_null(ponder_ask(model, source, "How old was Ada when she met Cy?", &options, &err));
    assert_contains(err.message, "was not offered");
}

#define PICK(first, second) FIRST_VALUE_LABEL " " first SECOND_VALUE_LABEL " " second

static void ages_and_differences_are_subtracted(void **state)
{
    check_examples(
        state, LIVES,
        (const struct example[]){
            {"How old was Ada Venn when she died?", "78", PICK("3 May 1901", "April 9, 1980")},
            {"At what age was Ada Venn married?", "23–24", PICK("3 May 1901", "1925")},
            {"How many years after Tide was the film Moonfall made?", "10", PICK("1950", "1940")},
            {"How old was Bo Orr when he died?", NULL, PICK("20 May 1901", NO_VALUE)},
            {0}});
    check_examples(
        state,
        PASSAGE("Mount Quell", "Mount Quell is 2,410.5 m high (7,908 ft).")
            PASSAGE("Tessim", "Tessim is 380 m high. Ida Brask climbed it at the age of 12."),
        (const struct example[]){
            {"How much higher is Mount Quell than Tessim?", "2030.5 m", PICK("2,410.5 m", "380 m")},
            {"How much higher is Mount Quell than Tessim?", NULL, PICK("7,908 ft", "380 m")},
            {"At what age did Ida Brask climb Tessim?", "12", READ("12")},
            {0}});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_stored_question_is_answered_without_the_model),
        scratch_test(stored_answers_that_disagree_are_searched),
        scratch_test(only_the_manner_of_writing_may_differ),
        scratch_test(a_stored_question_about_something_else_is_no_evidence),
        scratch_test(which_came_first_is_computed_from_the_dates),
        scratch_test(what_the_dates_do_not_decide_is_read),
        scratch_test(a_year_becomes_the_date_that_the_page_gives),
        scratch_test(the_pages_must_have_the_names_of_the_question),
        scratch_test(an_answer_must_be_of_the_kind_that_is_asked_for),
        scratch_test(a_name_from_memory_gives_way_to_a_choice_among_the_pages_names),
        scratch_test(articles_that_only_brush_the_question_are_not_read),
        scratch_test(a_section_is_known_by_its_last_heading),
        scratch_test(what_both_pages_state_is_confirmed_without_the_model),
        scratch_test(the_facts_come_before_a_yes_or_no),
        scratch_test(an_age_can_be_counted_only_from_a_birth),
        scratch_test(ages_and_differences_are_subtracted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
