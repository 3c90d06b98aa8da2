/* A person as the judge.
 *
 * Their verdicts are dear, so the file that keeps them only grows and refuses no comparison. A
 * verdict names the better answer by its text, not by its file: it still holds when the files are
 * swapped, reordered or added to. Of several verdicts on one pair, the last counts. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/journal.h"
#include "curate/compare.h"

static const struct journal_format FORMAT = {"ponder-verdicts", 1, "a file of a person's verdicts",
                                             false};

static const char *const CHOICE_NAMES[] = {[PONDER_CHOOSE_FIRST] = "first",
                                           [PONDER_CHOOSE_SECOND] = "second",
                                           [PONDER_CHOOSE_TIE] = "tie",
                                           NULL};

/* A pair that needs a verdict. */
struct card {
    char *id;
    size_t pair;
    size_t on_top;        /* 0 if A's answer is shown first */
    ponder_choice choice; /* PONDER_CHOOSE_SKIP until it is judged */
};

struct sitting {
    const ponder_comparison *comparison;
    journal *file;
    GHashTable *saved; /* id -> the name of its last choice */
    GArray *cards;
};

static char *card_id(const char *question, const char *first, const char *second)
{
    g_autofree char *key = answer_question_key(question);
    g_autoptr(json_t) all = json_pack("[sss]", key, first, second);
    return job_digest(all);
}

static void card_clear(void *card)
{
    g_free(((struct card *)card)->id);
}

static int by_id(const void *a, const void *b)
{
    return strcmp(((const struct card *)a)->id, ((const struct card *)b)->id);
}

/* Hashes decide both which answer is on top and the order of the pairs. Neither then depends on
 * which file is A, and the pairs that are judged before a stop are a fair sample. */
static struct card card_new(const struct sitting *sitting, size_t index)
{
    const struct answer_pair *pair = comparison_pair(sitting->comparison, index);
    g_autofree char *a_on_top = card_id(pair->question, pair->answers[0], pair->answers[1]);
    g_autofree char *b_on_top = card_id(pair->question, pair->answers[1], pair->answers[0]);
    struct card card = {.pair = index, .choice = PONDER_CHOOSE_SKIP};
    card.on_top = strcmp(b_on_top, a_on_top) < 0;
    card.id = g_strdup(card.on_top ? b_on_top : a_on_top);
    const char *saved = g_hash_table_lookup(sitting->saved, card.id);
    for (ponder_choice choice = 0; saved && CHOICE_NAMES[choice]; choice++)
        if (strcmp(saved, CHOICE_NAMES[choice]) == 0)
            card.choice = choice;
    return card;
}

static bool take_saved(void *data, json_t *record, const char *line, ponder_error *err)
{
    (void)line;
    const char *question = json_get_string(record, "question");
    const char *first = json_get_string(record, "first");
    const char *second = json_get_string(record, "second");
    const char *better = json_get_string(record, "better");
    if (!question || !first || !second || !better || !g_strv_contains(CHOICE_NAMES, better))
        return error_set(err, PONDER_ERROR_INPUT, "this is not a verdict; mend or delete the line");
    /* It is filed under both orders, so that it does not depend on how they are chosen. */
    const char *mirrored = strcmp(better, "first") == 0    ? "second"
                           : strcmp(better, "second") == 0 ? "first"
                                                           : better;
    g_hash_table_insert(data, card_id(question, first, second), g_strdup(better));
    g_hash_table_insert(data, card_id(question, second, first), g_strdup(mirrored));
    return true;
}

static ponder_blind_pair blind(const struct sitting *sitting, const struct card *card)
{
    const struct answer_pair *pair = comparison_pair(sitting->comparison, card->pair);
    return (ponder_blind_pair){.question = pair->question,
                               .reference = pair->reference,
                               .first = pair->answers[card->on_top],
                               .second = pair->answers[!card->on_top],
                               .total = sitting->cards->len};
}

