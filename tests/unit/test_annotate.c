#include <string.h>

#include "jobs/dataset.h"
#include "support/asking.h"
#include "support/command_json.h"
#include "teach/match.h"

/* All of it is invented. */
static const char PASSAGES[] = PASSAGE("Moonfall", "Moonfall is a 1994 film directed by Ada Quill.")
    PASSAGE("Ada Quill", "Ada Quill (born 3 May 1951) is a director. She was born in Tarnwick.")
        PASSAGE("Film stock", "A director must choose the stock that a film is shot on.")
            PASSAGE("Bram Oster", "Bram Oster (born 2 June 1960) is a poet. In 1971 he moved to "
                                  "Kelmouth. He married on 5 July 1990.")
                PASSAGE("Tessim Hill",
                        "Tessim Hill is closed in winter. Its gate opens at 9 am on Saturdays.")
                    PASSAGE("盐港", "《盐港》是米若岚导演的电影。")
                        PASSAGE("米若岚", "米若岚，1951年生于潭威市。");

#define ROW(question, answer) "{\"question\": \"" question "\", \"answer\": " answer "}\n"
#define BRIDGE_QUESTION "Where was the director of the film Moonfall born?"
#define BRIDGE ROW(BRIDGE_QUESTION, "\"Tarnwick\"")

static ponder_source *open_base(void **state)
{
    g_autofree char *path = scratch_path(state, "base");
    ponder_kb_options options = ponder_kb_options_default();
    options.follow_links = false;
    ponder_error err;
    ponder_source *source = ponder_kb_open(path, &options, &err);
    assert_ok(source, &err);
    return source;
}

static ponder_annotate_options plain_options(void)
{
    ponder_annotate_options options = ponder_annotate_options_default();
    options.wrong_turns = options.unanswerable = 0;
    return options;
}

/* Annotates `questions` over the scratch base, into a new "traces". */
static ponder_annotate_counts annotate(void **state, ponder_model *teacher, const char *questions,
                                       ponder_annotate_options options)
{
    g_autofree char *path = scratch_write(state, "questions.jsonl", questions);
    g_autofree char *out = scratch_write(state, "traces", "");
    ponder_error err;
    const ponder_dataset_options how = ponder_dataset_options_default(PONDER_EVAL_ASK);
    g_autoptr(ponder_dataset) dataset =
        ponder_dataset_read(&(ponder_dataset_file){.path = path}, 1, &how, &err);
    assert_ok(dataset, &err);
    g_autoptr(ponder_source) source = open_base(state);
    options.out_path = out;
    ponder_annotate_counts counts;
    assert_ok(ponder_annotate(teacher, source, dataset, &options, &counts, &err), &err);
    return counts;
}

static bool collect(void *rows, const char *json)
{
    return json_array_append_new(rows, json_loads(json, 0, NULL)) == 0;
}

static json_t *exported_rows(void **state)
{
    g_autofree char *path = scratch_path(state, "traces");
    json_t *rows = json_array();
    ponder_export_counts counts;
    ponder_error err;
    assert_ok(ponder_export_sft((const char *[]){path, NULL},
                                &(ponder_export_options){.line = collect, .data = rows}, &counts,
                                &err),
              &err);
    return rows;
}

static const char *completion_of(const json_t *row)
{
    return json_get_string(json_array_get(json_object_get(row, "completion"), 0), "content");
}

/* As a scripted model is shown it. */
static char *prompt_of(const json_t *row)
{
    GString *text = g_string_new(NULL);
    const json_t *prompt = json_object_get(row, "prompt");
    for (size_t i = 0; i < json_array_size(prompt); i++)
        g_string_append_printf(text, "%s: %s\n", json_get_string(json_array_get(prompt, i), "role"),
                               json_get_string(json_array_get(prompt, i), "content"));
    return g_string_free(text, FALSE);
}

/* The Param of each call that is to be learned, and each answer, with " | " between them. */
static char *lessons(void **state)
{
    g_autoptr(json_t) rows = exported_rows(state);
    g_autoptr(GRegex) regex = g_regex_new("(?:Param|Answer|value): (.*)", 0, 0, NULL);
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        g_autoptr(GMatchInfo) match = NULL;
        assert_true(g_regex_match(regex, completion_of(json_array_get(rows, i)), 0, &match));
        g_autofree char *found = g_match_info_fetch(match, 1);
        g_string_append_printf(text, "%s%s", i ? " | " : "", found);
    }
    return g_string_free(text, FALSE);
}

