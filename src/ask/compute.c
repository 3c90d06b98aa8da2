#include "ask/compute.h"

#include <string.h>

#define ORIGIN_VERBS                                                                               \
    "released|came out|premiered|published|founded|formed|established|created|made|produced|"      \
    "built|opened|started|launched|written"

/* What is left of a question without its "A or B". Anything more, as in "who won the cup first",
 * asks about an event whose date we could mistake. */
#define ORDER_QUESTION                                                                                         \
    "^\\W*(?:who|was|is|did|(?:which|what)(?: (?!has|whose)\\p{L}+){0,3}?)"                                    \
    "(?: (?:has the|whose) (?<role>\\p{L}+)(?: who| that)?)?"                                                  \
    "(?:(?: was| were)? (?<event>born|died?|" ORIGIN_VERBS "|(?<!who )came) "                                  \
    "(?:(?<early>first|earlier|earliest)|later|last|(?:more|most) recently)"                                   \
    "|(?:(?: is| was)(?: the)?|(?<=^is|^was)) (?:(?<early>older|oldest)|younger|youngest|newer)"               \
    "| (?<event>lived) longer)(?: out of| between| than the other)?\\W*$"                                      \
    "|^\\W*(?:谁|哪\\p{Han}{1,3}?)?\\W*(?:(?<early>更早|先)|更晚)(?<event>出生|去世|成立|上映|" \
    "出版)\\W*$"

/* The text before the first option and after the second, where a name cannot be going on. */
#define BEFORE_OPTION "(?:^|^\\w+ |[,:?，]\\s*|\\b(?-i:\\p{Ll}+) |(?<=\\p{Han}))\\K\\W*?"
#define AFTER_OPTION "[^\\w\\s,?]*(?=\\W*$|\\s*[,?，]| (?-i:\\p{Ll})|\\p{Han})"
#define OR "(?:\\bor\\b|还是)"

#define DATE_QUESTION "^(?!.*\\byear\\b)(when\\b|.*\\b(date|birthday)\\b|.*\\bwhen\\W*$)"
#define AGE_QUESTION "\\b(how old (was|were)|what age)\\b|多少岁|几岁"
#define GAP_QUESTION                                                                               \
    "\\bhow (many years|much) (older|younger|earlier|later)\\b|\\bage (difference|gap)\\b|"        \
    "\\bhow many years (after|before|apart|(\\w+ "                                                 \
    "){0,2}between)\\b|(相差|相隔|[早晚]了?)(多少|几)年"
#define DIFFERENCE_QUESTION                                                                        \
    "\\bhow (many (more|fewer)|(much|many \\w+) (more|less|(high|tall|long|short|deep|larg|bigg|"  \
    "small|heavi|wid|low)er))\\b(?=.* than\\b)|\\bdifference in "                                  \
    "(height|length|depth|area|population|"                                                        \
    "weight|price)\\b|比.+\\K[高低长短深多少]多少"
#define STATED_AGE "\\baged? (of )?[\\w-]+|\\byears?[ -]old\\b|岁"
#define STATED_GAP "\\byears (older|younger|earlier|later|after|before|apart)\\b"

/* ---- The dates of a page's subject ---- */

/* Whether `pattern` ends the text of a date's sentence that comes before the date. */
static bool follows(const struct value *date, const char *pattern)
{
    g_autofree char *before = g_strndup(date->sentence->text, date->start);
    g_autofree char *anchored = g_strdup_printf("(?:%s)$", pattern);
    return matches(anchored, before);
}

static bool opens_page(const struct value *date)
{
    return date->sentence == (const struct sentence *)date->page->sentences->data;
}

/* "(3 May 1901 – 1980)", at the start of a page. */
static bool is_lifespan(const GArray *dates)
{
    if (dates->len < 2 || !opens_page(value_at(dates, 1)))
        return false;
    const struct value *from = value_at(dates, 0);
    g_autofree char *gap =
        g_strndup(from->sentence->text + from->end, value_at(dates, 1)->start - from->end);
    return follows(from, "[(（].*") && matches("^[^()]*[-–—－~][^()]*$|^ $", gap) &&
           !follows(from, "\\b(fl|r|reigned|active)\\b.*");
}

