/* Reading, grouping and ranking a log. */
#include <string.h>

#include "support/curating.h"

#define BOTH "1 Who wrote Emma? = Austen | 1 Where is Bergen? = Norway"

static char *contents_of(void **state, const char *name, const char *text)
{
    g_autofree char *json = g_strdelimit(g_strdup(text), "`", '"');
    ponder_error err = {0};
    g_autoptr(ponder_log) log = log_of_file(state, name, json, 100, &err);
    assert_ok(log, &err);
    return log_contents(log);
}

static void every_layout_gives_the_same_turns(void **state)
{
    static const char *const LOGS[][2] = {
        {"openai.jsonl",
         "{`messages`: [{`role`: `system`, `content`: `Be brief, please.`},"
         " {`role`: `user`, `content`: [{`type`: `text`, `text`: `Who wrote Emma?`}]},"
         " {`role`: `assistant`, `content`: `Let me look.`, `tool_calls`: [{`id`: `1`}]},"
         " {`role`: `tool`, `content`: `A novel`},"
         " {`role`: `assistant`, `content`: `<think>Not Eliot.</think> Austen`},"
         " {`role`: `user`, `content`: `Where is Bergen?`}, {`role`: `assistant`, `content`: "
         "`Norway`}]}"},
        {"requests.jsonl",
         "{`request`: {`messages`: [{`role`: `user`, `content`: `Who wrote Emma?`}]}, `response`:"
         " {`choices`: [{`message`: {`content`: `Austen`}}, {`message`: {`content`: `Eliot`}}]}}\n"
         "{`messages`: [{`role`: `user`, `content`: `Who wrote Emma?`}, {`role`: `assistant`, "
         "`content`: `Austen`}, {`role`: `user`, `content`: `Where is Bergen?`}], `response`: "
         "`Norway`}"},
        {"sharegpt.json",
         "[{`id`: 1, `conversations`: [{`from`: `gpt`, `value`: `Hello`}, {`from`: `human`, "
         "`value`: "
         "`Who wrote Emma?`}, {`from`: `gpt`, `value`: `Austen`}]},\n {`conversations`: [{`from`: "
         "`human`, `value`: `Where is Bergen?`}, {`from`: `gpt`, `value`: `Norway`}]}]"},
        {"wrapped.json", "{`data`: [{`messages`: [{`role`: `user`, `content`: `Who wrote Emma?`}, "
                         "{`role`: `assistant`, "
                         "`content`: `Austen`}]}, {`q`: `Where is Bergen?`, `a`: `Norway`}]}"},
        {"tools.jsonl",
         "[{`role`: `user`, `content`: `Who wrote Emma?`}, {`role`: `assistant`, `content`: "
         "`Austen`}]\n"
         "{`messages`: [{`role`: `User`, `content`: `Where is\xC2\xA0"
         "Bergen?`}, {`role`: `user`, `content`: "
         "[{`type`: `tool_result`, `content`: `A town`}]}, {`role`: `assistant`, `content`: "
         "`Norway`},"
         " {`role`: `user`, `content`: null}, {`role`: `assistant`, `content`: `Peru`}]}"},
        {"alpaca.json", "[{`instruction`: `Who wrote Emma?`, `input`: ``, `output`: `Austen`},"
                        " {`instruction`: `Where is Bergen?`, `output`: `Norway`}]"},
        {"table.csv",
         "\xEF\xBB\xBFSupport log\r\nUser;Question;Answer\r\nann;Who wrote Emma?;Austen\r\n"
         ";;\r\nbob;Where is Bergen?;Norway\r\n"},
        {"rows.csv", "session_id,role,content\n1,user,Who wrote Emma?\n2,user,Where is Bergen?\n"
                     "1,assistant,Austen\n2,assistant,Norway\n"},
        {"tabs.txt", "Who wrote Emma?\tAusten\nWhere is Bergen?\tNorway\n"},
        {"transcript.txt",
         "Q: Who wrote Emma?\nA: Austen\n\nUser: Where is Bergen?\nBot:\nNorway\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(LOGS); i++)
        assert_text(contents_of(state, LOGS[i][0], LOGS[i][1]), BOTH);
    assert_text(
        contents_of(state, "lines.txt", "Tell me, who wrote `Emma`?\r\n\r\n Where is Bergen? "),
        "1 Where is Bergen? | 1 Tell me, who wrote \"Emma\"?");
    assert_text(contents_of(state, "counted.csv",
                            "question,count\nWho wrote Emma?,2\nWhere is Bergen?,40\n"),
                "40 Where is Bergen? | 2 Who wrote Emma?");
}

static void what_is_no_log_is_refused_with_its_place(void **state)
{
    static const char *const CASES[][3] = {
        {"empty.txt", "\n", "holds no question"},
        {"other.jsonl", "{\"level\": \"info\"}\n", "--columns"},
        {"torn.jsonl", "{\"q\": \"Who wrote Emma?\"}\n{\"q\": ", "line 2"},
        {"count.csv", "question,count\nWho wrote Emma?,1.200\n", "line 2: the count \"1.200\""},
        {"role.jsonl", "{\"messages\": [{\"role\": \"Ann\"}]}", "line 1: the role \"Ann\""},
        {"latin.txt", "O\xF9 est Bergen ?\n", "--encoding"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        ponder_error err = {0};
        assert_null(log_of_file(state, CASES[i][0], CASES[i][1], 10, &err));
        assert_int_equal(err.status, PONDER_ERROR_INPUT);
        assert_contains(err.message, CASES[i][2]);
    }
}

static void spellings_slips_and_paraphrases_make_one_group(void **state)
{
    g_autoptr(ponder_log) log = log_of(state, "4*How do I reset my password?\n"
                                              "2*how do i reset my password\n"
                                              "How do I reset my pasword?\n"
                                              "How do I reset my passwrod?\n"
                                              "How can I reset my password?\n"
                                              "3*Who wrote Emma?");
    assert_text(log_contents(log), "9 How do I reset my password? | 3 Who wrote Emma?");
    assert_int_equal(log->n_groups, 2);
    const char *const *spellings = ponder_log_get(log, 0)->spellings;
    assert_int_equal(g_strv_length((char **)spellings), 4);
    assert_string_equal(spellings[0], "how do i reset my password");
}

static void other_words_need_the_same_anchors_and_the_same_answer(void **state)
{
    static const struct {
        const char *line;
        size_t groups;
    } CASES[] = {
        {"How do I find the key of room 12 in Oslo now?\tAsk at the desk.", 1},
        {"How do I find the key of room 12 in Oslo now?\tIt is in the box.", 2},
        {"How do I find the key of room 12 in Oslo now?", 2},
        {"How do I find the door of room 12 in Oslo?\tAsk at the desk.", 2},
        {"How do I find the key of room 13 in Oslo now?\tAsk at the desk.", 2},
        {"How do I find the key of room 12 in Oslo Nord?\tAsk at the desk.", 2},
        {"How do I not find the key of room 12 in Oslo?\tAsk at the desk.", 2},
        {"How do I find the oldest key of room 12 in Oslo?\tAsk at the desk.", 2},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autofree char *lines = g_strconcat(
            "2*How do I find the key of room 12 in Oslo?\tAsk at the desk.\n", CASES[i].line, NULL);
        g_autoptr(ponder_log) log = log_of(state, lines);
        if (log->n_groups != CASES[i].groups)
            fail_msg("%s", CASES[i].line);
    }
}

static void a_name_or_a_real_word_is_never_a_slip(void **state)
{
    static const char *const PAIRS[][2] = {
        {"Who is Ann Johnson?", "Who is Ann Johnston?"},
        {"who is ann johnson", "who is ann johnston"},
        {"Who is the boss of Brain?", "Who is the boss of Brian?"},
        {"What is a desert?", "What is a dessert?"},
        {"What is a planet?", "What is a plant?"},
        {"What is a nitrate?", "What is a nitrite?"},
        {"Is there a thirteenth floor?", "Is there a thirteen floor?"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(PAIRS); i++) {
        g_autofree char *lines = g_strdup_printf("9*%s\n%s", PAIRS[i][0], PAIRS[i][1]);
        g_autoptr(ponder_log) log = log_of(state, lines);
        if (log->n_groups != 2)
            fail_msg("%s", lines);
    }
}

static void the_top_is_taken_after_merging_and_dropping(void **state)
{
    static const char LOG[] = "hello\nhello\nhello\nhello\nWhere is Bergen?\nWhere is Bergen?\n"
                              "Who is the author of Emma?\nWho was the author of Emma?\n"
                              "Tell me who is the author of Emma\nthanks\n";
    g_autoptr(ponder_log) log = log_of_file(state, "log.txt", LOG, 1, NULL);
    assert_text(log_contents(log), "3 Who is the author of Emma?");
    assert_int_equal(log->asked, 10);
    assert_int_equal(log->dropped->len, 1);
    assert_string_equal(g_array_index(log->dropped, struct dropped, 0).text, "hello");
}

static void a_canned_answer_does_not_outweigh_many_wordings(void **state)
{
    g_autoptr(GString) lines = g_string_new("20*Who wrote Emma?\tEliot");
    for (int i = 0; i < 300; i++)
        g_string_append_printf(lines, "\nWho wrote Emma?\tAusten (ticket %d)", i);
    g_autoptr(ponder_log) log = log_of(state, lines->str);
    const GArray *answers = ((struct question *)log->questions->pdata[0])->answers;
    uint32_t total = 0;
    for (size_t i = 0; i < answers->len; i++)
        total += g_array_index(answers, struct logged_answer, i).count;
    assert_int_equal(total, GROUP_MAX_ANSWERS);
    assert_int_equal(g_array_index(answers, struct logged_answer, 0).count, 2);
}

static void a_pasted_document_and_a_picture_are_dropped(void **state)
{
    g_autofree char *page = g_strnfill(5000, 'x');
    g_autofree char *text = g_strdup_printf(
        "{\"q\": \"Correct %s\"}\n{\"messages\": [{\"role\": \"user\", \"content\": [{\"text\": "
        "\"What breed is the dog?\"}, {\"type\": \"image_url\"}]}]}\n",
        page);
    g_autoptr(ponder_log) log = log_of_file(state, "log.jsonl", text, 10, NULL);
    assert_null(ponder_log_get(log, 0));
    assert_contains(g_array_index(log->dropped, struct dropped, 0).reason, "attachment");
    assert_string_equal(g_array_index(log->dropped, struct dropped, 1).reason, "too long");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(every_layout_gives_the_same_turns),
        scratch_test(what_is_no_log_is_refused_with_its_place),
        scratch_test(spellings_slips_and_paraphrases_make_one_group),
        scratch_test(other_words_need_the_same_anchors_and_the_same_answer),
        scratch_test(a_name_or_a_real_word_is_never_a_slip),
        scratch_test(the_top_is_taken_after_merging_and_dropping),
        scratch_test(a_canned_answer_does_not_outweigh_many_wordings),
        scratch_test(a_pasted_document_and_a_picture_are_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