/* ---- The rows are what ask sends ---- */

struct student {
    const json_t *rows;
    size_t next;
};

/* A model that has learned the rows by heart, and fails at any other prompt. */
static char *recite(void *data, const struct request *request, const char *prompt)
{
    (void)request;
    struct student *student = data;
    const json_t *row = json_array_get(student->rows, student->next++);
    g_autofree char *learned = prompt_of(row);
    return strcmp(prompt, learned) == 0 ? g_strdup(completion_of(row)) : NULL;
}

/* `label` starts the last round, and so tells which kind of reading it is. */
static void assert_recited(void **state, const char *question, const char *answer,
                           const char *label)
{
    g_autofree char *row = g_strdup_printf(ROW("%s", "\"%s\""), question, answer);
    assert_int_equal(annotate(state, NULL, row, plain_options()).kept, 1);
    g_autoptr(json_t) rows = exported_rows(state);
    assert_true(
        g_str_has_prefix(completion_of(json_array_get(rows, json_array_size(rows) - 1)), label));

    struct student student = {rows, 0};
    g_autoptr(ponder_model) model = scripted_model_from(recite, &student);
    g_autoptr(ponder_source) source = open_base(state);
    ponder_ask_options options = ponder_ask_options_default();
    options.examples = PONDER_EXAMPLES_NEVER;
    options.no_plan = true;
    ponder_error err;
    g_autoptr(ponder_ask_result) result = ponder_ask(model, source, question, &options, &err);
    assert_ok(result, &err);
    assert_string_equal(result->answer, answer);
    assert_int_equal(student.next, json_array_size(rows));
}

static void rows_are_the_very_requests_of_every_kind(void **state)
{
    base_add_text(state, "entries.jsonl", PASSAGES);
    assert_recited(state, BRIDGE_QUESTION, "Tarnwick", ANSWER_LABEL);
    assert_recited(state, "Are Ada Quill and Bram Oster both poets?", "no", FACTS_LABEL);
    assert_recited(state, "How old was Bram Oster when he married?", "30", FIRST_VALUE_LABEL);
    assert_recited(state, "《盐港》的导演生在哪里？", "潭威市", ANSWER_LABEL);

    base_add_text(state, "pairs.jsonl", PAIR("What money does Veloria use?", "The florin."));
    assert_recited(state, "Which money do they use in Veloria?", "florin", ANSWER_LABEL);
    assert_recited(state, BRIDGE_QUESTION, "Tarnwick", ANSWER_LABEL);
}

/* ---- With no teacher ---- */

static void an_answer_alone_leads_to_its_evidence(void **state)
{
    base_add_text(state, "entries.jsonl", PASSAGES);
    annotate(state, NULL, BRIDGE, plain_options());
    assert_text(lessons(state), BRIDGE_QUESTION " | Moonfall | Ada Quill | Success | Tarnwick");

    annotate(state, NULL,
             ROW("When does the gate of Tessim Hill open on Saturdays?",
                 "\"On Saturdays the gate opens from 9 AM.\""),
             plain_options());
    g_autofree char *learned = lessons(state);
    assert_true(g_str_has_suffix(learned, " | Tessim Hill | Success | 9 am"));
}

static void an_answer_that_no_page_holds_is_not_taught(void **state)
{
    base_add_text(state, "entries.jsonl", PASSAGES);
    ponder_annotate_counts counts =
        annotate(state, NULL,
                 ROW(BRIDGE_QUESTION, "\"Paris\"")
                     ROW("When did Moonfall come out?",
                         "199") "{\"question\": \"" BRIDGE_QUESTION
                                "\", \"answer\": \"Paris\", \"gold_titles\": [\"Ada Quill\"]}\n",
                 plain_options());
    assert_int_equal(counts.no_evidence, 2);
    assert_int_equal(counts.missed, 1);
    assert_text(lessons(state), "");
}