/* A later sentence counts only if it is about the subject, and not about "his father". */
static const struct value *life_date(const GArray *dates, bool of_death)
{
    if (is_lifespan(dates))
        return value_at(dates, of_death);
    for (size_t i = 0; i < dates->len; i++) {
        const struct value *date = value_at(dates, i);
        const char *after = date->sentence->text + date->end;
        g_autofree char *cue = g_strdup_printf(
            "%s(%s)\\b\\D*", opens_page(date) ? "\\b" : "^((?-i:\\p{Lu})\\S* ){1,3}(was )?",
            of_death ? "died" : "born");
        if (follows(date, cue) || follows(date, of_death ? "[卒逝]世?于" : "生于") ||
            matches(of_death ? "^[去逝]世" : "^出?生", after))
            return date;
    }
    return NULL;
}

/* The date after the question's own verb, or else that of "is a 1994 film" or of a like verb. */
static const struct value *origin_date(const GArray *dates, const char *verb)
{
    g_autofree char *own = g_strdup_printf("\\b%s\\b\\D*|%s于", verb, verb);
    for (size_t i = 0; i < dates->len && (i == 0 || opens_page(value_at(dates, i))); i++)
        if (follows(value_at(dates, i), "\\b(is|was) an? "))
            return value_at(dates, i);
    for (size_t i = 0; *verb && i < dates->len; i++) {
        const struct value *date = value_at(dates, i);
        if (follows(date, own) || g_str_has_prefix(date->sentence->text + date->end, verb))
            return date;
    }
    for (size_t i = 0; i < dates->len; i++)
        if (follows(value_at(dates, i), "\\b(" ORIGIN_VERBS ")\\b\\D*"))
            return value_at(dates, i);
    return NULL;
}

/* ---- Which came first ---- */

struct option {
    const struct page *page;
    char *name;     /* as the question spells it */
    int start, end; /* in the question */

    const struct page *subject; /* the page itself, or that of its director, say */
    GArray *dates;
    const struct value *date;
    const struct value *death; /* only when lives are compared */
};

static void option_clear(struct option *option)
{
    g_free(option->name);
    g_clear_pointer(&option->dates, g_array_unref);
}

typedef struct option held_option;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(held_option, option_clear)

/* Matches a title whatever its punctuation, with or without its qualifier. */
static char *name_pattern(const char *title)
{
    GString *pattern = g_string_new("(?<name>(?:the )?");
    bool qualified = false;
    for (const char *p = title; *p; p = g_utf8_next_char(p)) {
        if (!qualified && g_str_has_prefix(p, " (")) {
            g_string_append(pattern, "(?:");
            qualified = true;
        }
        if (g_unichar_isalnum(g_utf8_get_char(p)))
            g_string_append_unichar(pattern, g_utf8_get_char(p));
        else
            g_string_append(pattern, "\\W?");
    }
    return g_string_free(g_string_append(pattern, qualified ? ")?)" : ")"), FALSE);
}

/* The page whose title fills most of one side of "or". Two that fill as much are no answer. */
static bool find_option(const struct reading *reading, bool second, struct option *option)
{
    bool tied = false;
    for (size_t i = 0; i < reading->pages->len; i++) {
        const struct page *page = reading->pages->pdata[i];
        g_autofree char *name = name_pattern(page->title);
        g_autofree char *pattern = second ? g_strconcat(OR "\\W*", name, AFTER_OPTION, NULL)
                                          : g_strconcat(BEFORE_OPTION, name, "\\W*" OR, NULL);
        g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        int start = 0;
        int end = 0;
        if (!regex || !g_regex_match(regex, reading->question, 0, &match))
            continue;
        g_match_info_fetch_named_pos(match, "name", &start, &end);
        int longer = (end - start) - (option->end - option->start);
        tied = longer == 0 || (tied && longer < 0);
        if (longer > 0)
            *option = (struct option){.page = page, .start = start, .end = end};
    }
    if (!option->page || tied)
        return false;
    option->name =
        g_strndup(reading->question + option->start, (size_t)(option->end - option->start));
    g_strchomp(option->name);
    return true;
}

/* The page that `page` names soonest after a role, as in "directed by". */
static const struct page *page_of_role(const struct reading *reading, const struct page *page,
                                       const char *role)
{
    const struct page *best = NULL;
    size_t nearest = SIZE_MAX;
    for (size_t i = 0; i < reading->pages->len; i++) {
        const struct page *other = reading->pages->pdata[i];
        size_t distance =
            evidence_link(reading->words, page->title, page->text, other->title, role);
        if (other != page && distance < nearest) {
            best = other;
            nearest = distance;
        }
    }
    return best;
}

