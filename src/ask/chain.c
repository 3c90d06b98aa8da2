/* Every set of up to four entries gets a score, which is the logarithm of its odds of being the
 * right one. The weights were fitted to the gold passages of the training rows of HotpotQA, 2Wiki
 * and MuSiQue, by maximum likelihood. */
#include "ask/chain.h"

#include <math.h>
#include <string.h>

#include "ask/term_sets.h"

#define MOST_ENTRIES 20
#define MOST_TERMS 64 /* and as many names: each has a bit */
#define LONGEST_CHAIN 4

static const double FOR_LENGTH[LONGEST_CHAIN + 1] = {0, 0, 5.1, -2.1, -2.6};
#define FOR_WORDS 4.8          /* times the share of the question's words that the set has */
#define FOR_WORDS_IN_TITLE 2.5 /* the same, in its titles */
#define FOR_MISSING_NAME (-4.0)
#define FOR_RANK (-1.3)   /* times the logarithm of each rank */
#define FOR_NAMED 3.3     /* each title that the question names */
#define FOR_QUALIFIED 1.6 /* and with its qualifier, as in "Moonfall (novel)" */
#define FOR_LINK 3.5      /* times the share of a title that another entry has */
#define FOR_CUE 3.7       /* if that has it just after a word of the question */
#define FOR_NAMESAKES (-1.6)

#define FOR_CHOSEN                                                                                 \
    4.0 /* not fitted: a lead replaces the model's choice only if it is far likelier */

/* An entry outside the best set is read too, if it has this chance of being needed. */
#define LEAST_CHANCE 0.3

struct member {
    const ponder_hit *entry;
    GHashTable *in_text;
    bool named;
    double own; /* what it scores in any set */
    uint64_t terms, title_terms, names;
    double link_from[MOST_ENTRIES], cue_from[MOST_ENTRIES];
    uint32_t namesakes;
};

struct pool {
    analyzer *words;
    const char *question;
    struct member members[MOST_ENTRIES];
    size_t count;
    double shares[MOST_TERMS]; /* of each key term of the question; they sum to 1 */
    uint64_t names;
};

void listed_add(GArray *listed, const ponder_hit *entry, size_t rank)
{
    for (size_t i = 0; i < listed->len; i++) {
        struct listed *known = &g_array_index(listed, struct listed, i);
        if (strcmp(known->entry->title, entry->title) == 0 &&
            strcmp(known->entry->text, entry->text) == 0) {
            known->rank = MIN(known->rank, rank);
            return;
        }
    }
    g_array_append_vals(listed, &(struct listed){.entry = entry, .rank = rank}, 1);
}

/* ---- What each entry has ---- */

/* A term weighs less the more entries have it. */
static void mark_terms(struct pool *pool)
{
    g_autoptr(GHashTable) unmarked = key_terms(pool->words, pool->question);
    g_autoptr(GArray) tokens = tokens_of(pool->words, pool->question, strlen(pool->question));
    g_autoptr(GPtrArray) titles =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    for (size_t i = 0; i < pool->count; i++)
        g_ptr_array_add(titles, all_terms(pool->words, pool->members[i].entry->title));

    double total = 0;
    size_t n = 0;
    for (size_t t = 0; t < tokens->len && n < MOST_TERMS; t++) {
        if (!g_hash_table_remove(unmarked, term_at(tokens, t)))
            continue;
        size_t holders = 0;
        for (size_t i = 0; i < pool->count; i++) {
            struct member *member = &pool->members[i];
            uint64_t in_title = g_hash_table_contains(titles->pdata[i], term_at(tokens, t));
            uint64_t held = in_title || g_hash_table_contains(member->in_text, term_at(tokens, t));
            member->title_terms |= in_title << n;
            member->terms |= held << n;
            holders += held;
        }
        total += pool->shares[n++] = 1 / sqrt((double)MAX(holders, 1));
    }
    for (size_t t = 0; t < n; t++)
        pool->shares[t] /= total;
}