static void a_decomposition_gives_a_query_only_once_its_words_are_known(void **state)
{
#define FILLER(n) PASSAGE("Notice " #n, "A performer waits for low tide.")
    base_add_text(state, "entries.jsonl",
                  PASSAGE("Low Tide", "Low Tide is a song by the band Glass Otter.") PASSAGE(
                      "Contracts", "Glass Otter signed with Corvid in 1990, after Low Tide.")
                      FILLER(1) FILLER(2) FILLER(3) FILLER(4) FILLER(5));
    annotate(state, NULL,
             "{\"question\": \"Low Tide's performer is on what?\", \"answer\": \"Corvid\", "
             "\"gold_titles\": [\"Contracts\", \"Low Tide\"], \"decomposition\": ["
             "{\"question\": \"Corvid >> Glass Otter\", \"answer\": \"Glass Otter\"},"
             "{\"question\": \"#1 >> performer\", \"answer\": \"Corvid\"}]}\n",
             plain_options());
    assert_text(lessons(state),
                "Low Tide's performer is on what? | Failed | Low Tide | Low Tide | Glass Otter "
                "performer | Contracts | Success | Corvid");
}

static void a_wrong_turn_is_shown_and_only_backing_out_is_learned(void **state)
{
    base_add_text(state, "entries.jsonl", PASSAGES);
    ponder_annotate_options options = plain_options();
    options.wrong_turns = 1;
    assert_int_equal(annotate(state, NULL, BRIDGE, options).backtracked, 1);
    assert_text(lessons(state),
                BRIDGE_QUESTION " | Failed | Moonfall | Ada Quill | Success | Tarnwick");

    g_autoptr(json_t) rows = exported_rows(state);
    g_autofree char *astray = prompt_of(json_array_get(rows, 1));
    g_autofree char *back = prompt_of(json_array_get(rows, 2));
    assert_contains(astray, "choose the stock");
    assert_null(strstr(back, "choose the stock"));
    assert_contains(back, "with Film stock found nothing useful");
}

static void hidden_evidence_ends_in_failed(void **state)
{
    base_add_text(state, "entries.jsonl", PASSAGES);
    ponder_annotate_options options = plain_options();
    options.unanswerable = 1;
    ponder_annotate_counts counts = annotate(state, NULL, BRIDGE BRIDGE, options);
    assert_int_equal(counts.searches, 4);
    assert_int_equal(counts.kept, 4);
    assert_int_equal(counts.declined, 2);

    /* The second hidden search keeps the page that leads to the answer, and so reads in vain. */
    g_autofree char *learned = lessons(state);
    assert_contains(learned, "Failed | Failed | Moonfall | Failed | " BRIDGE_QUESTION);
    assert_true(g_str_has_suffix(learned, " | unknown | Failed | Failed | Failed"));
    g_autoptr(json_t) rows = exported_rows(state);
    g_autofree char *last = prompt_of(json_array_get(rows, json_array_size(rows) - 4));
    assert_contains(last, "Moonfall is a 1994 film");
    assert_null(strstr(last, "Tarnwick"));
}

static void a_question_with_no_answer_ends_in_failed(void **state)
{
    base_add_text(state, "entries.jsonl", PASSAGES);
    ponder_annotate_counts counts =
        annotate(state, NULL, ROW("who paid for the film?", "[]"), plain_options());
    assert_int_equal(counts.declined, 1);
    assert_text(lessons(state), "who paid for the film? | Failed | paid film | Failed | Failed");
}

static void a_stored_question_has_nothing_to_teach(void **state)
{
    base_add_text(state, "entries.jsonl", PAIR("Where is Mount Quell?", "In Veloria."));
    assert_int_equal(
        annotate(state, NULL, ROW("Where is Mount Quell?", "\"Veloria\""), plain_options())
            .no_rounds,
        1);
}

/* ---- With a teacher ---- */

