#include "solve/review.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

/* Solutions with a false step were right a third as often as the verifier thought. */
#define FALSE_STEP_LOG_ODDS (-1.5)

/* A model is far surer of its verdicts than it should be. */
#define OPINION_WEIGHT 0.5
#define SUREST_OPINION 0.98

#define QUOTE_BYTES 300

static struct scored_line line_at(const struct review *review, size_t i)
{
    return g_array_index(review->lines, struct scored_line, i);
}

/* The lines that were kept were not written again, so their scores are the parent's. */
static void score_lines(struct review *review, const struct reply *reply,
                        const struct review *parent, const ponder_verifier *verifier)
{
    size_t kept = strlen(reply->parts[0].text);
    size_t whole = kept;
    while (whole > 0 && review->text[whole - 1] != '\n')
        whole--;
    for (size_t i = 0; parent && i < parent->lines->len && line_at(parent, i).end <= whole; i++)
        g_array_append_vals(review->lines, (struct scored_line[]){line_at(parent, i)}, 1);
    for (size_t i = 0; i < reply->n_lines; i++) {
        struct scored_line line = {kept + reply->lines[i].end,
                                   verifier_score(verifier, reply->lines[i].state)};
        g_array_append_val(review->lines, line);
    }
    for (size_t i = 0; i < review->lines->len; i++)
        review->log_odds += line_at(review, i).log_odds / review->lines->len;
}

static char *quote(const char *text, size_t start, size_t end)
{
    g_autofree char *part = g_strndup(text + start, end - start);
    return text_one_line(part, QUOTE_BYTES);
}

/* A rewrite goes on from the first false step, with its result put right. */
static void find_false_steps(struct review *review)
{
    ponder_false_steps *steps = ponder_false_steps_find(review->text, NULL);
    review->has_false_step = steps && steps->count > 0;
    if (review->has_false_step) {
        GString *critique = g_string_new(NULL);
        for (size_t i = 0; i < steps->count; i++) {
            g_autofree char *step = quote(review->text, steps->items[i].start, steps->items[i].end);
            g_string_append_printf(critique, "%s\"%s\" is false: it comes to %s.", i ? "\n" : "",
                                   step, steps->items[i].value);
        }
        review->critique = g_string_free(critique, FALSE);
        review->sound_start = g_strdup_printf("%.*s%s", (int)steps->items[0].result_start,
                                              review->text, steps->items[0].value);
        review->log_odds += FALSE_STEP_LOG_ODDS;
    }
    ponder_false_steps_free(steps);
}

/* Doubting the first line would be a fresh start, and the last only states the answer. */
static void find_doubtful_step(struct review *review)
{
    if (review->lines->len < 3)
        return;
    size_t worst = 1;
    for (size_t i = 2; i + 1 < review->lines->len; i++)
        if (line_at(review, i).log_odds < line_at(review, worst).log_odds)
            worst = i;
    size_t start = line_at(review, worst - 1).end;
    g_autofree char *step = quote(review->text, start, line_at(review, worst).end);
    review->critique = g_strdup_printf("Step %zu is the most doubtful: \"%s\"", worst + 1, step);
    review->sound_start = g_strndup(review->text, start);
}

struct review review_new(const struct reply *reply, const struct review *parent,
                         const ponder_verifier *verifier)
{
    struct review review = {.text = g_strdup(reply->text),
                            .lines = g_array_new(FALSE, FALSE, sizeof(struct scored_line))};
    if (verifier)
        score_lines(&review, reply, parent, verifier);
    find_false_steps(&review);
    if (!review.has_false_step)
        find_doubtful_step(&review);
    return review;
}

void review_add_opinion(struct review *review, double probability)
{
    double p = CLAMP(probability, 1 - SUREST_OPINION, SUREST_OPINION);
    review->log_odds += OPINION_WEIGHT * log(p / (1 - p));
}

double review_chance(const struct review *review)
{
    return 1 / (1 + exp(-review->log_odds));
}

void review_clear(struct review *review)
{
    g_clear_pointer(&review->lines, g_array_unref);
    g_free(review->text);
    g_free(review->critique);
    g_free(review->sound_start);
}
