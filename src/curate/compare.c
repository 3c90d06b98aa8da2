/* Pairing the rows of two files of answers, and counting the verdicts on them. */
#include "curate/compare.h"

#include "base/error.h"
#include "base/text.h"
#include "jobs/fields.h"
#include "jobs/settings.h"
#include "jobs/stats.h"

#define QUOTED_BYTES 80

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ponder_comparison, ponder_comparison_free)

/* One of the two files. */
typedef struct {
    const char *path;
    GPtrArray *rows;
    GPtrArray *keys;    /* of each row's question */
    GHashTable *by_key; /* key -> its first row */
    GHashTable *torn;   /* the keys whose rows differ in their answers */
    size_t n_failed;
} answer_side;

static void answer_side_clear(answer_side *side)
{
    g_clear_pointer(&side->by_key, g_hash_table_unref);
    g_clear_pointer(&side->torn, g_hash_table_unref);
    g_clear_pointer(&side->keys, g_ptr_array_unref);
    g_clear_pointer(&side->rows, g_ptr_array_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(answer_side, answer_side_clear)

static bool side_read(answer_side *side, const ponder_answer_file *file,
                      const ponder_comparison_options *options, ponder_error *err)
{
    side->path = file->path;
    enum rows_need needs = ROWS_NEED_ANSWER | (options->by_position ? 0 : ROWS_NEED_QUESTION);
    side->rows = answer_rows_read(file, needs, &side->n_failed, options->cancel, err);
    return side->rows != NULL;
}

static void side_index(answer_side *side)
{
    side->keys = g_ptr_array_new_with_free_func(g_free);
    side->by_key = g_hash_table_new(g_str_hash, g_str_equal);
    side->torn = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < side->rows->len; i++) {
        struct answer_row *row = side->rows->pdata[i];
        char *key = answer_question_key(row->question);
        g_ptr_array_add(side->keys, key);
        const struct answer_row *first = g_hash_table_lookup(side->by_key, key);
        if (!first)
            g_hash_table_insert(side->by_key, key, row);
        else if (g_strcmp0(first->answer, row->answer) != 0)
            g_hash_table_add(side->torn, key);
    }
}

static void pair_free(void *data)
{
    struct answer_pair *pair = data;
    g_free(pair->question);
    g_free(pair->reference);
    g_free(pair->answers[0]);
    g_free(pair->answers[1]);
    g_free(pair);
}

static char *join_references(const struct answer_row *a, const struct answer_row *b)
{
    g_autoptr(json_t) all = json_copy(a->references);
    json_array_extend(all, b->references);
    fields_add_texts(all, NULL, NULL); /* which keeps each once */
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(all); i++)
        g_string_append_printf(text, "%s%s", i ? " / " : "",
                               json_string_value(json_array_get(all, i)));
    return g_string_free(text, text->len == 0);
}

static void add_pair(ponder_comparison *comparison, const struct answer_row *a,
                     const struct answer_row *b, const ponder_comparison_options *options)
{
    struct answer_pair *pair = g_new(struct answer_pair, 1);
    *pair = (struct answer_pair){
        .question = g_strdup(a->question ? a->question : b->question),
        .reference = options->hide_reference ? NULL : join_references(a, b),
        .answers = {g_strdup(a->answer ? a->answer : NO_ANSWER_TEXT),
                    g_strdup(b->answer ? b->answer : NO_ANSWER_TEXT)},
    };
    g_ptr_array_add(comparison->pairs, pair);

    ponder_comparison_score *known = &comparison->known;
    known->pairs++;
    known->identical += pair_is_identical(pair);
    known->with_reference += pair->reference && !pair_is_identical(pair);
    known->unanswered[0] += !a->answer;
    known->unanswered[1] += !b->answer;
}

static bool pair_by_position(ponder_comparison *comparison, const answer_side *a,
                             const answer_side *b, const ponder_comparison_options *options,
                             ponder_error *err)
{
    if (a->rows->len != b->rows->len || a->n_failed + b->n_failed > 0)
        return error_set(err, PONDER_ERROR_INPUT,
                         "the rows cannot be paired in order: %s has %u answers and %s has %u%s",
                         a->path, a->rows->len, b->path, b->rows->len,
                         a->n_failed + b->n_failed > 0 ? ", with failed items between them" : "");
    for (size_t i = 0; i < a->rows->len; i++) {
        const struct answer_row *of_a = a->rows->pdata[i], *of_b = b->rows->pdata[i];
        if (!of_a->question && !of_b->question)
            return error_set(err, PONDER_ERROR_INPUT,
                             "neither %s, line %zu nor %s, line %zu has the question, which the "
                             "judge must see",
                             a->path, of_a->line, b->path, of_b->line);
        add_pair(comparison, of_a, of_b, options);
    }
    return true;
}

/* Why a row is in no pair. */
enum fate { PAIRED, ALONE, TORN, REPEATED, N_FATES };

static enum fate fate_of(const answer_side *side, size_t index, const answer_side *other)
{
    const char *key = side->keys->pdata[index];
    if (!g_hash_table_contains(other->by_key, key))
        return ALONE;
    if (g_hash_table_contains(side->torn, key) || g_hash_table_contains(other->torn, key))
        return TORN;
    return g_hash_table_lookup(side->by_key, key) == side->rows->pdata[index] ? PAIRED : REPEATED;
}

