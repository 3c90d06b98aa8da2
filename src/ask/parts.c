#include "ask/parts.h"

#include <string.h>

#include "ask/term_sets.h"

#define LONGEST_QUESTION_BYTES 400
#define LONGEST_VERB_WORDS 4

#define CAPITALISED "[^\\w\\s]*[\\p{Lu}\\d][^\\s?]*+"
#define PARTICLE "(?:of|the|an?|with|on|to|for|und|del?|d[aiu]|v[ao]n|l[ae]|ibn|bint?|[&–-])"
#define NAME CAPITALISED "(?: (?:" PARTICLE " )*(?:\\([^()]*\\)|" CAPITALISED "))*+"
#define POSSESSIVE "['’]s\\b"
#define PREPOSITION "(?:of|in|to|for|from|at|on|by|with|after)"
#define WORD                                                                                       \
    "(?!(?:the|an?|and|or|is|was|that|who|which|where|when|during|" PREPOSITION                    \
    ")\\b)[a-z][a-z-]*\\b"
#define NOUN WORD "(?: " WORD ")?"

/* "the director of the film Moonfall", "the company that publishes Moonfall" */
#define ENDS_IN_NAME                                                                               \
    "(?:\\bthe " NOUN "|(?<=[Aa]re |ere |Do |and |oth | of )" WORD "(?= of))"                      \
    " (?:of(?: birth of| death of)?|(?:(?:that|who|which) " NOUN                                   \
    "|[a-z]+(?:ing|ed))(?: " PREPOSITION ")?)(?: the)?(?: " NOUN ")? " NAME "(?<!['’]s|s['’])"

/* "the city where Ada Venn", to be followed by a verb */
#define STARTS_CLAUSE                                                                              \
    "\\bthe " NOUN "(?<relative> (?:where|that|whom?|(?:" PREPOSITION " )?which))?"                \
    "(?: the(?: " WORD "(?: of)?)?)? " NAME "(?<!,)(?= [a-z])"

/* "Ada Venn's", to be followed by a noun */
#define STARTS_POSSESSION "(?<= )" NAME "(?: ?" POSSESSIVE "|(?<=['’]s|s['’]))(?= [a-z])"

#define OPENS_QUESTION                                                                             \
    "^\\W*(?:(?:\\w+ )?(?:wh(?:om?|at|ich|ere|en|y)|how)|is|are|was|were|d(?:o|oes|id))\\b"
/* What follows this is the very thing that is asked for. */
#define ASKS_FOR_IT "^\\W*(?:who|what|which)(?:['’]s| is| are| was| were)(?: the name of)? $"

struct finder {
    analyzer *words;
    const char *question;
    const char *found, *found_end; /* in the question */
    GPtrArray *parts;
};

char *parts_unfold(const char *question)
{
    static const char *const REWRITES[][2] = {
        {"(?<=['’]s |s['’] )paternal grand(father|mother)\\b", "father's \\1"},
        {"(?<=['’]s |s['’] )maternal grand(father|mother)\\b", "mother's \\1"},
        {"(?<=['’]s |s['’] )(father|mother)-in-law\\b", "spouse's \\1"},
        {"\\bthe paternal grand(father|mother) of\\b", "the \\1 of the father of"},
        {"\\bthe maternal grand(father|mother) of\\b", "the \\1 of the mother of"},
        {"\\bthe (father|mother)-in-law of\\b", "the \\1 of the spouse of"},
    };
    char *text = g_strdup(question);
    for (size_t i = 0; i < G_N_ELEMENTS(REWRITES); i++) {
        g_autoptr(GRegex) regex = g_regex_new(REWRITES[i][0], 0, 0, NULL);
        g_autofree char *before = text;
        text = g_regex_replace(regex, before, -1, 0, REWRITES[i][1], 0, NULL);
        text = text ? text : g_steal_pointer(&before);
    }
    return text;
}

