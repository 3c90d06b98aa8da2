#include <string.h>

#include "base/random.h"
#include "base/records.h"
#include "math/answer.h"
#include "support/test.h"

enum { GOLD, PREDICTION, EQUAL };

/* Calls `visit` on every case, and fails with a list of those for which it returns false. */
static void each_case(bool (*visit)(const char *gold, const char *prediction, bool equal))
{
    static const char *const files[] = {TESTS_DIR "/data/answers.jsonl",
                                        TESTS_DIR "/data/answers_more.jsonl",
                                        TESTS_DIR "/data/answers_styles.jsonl"};
    static const char *const columns[] = {"gold", "prediction", "equal", NULL};
    const struct records_options options = {.columns = columns};
    g_autoptr(GString) misses = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        ponder_error err;
        g_autoptr(records) reader = records_open(files[i], &options, &err);
        assert_ok(reader, &err);
        int count = 0;
        for (; records_next(reader); count++) {
            const char *gold = records_text(reader, GOLD), *text = records_text(reader, PREDICTION);
            if (!visit(gold, text, json_is_true(records_value(reader, EQUAL))))
                g_string_append_printf(misses, "\n%s | %s", gold, text);
        }
        assert_ok(records_finish(reader, &err), &err);
        assert_true(count >= 64);
    }
    assert_string_equal(misses->str, "");
}

static bool is_graded_as_labelled(const char *gold, const char *prediction, bool equal)
{
    return answer_grade(gold, prediction) == equal;
}

static void every_case_is_graded_as_labelled(void **state)
{
    (void)state;
    each_case(is_graded_as_labelled);
}

static bool found_answer_grades_alike(const char *gold, const char *prediction, bool equal)
{
    bool stated;
    g_autofree char *found = answer_find(prediction, &stated);
    return !stated || answer_grade(gold, found) == equal;
}

static void a_stated_answer_grades_as_its_text_does(void **state)
{
    (void)state;
    each_case(found_answer_grades_alike);
}

static bool is_symmetric(const char *gold, const char *prediction, bool equal)
{
    (void)equal;
    g_autofree char *found = answer_find(prediction, NULL);
    return answer_same(gold, found) == answer_same(found, gold) &&
           (!found || answer_same(found, found));
}

static void sameness_is_reflexive_and_symmetric(void **state)
{
    (void)state;
    each_case(is_symmetric);
}

static void an_answer_is_found_as_written(void **state)
{
    (void)state;
    static const struct {
        const char *text, *answer;
        bool stated;
    } cases[] = {
        {"So $\\boxed{\\frac{1}{2}}$.", "\\frac{1}{2}", true},
        {"$\\boxed{1}$ and $\\boxed{2}$", "1, 2", true},
        {"The answer is **$1,200**, I think.", "$1,200", true},
        {"The answer is \\(\\left(1, 2\\right)\\).", "\\left(1, 2\\right)", true},
        {"9 * 2 = 18\n#### 18", "18", true},
        {"Ответ: 6,75 кг", "6.75 кг", true},
        {"She has 3 + 4 = 7 apples.", "7", false},
        {"It is 2¾ cups.", "2¾ cups", false},
        {"I cannot tell.", NULL, false},
        {"<think>\\boxed{4}", NULL, false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        bool stated;
        g_autofree char *found = answer_find(cases[i].text, &stated);
        assert_string_equal(found ? found : "(none)", cases[i].answer ? cases[i].answer : "(none)");
        assert_int_equal(stated, cases[i].stated);
    }
}

static void only_grading_allows_for_rounding(void **state)
{
    (void)state;
    assert_true(answer_grade("1/3", "0.333333"));
    assert_false(answer_same("1/3", "0.333333"));
    assert_true(answer_grade("7", "a + b = 7"));
    assert_false(answer_grade("a + b = 7", "7"));
    assert_false(answer_same("7", "a + b = 7"));
    assert_false(answer_same(NULL, NULL));
    assert_true(answer_same("007", "7"));
    assert_true(answer_same("-0", "0"));
    assert_false(answer_same("-7", "7"));
}

/* One random expression, in LaTeX and, with its operands turned round, in plain notation. */
static void write_expression(uint64_t seed, int depth, GString *latex, GString *plain)
{
    static const char *const leaves[][2] = {
        {"x", "x"},        {"n", "n"},   {"\\pi", "pi"},      {"\\sqrt{2}", "2^(1/2)"},
        {"0.25", "(1/4)"}, {"7", "7.0"}, {"1{,}000", "10^3"}, {"i", "sqrt(-1)"}};
    static const char *const forms[][2] = {
        {"\\left(A + B\\right)", "(B + A)"},
        {"(A - B)", "(-(B) + A)"},
        {"{A} \\cdot {B}", "((B) * (A))"},
        {"\\frac{A}{|B| + 1}", "((abs(B) + 1)^(-1) * (A))"},
        {"(A + B)^2", "((A)^2 + 2(A)(B) + (B)**2)"},
    };
    if (depth == 0) {
        const char *const *leaf = leaves[random_bits(seed, 0) % G_N_ELEMENTS(leaves)];
        g_string_append(latex, leaf[0]);
        g_string_append(plain, leaf[1]);
        return;
    }
    const char *const *form = forms[random_bits(seed, 0) % G_N_ELEMENTS(forms)];
    g_autoptr(GString) unused = g_string_new(NULL);
    for (int side = 0; side < 2; side++) {
        for (const char *c = form[side]; *c; c++) {
            if (*c == 'A' || *c == 'B')
                write_expression(random_bits(seed, *c), depth - 1, side ? unused : latex,
                                 side ? plain : unused);
            else
                g_string_append_c(side ? plain : latex, *c);
        }
    }
}

static void rewriting_keeps_a_value_and_a_nudge_changes_it(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 300; seed++) {
        g_autoptr(GString) latex = g_string_new(NULL);
        g_autoptr(GString) plain = g_string_new(NULL);
        write_expression(seed, 1 + (int)(seed % 3), latex, plain);
        if (!answer_same(latex->str, plain->str))
            fail_msg("%s is not %s", latex->str, plain->str);
        g_string_append(plain, " + 10^(-30)");
        if (answer_grade(latex->str, plain->str))
            fail_msg("%s is %s", latex->str, plain->str);
    }
}

