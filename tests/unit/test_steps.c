#include <string.h>

#include "base/random.h"
#include "base/records.h"
#include "math/steps.h"
#include "support/test.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ponder_false_steps, ponder_false_steps_free)

/* Each false step as "step -> value", joined by "; ". */
static char *false_steps_of(const char *solution)
{
    ponder_error err;
    g_autoptr(ponder_false_steps) steps = ponder_false_steps_find(solution, &err);
    assert_ok(steps, &err);
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < steps->count; i++) {
        const ponder_false_step *step = &steps->items[i];
        g_string_append_printf(text, "%s%.*s -> %s", i ? "; " : "", (int)(step->end - step->start),
                               solution + step->start, step->value);
    }
    return g_string_free(text, FALSE);
}

static void false_steps_are_reported_with_their_right_values(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"She makes 9 eggs * $2 per egg = $17 a day.", "9 eggs * $2 per egg = $17 -> 18"},
        {"So 3 + 4 = 8 and 8 * 2 = 15.", "3 + 4 = 8 -> 7; 8 * 2 = 15 -> 16"},
        {"In 2 weeks he reads 12 x 14 = 148 pages.", "12 x 14 = 148 -> 168"},
        {"Step 2: 1,200 - 350 = 950", "1,200 - 350 = 950 -> 850"},
        {"- 16 - 3 - 4 = 8", "16 - 3 - 4 = 8 -> 9"},
        {"1. 5 * 6 = 35", "5 * 6 = 35 -> 30"},
        {"Total = 5 * 6 = **35**", "5 * 6 = **35 -> 30"},
        {"25% of 80 = 25", "25% of 80 = 25 -> 20"},
        {"3/4 of the 12 cakes = 8", "3/4 of the 12 cakes = 8 -> 9"},
        {"100% - 40% = 70%", "100% - 40% = 70% -> 60"},
        {"12 / 48 = 30%", "12 / 48 = 30% -> 25"},
        {"12 / 48 * 100 = 30%", "12 / 48 * 100 = 30% -> 25"},
        {"2 hours + 30 minutes = 140 minutes", "2 hours + 30 minutes = 140 minutes -> 150"},
        {"60 miles/hour * 3 hours = 120 miles", "60 miles/hour * 3 hours = 120 miles -> 180"},
        {"10 / 3 = 3.5", "10 / 3 = 3.5 -> 10/3"},
        {"0.2 * 3 = 0.7", "0.2 * 3 = 0.7 -> 0.6"},
        {"0.2 * 3 = 0.5", "0.2 * 3 = 0.5 -> 0.6"},
        {"3 - 5 = 2", "3 - 5 = 2 -> -2"},
        {"2 + 3 * 4 = 20", "2 + 3 * 4 = 20 -> 14"},
        {"(2 + 3) * 4 = 14", "(2 + 3) * 4 = 14 -> 20"},
        {"6 times 7 equals 44", "6 times 7 equals 44 -> 42"},
        {"\\(\\frac{1}{2} + \\frac{1}{3} = \\frac{2}{5}\\)",
         "\\frac{1}{2} + \\frac{1}{3} = \\frac{2}{5} -> 5/6"},
        {"\\[ 4 \\text{ bags} \\times 5 = 25 \\]", "4 \\text{ bags} \\times 5 = 25 -> 20"},
        {"x = 2^{10} = 1000", "2^{10} = 1000 -> 1024"},
        {"123456789 * 987654321 = 121932631112635260",
         "123456789 * 987654321 = 121932631112635260 -> 121932631112635269"},
        {"3 + 4 = 7 * 2 = 15", "7 * 2 = 15 -> 14"},
        {"32 / 2 = $17 million", "32 / 2 = $17 million -> 16"},
        {"Всего 2,5 · 4 = 12 кг.", "2,5 · 4 = 12 кг -> 10"},
        {"Значит, 12 : 4 = 4.", "12 : 4 = 4 -> 3"},
        {"共有９×７＝６４个。", "９×７＝６４ -> 63"},
        {"<think>1 + 1 = 3</think>So 2 + 2 = 5.", "2 + 2 = 5 -> 4"},
    };
    g_autoptr(GString) misses = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *found = false_steps_of(cases[i][0]);
        if (strcmp(found, cases[i][1]) != 0)
            g_string_append_printf(misses, "\n%s: %s", cases[i][0], found);
    }
    assert_string_equal(misses->str, "");
}

