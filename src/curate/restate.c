/* "At what temperature does water boil?" restates "What is the boiling point of water?" in other
 * words, so only the encoder can tell. It is trusted within two bounds.
 *
 * The questions must have the same anchors: every number, date and negation, every word with an
 * opposite, and every word that is not known to be an ordinary one, and so may be a name.
 *
 * And they must not be one question with one word changed, since that is how "cat" and "dog"
 * differ, and an encoder hardly sees it. One with a word added or moved ("the former capital")
 * needs the log's word too: both must have had the same answer. */
#include "curate/restate.h"

#include <string.h>

#include "curate/claim.h"
#include "curate/gist.h"

#define RESTATED_NEARNESS 0.92
#define SAME_ANSWER_NEARNESS 0.75

struct candidate {
    struct group *group;
    char *gist;
    char *anchors;
    GHashTable *terms;                  /* its words that say something */
    const struct logged_answer *answer; /* the one that most of the log gives, if any is */
    int64_t lead;
};

static void candidate_clear(void *data)
{
    struct candidate *candidate = data;
    g_free(candidate->gist);
    g_free(candidate->anchors);
    g_hash_table_unref(candidate->terms);
}

static bool is_anchor(const ponder_log *log, const words *text, const struct phrase *phrase,
                      const char *word)
{
    if (phrase->sense)
        return phrase_is(phrase, SENSE_NUMBER) || phrase_is(phrase, SENSE_DATE) ||
               phrase_is(phrase, SENSE_NEGATION);
    return (words_at(text, phrase->first)->flags & WORD_NAME) ||
           !vocabulary_is_ordinary(log->vocabulary, word);
}

static struct candidate candidate_new(const ponder_log *log, struct group *group)
{
    static const char *const DIRECTIONS[] = {"to",   "from", "into",  "before", "after",
                                             "than", "over", "under", "since",  "until",
                                             "到",   "从",   NULL};
    g_auto(words) text = {0};
    lexicon_words(log->known, group->best->text, &text);
    struct candidate self = {.group = group,
                             .gist = gist_new(log->known, log->synonyms, &text),
                             .terms = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    GString *anchors = g_string_new(gist_asks(self.gist, "whether") ? "?" : "");
    bool is_about_words = lexicon_has(log->known, CUE_ABOUT_WORDS, &text);
    g_autoptr(GArray) phrases = lexicon_phrases(log->known, &text);
    for (size_t i = 0; i < phrases->len; i++) {
        const struct phrase *phrase = &g_array_index(phrases, struct phrase, i);
        g_autofree char *word = words_text(&text, phrase->first, phrase->count);
        g_autofree char *before =
            phrase->first > 0 ? words_text(&text, phrase->first - 1, 1) : NULL;
        g_autofree char *term = phrase_term(&text, phrase);
        if (is_about_words || is_anchor(log, &text, phrase, word))
            g_string_append_printf(anchors, " %s %s",
                                   before && g_strv_contains(DIRECTIONS, before) ? before : "",
                                   word);
        else if (phrase_has_substance(phrase) &&
                 lexicon_find(log->known, CUE_POLAR, &text, phrase->first) == phrase->first)
            g_string_append_printf(anchors, " %s", term);
        if (phrase_has_substance(phrase))
            g_hash_table_add(self.terms, g_steal_pointer(&term));
    }
    self.anchors = g_string_free(anchors, FALSE);
    return self;
}

/* Boyer and Moore's majority vote, which needs one pass and no table. */
static void find_answers(const ponder_log *log, GArray *candidates)
{
    g_autoptr(GHashTable) by_group = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < candidates->len; i++) {
        struct candidate *candidate = &g_array_index(candidates, struct candidate, i);
        g_hash_table_insert(by_group, candidate->group, candidate);
    }
    for (size_t i = 0; i < log->answers->len; i++) {
        const struct logged_answer *answer = &g_array_index(log->answers, struct logged_answer, i);
        struct candidate *to = g_hash_table_lookup(by_group, group_root(answer->variant->group));
        if (!to)
            continue;
        to->lead += to->answer && to->answer->hash == answer->hash ? answer->count
                                                                   : -(int64_t)answer->count;
        if (to->lead < 0)
            to->answer = answer, to->lead = -to->lead;
    }
}

