/* Merging a log's groups, and choosing the most frequent.
 *
 * Every group is merged with those that differ from it by slips of the fingers. Among the top
 * candidates, two are paraphrases if they have one gist and the encoder finds them near. The
 * encoder cannot be the only judge: it puts "Paris to Rome" nearer to "Rome to Paris" than it puts
 * most paraphrases to each other. The very commonest may also differ in words (restate.c). */
#include <string.h>

#include "base/cancel.h"
#include "base/progress.h"
#include "curate/gist.h"
#include "curate/restate.h"

/* Candidates beyond `top`, which may rise into it once they are merged. */
#define SPARE_CANDIDATES 10000
/* Any two of these may be compared. */
#define RESTATE_CANDIDATES 5000
#define PARAPHRASE_NEARNESS 0.7
#define BATCH_TEXTS 256

void log_merge(ponder_log *log, struct group *group, struct group *into)
{
    group->merged_into = into;
    into->count += group->count;
    log->n_groups--;
}

static int compare_groups(const void *a, const void *b)
{
    const struct group *first = *(struct group *const *)a, *second = *(struct group *const *)b;
    if (first->count != second->count)
        return first->count > second->count ? -1 : 1;
    /* A courtesy makes a wording longer, and no better. */
    size_t first_length = strlen(first->key), second_length = strlen(second->key);
    if (first_length != second_length)
        return first_length < second_length ? -1 : 1;
    return strcmp(first->key, second->key);
}

/* The groups that are not merged, the commonest first. */
static GPtrArray *ranked(const GPtrArray *groups)
{
    GPtrArray *roots = g_ptr_array_new();
    for (size_t i = 0; i < groups->len; i++)
        if (!((struct group *)groups->pdata[i])->merged_into)
            g_ptr_array_add(roots, groups->pdata[i]);
    g_ptr_array_sort(roots, compare_groups);
    return roots;
}

/* A word is put right only where the log also has the whole question with the right word. */
static void merge_slips(ponder_log *log)
{
    vocabulary_settle(log->vocabulary);
    for (size_t i = 0; i < log->groups->len; i++) {
        struct group *group = log->groups->pdata[i];
        g_autofree char *key = vocabulary_correct(log->vocabulary, group->key);
        struct group *right = key ? g_hash_table_lookup(log->by_key, key) : NULL;
        if (right && group_root(right) != group)
            log_merge(log, group, group_root(right));
    }
}

/* Files the commonest sound groups under their gists, and lists the faulty ones among them. */
static GPtrArray *choose_candidates(ponder_log *log, size_t wanted, const ponder_cancel *cancel)
{
    g_autoptr(GPtrArray) roots = ranked(log->groups);
    GPtrArray *candidates = g_ptr_array_new();
    g_auto(words) text = {0};
    for (size_t i = 0; i < roots->len && candidates->len < wanted && !cancel_state(cancel); i++) {
        struct group *group = roots->pdata[i];
        lexicon_words(log->known, group->best->text, &text);
        struct dropped dropped = {group->best->text,
                                  gist_fault(log->known, group->best->text, &text), group->count};
        if (dropped.reason) {
            g_array_append_val(log->dropped, dropped);
            continue;
        }
        g_autofree char *gist = gist_new(log->known, log->synonyms, &text);
        GPtrArray *alike = g_hash_table_lookup(log->by_gist, gist);
        if (!alike)
            g_hash_table_insert(log->by_gist, g_steal_pointer(&gist), alike = g_ptr_array_new());
        g_ptr_array_add(alike, group);
        g_ptr_array_add(candidates, group);
    }
    return candidates;
}

/* Each group joins the first that is near it and has joined no other, so no chain can drift. */
static void merge_alike(ponder_log *log, const GPtrArray *alike, const embedded *vectors,
                        size_t first)
{
    for (size_t i = 1; i < alike->len; i++) {
        for (size_t j = 0; j < i; j++) {
            struct group *leader = alike->pdata[j];
            if (!leader->merged_into &&
                embedded_nearness(vectors, first + i, first + j) >= PARAPHRASE_NEARNESS) {
                log_merge(log, alike->pdata[i], leader);
                break;
            }
        }
    }
}