static void a_number_is_itself_in_any_dress_and_never_its_neighbour(void **state)
{
    (void)state;
    static const char *const separators[] = {"", ",", " ", "{,}", ",\\!", "\\,", "\u202F"};
    static const char *const frames[] = {
        "#",
        "\\boxed{#}",
        "The answer is $#.",
        "So 3 of them cost **#** dollars.",
        "Ответ: # руб.",
        "答案是#。",
        "\\[ x = # \\]",
        "<think>7</think>It is \\(#\\).",
    };
    for (uint64_t seed = 0; seed < 1000; seed++) {
        int number = 1000000 + (int)(random_bits(seed, 0) % 900000000);
        const char *separator = separators[random_bits(seed, 1) % G_N_ELEMENTS(separators)];
        g_autofree char *written = g_strdup_printf("%d%s%03d%s%03d", number / 1000000, separator,
                                                   number / 1000 % 1000, separator, number % 1000);
        g_autoptr(GString) text = g_string_new(frames[random_bits(seed, 2) % G_N_ELEMENTS(frames)]);
        g_string_replace(text, "#", written, 1);
        for (int offset = -1; offset <= 1; offset++) {
            g_autofree char *gold = g_strdup_printf("%d", number + offset);
            if (answer_grade(gold, text->str) != (offset == 0))
                fail_msg("%s against %s", text->str, gold);
        }
    }
}

static char *nest(const char *open, const char *middle, const char *close, int count)
{
    GString *text = g_string_new("\\boxed{");
    for (int i = 0; i < count; i++)
        g_string_append(text, open);
    g_string_append(text, middle);
    for (int i = 0; i < count; i++)
        g_string_append(text, close);
    return g_string_free(g_string_append_c(text, '}'), FALSE);
}

static void input_past_a_limit_is_refused_by_name(void **state)
{
    (void)state;
    static const struct {
        const char *open, *middle, *close;
        int count;
        const char *reason;
    } cases[] = {
        {"(", "1", ")", 10000, "longer than 4096"},
        {"(", "1", ")", 1000, "too deeply nested"},
        {"-", "1", "", 2000, "too deeply nested"},
        {"9^{", "9", "}", 5, "too large"},
        {"(", "9", ")!", 4, "too large"},
        {"", "\\sum_{k=1}^{10^9} k", "", 0, "too large"},
        {" ", "1", "", 1 << 20, "longer than 1048576"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text =
            nest(cases[i].open, cases[i].middle, cases[i].close, cases[i].count);
        ponder_error err;
        assert_int_equal(ponder_check("1", text, &err), PONDER_UNDECIDED);
        assert_contains(err.message, cases[i].reason);
    }
    g_autofree char *modest = nest("(", "1", ")", 40);
    assert_int_equal(ponder_check("1", modest, NULL), PONDER_EQUAL);
}

static gpointer compare_roots(gpointer unused)
{
    (void)unused;
    bool right = true;
    for (int i = 0; i < 50; i++)
        right &= answer_same("\\sin(\\pi/4)", "1/\\sqrt2") && !answer_same("8 km", "8 kg");
    return right ? "right" : "wrong";
}

static void threads_compare_at_once(void **state)
{
    (void)state;
    GThread *threads[4];
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        threads[i] = g_thread_new("compare", compare_roots, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        assert_string_equal(g_thread_join(threads[i]), "right");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_compare_at_once),
        cmocka_unit_test(every_case_is_graded_as_labelled),
        cmocka_unit_test(a_stated_answer_grades_as_its_text_does),
        cmocka_unit_test(sameness_is_reflexive_and_symmetric),
        cmocka_unit_test(an_answer_is_found_as_written),
        cmocka_unit_test(only_grading_allows_for_rounding),
        cmocka_unit_test(rewriting_keeps_a_value_and_a_nudge_changes_it),
        cmocka_unit_test(a_number_is_itself_in_any_dress_and_never_its_neighbour),
        cmocka_unit_test(input_past_a_limit_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