static bool save(const struct sitting *sitting, const ponder_blind_pair *shown,
                 ponder_choice choice, ponder_error *err)
{
    g_autoptr(json_t) record =
        json_pack("{ss ss* ss ss ss ss}", "question", shown->question, "reference",
                  shown->reference, "first", shown->first, "second", shown->second, "better",
                  CHOICE_NAMES[choice], "labelled_by", "person");
    return journal_append(sitting->file, record, err);
}

static bool hold_sitting(const struct sitting *sitting,
                         ponder_choice (*choose)(void *data, const ponder_blind_pair *pair),
                         void *data, ponder_error *err)
{
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    for (size_t i = 0; i < sitting->cards->len; i++)
        if (g_array_index(sitting->cards, struct card, i).choice == PONDER_CHOOSE_SKIP)
            g_ptr_array_add(open, &g_array_index(sitting->cards, struct card, i));

    size_t n_judged = sitting->cards->len - open->len;
    for (size_t at = 0; at < open->len;) {
        struct card *card = open->pdata[at];
        ponder_blind_pair shown = blind(sitting, card);
        shown.judged = n_judged;
        ponder_choice choice = choose(data, &shown);
        if (choice == PONDER_CHOOSE_STOP)
            break;
        if (choice <= PONDER_CHOOSE_TIE) {
            if (!save(sitting, &shown, choice, err))
                return false;
            n_judged += card->choice == PONDER_CHOOSE_SKIP;
            card->choice = choice;
        }
        if (choice != PONDER_CHOOSE_BACK)
            at++;
        else if (at > 0)
            at--;
    }
    return true;
}

static void score_sitting(const struct sitting *sitting, ponder_comparison_score *score)
{
    *score = sitting->comparison->known;
    g_autofree enum outcome *outcomes = g_new0(enum outcome, score->pairs);
    size_t n_judged = 0, n_first = 0;
    for (size_t i = 0; i < sitting->cards->len; i++) {
        const struct card *card = &g_array_index(sitting->cards, struct card, i);
        n_judged += card->choice != PONDER_CHOOSE_SKIP;
        if (card->choice == PONDER_CHOOSE_TIE) {
            outcomes[card->pair] = OUTCOME_TIE;
        } else if (card->choice != PONDER_CHOOSE_SKIP) {
            bool is_first = card->choice == PONDER_CHOOSE_FIRST;
            outcomes[card->pair] = is_first == (card->on_top == 0) ? OUTCOME_WIN : OUTCOME_LOSS;
            score->preferences++;
            n_first += is_first;
        }
    }
    /* Identical answers count in step with the pairs that are judged: all of them at once would
     * swell the ties of a sitting that stops early. */
    size_t n_cards = sitting->cards->len;
    size_t n_due =
        n_cards ? (score->identical * n_judged + n_cards / 2) / n_cards : score->identical;
    score->identical = n_due;
    for (size_t i = 0; n_due > 0; i++) {
        if (pair_is_identical(comparison_pair(sitting->comparison, i))) {
            outcomes[i] = OUTCOME_TIE;
            n_due--;
        }
    }
    comparison_score(score, outcomes, n_first);
}

bool ponder_compare_by_person(const ponder_comparison *comparison, const char *path,
                              ponder_choice (*choose)(void *data, const ponder_blind_pair *pair),
                              void *data, ponder_comparison_score *score, ponder_error *err)
{
    g_autoptr(journal) file = journal_open(path, &FORMAT, NULL, err);
    g_autoptr(GHashTable) saved = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (!file || !journal_read(file, take_saved, saved, err))
        return false;

    g_autoptr(GArray) cards = g_array_new(FALSE, FALSE, sizeof(struct card));
    g_array_set_clear_func(cards, card_clear);
    const struct sitting sitting = {comparison, file, saved, cards};
    for (size_t i = 0; i < comparison->pairs->len; i++) {
        if (pair_is_identical(comparison_pair(comparison, i)))
            continue;
        struct card card = card_new(&sitting, i);
        g_array_append_val(cards, card);
    }
    g_array_sort(cards, by_id);
    if (!hold_sitting(&sitting, choose, data, err))
        return false;
    score_sitting(&sitting, score);
    return true;
}