static void worked_steps_are_judged_as_labelled(void **state)
{
    (void)state;
    enum { TEXT, SOUND };
    static const char *const columns[] = {"text", "sound", NULL};
    ponder_error err;
    g_autoptr(records) reader = records_open(TESTS_DIR "/data/steps.jsonl",
                                             &(struct records_options){.columns = columns}, &err);
    assert_ok(reader, &err);
    g_autoptr(GString) misses = g_string_new(NULL);
    int count = 0;
    for (; records_next(reader); count++) {
        g_autofree char *found = false_steps_of(records_text(reader, TEXT));
        if ((*found == '\0') != json_is_true(records_value(reader, SOUND)))
            g_string_append_printf(misses, "\n%s", records_text(reader, TEXT));
    }
    assert_ok(records_finish(reader, &err), &err);
    assert_true(count >= 100);
    assert_string_equal(misses->str, "");
}

static void sound_steps_are_left_alone(void **state)
{
    (void)state;
    static const char *const cases[] = {
        "9 eggs * $2 per egg = $18",
        "2000 / 75 = 26.666666666666668",
        "The sum of 3 days is -48 + 21 = -27",
        "0900 - 0130 = 0730 hours",
        "10 / 3 = 3.33",
        "2 / 3 = 0.67",
        "2 / 3 = 0.66",
        "10 / 3 = 4 buses",
        "10 / 3 ≈ 3.4",
        "100 / 3 = 33.33...",
        "17 / 5 = 3 remainder 2",
        "17 / 5 = 3 R 2",
        "7 + 8 = 3 (mod 12)",
        "$7 + 8 = 3 \\pmod{12}$",
        "1 hour = 60 minutes",
        "1/2 hour = 30 minutes",
        "3 * 20 minutes = 1 hour",
        "2 hours + 30 minutes = 150 minutes",
        "45 * 3 = 135 minutes = 2 hours 15 minutes",
        "90 + 45 = 2 hours 15 minutes",
        "4 * 25 cents = $1",
        "4 * 30 = 2 hours",
        "8 * 25 = $2.00",
        "2 dozen * 3 = 72",
        "20% * 50 = 10",
        "1/4 = 25%",
        "1/4 * 100 = 25%",
        "80 + 10% = 88",
        "5 / 20 * 100% = 25%",
        "2x + 3 = 11",
        "x + 3 + 4 = 10",
        "2m + 3 = 7",
        "3 + 4 = x",
        "2 * 3 = 2y",
        "x - 3 + 4 = 10",
        "the total - 5 + 2 = 7",
        "half of 8 + 2 = 6",
        "1/4 = 15 pupils",
        "6 / 1/2 = 12",
        "1 1/2 + 2 = 3 1/2",
        "3 + 4 = 7 * 2 = 14",
        "9:30 + 45 = 10:15",
        "$1 + 2 + \\dots + 9 + 10 = 55$",
        "1 + 2 + ... + 9 + 10 = 55",
        "$101_2 + 1_2 = 110_2$",
        "$5! = 5 \\times 4!$",
        "$\\sin 20^\\circ - \\sin 80^\\circ = 2 \\cos 50^\\circ \\sin (-30^\\circ)$",
        "Subtracting 4 gives $-11 = -15 + 4$.",
        "3 * 4 = 12 (2 more than before)",
        "3 * 4 = 12 - a dozen",
        "48 / 2 = <<48/2=24>>24 clips",
        "$2 million + $500,000 = $2.5 million",
        "5 boxes of 12 eggs + 3 = 63",
        "",
    };
    g_autoptr(GString) flagged = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *found = false_steps_of(cases[i]);
        if (*found)
            g_string_append_printf(flagged, "\n%s: %s", cases[i], found);
    }
    assert_string_equal(flagged->str, "");
}