static void a_teachers_dead_ends_are_kept_and_its_misfires_are_not(void **state)
{
    base_add_text(state, "entries.jsonl", PASSAGES);
    g_autoptr(ponder_model) teacher =
        scripted_model(SEARCH("film director"), SEARCH("film director"), SEARCH("film director"),
                       OPEN("Film stock"), FINISH("Failed"), OPEN("Moonfall"), OPEN("Ada Quill"),
                       FINISH("Success"), READ("Tarnwick"));
    ponder_annotate_options options = plain_options();
    ponder_annotate_counts counts = annotate(state, teacher, BRIDGE, options);
    assert_int_equal(counts.backtracked, 1);
    assert_int_equal(counts.usage.calls, 9);
    assert_text(lessons(state), "film director | Film stock | Failed | "
                                "Moonfall | Ada Quill | Success | Tarnwick");
}

static void a_teacher_sees_examples_and_never_the_gold(void **state)
{
    base_add_text(state, "entries.jsonl", PASSAGES);
    g_autoptr(ponder_model) teacher =
        scripted_model("##Analysis:Two\n  lines. \n##Function: ArticleRetriever\n##Param:Moonfall",
                       OPEN("Moonfall"), FINISH("Success"), READ("Ada Quill"));
    annotate(state, teacher, ROW("Who directed Moonfall?", "[\"Ada Quill\", \"SECRET\"]"),
             plain_options());
    g_autoptr(json_t) rows = exported_rows(state);
    assert_int_equal(json_array_size(rows), 4);
    for (size_t i = 0; i < 4; i++) {
        const struct scripted_call *call = scripted_call(teacher, i);
        g_autofree char *prompt = prompt_of(json_array_get(rows, i));
        assert_null(strstr(call->prompt, "SECRET"));
        assert_contains(call->fixed, "\nassistant: ");
        g_autofree char *instruction =
            g_strndup(call->fixed, strstr(call->fixed, "\nuser: ") + 1 - call->fixed);
        assert_text(g_strconcat(instruction, dialogue(teacher, i), NULL), prompt);
    }
    /* A turn is learned as the next prompt shows it. */
    assert_string_equal(completion_of(json_array_get(rows, 0)),
                        TURN("Two lines.", "ArticleRetriever", "Moonfall"));
    assert_contains(dialogue(teacher, 1), completion_of(json_array_get(rows, 0)));
}

static void a_reading_that_took_a_second_request_is_not_learned(void **state)
{
    base_add_text(state, "entries.jsonl", PASSAGES);
    g_autoptr(ponder_model) teacher =
        scripted_model(SEARCH("Moonfall"), OPEN("Moonfall"), FINISH("Success"),
                       READ("Roland Emmerich"), "Answer: Ada Quill");
    assert_int_equal(
        annotate(state, teacher, ROW("Who directed Moonfall?", "\"Ada Quill\""), plain_options())
            .kept,
        1);
    assert_text(lessons(state), "Moonfall | Moonfall | Success");
}

static void a_teacher_tries_again_until_it_is_right(void **state)
{
    base_add_text(state, "entries.jsonl", PASSAGES);
#define TRY(answer) SEARCH("Moonfall"), OPEN("Moonfall"), FINISH("Success"), READ(answer)
    g_autoptr(ponder_model) teacher = scripted_model(TRY("1994"), TRY("1994"), TRY("Ada Quill"));
    static const char QUESTION[] = ROW("Who directed Moonfall?", "\"Ada Quill\"");
    ponder_annotate_options options = plain_options();
    assert_int_equal(annotate(state, teacher, QUESTION, options).missed, 1);
    assert_text(lessons(state), "");

    options.ask.samples = 5;
    assert_int_equal(annotate(state, teacher, QUESTION, options).usage.calls, 8);
    assert_text(lessons(state), "Moonfall | Moonfall | Success | Ada Quill");
    assert_true(scripted_call(teacher, 4)->temperature == 0);
    assert_true(scripted_call(teacher, 8)->temperature > 0);
    assert_true(scripted_call(teacher, 4)->seed != scripted_call(teacher, 8)->seed);
}

