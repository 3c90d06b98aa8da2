/* The rules by which questions are one, answers agree and questions are dropped. */
#include <string.h>

#include "base/random.h"
#include "base/sheet.h"
#include "curate/claim.h"
#include "curate/gist.h"
#include "support/test.h"

static int open_lexicon(void **state)
{
    *state = lexicon_new();
    return 0;
}

static int close_lexicon(void **state)
{
    lexicon_free(*state);
    return 0;
}

static char *gist_of(void **state, const char *text)
{
    g_auto(words) read = {0};
    lexicon_words(*state, text, &read);
    return gist_new(*state, NULL, &read);
}

static void check_gists(void **state, const char *const (*pairs)[2], size_t count, bool are_equal)
{
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++) {
        g_autofree char *a = gist_of(state, pairs[i][0]), *b = gist_of(state, pairs[i][1]);
        if ((strcmp(a, b) == 0) != are_equal) {
            print_error("%s: \"%s\"; %s: \"%s\"\n", pairs[i][0], a, pairs[i][1], b);
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}

static void spelling_does_not_change_a_key(void **state)
{
    static const char *const KEYS[][2] = {
        {"What's  the CAPITAL of France?!", "what is the capital of france"},
        {"Ｗｈｙ can’t I log-in…", "why can not i log in"},
        {"i dont know, it doesn't", "i do not know it does not"},
        {"請問 臺灣 在哪裡？", "请问台湾在哪里"},
        {"Is C++ or C# in .NET 4.8?", "is c + + or c # in . net 4.8"},
        {"5! - 3,000, 100 Mb", "5 ! - 3,000 100 Mb"},
        {"cafe\xCC\x81 x²", "café x ²"},
    };
    g_auto(words) read = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(KEYS); i++) {
        lexicon_words(*state, KEYS[i][0], &read);
        assert_string_equal(read.key->str, KEYS[i][1]);
    }
}

static void paraphrases_have_one_gist(void **state)
{
    static const char *const PAIRS[][2] = {
        {"What is the capital of France?", "Could you please tell me France's capital city?"},
        {"What is the capital of France?", "Which city is the capital of France?"},
        {"How tall is Mount Everest?", "What's the height of Mount Everest?"},
        {"Who wrote Hamlet?", "Who is the author of Hamlet?"},
        {"Who wrote Hamlet?", "Do you know who wrote Hamlet?"},
        {"How do I reset my password?", "how to reset a password"},
        {"How do I delete my account?", "How can I remove my account?"},
        {"When was Ada Lovelace born?", "What is Ada Lovelace's date of birth?"},
        {"How many people live in Oslo?", "What is the population of Oslo?"},
        {"What does serene mean?", "What is the meaning of serene?"},
        {"Who is Tom's father's wife?", "Who is the wife of the father of Tom?"},
        {"法国的首都是哪里？", "请问法国首都是哪个城市"},
        {"怎么重置密码", "密码如何重置？"},
        {"企鹅会飞吗", "企鹅会不会飞"},
        {"鸣人的爸爸是谁", "谁是鸣人的父亲"},
        {"贮蓄的意思", "贮蓄是什么意思啊"},
    };
    check_gists(state, PAIRS, G_N_ELEMENTS(PAIRS), true);
}