static size_t count_beyond(const struct candidate *a, const struct candidate *b)
{
    size_t count = 0;
    GHashTableIter at;
    void *term = NULL;
    for (g_hash_table_iter_init(&at, a->terms); g_hash_table_iter_next(&at, &term, NULL);)
        count += !g_hash_table_contains(b->terms, term);
    return count;
}

/* A question that names no kind, as "What makes …" does, may be of any. */
static bool ask_alike(const char *a, const char *b)
{
    static const char *const KINDS[] = {"who", "whose", "when", "where", "why", "howto", "amount"};
    bool first_has = false, second_has = false;
    for (size_t i = 0; i < G_N_ELEMENTS(KINDS); i++) {
        if (gist_asks(a, KINDS[i]) && gist_asks(b, KINDS[i]))
            return true;
        first_has |= gist_asks(a, KINDS[i]);
        second_has |= gist_asks(b, KINDS[i]);
    }
    return !first_has || !second_has;
}

/* An answer that cannot be read now will fail the run when it is voted on. */
static bool had_same_answer(const ponder_log *log, const struct candidate *a,
                            const struct candidate *b)
{
    g_autofree char *first = log_answer_text(log, a->answer, NULL);
    g_autofree char *second = log_answer_text(log, b->answer, NULL);
    g_autofree char *both = g_strjoin("\n", a->group->best->text, b->group->best->text, NULL);
    g_auto(context) question = context_new(log->known, both, a->gist);
    g_autoptr(claim) one = claim_new(&question, first ? first : "");
    g_autoptr(claim) other = claim_new(&question, second ? second : "");
    return !claim_abstains(one) && !claim_abstains(other) &&
           claims_compare(&question, one, other) == CLAIMS_AGREE;
}

static bool restates(const ponder_log *log, const struct candidate *a, const struct candidate *b,
                     double nearness)
{
    if (nearness < SAME_ANSWER_NEARNESS || !ask_alike(a->gist, b->gist))
        return false;
    size_t own = count_beyond(a, b), others = count_beyond(b, a);
    if (own == 1 && others == 1)
        return false;
    /* A yes fits too many questions to show anything. */
    if (a->answer && b->answer && !gist_asks(a->gist, "whether"))
        return had_same_answer(log, a, b);
    return own > 0 && others > 0 && nearness >= RESTATED_NEARNESS;
}

static int compare_anchors(const void *a, const void *b)
{
    return strcmp(((const struct candidate *)a)->anchors, ((const struct candidate *)b)->anchors);
}

/* The candidates have the same anchors, and are still in the order of their ranks. */
static bool merge_among(ponder_log *log, const struct candidate *alike, size_t count,
                        const ponder_cancel *cancel, ponder_error *err)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(texts, (char *)alike[i].group->best->text);
    g_auto(embedded) vectors = {0};
    if (!embedded_fill(&vectors, &log->meaning, texts, cancel, err))
        return false;
    for (size_t i = 1; i < count; i++)
        for (size_t j = 0; j < i && !alike[i].group->merged_into; j++)
            if (!alike[j].group->merged_into &&
                restates(log, &alike[j], &alike[i], embedded_nearness(&vectors, i, j)))
                log_merge(log, alike[i].group, alike[j].group);
    return true;
}

bool restate_merge(ponder_log *log, struct group *const *groups, size_t count,
                   const ponder_cancel *cancel, ponder_error *err)
{
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    g_array_set_clear_func(candidates, candidate_clear);
    for (size_t i = 0; i < count; i++) {
        struct candidate candidate = candidate_new(log, groups[i]);
        g_array_append_val(candidates, candidate);
    }
    g_array_sort(candidates, compare_anchors);
    find_answers(log, candidates);
    const struct candidate *all = (const struct candidate *)candidates->data;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_anchors(&all[first], &all[end]) == 0)
            end++;
        if (end - first > 1 && !merge_among(log, all + first, end - first, cancel, err))
            return false;
    }
    return true;
}