static void a_random_sum_is_flagged_exactly_when_its_result_is_changed(void **state)
{
    (void)state;
    static const char *const labels[] = {"", " eggs", " red boxes", " pens per bag", " яблок"};
    for (uint64_t seed = 0; seed < 500; seed++) {
        long a = 2 + (long)(random_bits(seed, 0) % 900), b = 2 + (long)(random_bits(seed, 1) % 90),
             c = 2 + (long)(random_bits(seed, 2) % 90);
        long right = a * b + c, stated = right + (long)(random_bits(seed, 3) % 3);
        const char *label = labels[random_bits(seed, 4) % G_N_ELEMENTS(labels)];
        g_autofree char *text = g_strdup_printf(
            "On day 3 she has %ld%s * %ld + %ld%s = %ld in all.", a, label, b, c, label, stated);
        g_autoptr(ponder_false_steps) steps = ponder_false_steps_find(text, NULL);
        assert_int_equal(steps->count, stated != right);
        if (stated == right)
            continue;
        assert_int_equal(g_ascii_strtoll(steps->items[0].value, NULL, 10), right);
        assert_int_equal(g_ascii_strtoll(text + steps->items[0].start, NULL, 10), a);
        assert_int_equal(g_ascii_strtoll(text + steps->items[0].result_start, NULL, 10), stated);
    }
}

static void a_sum_is_worked_out_at_its_equals_sign(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"She makes 9 * $2 =", " 18"},
        {"First 3 + 4 = 7.\nThen 1,234,567 * 89 =", " 109876463"},
        {"He has 12 eggs - 20 eggs =", " -8"},
        {"That is 20% * 50 =", " 10"},
        {"It takes 1 hour + 2 hours =", " 3"},
        {"So 50 / 2 - 5 =", " 25 - 5 = 20"},
        {"Each gets 10000 / 3 =", " 3333.3333"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *result = steps_calculate(cases[i][0]);
        assert_non_null(result);
        assert_string_equal(result, cases[i][1]);
    }
}

static void a_sum_whose_result_depends_on_the_story_is_left_to_the_model(void **state)
{
    (void)state;
    static const char *const cases[] = {
        "",
        "=",
        "3 + 4",
        "3 + 4 = 7",
        "2 * x + 3 =",
        "So 12 =",
        "25 / 6 =",
        "5 / 0 =",
        "3/4 =",
        "80 + 10% =",
        "9^9^9^9 =",
        "3 + 4 <=",
        "3 + 4\n=",
        "50 cents + $2 =",
        "2 hours + 30 minutes =",
        "In binary, 10 + 11 =",
        "Working modulo 5, 3 * 4 =",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *result = steps_calculate(cases[i]);
        if (result)
            fail_msg("\"%s\" was given \"%s\"", cases[i], result);
    }
}

static void a_solution_past_the_limit_is_refused(void **state)
{
    (void)state;
    g_autofree char *text = g_strnfill(70000, 'a');
    ponder_error err;
    assert_null(ponder_false_steps_find(text, &err));
    assert_contains(err.message, "longer than 65536 bytes");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(false_steps_are_reported_with_their_right_values),
        cmocka_unit_test(sound_steps_are_left_alone),
        cmocka_unit_test(worked_steps_are_judged_as_labelled),
        cmocka_unit_test(a_random_sum_is_flagged_exactly_when_its_result_is_changed),
        cmocka_unit_test(a_sum_is_worked_out_at_its_equals_sign),
        cmocka_unit_test(a_sum_whose_result_depends_on_the_story_is_left_to_the_model),
        cmocka_unit_test(a_solution_past_the_limit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