static void different_questions_never_have_one_gist(void **state)
{
    static const char *const PAIRS[][2] = {
        {"what is the capital of austria", "what is the capital of australia"},
        {"Who is Tom Williams?", "Who is Tom William?"},
        {"Who founded The Who?", "Who founded The The?"},
        {"What is vitamin A good for?", "What is vitamin good for?"},
        {"what is plan a", "what is plan"},
        {"Who won in 2018?", "Who won in 2019?"},
        {"Who was the first king?", "Who was the second king?"},
        {"What is 1.5 + 2?", "What is 15 + 2?"},
        {"What is 3 - 2?", "What is 3 + 2?"},
        {"What is -3 squared?", "What is 3 squared?"},
        {"What is (2+3)*4?", "What is 2+3*4?"},
        {"What is 5!", "What is 5"},
        {"Is it open on Monday?", "Is it open on Tuesday?"},
        {"Is the pool open in May?", "Is the pool open in March?"},
        {"Why is the sky blue?", "Why isn't the sky blue?"},
        {"Can I pay with a card?", "Can I pay without a card?"},
        {"Who is the king of Spain?", "Who was the king of Spain?"},
        {"Where was Ada born?", "When was Ada born?"},
        {"How far is Paris from Rome?", "How far is Rome from Paris?"},
        {"flights to Oslo", "flights from Oslo"},
        {"Who beat Spain?", "Who did Spain beat?"},
        {"What eats frogs?", "What do frogs eat?"},
        {"What is in tea?", "What is tea?"},
        {"What does a baker do?", "What is a baker?"},
        {"What is my name?", "What is your name?"},
        {"Is a tomato a fruit?", "What is a tomato fruit?"},
        {"Who is Tom's father's wife?", "Who is Tom's wife's father?"},
        {"How do I enable cookies?", "How do I disable cookies?"},
        {"What is C++?", "What is C?"},
        {"What does buy mean?", "What does purchase mean?"},
        {"山东的省会是哪里", "山西的省会是哪里"},
        {"张三是谁", "张山是谁"},
        {"孕妇能喝茶吗", "孕妇不能喝茶吗"},
        {"三月有几天", "四月有几天"},
        {"鸣人的爸爸是谁", "鸣人是谁的爸爸"},
        {"谁打败了曹操", "曹操打败了谁"},
        {"be什么意思", "an是什么意思"},
        {"🤓什么意思", "🌿什么意思"},
    };
    check_gists(state, PAIRS, G_N_ELEMENTS(PAIRS), false);
}

static void unfit_questions_get_their_reason(void **state)
{
    static const char *const CASES[][2] = {
        {"Thanks a lot!", "not a question"},
        {"???", "not a question"},
        {"你好，在吗", "not a question"},
        {"How old is he?", "refers"},
        {"How do I fix it?", "refers"},
        {"What about Spain?", "refers"},
        {"这个多少钱", "refers"},
        {"capital France what of the", "ungrammatical"},
        {"asdfgh jkl", "ungrammatical"},
        {"啦啦啦啦啦", "ungrammatical"},
        {"What is", "does not say"},
        {"refund", "does not say"},
        {"Will it rain tomorrow in Oslo?", "changes"},
        {"北京天气", "changes"},
        {"Where is the parcel for ann@example.org?", "personal"},
        {"Why do cats lick their fur?", NULL},
        {"How long does it take to boil an egg?", NULL},
        {"Who wrote Yesterday?", NULL},
        {"What is IT?", NULL},
        {"Who are you?", NULL},
        {"2+2", NULL},
        {"吉他怎么调音", NULL},
        {"Сколько ног у паука?", NULL},
    };
    g_auto(words) read = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        lexicon_words(*state, CASES[i][0], &read);
        const char *fault = gist_fault(*state, CASES[i][0], &read);
        if (CASES[i][1] ? !fault || !strstr(fault, CASES[i][1]) : fault != NULL)
            fail_msg("%s: %s", CASES[i][0], fault ? fault : "no fault");
    }
}

static enum agreement compare(void **state, const char *const texts[3], bool swapped)
{
    g_autofree char *gist = gist_of(state, texts[0]);
    g_auto(context) question = context_new(*state, texts[0], gist);
    g_autoptr(claim) a = claim_new(&question, texts[1 + swapped]);
    g_autoptr(claim) b = claim_new(&question, texts[2 - swapped]);
    return claims_compare(&question, a, b);
}