static void add_part(const struct finder *finder, const char *start, const char *end)
{
    end -= end[-1] == ',';
    g_autofree char *before = g_strndup(finder->question, (size_t)(start - finder->question));
    g_autofree char *part = g_strndup(start, (size_t)(end - start));
    g_autofree char *rest = g_strconcat(before, end, NULL);
    g_autoptr(GHashTable) left =
        add_terms(g_hash_table_new(NULL, NULL), finder->words, rest, TOKEN_STOP);
    bool cuts_found = finder->found && ((start > finder->found && start < finder->found_end) ||
                                        (end > finder->found && end < finder->found_end));
    if (g_hash_table_size(left) == 0 || cuts_found ||
        (matches(ASKS_FOR_IT, before) && !matches("^" POSSESSIVE, end)) ||
        g_ptr_array_find_with_equal_func(finder->parts, part, g_str_equal, NULL))
        return;
    g_ptr_array_add(finder->parts, g_steal_pointer(&part));
}

/* The end of the lower-case word that follows the space at `text`, or NULL. */
static const char *after_word(const char *text)
{
    size_t length = *text == ' ' ? strspn(text + 1, "abcdefghijklmnopqrstuvwxyz-") : 0;
    return length > 0 && !g_unichar_isalnum(g_utf8_get_char(text + 1 + length)) ? text + 1 + length
                                                                                : NULL;
}

/* Where a clause ends takes judgement, so each place that it might is offered. Without a relative
 * pronoun it must end in a preposition, or "the film Moonfall made" would pass for one. */
static void add_clauses(const struct finder *finder, const char *start, const char *verb,
                        bool relative)
{
    const char *end = verb;
    for (int n = 1; n <= LONGEST_VERB_WORDS && (end = after_word(end)); n++) {
        g_autofree char *words = g_strndup(verb, (size_t)(end - verb));
        bool dangles = matches(" " PREPOSITION "$", words);
        bool has_object = g_regex_match_simple("^ (?:the |an? |wh|" CAPITALISED ")", end, 0, 0);
        if (dangles ? n > 1 && !has_object : relative && matches("^ is$| " WORD "$", words))
            add_part(finder, start, end);
    }
}

static void add_possessions(const struct finder *finder, const char *start, const char *noun)
{
    const char *end = noun;
    for (int n = 1; n <= 3 && (end = after_word(end)); n++) {
        g_autofree char *words = g_strndup(noun, (size_t)(end - noun));
        if (matches("^ (?:" NOUN "|" WORD " of (?:birth|death))$", words))
            add_part(finder, start, end);
    }
}

enum form { FORM_ENDS_IN_NAME, FORM_CLAUSE, FORM_POSSESSION, FORMS };

static void add_form(const struct finder *finder, enum form form)
{
    static const char *const PATTERNS[] = {ENDS_IN_NAME, STARTS_CLAUSE, STARTS_POSSESSION};
    g_autoptr(GRegex) regex = g_regex_new(PATTERNS[form], 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, finder->question, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        int from = 0, to = 0, relative = -1;
        g_match_info_fetch_pos(match, 0, &from, &to);
        g_match_info_fetch_named_pos(match, "relative", &relative, NULL);
        const char *start = finder->question + from, *end = finder->question + to;
        if (form == FORM_CLAUSE)
            add_clauses(finder, start, end, relative >= 0);
        else if (form == FORM_POSSESSION)
            add_possessions(finder, start, end);
        else if (!g_regex_match_simple("^ and \\p{Lu}", end, 0, 0)) /* of two things at once */
            add_part(finder, start, end);
    }
}

GStrv parts_find(analyzer *words, const char *question, const char *found)
{
    struct finder finder = {words, question, found ? strstr(question, found) : NULL, NULL,
                            g_ptr_array_new()};
    finder.found_end = finder.found ? finder.found + strlen(found) : NULL;
    /* A choice between two named things is answered from their pages together. */
    if (strlen(question) <= LONGEST_QUESTION_BYTES && matches(OPENS_QUESTION, question) &&
        !strstr(question, " or "))
        for (enum form form = 0; form < FORMS; form++)
            add_form(&finder, form);
    g_ptr_array_add(finder.parts, NULL);
    return (GStrv)g_ptr_array_free(finder.parts, FALSE);
}

char *parts_replace(const char *question, const char *part, const char *name)
{
    GString *text = g_string_new(question);
    g_string_replace(text, part, name, 1);
    return g_string_free(text, FALSE);
}