static void mark_names(struct pool *pool)
{
    g_auto(GStrv) names = evidence_names_in(pool->question);
    for (size_t n = 0; names[n] && n < MOST_TERMS; n++) {
        pool->names |= (uint64_t)1 << n;
        for (size_t i = 0; i < pool->count; i++) {
            const ponder_hit *entry = pool->members[i].entry;
            uint64_t held = evidence_mentions(pool->words, entry->title, entry->text, names[n]);
            pool->members[i].names |= held << n;
        }
    }
}

/* "Pizza" is not named by "Buddy's Pizza", nor "Curse" by "the curse". */
static bool is_named(const struct pool *pool, const ponder_hit *entry)
{
    analyzer *words = pool->words;
    if (entry->kind == PONDER_PAIRS)
        return evidence_is_part(words, entry->title, pool->question, "");
    if (!evidence_names(words, pool->question, entry->title))
        return false;
    g_autofree char *name = evidence_name_of(entry->title);
    for (size_t i = 0; i < pool->count; i++) {
        g_autofree char *other = evidence_name_of(pool->members[i].entry->title);
        if (evidence_names(words, other, name) && !evidence_names(words, name, other) &&
            evidence_names(words, pool->question, other))
            return false;
    }
    g_autoptr(GHashTable) wanted = all_terms(words, name);
    g_autoptr(GHashTable) capitalised =
        add_terms(g_hash_table_new(NULL, NULL), words, pool->question, TOKEN_LOWER | TOKEN_STOP);
    return coverage(wanted, capitalised) > 0;
}

static void mark_link(const struct pool *pool, size_t source, struct member *to)
{
    const struct member *from = &pool->members[source];
    analyzer *words = pool->words;
    g_autofree char *name = evidence_name_of(to->entry->title);
    g_autofree char *own_name = evidence_name_of(from->entry->title);
    if (g_ascii_strcasecmp(name, own_name) == 0) {
        to->namesakes |= (uint32_t)(strcmp(to->entry->title, from->entry->title) != 0) << source;
        return;
    }
    g_autoptr(GHashTable) news = key_terms(words, name);
    g_autoptr(GHashTable) known = add_terms(all_terms(words, pool->question), words, own_name, 0);
    remove_terms(news, known);
    to->link_from[source] = coverage(news, from->in_text);
    if (to->named || to->link_from[source] < 1)
        return;
    size_t distance =
        evidence_link(words, from->entry->title, from->entry->text, name, pool->question);
    if (distance != SIZE_MAX)
        to->cue_from[source] = (from->named ? 1 : 0.5) / sqrt((double)distance);
}

static struct pool *pool_new(analyzer *words, const char *question, const GArray *listed)
{
    struct pool *pool = g_new0(struct pool, 1);
    pool->words = words;
    pool->question = question;
    pool->count = MIN(listed->len, MOST_ENTRIES);
    for (size_t i = 0; i < pool->count; i++)
        pool->members[i].entry = g_array_index(listed, struct listed, i).entry;

    g_autoptr(GHashTable) asked = all_terms(words, question);
    for (size_t i = 0; i < pool->count; i++) {
        struct member *member = &pool->members[i];
        const char *title = member->entry->title;
        g_autoptr(GHashTable) whole = all_terms(words, title);
        member->in_text = all_terms(words, member->entry->text);
        member->named = is_named(pool, member->entry);
        bool qualified = strstr(title, " (") && coverage(whole, asked) == 1;
        const struct listed *place = &g_array_index(listed, struct listed, i);
        member->own = FOR_RANK * log1p((double)place->rank) + FOR_CHOSEN * place->chosen +
                      member->named * (FOR_NAMED + FOR_QUALIFIED * qualified);
    }
    mark_terms(pool);
    mark_names(pool);
    return pool;
}