static bool find_dates(const struct reading *reading, const char *role, const char *event,
                       struct option *option)
{
    option->subject = *role ? page_of_role(reading, option->page, role) : option->page;
    if (!option->subject)
        return false;
    option->dates = values_new();
    values_add_dates(option->dates, option->subject);
    if (matches("^lived", event)) {
        option->date = life_date(option->dates, false);
        option->death = life_date(option->dates, true);
        return option->date && option->death;
    }
    bool of_life = matches("^(born|die|出生|去世)", event);
    if (of_life || !*event)
        option->date = life_date(option->dates, matches("^(die|去世)", event));
    if (!of_life && !option->date && !*role)
        option->date = origin_date(option->dates, event);
    return option->date != NULL;
}

/* Positive if `a` lived longer; 0 if it is too close to tell from the years. */
static int compare_lives(const struct option *a, const struct option *b)
{
    int years = (a->death->year - a->date->year) - (b->death->year - b->date->year);
    return ABS(years) > 1 ? years : 0;
}

static void tell_option(const struct reading *reading, const struct option *option,
                        const char *role, GString *reason)
{
    if (option->subject != option->page) {
        const GArray *sentences = option->page->sentences;
        for (size_t i = 0; i < sentences->len; i++) {
            const struct sentence *sentence = &g_array_index(sentences, struct sentence, i);
            if (evidence_link(reading->words, option->page->title, sentence->text,
                              option->subject->title, role) != SIZE_MAX)
                evidence_quote(reading->citations, option->page, sentence);
        }
        g_string_append_printf(reason, "%s → ", option->page->title);
    }
    evidence_quote(reading->citations, option->subject, option->date->sentence);
    g_string_append_printf(reason, "%s: %s", option->subject->title, option->date->text);
    if (option->death) {
        evidence_quote(reading->citations, option->subject, option->death->sentence);
        g_string_append_printf(reason, " – %s", option->death->text);
    }
}

/* The question without its two options. */
static char *frame_of(const char *question, const struct option *first, const struct option *second)
{
    g_autofree char *before = g_strchomp(g_strndup(question, (size_t)first->start));
    g_autofree char *joined = g_strconcat(before, question + second->end, NULL);
    g_autoptr(GRegex) commas = g_regex_new("[\\s,\"]+", 0, 0, NULL);
    return g_regex_replace_literal(commas, joined, -1, 0, " ", 0, NULL);
}

bool compute_order(const struct reading *reading)
{
    g_auto(held_option) first = {0};
    g_auto(held_option) second = {0};
    if (!matches(OR, reading->question) || !find_option(reading, false, &first) ||
        !find_option(reading, true, &second) || first.page == second.page)
        return false;
    g_autofree char *frame = frame_of(reading->question, &first, &second);
    g_autoptr(GRegex) regex =
        g_regex_new(ORDER_QUESTION, G_REGEX_CASELESS | G_REGEX_DUPNAMES, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!frame || !g_regex_match(regex, frame, 0, &match))
        return false;

    g_autofree char *role = match_group(match, "role");
    g_autofree char *event = match_group(match, "event");
    g_autofree char *early = match_group(match, "early");
    if (!find_dates(reading, role, event, &first) || !find_dates(reading, role, event, &second))
        return false;
    int order =
        first.death ? compare_lives(&first, &second) : dates_compare(first.date, second.date);
    if (order == 0)
        return false;

    GString *reason = g_string_new(NULL);
    tell_option(reading, &first, role, reason);
    tell_option(reading, &second, role, g_string_append(reason, "; "));
    reading->step->answer = g_strdup((order < 0) == (*early != '\0') ? first.name : second.name);
    reading->step->text = g_string_free(reason, FALSE);
    reading->step->state = STEP_DONE;
    return true;
}

/* ---- When ---- */

char *compute_whole_date(const struct reading *reading, const char *answer)
{
    if (!matches(DATE_QUESTION, reading->question) || !matches("^[0-9]{4}$", answer))
        return NULL;
    g_autoptr(GArray) dates = values_new();
    for (size_t i = 0; i < reading->pages->len; i++)
        values_add_dates(dates, reading->pages->pdata[i]);
    const struct value *whole = NULL;
    for (size_t i = 0; i < dates->len; i++) {
        const struct value *date = value_at(dates, i);
        if (!strstr(date->text, answer))
            continue;
        if (!date->month || (whole && dates_compare(whole, date) != 0))
            return NULL;
        whole = date;
    }
    return whole ? g_strdup(whole->text) : NULL;
}

/* ---- An age or a difference ---- */

static void drop_repeats(GArray *values)
{
    for (size_t i = values->len; i-- > 0;) {
        size_t first = 0;
        while (strcmp(value_at(values, first)->text, value_at(values, i)->text) != 0)
            first++;
        if (first < i)
            g_array_remove_index(values, i);
    }
}

