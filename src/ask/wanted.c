#include "ask/wanted.h"

#include "ask/term_sets.h"
#include "ask/values.h"

#define MOST_CANDIDATES 60

#define WANTS_WORDS "^(wh(o|at|ich|ere|en)|how)\\b"
#define OFFERS_OPTIONS "\\b(or|between|than|vs|versus)\\b|(?-i:\\p{Lu}\\S* and (the )?\\p{Lu})"
#define WANTS_PLACE_OF_LIFE "^where\\b.*\\b(born|die|birth|death)\\b"
#define WANTS_TIME "^when\\b|\\b(what|which) (year|date)\\b"
#define WANTS_NAME                                                                                 \
    "^(who|where|what is the (name|place) of)\\b|\\b(what|which) "                                 \
    "(country|city|town|state|nationality)\\b"

/* A qualifier may give the answer away, as in "Low Tide (Ilse Varn song)". */
static bool is_echo(analyzer *words, const char *question, const char *answer)
{
    g_autoptr(GRegex) qualifier = g_regex_new("\\([^()]*\\)", 0, 0, NULL);
    g_autofree char *plain = g_regex_replace_literal(qualifier, question, -1, 0, " ", 0, NULL);
    return plain && matches("\\bwh(o|at|ich|ere|en)\\b", plain) &&
           !matches(OFFERS_OPTIONS, plain) && evidence_names(words, plain, answer);
}

bool wanted_fits(analyzer *words, const GPtrArray *pages, const char *question, const char *answer)
{
    if (evidence_is_yes_or_no(answer))
        return !matches(WANTS_WORDS, question);
    if (is_echo(words, question, answer))
        return false;
    if (matches(WANTS_PLACE_OF_LIFE, question))
        return !values_is_date(answer);
    bool timeless = matches(WANTS_TIME, question) && !matches("[0-9]", answer);
    for (size_t i = 0; timeless && i < pages->len; i++)
        if (g_ascii_strcasecmp(((const struct page *)pages->pdata[i])->title, answer) == 0)
            return false;
    return true;
}

static bool may_be_wanted(analyzer *words, const char *question, const char *name)
{
    g_autofree char *dated = g_strconcat(name, " 2000", NULL); /* tells a month */
    g_autoptr(GHashTable) said = add_terms(g_hash_table_new(NULL, NULL), words, name, TOKEN_STOP);
    g_autoptr(GHashTable) asked = all_terms(words, question);
    return g_hash_table_size(said) > 0 && coverage(said, asked) < 0.5 && !values_is_date(dated);
}

static void add_candidate(GPtrArray *candidates, const char *text)
{
    if (candidates->len < MOST_CANDIDATES &&
        !g_ptr_array_find_with_equal_func(candidates, text, g_str_equal, NULL))
        g_ptr_array_add(candidates, g_strdup(text));
}

GStrv wanted_candidates(analyzer *words, const GPtrArray *pages, const char *question)
{
    GPtrArray *candidates = g_ptr_array_new();
    for (size_t i = 0; i < pages->len; i++) {
        const struct page *page = pages->pdata[i];
        if (matches(WANTS_TIME, question)) {
            g_autoptr(GArray) dates = values_new();
            values_add_dates(dates, page);
            for (size_t j = 0; j < dates->len; j++)
                if (!is_echo(words, question, value_at(dates, j)->text))
                    add_candidate(candidates, value_at(dates, j)->text);
        } else if (matches(WANTS_NAME, question)) {
            g_auto(GStrv) names = evidence_matches(FULL_NAME, page->text);
            for (size_t j = 0; names[j]; j++)
                if (may_be_wanted(words, question, names[j]))
                    add_candidate(candidates, names[j]);
        }
    }
    g_ptr_array_add(candidates, NULL);
    return (GStrv)g_ptr_array_free(candidates, FALSE);
}
