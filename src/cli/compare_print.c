/* The score of a comparison, as text and as JSON. */
#include "cli/compare.h"

static size_t n_judged(const ponder_comparison_score *score)
{
    return score->wins + score->ties + score->losses;
}

/* A rate of nothing is null, not 0. */
static void set_rate(json_t *result, const char *name, ponder_estimate rate, size_t n)
{
    json_object_set_new(result, name, n ? json_real(rate.value) : json_null());
    json_object_set_new(json_object_get(result, "intervals"), name,
                        json_pack("[ff]", rate.low, rate.high));
}

static json_t *side_json(const ponder_comparison_score *score, char *const names[2], size_t side)
{
    return json_pack("{so sI sI}", "name", json_from_text(names[side]), "unanswered",
                     (json_int_t)score->unanswered[side], "left_out",
                     (json_int_t)score->left_out[side]);
}

static void print_json(const ponder_comparison_score *score, char *const names[2],
                       const char *judge)
{
    size_t n = n_judged(score);
    g_autoptr(json_t) result = json_pack(
        "{ss so* sI sI sI sI sI sf s{} sI sI so so}", "labelled_by", judge ? "model" : "person",
        "judge", judge ? json_from_text(judge) : NULL, "count", (json_int_t)n, "pairs",
        (json_int_t)score->pairs, "wins", (json_int_t)score->wins, "ties", (json_int_t)score->ties,
        "losses", (json_int_t)score->losses, "p_value", score->p_value, "intervals", "identical",
        (json_int_t)score->identical, "with_reference", (json_int_t)score->with_reference, "a",
        side_json(score, names, 0), "b", side_json(score, names, 1));
    set_rate(result, "win", score->win, n);
    set_rate(result, "tie", score->tie, n);
    set_rate(result, "loss", score->loss, n);
    set_rate(result, "win_or_tie", score->win_or_tie, n);
    set_rate(result, "lead", score->lead, n);
    set_rate(result, "first_preferred", score->first_preferred, score->preferences);
    if (judge)
        json_object_update_new(result,
                               json_pack("{sI sI so}", "seen_twice", (json_int_t)score->seen_twice,
                                         "consistent", (json_int_t)score->consistent, "usage",
                                         json_from_usage(&score->usage)));
    cli_print_json(result);
}

static void print_rate(const char *name, size_t count, ponder_estimate rate)
{
    cli_print("%-15s %6zu  %5.1f%%  %5.1f to %.1f%%\n", name, count, 100 * rate.value,
              100 * rate.low, 100 * rate.high);
}

static void print_rates(const ponder_comparison_score *score)
{
    cli_print("\n%-15s %6s  %6s  %s\n", "", "pairs", "share", " 95% interval");
    print_rate("A wins", score->wins, score->win);
    print_rate("tie", score->ties, score->tie);
    print_rate("A loses", score->losses, score->loss);
    print_rate("A wins or ties", score->wins + score->ties, score->win_or_tie);
    const char *reading = score->p_value >= 0.05        ? "Neither is shown to be better"
                          : score->wins > score->losses ? "A is better"
                                                        : "B is better";
    cli_print("\n%s: wins less losses are %+.1f points (%+.1f to %+.1f), p = %.2g.\n", reading,
              100 * score->lead.value, 100 * score->lead.low, 100 * score->lead.high,
              score->p_value);
}

static void print_details(const ponder_comparison_score *score, const char *judge)
{
    if (score->identical)
        cli_print("Ties with the same answer twice: %zu.\n", score->identical);
    if (score->unanswered[0] + score->unanswered[1])
        cli_print("Questions with no answer: %zu in A, %zu in B.\n", score->unanswered[0],
                  score->unanswered[1]);
    if (score->left_out[0] + score->left_out[1])
        cli_print("Rows left out: %zu of A, %zu of B.\n", score->left_out[0], score->left_out[1]);
    if (score->with_reference)
        cli_print("Pairs shown with a reference answer: %zu.\n", score->with_reference);
    if (score->preferences)
        cli_print(
            "Position: the answer on top was preferred %.0f%% of the time (%.0f to %.0f%%).\n",
            100 * score->first_preferred.value, 100 * score->first_preferred.low,
            100 * score->first_preferred.high);
    if (judge && score->seen_twice)
        cli_print("Both orders gave the same verdict on %zu of %zu pairs.\n"
                  "Tokens read: %" G_GUINT64_FORMAT " (%" G_GUINT64_FORMAT " cached).\n",
                  score->consistent, score->seen_twice, score->usage.prompt_tokens,
                  score->usage.cached_tokens);
}

void compare_print(const struct cli *cli, const ponder_comparison_score *score,
                   char *const names[2], const char *judge)
{
    if (cli->json) {
        print_json(score, names, judge);
        return;
    }
    cli_print("A: %s\nB: %s\n%zu of %zu pairs, %s%s\n", names[0], names[1], n_judged(score),
              score->pairs, judge ? "model-labelled by " : "judged blind by a person",
              judge ? judge : "");
    if (n_judged(score) == 0)
        return;
    print_rates(score);
    print_details(score, judge);
}