static GArray *add_date(GArray *values, const struct value *date)
{
    struct value copy = *date;
    copy.text = g_strdup(date->text);
    return g_array_append_val(values, copy);
}

/* An age is counted from a birth, in pages that tell of any. */
static GArray *find_births(const GPtrArray *pages)
{
    g_autoptr(GArray) births = values_new();
    for (size_t i = 0; i < pages->len; i++) {
        g_autoptr(GArray) dates = values_new();
        values_add_dates(dates, pages->pdata[i]);
        const struct value *birth = life_date(dates, false);
        if (birth)
            add_date(births, birth);
    }
    drop_repeats(births);
    return births->len > 0 ? g_steal_pointer(&births) : NULL;
}

/* Where the question names just two people with a birth, there is nothing to choose. */
static bool take_two_named(const struct reading *reading, const GArray *births, GArray **firsts,
                           GArray **seconds)
{
    const struct value *named[3];
    size_t n = 0;
    for (size_t i = 0; i < births->len && n < G_N_ELEMENTS(named); i++)
        if (evidence_names(reading->words, reading->question, value_at(births, i)->page->title))
            named[n++] = value_at(births, i);
    if (n != 2)
        return false;
    *firsts = add_date(values_new(), named[0]);
    *seconds = add_date(values_new(), named[1]);
    return true;
}

char *compute_topic(const char *question)
{
    g_autoptr(GRegex) regex = g_regex_new(AGE_QUESTION "|" GAP_QUESTION "|" DIFFERENCE_QUESTION,
                                          G_REGEX_CASELESS, 0, NULL);
    char *topic = g_regex_replace_literal(regex, question, -1, 0, " ", 0, NULL);
    return topic ? topic : g_strdup(question);
}

bool compute_operands(const struct reading *reading, GArray **firsts, GArray **seconds)
{
    bool of_age = matches(AGE_QUESTION, reading->question);
    bool of_dates = of_age || matches(GAP_QUESTION, reading->question);
    if (!of_dates && !matches(DIFFERENCE_QUESTION, reading->question))
        return false;
    g_autoptr(GArray) values = values_new();
    for (size_t i = 0; i < reading->pages->len; i++) {
        const struct page *page = reading->pages->pdata[i];
        if (of_dates && matches(of_age ? STATED_AGE : STATED_GAP, page->text))
            return false;
        (of_dates ? values_add_dates : values_add_quantities)(values, page);
    }
    drop_repeats(values);
    bool of_two_ages =
        of_dates && matches("\\b(older|younger|age (difference|gap))\\b", reading->question);
    g_autoptr(GArray) births = of_age || of_two_ages ? find_births(reading->pages) : NULL;
    if (births && of_two_ages && take_two_named(reading, births, firsts, seconds))
        return true;
    *firsts = g_array_ref(births ? births : values);
    *seconds = g_array_ref(of_two_ages ? *firsts : values);
    return true;
}

/* An age counts whole years, so it needs the day; without it there are two possible ages. */
static char *years_between(const struct value *from, const struct value *to, bool of_age)
{
    struct value anniversary = *from;
    anniversary.year = to->year;
    int years = to->year - from->year - (dates_compare(to, &anniversary) < 0);
    bool certain = dates_compare(to, &anniversary) != 0 || (from->day && to->day);
    if (of_age && !certain && years > 0)
        return g_strdup_printf("%d–%d", years - 1, years);
    return g_strdup_printf("%d", years);
}

bool compute_difference(const struct reading *reading, const struct value *a, const struct value *b)
{
    if (g_strcmp0(a->unit, b->unit) != 0 || strcmp(a->text, b->text) == 0)
        return false;
    bool swap = a->year ? dates_compare(a, b) > 0 : a->amount > b->amount;
    const struct value *low = swap ? b : a;
    const struct value *high = swap ? a : b;
    struct step *step = reading->step;
    if (a->year) {
        step->answer = years_between(low, high, matches(AGE_QUESTION, reading->question));
    } else {
        char format[8];
        char digits[G_ASCII_DTOSTR_BUF_SIZE];
        g_snprintf(format, sizeof format, "%%.%df", MAX(a->decimals, b->decimals));
        g_ascii_formatd(digits, sizeof digits, format, high->amount - low->amount);
        bool spaced = matches("^[a-z]", a->unit);
        step->answer = g_strconcat(digits, spaced ? " " : "", a->unit, NULL);
    }
    step->text = g_strdup_printf("%s − %s = %s", high->text, low->text, step->answer);
    step->state = STEP_DONE;
    evidence_quote(reading->citations, low->page, low->sentence);
    evidence_quote(reading->citations, high->page, high->sentence);
    return true;
}
