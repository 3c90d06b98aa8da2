#include "ask/values.h"

#include <stdlib.h>
#include <string.h>

#define MONTH                                                                                      \
    "(?<month>Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|"       \
    "Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\\.?"
#define DAY "(?<day>[0-3]?[0-9])(?:st|nd|rd|th)?"
#define YEAR "(?<year>[0-9]{3,4})"
#define NO_NUMBER_BEFORE "(?<![0-9A-Za-z$€£])(?<![0-9][.,])"

/* A number alone is a year only between 1000 and 2099, and with no unit after it. */
#define DATE                                                                                       \
    NO_NUMBER_BEFORE "(?:" DAY " (?:of )?" MONTH ",? " YEAR "|" MONTH "(?: " DAY ")?,? " YEAR      \
                     "|" YEAR "-(?<month>[01][0-9])-(?<day>[0-3][0-9])"                            \
                     "|" YEAR "年(?:(?<month>[01]?[0-9])月(?:(?<day>[0-3]?[0-9])日)?)?"         \
                     "|(?<year>1[0-9]{3}|20[0-9]{2})(?![A-Za-z米人]|[.,][0-9]| "                 \
                     "(?:m|km|ft|metres|meters|feet|people)\\b))"                                  \
                     "(?![0-9])"

#define QUANTITY                                                                                     \
    NO_NUMBER_BEFORE "(?<amount>(?:(?<![\\w])[-−])?(?:[0-9]{1,3}(?:,[0-9]{3}){1,3}|[0-9]{1,12})(?" \
                     ":\\.(?<decimals>[0-9]{1,3}))?)"                                                \
                     "(?![.,]?[0-9]|st|nd|rd|th)"                                                    \
                     "(?:[ \\x{a0}-]?(?<unit>%|(?:(?:thousand|million|billion|square) "              \
                     ")?[°a-zA-Z]+[²³]?|[万亿]?(?:公里|平方公里|\\p{Han})))?"

static void value_clear(void *data)
{
    struct value *value = data;
    g_free(value->text);
    g_free(value->unit);
}

GArray *values_new(void)
{
    GArray *values = g_array_new(FALSE, FALSE, sizeof(struct value));
    g_array_set_clear_func(values, value_clear);
    return values;
}

char *match_group(const GMatchInfo *match, const char *name)
{
    char *text = g_match_info_fetch_named(match, name);
    return text ? text : g_strdup("");
}

/* The number in a group, or that of the month which it names; 0 if it is empty. */
static int group_number(const GMatchInfo *match, const char *name)
{
    static const char MONTHS[] = "JanFebMarAprMayJunJulAugSepOctNovDec";
    g_autofree char *text = match_group(match, name);
    for (int month = 0; month < 12; month++)
        if (strncmp(text, MONTHS + (ptrdiff_t)3 * month, 3) == 0)
            return month + 1;
    return (int)strtol(text, NULL, 10);
}

static void read_date(struct value *value, const GMatchInfo *match)
{
    value->year = group_number(match, "year");
    value->month = group_number(match, "month");
    value->day = group_number(match, "day");
}

static void read_quantity(struct value *value, const GMatchInfo *match)
{
    g_autofree char *written = match_group(match, "amount");
    g_autofree char *decimals = match_group(match, "decimals");
    g_autoptr(GString) amount = g_string_new(written);
    g_string_replace(amount, ",", "", 0);
    g_string_replace(amount, "−", "-", 0);
    value->amount = g_ascii_strtod(amount->str, NULL);
    value->decimals = (int)strlen(decimals);
    value->unit = match_group(match, "unit");
}

static void add_matches(GArray *values, const struct page *page, const char *pattern,
                        void (*read)(struct value *, const GMatchInfo *))
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_DUPNAMES, 0, NULL);
    for (size_t i = 0; i < page->sentences->len; i++) {
        const struct sentence *sentence = &g_array_index(page->sentences, struct sentence, i);
        g_autoptr(GMatchInfo) match = NULL;
        for (g_regex_match(regex, sentence->text, 0, &match); g_match_info_matches(match);
             g_match_info_next(match, NULL)) {
            int start = 0;
            int end = 0;
            g_match_info_fetch_pos(match, 0, &start, &end);
            struct value value = {.text = g_match_info_fetch(match, 0),
                                  .page = page,
                                  .sentence = sentence,
                                  .start = (size_t)start,
                                  .end = (size_t)end};
            read(&value, match);
            g_array_append_val(values, value);
        }
    }
}

void values_add_dates(GArray *values, const struct page *page)
{
    if (!g_regex_match_simple("[0-9]\\s?B\\.?C|公元前|前[0-9]+年", page->text, 0, 0))
        add_matches(values, page, DATE, read_date);
}

void values_add_quantities(GArray *values, const struct page *page)
{
    add_matches(values, page, QUANTITY, read_quantity);
}

bool values_is_date(const char *text)
{
    return g_regex_match_simple("^" DATE "$", text, G_REGEX_DUPNAMES, 0);
}

int dates_compare(const struct value *a, const struct value *b)
{
    if (a->year != b->year)
        return a->year - b->year;
    if (!a->month || !b->month)
        return 0;
    if (a->month != b->month)
        return a->month - b->month;
    return a->day && b->day ? a->day - b->day : 0;
}