static void pool_free(struct pool *pool)
{
    for (size_t i = 0; i < pool->count; i++)
        g_hash_table_unref(pool->members[i].in_text);
    g_free(pool);
}

/* ---- Scoring sets, each a bit for a member ---- */

static bool has(uint64_t set, size_t index)
{
    return set >> index & 1;
}

static double strongest(const double *from, uint32_t set)
{
    double most = 0;
    for (size_t i = 0; set >> i; i++)
        most = has(set, i) ? fmax(most, from[i]) : most;
    return most;
}

static double score(const struct pool *pool, uint32_t set)
{
    double sum = FOR_LENGTH[__builtin_popcount(set)];
    uint64_t terms = 0, title_terms = 0, names = 0;
    for (size_t i = 0; i < pool->count; i++) {
        const struct member *member = &pool->members[i];
        if (!has(set, i))
            continue;
        sum += member->own + FOR_LINK * strongest(member->link_from, set) +
               FOR_CUE * strongest(member->cue_from, set) +
               FOR_NAMESAKES * __builtin_popcount(member->namesakes & set) / 2;
        terms |= member->terms;
        title_terms |= member->title_terms;
        names |= member->names;
    }
    for (size_t t = 0; t < MOST_TERMS && terms >> t; t++)
        sum += pool->shares[t] *
               (FOR_WORDS * has(terms, t) + FOR_WORDS_IN_TITLE * has(title_terms, t));
    return sum + FOR_MISSING_NAME * (names != pool->names);
}

struct tally {
    uint32_t best;
    double best_odds, total;
    double odds[MOST_ENTRIES]; /* of the sets that have each member */
};

/* Tallies every set that adds members from `next` on to `set`. */
static void tally_sets(const struct pool *pool, uint32_t set, size_t next, struct tally *tally)
{
    for (; next < pool->count && __builtin_popcount(set) < LONGEST_CHAIN; next++) {
        uint32_t larger = set | 1U << next;
        double odds = exp(score(pool, larger));
        if (odds > tally->best_odds) {
            tally->best = larger;
            tally->best_odds = odds;
        }
        tally->total += odds;
        for (size_t i = 0; i <= next; i++)
            tally->odds[i] += odds * has(larger, i);
        tally_sets(pool, larger, next + 1, tally);
    }
}

GPtrArray *chain_select(analyzer *words, const char *question, const GArray *listed)
{
    struct pool *pool = pool_new(words, question, listed);
    for (size_t i = 0; i < pool->count; i++)
        for (size_t source = 0; source < pool->count; source++)
            mark_link(pool, source, &pool->members[i]);
    struct tally tally = {0};
    tally_sets(pool, 0, 0, &tally);

    GPtrArray *chain = g_ptr_array_new();
    for (int named = 1; named >= 0; named--) {
        for (size_t i = 0; i < pool->count; i++) {
            const struct member *member = &pool->members[i];
            bool likely = has(tally.best, i) || tally.odds[i] > LEAST_CHANCE * tally.total;
            bool related = member->terms || strongest(member->link_from, tally.best) > 0;
            if (member->named == named && likely && related)
                g_ptr_array_add(chain, (void *)member->entry);
        }
    }
    pool_free(pool);
    return chain;
}

GPtrArray *chain_rank(analyzer *words, const char *question, const GArray *listed)
{
    struct pool *pool = pool_new(words, question, listed);
    GPtrArray *ranked = g_ptr_array_new();
    for (uint32_t taken = 0; ranked->len < pool->count;) {
        size_t best = SIZE_MAX;
        for (size_t i = 0; i < pool->count; i++)
            if (!has(taken, i) &&
                (best == SIZE_MAX || score(pool, 1U << i) > score(pool, 1U << best)))
                best = i;
        taken |= 1U << best;
        g_ptr_array_add(ranked, (void *)pool->members[best].entry);
    }
    pool_free(pool);
    return ranked;
}
