#include "ask/subjects.h"

#include <string.h>

#include "ask/term_sets.h"

#define MOST_PAGES 32 /* each has a bit */
#define OPENING_BYTES 300
#define LEAST_COVERAGE_ALONE 0.8

#define NAME_RUN NAME_WORD "(?: " NAME_WORD ")*"
/* The first word has a capital anyway, but before a verb it is likely to be a name. */
#define OPENING_NAME "^" NAME_RUN "(?= (?:is|was|and|[a-z]+ed)\\b)"
#define COMPARES                                                                                   \
    "^[^()]*\\p{Lu}\\S* or (?:the )?\\p{Lu}|"                                                      \
    "^(?=.*\\p{Lu}\\S* and (?:the )?\\p{Lu})(?:(?i:are|were|do|did) |.*\\b(?:share|in "            \
    "common|both \\w+s\\b))"

static const struct page *page_at(const GPtrArray *pages, size_t index)
{
    return pages->pdata[index];
}

/* "Harn" for "Harn, Veloria (village)". */
static char *subject_of(const struct page *page)
{
    g_autofree char *name = evidence_name_of(page->title);
    return g_strndup(name, strcspn(name, ","));
}

static bool is_article(analyzer *words, const struct page *page)
{
    g_autoptr(GRegex) regex = g_regex_new("\\b(?:is|was|are|were) (?:an?|the|one)\\b", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int verb = 0;
    if (page->kind != PONDER_PASSAGES || !g_regex_match(regex, page->text, 0, &match) ||
        !g_match_info_fetch_pos(match, 0, &verb, NULL) || verb > OPENING_BYTES)
        return false;
    g_autofree char *opening = g_strndup(page->text, (size_t)verb);
    g_autofree char *subject = subject_of(page);
    g_autoptr(GHashTable) wanted = key_terms(words, subject);
    g_autoptr(GHashTable) present = all_terms(words, opening);
    return coverage(wanted, present) >= 0.5;
}

static bool names_subject(analyzer *words, const char *text, const struct page *page)
{
    g_autofree char *subject = subject_of(page);
    return evidence_mentions(words, "", text, subject);
}

/* The pages that links lead to from one, in either direction, and that one itself. */
static uint32_t group_of(analyzer *words, const GPtrArray *pages, size_t index, uint32_t group)
{
    const struct page *page = page_at(pages, index);
    group |= 1U << index;
    for (size_t i = 0; i < pages->len; i++)
        if (!(group >> i & 1) && (names_subject(words, page->text, page_at(pages, i)) ||
                                  names_subject(words, page_at(pages, i)->text, page)))
            group = group_of(words, pages, i, group);
    return group;
}

static bool mention_all(analyzer *words, const GPtrArray *pages, uint32_t set, char **names)
{
    bool mentioned = true;
    for (; mentioned && *names; names++) {
        mentioned = false;
        for (size_t i = 0; !mentioned && i < pages->len; i++)
            mentioned = set >> i & 1 && evidence_mentions(words, page_at(pages, i)->title,
                                                          page_at(pages, i)->text, *names);
    }
    return mentioned;
}

bool subjects_bear_on(analyzer *words, const GPtrArray *pages, const char *question)
{
    g_auto(GStrv) names = evidence_names_in(question);
    g_auto(GStrv) opening = evidence_matches(OPENING_NAME, question);
    size_t articles = 0;
    for (size_t i = 0; i < pages->len; i++)
        articles += is_article(words, page_at(pages, i));
    if (pages->len < 2 || pages->len > MOST_PAGES || 2 * articles < pages->len ||
        (!names[0] && !opening[0]))
        return true;

    uint32_t named = 0;
    for (size_t i = 0; i < pages->len; i++)
        named |= (uint32_t)names_subject(words, question, page_at(pages, i)) << i;
    if (__builtin_popcount(named) < 2 && g_regex_match_simple(COMPARES, question, 0, 0))
        return false;

    for (size_t i = 0; i < pages->len; i++) {
        uint32_t group = group_of(words, pages, i, 0) | named;
        bool anchored = named || group != 1U << i ||
                        evidence_share(words, page_at(pages, i), question) >= LEAST_COVERAGE_ALONE;
        if (anchored && mention_all(words, pages, group, names) &&
            mention_all(words, pages, group, opening))
            return true;
    }
    return false;
}