static void tell_left_out(const answer_side *side, const answer_side *other,
                          const ponder_comparison_options *options)
{
    static const char *const REASONS[N_FATES] = {
        [ALONE] = "whose question the other file lacks",
        [TORN] = "whose question has several different answers in one file",
        [REPEATED] = "that only repeated an earlier one",
    };
    size_t counts[N_FATES] = {0};
    const struct answer_row *firsts[N_FATES] = {0};
    for (size_t i = 0; i < side->rows->len; i++) {
        enum fate fate = fate_of(side, i, other);
        if (counts[fate]++ == 0)
            firsts[fate] = side->rows->pdata[i];
    }
    ponder_error note; /* for its one printable line */
    for (enum fate fate = ALONE; fate < N_FATES; fate++) {
        if (!firsts[fate])
            continue;
        g_autofree char *question = text_one_line(firsts[fate]->question, QUOTED_BYTES);
        error_set(&note, PONDER_OK, "%s: left out %zu row%s %s, such as \"%s\" (line %zu)",
                  side->path, counts[fate], counts[fate] == 1 ? "" : "s", REASONS[fate], question,
                  firsts[fate]->line);
        options->note(options->note_data, note.message);
    }
    if (side->n_failed > 0) {
        error_set(&note, PONDER_OK, "%s: left out %zu item%s that had failed", side->path,
                  side->n_failed, side->n_failed == 1 ? "" : "s");
        options->note(options->note_data, note.message);
    }
}

static bool pair_by_question(ponder_comparison *comparison, answer_side *a, answer_side *b,
                             const ponder_comparison_options *options, ponder_error *err)
{
    side_index(a);
    side_index(b);
    size_t n_shared = 0;
    for (size_t i = 0; i < a->rows->len; i++) {
        enum fate fate = fate_of(a, i, b);
        n_shared += fate != ALONE;
        if (fate == PAIRED)
            add_pair(comparison, a->rows->pdata[i],
                     g_hash_table_lookup(b->by_key, a->keys->pdata[i]), options);
    }
    if (n_shared == 0) {
        const struct answer_row *of_a = a->rows->pdata[0], *of_b = b->rows->pdata[0];
        return error_set(err, PONDER_ERROR_INPUT,
                         "no question is in both files: %s starts with \"%.80s\" and %s with "
                         "\"%.80s\"",
                         a->path, of_a->question, b->path, of_b->question);
    }
    if (comparison->pairs->len == 0)
        return error_set(err, PONDER_ERROR_INPUT,
                         "every question has several different answers in %s; keep one of each, or "
                         "--pick one method",
                         g_hash_table_size(a->torn) ? a->path : b->path);
    if (options->note) {
        tell_left_out(a, b, options);
        tell_left_out(b, a, options);
    }
    return true;
}

ponder_comparison *ponder_comparison_read(const ponder_answer_file *a, const ponder_answer_file *b,
                                          const ponder_comparison_options *options,
                                          ponder_error *err)
{
    const ponder_comparison_options chosen = options ? *options : (ponder_comparison_options){0};
    g_auto(answer_side) of_a = {0};
    g_auto(answer_side) of_b = {0};
    if (!side_read(&of_a, a, &chosen, err) || !side_read(&of_b, b, &chosen, err))
        return NULL;

    g_autoptr(ponder_comparison) comparison = g_new0(ponder_comparison, 1);
    comparison->pairs = g_ptr_array_new_with_free_func(pair_free);
    if (chosen.by_position ? !pair_by_position(comparison, &of_a, &of_b, &chosen, err)
                           : !pair_by_question(comparison, &of_a, &of_b, &chosen, err))
        return NULL;
    comparison->known.left_out[0] = of_a.rows->len + of_a.n_failed - comparison->pairs->len;
    comparison->known.left_out[1] = of_b.rows->len + of_b.n_failed - comparison->pairs->len;
    return g_steal_pointer(&comparison);
}

void ponder_comparison_free(ponder_comparison *comparison)
{
    if (!comparison)
        return;
    g_ptr_array_unref(comparison->pairs);
    g_free(comparison);
}

void comparison_score(ponder_comparison_score *score, const enum outcome *outcomes, size_t n_first)
{
    g_autofree double *won = g_new(double, score->pairs);
    g_autofree double *lost = g_new(double, score->pairs);
    size_t n = 0;
    for (size_t i = 0; i < score->pairs; i++) {
        if (outcomes[i] == OUTCOME_NONE)
            continue;
        won[n] = outcomes[i] == OUTCOME_WIN;
        lost[n++] = outcomes[i] == OUTCOME_LOSS;
    }
    struct paired paired = stats_paired(lost, won, n);
    score->wins = paired.wins;
    score->losses = paired.losses;
    score->ties = n - paired.wins - paired.losses;
    score->win = stats_rate(score->wins, n);
    score->tie = stats_rate(score->ties, n);
    score->loss = stats_rate(score->losses, n);
    score->win_or_tie = stats_rate(score->wins + score->ties, n);
    score->lead = paired.difference;
    score->p_value = paired.p_value;
    score->first_preferred = stats_rate(n_first, score->preferences);
}

struct job comparison_job(const char *task, const ponder_eval_options *options)
{
    return (struct job){
        .task = task,
        .parallel = options->parallel,
        .path = options->out_path,
        .resume_folder = options->resume_folder,
        .progress = options->progress,
        .cancel = options->cancel,
    };
}

json_t *comparison_settings(const char *task, const ponder_model *model,
                            const char *source_identity)
{
    return settings_of_run(task, model, &(ponder_dataset){0}, source_identity);
}