static void answers_are_compared_by_their_news(void **state)
{
    (void)state;
    static const struct {
        const char *question, *gold, *answer;
        bool is_right;
    } CASES[] = {
        {"When does the library open?", "The library opens at 9 am.", "9 AM", true},
        {"When does the library open?", "The library opens at 9 am.", "10 am", false},
        {"When does the library open?", "The library opens at 9 am.", "the library", false},
        {"Who founded it?", "G. Stanley Hall", "Stanley Hall", true},
        {"Who founded it?", "John Smith", "John Brown", false},
        {"When was she born?", "3 May 1951", "May 1951", false},
        {"What of dogs?", "They are not allowed", "allowed", false},
        {"Are dogs allowed?", "No, they are not.", "no", true},
        {"Are dogs allowed?", "No, they are not.", "yes", false},
        {"Which pump?", "No. 5", "no", false},
        {"Who came?", "No one", "no", false},
        {"Which is older, Skua or Petrel?", "Petrel", "Skua", false},
        {"Which is older, Skua or Petrel?", "Petrel", NULL, false},
    };
    g_autoptr(analyzer) words = analyzer_new(0);
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autoptr(json_t) answers = json_pack("[s]", CASES[i].gold);
        const struct question question = {.text = (char *)CASES[i].question, .answers = answers};
        if (match_reaches(words, &question, CASES[i].answer) != CASES[i].is_right)
            fail_msg("%s for %s", CASES[i].answer, CASES[i].gold);
    }
}

/* ---- The command ---- */

static json_int_t count_in(const json_t *summary, const char *name)
{
    return json_integer_value(json_object_get(summary, name));
}

static void a_run_resumes_and_refuses_other_settings(void **state)
{
    base_add_text(state, "entries.jsonl", PASSAGES);
    g_autofree char *base = scratch_path(state, "base");
    g_autofree char *out = scratch_path(state, "traces");
    g_autofree char *questions = scratch_write(state, "questions.csv",
                                               "Question;Answer\r\n" BRIDGE_QUESTION
                                               ";Tarnwick\r\nWho directed Moonfall?;Ada Quill\r\n");
#define ANNOTATE(...) run_ponder("annotate", questions, "--kb", base, "--json", __VA_ARGS__)
    g_autoptr(json_t) first = command_json(ANNOTATE("--out", out, "--limit", "1"));
    assert_int_equal(count_in(first, "backtracked"), 1);
    assert_int_equal(count_in(first, "declined"), 1);
    g_autoptr(json_t) second = command_json(ANNOTATE("--out", out));
    assert_int_equal(count_in(second, "resumed"), 2);
    assert_int_equal(count_in(second, "kept"), 3);

    g_auto(command_result) other = ANNOTATE("--out", out, "--wrong-turns", "0");
    assert_refused(&other, 2, "wrong_turns was 0.25");
    g_auto(command_result) foreign = ANNOTATE("--out", questions);
    assert_refused(&foreign, 2, "questions.csv");
    g_auto(command_result) nowhere = ANNOTATE("--quiet");
    assert_refused(&nowhere, 2, "--out");
    g_auto(command_result) share = ANNOTATE("--out", out, "--unanswerable", "10");
    assert_refused(&share, 2, "from 0 to 1");
    g_auto(command_result) both = ANNOTATE("--out", out, "-m", "x", "--wrong-turns", "1");
    assert_refused(&both, 2, "a teacher makes its own");
}

int main(void)
{
    g_unsetenv("PONDER_MODEL");
    g_unsetenv("PONDER_URL");
    const struct CMUnitTest tests[] = {
        scratch_test(rows_are_the_very_requests_of_every_kind),
        scratch_test(an_answer_alone_leads_to_its_evidence),
        scratch_test(an_answer_that_no_page_holds_is_not_taught),
        scratch_test(a_decomposition_gives_a_query_only_once_its_words_are_known),
        scratch_test(a_wrong_turn_is_shown_and_only_backing_out_is_learned),
        scratch_test(hidden_evidence_ends_in_failed),
        scratch_test(a_question_with_no_answer_ends_in_failed),
        scratch_test(a_stored_question_has_nothing_to_teach),
        scratch_test(a_teachers_dead_ends_are_kept_and_its_misfires_are_not),
        scratch_test(a_teacher_sees_examples_and_never_the_gold),
        scratch_test(a_reading_that_took_a_second_request_is_not_learned),
        scratch_test(a_teacher_tries_again_until_it_is_right),
        cmocka_unit_test(answers_are_compared_by_their_news),
        scratch_test(a_run_resumes_and_refuses_other_settings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
