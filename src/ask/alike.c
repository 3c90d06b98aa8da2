#include "ask/alike.h"

#include <string.h>

#include "ask/term_sets.h"
#include "ask/values.h"

#define OF_ONE_KIND "^(?:are|were) (?=.*\\bboth\\b).+ and "
#define IN_ONE_COUNTRY "^(?:are|were) .+ and .+ in the same country\\W*$"
#define COUNTRY_WORDS "located situated same country"

/* "is a Dutch poet and rower", up to where the sentence turns to anything else. */
#define DESCRIPTION                                                                                \
    "\\b(?:is|was|are|were) an? (?<it>.*?)(?:$|[.;(]| (?:of|in|on|at|by|to|for|from|with|about|"   \
    "who\\w*|which|that|[a-z]+ed)\\b)"
#define LAST_PLACE "\\bin .*, (?<it>\\p{Lu}[\\p{L} ]+)\\.$"

/* What `pattern` finds in the opening sentence of a page; "" if nothing. */
static char *opening_says(const struct page *page, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    const char *opening = sentence_at(page->sentences, 0)->text;
    bool found = !evidence_is_negated(opening) && g_regex_match(regex, opening, 0, &match);
    return found ? match_group(match, "it") : g_strdup("");
}

/* Finds the two pages that the question names, and takes their titles out of `asked`. */
static bool find_two(const struct reading *reading, const struct page *two[2], GHashTable *asked)
{
    size_t n = 0;
    for (size_t i = 0; i < reading->pages->len; i++) {
        const struct page *page = reading->pages->pdata[i];
        if (page->kind != PONDER_PASSAGES || page->sentences->len == 0 ||
            !evidence_names(reading->words, reading->question, page->title))
            continue;
        if (n == 2 || (n == 1 && evidence_names(reading->words, two[0]->title, page->title)))
            return false;
        two[n++] = page;
        g_autoptr(GHashTable) title = all_terms(reading->words, page->title);
        remove_terms(asked, title);
    }
    return n == 2 && !evidence_names(reading->words, two[1]->title, two[0]->title);
}

static const struct term *last_term(analyzer *words, const char *text)
{
    g_autoptr(GArray) tokens = tokens_of(words, text, strlen(text));
    return tokens->len > 0 ? term_at(tokens, tokens->len - 1) : NULL;
}

/* The question's last word must end an item of the description: a film director is no film. */
static bool is_described(const struct reading *reading, const struct page *page, GHashTable *asked)
{
    g_autofree char *description = opening_says(page, DESCRIPTION);
    g_autoptr(GHashTable) present = all_terms(reading->words, description);
    g_auto(GStrv) items = g_regex_split_simple(",| and ", description, 0, 0);
    const struct term *kind = last_term(reading->words, reading->question);
    bool has_kind = false;
    for (char **item = items; *item; item++)
        has_kind |= last_term(reading->words, *item) == kind;
    return has_kind && coverage(asked, present) == 1;
}

static bool share_a_place(analyzer *words, const struct page *two[2], GHashTable *asked)
{
    g_autoptr(GHashTable) expected = all_terms(words, COUNTRY_WORDS);
    g_autofree char *first = opening_says(two[0], LAST_PLACE);
    g_autofree char *second = opening_says(two[1], LAST_PLACE);
    return coverage(asked, expected) == 1 && *first && strcmp(first, second) == 0;
}

bool alike_confirm(const struct reading *reading)
{
    bool of_place = matches(IN_ONE_COUNTRY, reading->question);
    if ((!of_place && !matches(OF_ONE_KIND, reading->question)) ||
        evidence_is_negated(reading->question))
        return false;
    g_autoptr(GHashTable) asked = key_terms(reading->words, reading->question);
    g_hash_table_remove(asked, last_term(reading->words, "both"));
    const struct page *two[2] = {NULL};
    if (!find_two(reading, two, asked))
        return false;
    if (of_place ? !share_a_place(reading->words, two, asked)
                 : !is_described(reading, two[0], asked) || !is_described(reading, two[1], asked))
        return false;

    const struct sentence *first = sentence_at(two[0]->sentences, 0);
    const struct sentence *second = sentence_at(two[1]->sentences, 0);
    evidence_quote(reading->citations, two[0], first);
    evidence_quote(reading->citations, two[1], second);
    reading->step->answer = g_strdup("yes");
    reading->step->text = g_strjoin(" ", first->text, second->text, NULL);
    reading->step->state = STEP_DONE;
    return true;
}