static void check_claims(void **state, const char *const (*cases)[3], size_t count,
                         enum agreement expected)
{
    size_t wrong = 0;
    for (size_t i = 0; i < count; i++) {
        if (compare(state, cases[i], false) != expected ||
            compare(state, cases[i], true) != expected) {
            print_error("%s / %s\n", cases[i][1], cases[i][2]);
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}

static void one_claim_agrees_in_any_wording(void **state)
{
    static const char *const CASES[][3] = {
        {"What is the capital of France?", "Paris", "Sure! The capital of France is **Paris**."},
        {"What is the capital of France?", "It's Paris, which lies on the Seine.",
         "Paris, not Lyon."},
        {"Who wrote Hamlet?", "Shakespeare", "Hamlet was written by William Shakespeare."},
        {"How many legs has a spider?", "Eight.", "A spider has 8 legs."},
        {"How tall is Everest?", "8,849 metres", "Everest is about 8849 meters tall."},
        {"When did the war end?", "1945", "It ended on 2 September 1945."},
        {"What is 1 times 2?", "2", "1 times 2 is 2."},
        {"Is 7 a prime?", "Yes, 7 is a prime.", "Yes. Only 1 divides it."},
        {"Is Pluto a planet?", "No.", "Pluto is not a planet."},
        {"Do you ship to Oslo?", "Yes", "We ship to Oslo every week."},
        {"Which is larger, Mars or Venus?", "Venus", "Venus is larger than Mars."},
        {"What is the currency of Poland?", "Złoty", "The zloty."},
        {"What is the symbol of iodine?", "I", "I."},
        {"中国的首都是哪里", "北京", "中国的首都是北京市。"},
        {"蜘蛛有几条腿", "八条", "蜘蛛有8条腿"},
        {"企鹅会飞吗", "不会", "企鹅不会飞，但是会游泳。"},
    };
    check_claims(state, CASES, G_N_ELEMENTS(CASES), CLAIMS_AGREE);
}

static void near_misses_differ(void **state)
{
    static const char *const CASES[][3] = {
        {"What is the capital of France?", "The capital of France is Paris.",
         "The capital of France is Lyon."},
        {"What is the capital of Australia?", "Sydney", "Canberra, not Sydney."},
        {"Who wrote Middlemarch?", "George Eliot", "Thomas Eliot"},
        {"Where is Charleston?", "Virginia", "West Virginia"},
        {"What are the flag's colours?", "Red, white and blue", "Red, white and green"},
        {"How far is it to Oslo?", "5 km", "5 miles"},
        {"How many people live in Oslo?", "5", "5 million"},
        {"How cold is the lake?", "4 degrees", "-4 degrees"},
        {"What share is water?", "3/4", "4/3"},
        {"What is the slope?", "x + 1", "x - 1"},
        {"When is the fair?", "5 June", "5 July"},
        {"Can I get a refund?", "Yes. You have 30 days.", "Yes. You have 14 days."},
        {"Can you tell me the capital of Peru?", "Yes, Lima.", "Yes, Quito."},
        {"Which bus goes to the zoo?", "No. 5", "No. 7"},
        {"Is there a manager?", "Yes, ask Ann.", "Yes, ask Bob."},
        {"Is the fee legal?", "The fee is legal.", "The fee is illegal."},
        {"Is Pluto a planet?", "Pluto is a planet.", "Pluto is not a planet."},
        {"Which is larger, Mars or Venus?", "Venus is larger than Mars.",
         "Mars is larger than Venus."},
        {"Which comes first, 2019 or 2020?", "2019", "2020"},
        {"How do I change my card?", "Open Settings. Then click Billing.",
         "Open Settings. Then click Security."},
        {"What is the melting point's rule?", "It rises with pressure.",
         "It does not rise with pressure."},
        {"What language is it written in?", "C", "C++"},
        {"中国的首都是哪里", "中国的首都是北京", "中国的首都是南京"},
        {"2023年9月1日是星期几", "2023年9月1日是星期二", "2023年9月1日是星期一"},
        {"史记是谁写的", "司马迁", "史记是司马光写的"},
        {"川剧变脸是机密吗", "川剧变脸是机密", "川剧变脸不是机密"},
    };
    check_claims(state, CASES, G_N_ELEMENTS(CASES), CLAIMS_DIFFER);
}

static void a_refusal_is_no_answer(void **state)
{
    g_auto(context) question = context_new(*state, "Do you ship to Oslo?", " whether |");
    static const char *const REFUSALS[] = {"I don't know.", "Sorry, I didn't quite get that.",
                                           "抱歉，我无法回答。", " ", NULL};
    for (const char *const *text = REFUSALS; *text; text++) {
        g_autoptr(claim) refusal = claim_new(&question, *text);
        assert_true(claim_abstains(refusal));
    }
    g_autoptr(claim) answer = claim_new(&question, "Sorry, we do not ship to Oslo.");
    assert_false(claim_abstains(answer));
}

static char *random_text(uint64_t seed)
{
    static const char *const PIECES[] = {
        "the ", "'s",   "n't", " ",    "\n",   "1",    "2.5",  "-",
        "$",    "(",    ".",   ",",    "不",   "是",   "吗",   "三",
        "會",   "Who ", "or ", "Mb",   "two ", "mean", "é",    "🤓",
        "\"",   "=",    "'",   "May ", "1. ",  "not ", "why ", "\xE2\x80\x8B",
        "\t",   "Tom"};
    GString *text = g_string_new(NULL);
    for (uint64_t i = random_bits(seed, 0) % 12; i > 0; i--)
        g_string_append(text, PIECES[random_bits(seed, i) % G_N_ELEMENTS(PIECES)]);
    return g_string_free(text, FALSE);
}

static void any_text_agrees_with_itself_and_order_never_matters(void **state)
{
    for (uint64_t seed = 0; seed < 9000; seed += 3) {
        g_autofree char *q = random_text(seed), *a = random_text(seed + 1),
                        *b = random_text(seed + 2);
        g_auto(words) read = {0};
        lexicon_words(*state, q, &read);
        gist_fault(*state, q, &read);
        assert_int_equal(compare(state, (const char *[]){q, a, b}, false),
                         compare(state, (const char *[]){q, a, b}, true));
        if (compare(state, (const char *[]){q, a, a}, false) != CLAIMS_AGREE)
            fail_msg("\"%s\" to \"%s\"", a, q);
    }
}

static void a_cell_stays_text_and_comes_back_whole(void **state)
{
    (void)state;
    static const char *const CELLS[][2] = {
        {"=1+1", "\"'=1+1\","}, {"@sum", "\"'@sum\","},   {"3/4", "\"'3/4\","},
        {"007", "\"'007\","},   {"May 5", "\"'May 5\","}, {"TRUE", "\"'TRUE\","},
        {"'=x", "\"''=x\","},   {"'tis", "\"'tis\","},    {"a \"b\"", "\"a \"\"b\"\"\","},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CELLS); i++) {
        g_autoptr(GString) sheet = g_string_new(NULL);
        sheet_add_text(sheet, CELLS[i][0]);
        assert_string_equal(sheet->str, CELLS[i][1]);
        g_string_replace(g_string_erase(g_string_truncate(sheet, sheet->len - 2), 0, 1), "\"\"",
                         "\"", 0);
        assert_string_equal(sheet_text_of(sheet->str), CELLS[i][0]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spelling_does_not_change_a_key),
        cmocka_unit_test(paraphrases_have_one_gist),
        cmocka_unit_test(different_questions_never_have_one_gist),
        cmocka_unit_test(unfit_questions_get_their_reason),
        cmocka_unit_test(one_claim_agrees_in_any_wording),
        cmocka_unit_test(near_misses_differ),
        cmocka_unit_test(a_refusal_is_no_answer),
        cmocka_unit_test(any_text_agrees_with_itself_and_order_never_matters),
        cmocka_unit_test(a_cell_stays_text_and_comes_back_whole),
    };
    return cmocka_run_group_tests(tests, open_lexicon, close_lexicon);
}
