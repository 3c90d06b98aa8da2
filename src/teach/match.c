#include "teach/match.h"

#include <string.h>

#include "ask/evidence.h"
#include "ask/term_sets.h"
#include "jobs/overlap.h"

/* One answer may lack this much of another's news, as "Stanley Hall" does of "G. Stanley Hall". */
#define LEAST_SHARED 0.66
#define LEAST_HELD 0.8
/* The most words from the first of an answer's news to the last. */
#define SPAN_WORDS 24

/* Where a word of a script with spaces neither starts nor ends. */
#define WORD_CHARACTER "(?:(?![\\p{Han}\\p{Hiragana}\\p{Katakana}\\p{Thai}])[\\p{L}\\p{N}])"
#define AT_WORD_EDGE "(?!(?<=" WORD_CHARACTER ")" WORD_CHARACTER ")"
#define IN_NUMBER "(?!(?<=\\d)[.,]\\d|(?<=\\d[.,])\\d)"

static const char *gold_at(const struct question *question, size_t index)
{
    return json_string_value(json_array_get(question->answers, index));
}

static GHashTable *news_of(analyzer *words, const struct question *question, const char *answer)
{
    GHashTable *news = key_terms(words, answer);
    g_autoptr(GArray) asked = tokens_of(words, question->text, strlen(question->text));
    for (size_t i = 0; i < asked->len; i++)
        g_hash_table_remove(news, term_at(asked, i));
    return news;
}

static const char *verdict_of(const char *answer)
{
    static const struct {
        const char *pattern, *verdict;
    } VERDICTS[] = {{"^(yes|true$)", "yes"},
                    {"^(no|false$)", "no"},
                    {"^(是的?)", "是"},
                    {"^(不是|否)", "不是"}};
    for (size_t i = 0; answer && i < G_N_ELEMENTS(VERDICTS); i++) {
        g_autofree char *pattern =
            g_strconcat(VERDICTS[i].pattern, "($|[,;:!，。]|\\.(?! ?\\d)| [-–—] )", NULL);
        if (g_regex_match_simple(pattern, answer, G_REGEX_CASELESS, 0))
            return VERDICTS[i].verdict;
    }
    return NULL;
}

const char *match_verdict(const struct question *question)
{
    return verdict_of(gold_at(question, 0));
}

bool match_is_choice(analyzer *words, const struct question *question)
{
    const char *gold = gold_at(question, 0);
    g_autoptr(GHashTable) news = news_of(words, question, gold ? gold : "");
    return gold && (verdict_of(gold) || overlap_contains(question->text, gold) ||
                    (g_hash_table_size(news) == 0 && strstr(question->text, " or ")));
}

/* ---- Two answers ---- */

static bool has_same_news(analyzer *words, const struct question *question, const char *gold,
                          const char *answer)
{
    g_autoptr(GHashTable) wanted = news_of(words, question, gold);
    g_autoptr(GHashTable) given = news_of(words, question, answer);
    double recall = coverage(wanted, given);
    double precision = coverage(given, wanted);
    return MAX(recall, precision) == 1 && MIN(recall, precision) >= LEAST_SHARED &&
           !has_other_number(wanted, given) && !has_other_number(given, wanted) &&
           evidence_is_negated(gold) == evidence_is_negated(answer);
}

bool match_reaches(analyzer *words, const struct question *question, const char *answer)
{
    for (size_t i = 0; answer && gold_at(question, i); i++) {
        const char *gold = gold_at(question, i);
        if (verdict_of(gold)
                ? g_strcmp0(verdict_of(gold), verdict_of(answer)) == 0
                : overlap_score(gold, answer).exact || has_same_news(words, question, gold, answer))
            return true;
    }
    return false;
}

/* ---- An answer in a text ---- */

/* The gold answer as the text spells it, whatever the case and the spacing. */
static char *find_verbatim(const char *gold, const char *text)
{
    g_autoptr(GString) pattern = g_string_new(AT_WORD_EDGE IN_NUMBER);
    bool has_stop = g_regex_match_simple("[^\\p{Lu}][.。]$", gold, 0, 0);
    const char *end = has_stop ? g_utf8_prev_char(gold + strlen(gold)) : gold + strlen(gold);
    for (const char *p = gold; p < end; p = g_utf8_next_char(p)) {
        gunichar c = g_utf8_get_char(p);
        if (g_unichar_isspace(c))
            g_string_append(pattern, "\\s*");
        else
            g_string_append_printf(pattern, "\\x{%x}", c);
    }
    g_string_append(pattern, AT_WORD_EDGE IN_NUMBER);
    for (int caseless = 0; caseless < 2; caseless++) {
        g_autoptr(GRegex) regex =
            g_regex_new(pattern->str, caseless ? G_REGEX_CASELESS : 0, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        if (regex && g_regex_match(regex, text, 0, &match))
            return g_match_info_fetch(match, 0);
    }
    return NULL;
}

static bool holds_news(analyzer *words, const struct question *question, const char *gold,
                       const char *text)
{
    g_autoptr(GHashTable) news = news_of(words, question, gold);
    g_autoptr(GHashTable) present = all_terms(words, text);
    return coverage(news, present) >= LEAST_HELD && !has_other_number(news, present);
}

bool match_holds(analyzer *words, const struct question *question, const char *text)
{
    for (size_t i = 0; !match_verdict(question) && gold_at(question, i); i++) {
        g_autofree char *verbatim = find_verbatim(gold_at(question, i), text);
        if (verbatim || holds_news(words, question, gold_at(question, i), text))
            return true;
    }
    return false;
}

static char *join_words(char *const *pieces, size_t n)
{
    g_autoptr(GString) span = g_string_new(pieces[0]);
    for (size_t i = 1; i < n; i++)
        g_string_append_printf(span, " %s", pieces[i]);
    g_autoptr(GRegex) marks = g_regex_new("^[\"“(]+|[\"”).,;:!?]+$", 0, 0, NULL);
    return g_regex_replace_literal(marks, span->str, -1, 0, "", 0, NULL);
}

/* The shortest run of words that has all of the gold answer's news, and little else. */
static char *find_span(analyzer *words, const struct question *question, const char *gold,
                       const char *text)
{
    g_autoptr(GHashTable) news = news_of(words, question, gold);
    g_auto(GStrv) pieces = g_strsplit_set(text, " \n", -1);
    char *best = NULL;
    for (char **first = pieces; *first; first++) {
        g_autoptr(GHashTable) present = all_terms(words, *first);
        size_t n = 1;
        if (coverage(news, present) == 0)
            continue;
        while (coverage(news, present) < 1 && n < SPAN_WORDS && first[n])
            add_terms(present, words, first[n++], 0);
        g_autofree char *span = coverage(news, present) == 1 ? join_words(first, n) : NULL;
        if (span && (!best || strlen(span) < strlen(best)) &&
            has_same_news(words, question, gold, span)) {
            g_free(best);
            best = g_steal_pointer(&span);
        }
    }
    return best;
}

char *match_copy(analyzer *words, const struct question *question, const char *text)
{
    char *piece = NULL;
    for (size_t i = 0; !piece && gold_at(question, i); i++)
        piece = find_verbatim(gold_at(question, i), text);
    for (size_t i = 0; !piece && gold_at(question, i); i++)
        if (holds_news(words, question, gold_at(question, i), text))
            piece = find_span(words, question, gold_at(question, i), text);
    return piece;
}
