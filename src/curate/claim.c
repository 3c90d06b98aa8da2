#include "curate/claim.h"

#include <string.h>

#include "curate/gist.h"
#include "math/answer.h"

#define READ_MAX_WORDS 300
/* Sizes are in halves of a word; a Chinese character is one half. Texts that differ by no more
 * than this differ in the very thing that was asked. */
#define SMALL_DIFFERENCE 4

enum stance { STANCE_NONE, STANCE_YES, STANCE_NO, STANCE_MAYBE };

struct claim {
    bool abstains;
    enum stance stance;
    bool is_negated;
    bool repeats_question; /* it has no words of its own, so `terms` are all that it has */
    /* Of its head, which is the first sentence that says anything new, up to any aside. A Chinese
     * term is a run of characters. */
    GPtrArray *terms, *names, *numbers, *dates;
    GPtrArray *measures; /* of the whole answer: a number and the term after it, in turn */
    GString *text;
};

static bool is_han_text(const char *text)
{
    return g_unichar_get_script(g_utf8_get_char(text)) == G_UNICODE_SCRIPT_HAN;
}

context context_new(const lexicon *known, const char *question, const char *gist)
{
    context self = {known, gist, {0}, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    lexicon_words(known, question, &self.text);
    g_autoptr(GArray) phrases = lexicon_phrases(known, &self.text);
    for (size_t i = 0; i < phrases->len; i++)
        g_hash_table_add(self.terms,
                         phrase_term(&self.text, &g_array_index(phrases, struct phrase, i)));
    for (size_t i = 0; i < self.text.list->len; i++)
        g_hash_table_add(self.terms, phrase_term(&self.text, &(struct phrase){NULL, i, 1}));
    return self;
}

void context_clear(context *self)
{
    words_clear(&self->text);
    g_clear_pointer(&self->terms, g_hash_table_unref);
}

bool context_wants_explanation(const context *self)
{
    return gist_asks(self->gist, "howto") || gist_asks(self->gist, "why") ||
           gist_asks(self->gist, "how") || strstr(self->gist, " do about");
}

/* Whether `a` has a number, or a word that turns a sentence round, which `b` lacks. */
static bool turns_beyond(const context *a, const context *b)
{
    for (size_t i = 0; i < a->text.list->len; i++) {
        g_autofree char *term = phrase_term(&a->text, &(struct phrase){NULL, i, 1});
        if (!g_hash_table_contains(b->terms, term) &&
            ((words_at(&a->text, i)->flags & WORD_DIGITS) ||
             lexicon_find(a->known, CUE_TURNS, &a->text, i) == i))
            return true;
    }
    return false;
}

bool context_keeps_sense(const context *self, const char *original, const char *restated)
{
    g_auto(context) before = context_new(self->known, original, "");
    g_auto(context) after = context_new(self->known, restated, "");
    if (turns_beyond(&before, &after) || turns_beyond(&after, &before))
        return false;
    bool is_choice = lexicon_has(self->known, CUE_CHOICE, &self->text), turns = false;
    size_t said = 0, lost = 0;
    for (size_t i = 0; i < before.text.list->len; i++) {
        g_autofree char *term = phrase_term(&before.text, &(struct phrase){NULL, i, 1});
        const struct phrase word = {lexicon_sense(self->known, term), i, 1};
        bool is_lost = phrase_has_substance(&word) && !g_hash_table_contains(after.terms, term);
        if (is_lost && is_choice && g_hash_table_contains(self->terms, term))
            return false;
        turns |= lexicon_find(self->known, CUE_TURNS, &before.text, i) == i;
        said += phrase_has_substance(&word);
        lost += is_lost;
    }
    /* "You need pills to avoid pain" loses little to become "It helps to avoid pain". */
    return !turns || 3 * lost <= said;
}

/* ---- Reading an answer ---- */

struct reading {
    const context *question;
    const words *text;
    const GArray *phrases;
    claim *claim;
    bool keeps_echoes;
    size_t run_end; /* the word after the last Chinese term */
};

static const struct phrase *phrase_at(const struct reading *self, size_t index)
{
    return &g_array_index(self->phrases, struct phrase, index);
}

static unsigned flags_of(const struct reading *self, size_t phrase)
{
    return words_at(self->text, phrase_at(self, phrase)->first)->flags;
}

static bool is_in_question(const struct reading *self, size_t first)
{
    if (first + 2 > self->text->list->len ||
        (words_at(self->text, first + 1)->flags & WORD_STARTS_CLAUSE))
        return false;
    g_autofree char *pair = words_text(self->text, first, 2);
    return strstr(self->question->text.key->str, pair) != NULL;
}

/* One Chinese character is the question's only together with a neighbour. */
static bool is_echo(const struct reading *self, size_t index, const char *term)
{
    const struct phrase *phrase = phrase_at(self, index);
    bool is_character = (flags_of(self, index) & WORD_HAN) && phrase->count == 1 &&
                        (!phrase->sense || phrase_is(phrase, SENSE_NUMBER));
    if (!is_character)
        return g_hash_table_contains(self->question->terms, term);
    return is_in_question(self, phrase->first) ||
           (phrase->first > 0 && is_in_question(self, phrase->first - 1));
}

static bool is_number(const struct reading *self, size_t index)
{
    return index < self->phrases->len && ((flags_of(self, index) & WORD_DIGITS) ||
                                          phrase_is(phrase_at(self, index), SENSE_NUMBER));
}

/* Reads "two hundred" or "-3.5 million" as one, and moves `*index` to its last phrase. */
static char *read_number(const struct reading *self, size_t *index)
{
    size_t first = phrase_at(self, *index)->first;
    while (is_number(self, *index + 1) &&
           !(flags_of(self, *index + 1) & (WORD_DIGITS | WORD_STARTS_CLAUSE)))
        ++*index;
    bool is_negative =
        first > 0 && (first < 2 || !(words_at(self->text, first - 2)->flags & WORD_DIGITS)) &&
        (words_is(self->text, first - 1, "-") || words_is(self->text, first - 1, "minus"));
    g_autofree char *text =
        words_text(self->text, first, phrase_at(self, *index)->first + 1 - first);
    return g_strconcat(is_negative ? "-" : "", text, NULL);
}

static bool says_nothing(const struct reading *self, size_t index)
{
    const struct phrase *phrase = phrase_at(self, index);
    g_autofree char *word = words_text(self->text, phrase->first, phrase->count);
    return !phrase_has_substance(phrase) ||
           ((flags_of(self, index) & WORD_SIGN) && !phrase->sense && strstr("*_()[]|=-/>", word));
}

static void add_term(struct reading *self, size_t index, char *term)
{
    claim *out = self->claim;
    const struct phrase *phrase = phrase_at(self, index);
    unsigned flags = flags_of(self, index);
    g_autofree char *written = words_text(self->text, phrase->first, phrase->count);
    bool is_character = (flags & WORD_HAN) && !phrase->sense;
    bool continues = is_character && out->terms->len > 0 && self->run_end == phrase->first &&
                     !(flags & WORD_STARTS_CLAUSE);
    g_string_append_printf(out->text, "%s%s", continues || !out->text->len ? "" : " ", written);
    self->run_end = is_character ? phrase->first + 1 : 0;
    if (continues) {
        g_autofree char *before = out->terms->pdata[out->terms->len - 1];
        out->terms->pdata[out->terms->len - 1] = g_strconcat(before, term, NULL);
        return;
    }
    g_ptr_array_add(out->terms, g_strdup(term));
    if (phrase_is(phrase, SENSE_DATE) && ((flags & WORD_CAPITAL) || strcmp(term, "may") != 0))
        g_ptr_array_add(out->dates, g_strdup(term));
    else if (flags & WORD_NAME)
        g_ptr_array_add(out->names, g_strdup(term));
}

static bool ends_head(const struct reading *self, size_t index)
{
    const claim *out = self->claim;
    if (out->terms->len + out->numbers->len == 0 || context_wants_explanation(self->question))
        return false;
    size_t word = phrase_at(self, index)->first;
    return (flags_of(self, index) & WORD_STARTS_SENTENCE) ||
           ((flags_of(self, index) & WORD_STARTS_CLAUSE) &&
            lexicon_find(self->question->known, CUE_ASIDE, self->text, word) == word);
}

static void read_head(struct reading *self)
{
    for (size_t i = 0; i < self->phrases->len && !ends_head(self, i); i++) {
        g_autofree char *term = phrase_term(self->text, phrase_at(self, i));
        bool is_new = self->keeps_echoes || !is_echo(self, i, term);
        if (is_number(self, i)) {
            g_autofree char *number = read_number(self, &i);
            if (is_new || strchr(number, ' ') || *number == '-')
                g_ptr_array_add(self->claim->numbers, g_steal_pointer(&number));
        } else if (phrase_is(phrase_at(self, i), SENSE_NEGATION)) {
            self->claim->is_negated = true;
        } else if (is_new && !says_nothing(self, i)) {
            add_term(self, i, term);
        }
    }
}

static void read_measures(const struct reading *self)
{
    for (size_t i = 0; i < self->phrases->len; i++) {
        if (!is_number(self, i))
            continue;
        bool has_digits = flags_of(self, i) & WORD_DIGITS;
        g_autofree char *number = read_number(self, &i);
        bool is_price = i > 0 && words_is(self->text, phrase_at(self, i - 1)->first, "$");
        size_t unit = is_price ? i - 1 : i + 1;
        if (unit == self->phrases->len || (!has_digits && is_han_text(number)) ||
            says_nothing(self, unit) || (!is_price && (flags_of(self, unit) & WORD_STARTS_CLAUSE)))
            continue;
        g_ptr_array_add(self->claim->measures, g_steal_pointer(&number));
        g_ptr_array_add(self->claim->measures, phrase_term(self->text, phrase_at(self, unit)));
    }
}

/* Without a yes or a no, the first clause must repeat the question to answer it: "It is illegal"
 * has no negation, and yet is no yes to "Is it legal?". */
static enum stance read_stance(const struct reading *self)
{
    const lexicon *known = self->question->known;
    if (!gist_asks(self->question->gist, "whether"))
        return STANCE_NONE;
    if (lexicon_has(known, CUE_AGREES, self->text))
        return STANCE_YES;
    if (lexicon_has(known, CUE_DISAGREES, self->text))
        return STANCE_NO;
    size_t end = 1, negations = 0;
    while (end < self->phrases->len && !(flags_of(self, end) & WORD_STARTS_CLAUSE))
        end++;
    size_t end_word = end < self->phrases->len ? phrase_at(self, end)->first : SIZE_MAX;
    if (lexicon_find(known, CUE_HEDGES, self->text, 0) < end_word)
        return STANCE_MAYBE;
    bool repeats_last = false, has_own = false;
    for (size_t i = 0; i < end; i++) {
        g_autofree char *term = phrase_term(self->text, phrase_at(self, i));
        bool is_negation = phrase_is(phrase_at(self, i), SENSE_NEGATION);
        negations += is_negation;
        if (is_negation || says_nothing(self, i))
            continue;
        const char *last = strrchr(self->question->gist, ' ') + 1;
        repeats_last |= g_str_has_prefix(last, term);
        has_own |= !is_echo(self, i, term);
    }
    return has_own && !repeats_last ? STANCE_NONE : negations % 2 ? STANCE_NO : STANCE_YES;
}

char *without_list_marks(const char *answer)
{
    bool has_lines = strchr(answer, '\n') != NULL;
    GString *out = g_string_new(NULL);
    for (const char *line = answer; *line;) {
        line += strspn(line, " #");
        size_t digits = strspn(line, "0123456789");
        bool is_numbered = digits > 0 && digits < 3 && line[digits] && strchr(".)", line[digits]);
        size_t mark = is_numbered ? digits + 1 : *line && strchr("-*", *line);
        line += line[mark] == ' ' && has_lines ? mark : 0;
        size_t length = strcspn(line, "\n");
        g_string_append_c(g_string_append_len(out, line, length), '\n');
        line += length + (line[length] != '\0');
    }
    return g_string_free(out, FALSE);
}

static void forget_head(claim *self)
{
    GPtrArray *lists[] = {self->terms, self->names, self->numbers, self->dates};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_set_size(lists[i], 0);
    g_string_truncate(self->text, 0);
}

claim *claim_new(const context *question, const char *answer)
{
    claim *self = g_new0(claim, 1);
    GPtrArray **lists[] = {&self->terms, &self->names, &self->numbers, &self->dates,
                           &self->measures};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        *lists[i] = g_ptr_array_new_with_free_func(g_free);
    self->text = g_string_new(NULL);

    g_auto(words) text = {0};
    g_autofree char *plain = without_list_marks(answer);
    lexicon_words(question->known, plain, &text);
    g_array_set_size(text.list, MIN(text.list->len, READ_MAX_WORDS));
    self->abstains = text.list->len == 0 || lexicon_has(question->known, CUE_ABSTAINS, &text);
    if (self->abstains)
        return self;

    g_autoptr(GArray) phrases = lexicon_phrases(question->known, &text);
    struct reading reading = {question, &text, phrases, self, false, 0};
    bool is_choice = lexicon_has(question->known, CUE_CHOICE, &question->text);
    self->stance = is_choice ? STANCE_NONE : read_stance(&reading);
    read_measures(&reading);
    read_head(&reading);
    if (is_choice || self->terms->len + self->numbers->len == 0) {
        forget_head(self);
        self->repeats_question = reading.keeps_echoes = true;
        read_head(&reading);
    }
    /* An answer such as "A" or "US" is all light words. */
    if (self->terms->len + self->numbers->len == 0)
        g_ptr_array_add(self->terms, g_strdup(text.key->str));
    return self;
}

void claim_free(claim *self)
{
    if (!self)
        return;
    GPtrArray *lists[] = {self->terms, self->names, self->numbers, self->dates, self->measures};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_unref(lists[i]);
    g_string_free(self->text, TRUE);
    g_free(self);
}

bool claim_abstains(const claim *self)
{
    return self->abstains;
}

const char *claim_text(const claim *self)
{
    return self->text->str;
}

/* ---- Comparing ---- */

static bool numbers_equal(const char *a, const char *b)
{
    bool are_plain =
        !a[strspn(a, "0123456789")] && !b[strspn(b, "0123456789")] && *a != '0' && *b != '0';
    return strcmp(a, b) == 0 || (!are_plain && answer_same(a, b));
}

/* In their order: 1945 is among 15 and 1945, but 3 and 4 are not among 4 and 3. */
static bool numbers_within(const GPtrArray *few, const GPtrArray *many)
{
    size_t found = 0;
    for (size_t i = 0; i < many->len && found < few->len; i++)
        found += numbers_equal(few->pdata[found], many->pdata[i]);
    return found == few->len;
}

/* 鸣人 is in 漩涡鸣人, but one character is in too many words. */
static bool has_term(const GPtrArray *list, const char *term)
{
    bool may_be_part = is_han_text(term) && *g_utf8_next_char(term);
    for (size_t i = 0; i < list->len; i++)
        if (may_be_part ? strstr(list->pdata[i], term) != NULL : strcmp(list->pdata[i], term) == 0)
            return true;
    return false;
}

static bool terms_within(const GPtrArray *few, const GPtrArray *many)
{
    for (size_t i = 0; i < few->len; i++)
        if (!has_term(many, few->pdata[i]))
            return false;
    return true;
}

/* The size of what `a` has and `b` lacks; with no `b`, of all that it has. */
static size_t size_beyond(const claim *a, const claim *b)
{
    size_t halves = 0;
    for (size_t i = 0; i < a->terms->len; i++) {
        const char *term = a->terms->pdata[i];
        if (b && has_term(b->terms, term))
            continue;
        halves += is_han_text(term) ? 0 : 2;
        for (const char *p = term; is_han_text(term) && *p; p = g_utf8_next_char(p))
            halves += !b || !g_utf8_strchr(b->text->str, -1, g_utf8_get_char(p));
    }
    return halves;
}

/* Whether both measure something in one unit, and never find the same. */
static bool measures_conflict(const GPtrArray *a, const GPtrArray *b)
{
    for (size_t i = 0; i < a->len; i += 2) {
        bool is_measured = false, is_matched = false;
        for (size_t j = 0; j < b->len; j += 2) {
            if (strcmp(a->pdata[i + 1], b->pdata[j + 1]) != 0)
                continue;
            is_measured = true;
            is_matched |= numbers_equal(a->pdata[i], b->pdata[j]);
        }
        if (is_measured && !is_matched)
            return true;
    }
    return false;
}

/* Virginia is a short way to say neither "West Virginia" nor "Virginia and Ohio". */
static bool is_qualified_beyond(const claim *shorter, const claim *longer)
{
    static const char *const QUALIFIERS[] = {"north", "south", "east", "west", "new",
                                             "upper", "lower", "and",  "or",   "than",
                                             "over",  "under", "+",    "#",    NULL};
    for (size_t i = 0; i < longer->terms->len; i++) {
        const char *term = longer->terms->pdata[i];
        if (!has_term(shorter->terms, term) &&
            (g_strv_contains(QUALIFIERS, term) || strstr(term, "和") || strstr(term, "或")))
            return true;
    }
    return false;
}

static bool is_short_for(const context *question, const claim *shorter, const claim *longer)
{
    if (!terms_within(shorter->terms, longer->terms) ||
        !numbers_within(shorter->numbers, longer->numbers))
        return false;
    size_t size = size_beyond(shorter, NULL), rest = size_beyond(longer, shorter);
    if (context_wants_explanation(question))
        return rest <= size;
    bool wants_number = gist_asks(question->gist, "amount") || gist_asks(question->gist, "when");
    bool misses_point = wants_number && shorter->numbers->len == 0 && longer->numbers->len > 0;
    return !misses_point && (shorter->numbers->len > 0 || size > 2 * SMALL_DIFFERENCE ||
                             !is_qualified_beyond(shorter, longer));
}

/* "Venus" and "Venus is larger than Mars" begin alike. */
static bool begin_alike(const context *question, const claim *a, const claim *b)
{
    /* A bare number is the one that a choice names first, or that a sum ends with. */
    if (a->terms->len == 0 || b->terms->len == 0) {
        bool by_last = !lexicon_has(question->known, CUE_CHOICE, &question->text);
        return a->numbers->len > 0 && b->numbers->len > 0 &&
               numbers_equal(a->numbers->pdata[by_last ? a->numbers->len - 1 : 0],
                             b->numbers->pdata[by_last ? b->numbers->len - 1 : 0]);
    }
    g_autofree char *first = g_strconcat(a->text->str, is_han_text(a->text->str) ? "" : " ", NULL);
    g_autofree char *second = g_strconcat(b->text->str, is_han_text(b->text->str) ? "" : " ", NULL);
    if (a->text->len == 0 || b->text->len == 0)
        return strcmp(a->terms->pdata[0], b->terms->pdata[0]) == 0;
    return g_str_has_prefix(first, second) || g_str_has_prefix(second, first);
}

static bool either_within(const GPtrArray *a, const GPtrArray *b)
{
    return terms_within(a, b) || terms_within(b, a);
}

enum agreement claims_compare(const context *question, const claim *a, const claim *b)
{
    if (a->stance != b->stance || measures_conflict(a->measures, b->measures) ||
        measures_conflict(b->measures, a->measures) || !either_within(a->dates, b->dates))
        return CLAIMS_DIFFER;
    bool details_differ =
        !either_within(a->names, b->names) ||
        !(numbers_within(a->numbers, b->numbers) || numbers_within(b->numbers, a->numbers));
    /* "Yes, ask Ann" is not "Yes, ask Bob". */
    if (a->stance != STANCE_NONE)
        return details_differ && !a->repeats_question && !b->repeats_question ? CLAIMS_DIFFER
                                                                              : CLAIMS_AGREE;
    if (a->is_negated != b->is_negated || details_differ)
        return CLAIMS_DIFFER;
    if (a->repeats_question || b->repeats_question)
        return begin_alike(question, a, b) ? CLAIMS_AGREE : CLAIMS_DIFFER;
    if (is_short_for(question, a, b) || is_short_for(question, b, a))
        return CLAIMS_AGREE;

    bool wants_name = gist_asks(question->gist, "who") || gist_asks(question->gist, "where");
    bool is_small = MAX(size_beyond(a, b), size_beyond(b, a)) <= SMALL_DIFFERENCE ||
                    MIN(size_beyond(a, NULL), size_beyond(b, NULL)) <= SMALL_DIFFERENCE;
    return is_small || (wants_name && !(a->names->len && b->names->len)) ? CLAIMS_DIFFER
                                                                         : CLAIMS_UNDECIDED;
}

bool claims_contradict(const claim *a, const claim *b)
{
    if (MIN(a->stance, b->stance) == STANCE_YES && MAX(a->stance, b->stance) == STANCE_NO)
        return true;
    return a->is_negated != b->is_negated && size_beyond(a, b) + size_beyond(b, a) <= 2;
}