static bool merge_paraphrases(ponder_log *log, const ponder_log_options *options, ponder_error *err)
{
    g_autoptr(GPtrArray) lists = g_ptr_array_new();
    GHashTableIter at;
    void *value = NULL;
    for (g_hash_table_iter_init(&at, log->by_gist); g_hash_table_iter_next(&at, NULL, &value);)
        if (((GPtrArray *)value)->len > 1)
            g_ptr_array_add(lists, value);

    /* Keys are compared, since a cased encoder would take shouting for another meaning. */
    g_auto(embedded) vectors = {0};
    for (size_t done = 0, end = 0; done < lists->len;) {
        g_autoptr(GPtrArray) texts = g_ptr_array_new();
        for (; end < lists->len && texts->len < BATCH_TEXTS; end++) {
            const GPtrArray *alike = lists->pdata[end];
            for (size_t i = 0; i < alike->len; i++)
                g_ptr_array_add(texts, (char *)((struct group *)alike->pdata[i])->key);
        }
        if (!embedded_fill(&vectors, &log->meaning, texts, options->cancel, err))
            return false;
        for (size_t first = 0; done < end; first += ((GPtrArray *)lists->pdata[done++])->len)
            merge_alike(log, lists->pdata[done], &vectors, first);
        progress_report(&options->progress, "paraphrases", done, lists->len, PONDER_UNIT_ITEMS);
    }
    return true;
}

static void keep_top(ponder_log *log, const GPtrArray *candidates, size_t top)
{
    g_autoptr(GPtrArray) roots = ranked(candidates);
    g_auto(words) text = {0};
    for (size_t rank = 0; rank < MIN(top, roots->len); rank++) {
        struct group *group = roots->pdata[rank];
        lexicon_words(log->known, group->best->text, &text);
        group->question = g_new(struct question, 1);
        *group->question = (struct question){
            .shown = {.text = group->best->text, .frequency = group->count},
            .rank = rank,
            .gist = gist_new(log->known, log->synonyms, &text),
            .spellings = g_ptr_array_new(),
            .answers = g_array_new(FALSE, FALSE, sizeof(struct logged_answer)),
        };
        g_ptr_array_add(log->questions, group->question);
    }
    uint64_t least = roots->len > top ? ((struct group *)roots->pdata[top - 1])->count : 0;
    size_t listed = 0;
    while (listed < log->dropped->len &&
           g_array_index(log->dropped, struct dropped, listed).frequency >= least)
        listed++;
    g_array_set_size(log->dropped, listed);
}

bool log_rank(ponder_log *log, const ponder_log_options *options, ponder_error *err)
{
    log->n_groups = log->groups->len;
    merge_slips(log);
    log->synonyms = vocabulary_synonyms(log->vocabulary, &log->meaning, options->cancel, err);
    if (!log->synonyms)
        return false;
    size_t wanted = MIN(options->top, log->groups->len) + SPARE_CANDIDATES;
    g_autoptr(GPtrArray) candidates = choose_candidates(log, wanted, options->cancel);
    if (!cancel_check(options->cancel, err) || !merge_paraphrases(log, options, err))
        return false;
    g_autoptr(GPtrArray) roots = ranked(candidates);
    if (!restate_merge(log, (struct group **)roots->pdata, MIN(roots->len, RESTATE_CANDIDATES),
                       options->cancel, err))
        return false;
    keep_top(log, candidates, options->top);
    return true;
}

bool log_find(const ponder_log *log, const char *text, const struct question **found,
              const ponder_cancel *cancel, ponder_error *err)
{
    g_auto(words) asked = {0};
    lexicon_words(log->known, text, &asked);
    struct group *same = g_hash_table_lookup(log->by_key, asked.key->str);
    *found = same ? group_root(same)->question : NULL;
    if (*found)
        return true;

    g_autofree char *gist = gist_new(log->known, log->synonyms, &asked);
    const GPtrArray *alike = g_hash_table_lookup(log->by_gist, gist);
    g_auto(embedded) vectors = {0};
    for (size_t i = 0; alike && i < alike->len && !*found; i++) {
        const struct group *group = alike->pdata[i];
        const struct question *question = group_root(alike->pdata[i])->question;
        if (!question)
            continue;
        g_autoptr(GPtrArray) pair = g_ptr_array_new();
        g_ptr_array_add(pair, asked.key->str);
        g_ptr_array_add(pair, (char *)group->key);
        if (!embedded_fill(&vectors, &log->meaning, pair, cancel, err))
            return false;
        *found = embedded_nearness(&vectors, 0, 1) >= PARAPHRASE_NEARNESS ? question : NULL;
    }
    return true;
}
