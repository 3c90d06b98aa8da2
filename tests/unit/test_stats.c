#include "support/test.h"

#include <math.h>

#include "base/random.h"
#include "jobs/overlap.h"
#include "jobs/stats.h"

#define assert_near(value, expected) assert_float_equal(value, expected, 1e-4)

static ponder_estimate rate(size_t right, size_t n)
{
    g_autofree double *scores = g_new0(double, n);
    for (size_t i = 0; i < right; i++)
        scores[i] = 1;
    return stats_mean(scores, n);
}

static struct paired paired(size_t wins, size_t losses, size_t n)
{
    g_autofree double *a = g_new0(double, n);
    g_autofree double *b = g_new0(double, n);
    for (size_t i = 0; i < wins + losses; i++)
        (i < wins ? b : a)[i] = 1;
    return stats_paired(a, b, n);
}

/* The expected values here and in the next test are SciPy's, from binomtest. */
static void right_and_wrong_get_wilsons_interval(void **state)
{
    (void)state;
    assert_near(rate(81, 263).low, 0.2553);
    assert_near(rate(81, 263).high, 0.3662);
    assert_true(rate(0, 20).low == 0);
    assert_near(rate(0, 20).high, 0.1611);
    assert_near(rate(20, 20).low, 0.8389);
    assert_true(rate(20, 20).high == 1);
}

static void right_and_wrong_get_mcnemars_exact_test(void **state)
{
    (void)state;
    assert_near(paired(9, 1, 50).p_value, 22.0 / 1024);
    assert_near(paired(1, 9, 500).p_value, 22.0 / 1024);
    assert_near(paired(60, 40, 200).p_value, 0.0569);
    assert_near(paired(1040, 960, 3000).p_value, 0.0773);
    assert_near(paired(1100, 1000, 3000).p_value, 0.0307);
    assert_near(paired(5, 5, 10).p_value, 1);
    assert_near(paired(0, 0, 10).p_value, 1);
    assert_near(paired(9, 1, 50).difference.value, 0.16);
    assert_near(paired(1, 9, 50).difference.value, -0.16);
}

static void the_test_of_fractions_matches_trying_every_sign(void **state)
{
    (void)state;
    enum { N = 10 };
    for (uint64_t seed = 0; seed < 20; seed++) {
        double a[N], b[N];
        for (size_t i = 0; i < N; i++) {
            a[i] = (double)(random_bits(seed, i) % 7) / 6;
            b[i] = (double)(random_bits(seed, N + i) % 6) / 5;
        }
        struct paired result = stats_paired(a, b, N);
        double as_extreme = 0;
        for (unsigned signs = 0; signs < 1 << N; signs++) {
            double sum = 0;
            for (size_t i = 0; i < N; i++)
                sum += signs >> i & 1 ? a[i] - b[i] : b[i] - a[i];
            as_extreme += fabs(sum) >= fabs(result.difference.value * N) - 1e-9;
        }
        assert_near(result.p_value, as_extreme / (1 << N));
    }
}

static void a_few_equal_scores_are_not_certainty(void **state)
{
    (void)state;
    assert_true(stats_mean((double[]){0.5, 0.5, 0.5}, 3).low < 0.3);
    assert_true(paired(0, 0, 5).difference.high > 0.3);
    assert_true(paired(3, 0, 3).difference.low < 0);
}

static void intervals_hold_the_truth_about_95_times_in_100(void **state)
{
    (void)state;
    enum { N = 60, TRIALS = 2000 };
    int mean_hits = 0;
    int difference_hits = 0;
    for (uint64_t seed = 0; seed < TRIALS; seed++) {
        double a[N], b[N];
        for (size_t i = 0; i < N; i++) {
            double draw = random_uniform(seed, i);
            a[i] = draw < 0.4 ? 0 : draw < 0.6 ? 0.5 : 1;
            b[i] = random_uniform(seed, N + i) < 0.3 ? 1 : a[i];
        }
        ponder_estimate mean = stats_mean(a, N);
        ponder_estimate gain = stats_paired(a, b, N).difference;
        mean_hits += mean.low <= 0.5 && 0.5 <= mean.high;
        difference_hits += gain.low <= 0.15 && 0.15 <= gain.high;
    }
    assert_in_range(mean_hits, 0.935 * TRIALS, 0.975 * TRIALS);
    assert_in_range(difference_hits, 0.935 * TRIALS, 0.975 * TRIALS);
}

static void answers_score_as_in_hotpotqa(void **state)
{
    (void)state;
    static const struct {
        const char *gold, *prediction;
        bool exact;
        double f1;
    } cases[] = {
        {"The Beatles", "beatles.", true, 1},
        {"U.S. Army", "the US  army", true, 1},
        {"Jean-Paul", "Jean Paul", false, 0},
        {"1990–1995", "1990-1995", false, 0}, /* only ASCII punctuation goes */
        {"October 5, 1987", "1987", false, 0.5},
        {"New York New York", "New York", false, 2.0 / 3},
        {"yes", "Yes, it is", false, 0},
        {"no way", "no", false, 0},
        {"yes", "Yes!", true, 1},
        {"The The", "a", true, 0}, /* equal once empty, but with no word in common */
        {"theatre and", "atre d", false, 0},
        {"“the” end", "“ ” end", true, 1},
        {"ÉCOLE\u00a0Москва", "école москва", true, 1},
        {"Beijing", "Beijing (北京)", false, 2.0 / 3},
        {"光荣和ω-force", "光荣和ω-force。", true, 1},
        {"《战国无双3》", "战国无双３", true, 1},
        {"村雨城", "谜之村雨城", false, 0.75},
        {"1987年", "1978年", false, 0.5},
        {"维生素A", "维生素", false, 6.0 / 7},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct overlap score = overlap_score(cases[i].gold, cases[i].prediction);
        if (score.exact != cases[i].exact || fabs(score.f1 - cases[i].f1) > 1e-9)
            fail_msg("%s, %s: EM %d, F1 %g", cases[i].gold, cases[i].prediction, score.exact,
                     score.f1);
    }
}

static void a_passage_holds_an_answer_only_as_whole_words(void **state)
{
    (void)state;
    assert_true(overlap_contains("It opens at Nine, daily.", "nine"));
    assert_true(overlap_contains("食堂在二楼。", "二楼"));
    assert_false(overlap_contains("It seats ninety.", "nine"));
    assert_false(overlap_contains("", "the"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(right_and_wrong_get_wilsons_interval),
        cmocka_unit_test(right_and_wrong_get_mcnemars_exact_test),
        cmocka_unit_test(the_test_of_fractions_matches_trying_every_sign),
        cmocka_unit_test(a_few_equal_scores_are_not_certainty),
        cmocka_unit_test(intervals_hold_the_truth_about_95_times_in_100),
        cmocka_unit_test(answers_score_as_in_hotpotqa),
        cmocka_unit_test(a_passage_holds_an_answer_only_as_whole_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
