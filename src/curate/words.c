#include "curate/words.h"

#include <string.h>
#include <unicode/utrans.h>

#define HAN_FIRST 0x4E00
#define HAN_COUNT (0xA000 - HAN_FIRST)
#define STARTS (WORD_STARTS_SENTENCE | WORD_STARTS_CLAUSE)

uint16_t *simplified_table_new(void)
{
    /* The spaces keep ICU from reading two neighbours as a word. */
    int32_t length = 2 * HAN_COUNT, limit = length;
    g_autofree UChar *text = g_new(UChar, 2 * length);
    for (int32_t i = 0; i < length; i++)
        text[i] = i % 2 ? ' ' : HAN_FIRST + i / 2;
    UErrorCode status = U_ZERO_ERROR;
    UTransliterator *rules = utrans_openU(u"Hant-Hans", -1, UTRANS_FORWARD, NULL, 0, NULL, &status);
    utrans_transUChars(rules, text, &length, 2 * length, 0, &limit, &status);
    utrans_close(rules);
    g_assert(U_SUCCESS(status));

    /* A form that needs two code units is a rare one, and is left as it was. */
    uint16_t *table = g_new(uint16_t, HAN_COUNT);
    for (int32_t i = 0, at = 0; i < HAN_COUNT; i++) {
        table[i] = text[at + 1] == ' ' ? text[at] : HAN_FIRST + i;
        while (text[at++] != ' ')
            continue;
    }
    return table;
}

/* ---- Characters ---- */

/* Only the width is folded: a compatibility form such as ² is not its plain digit. */
static gunichar plain_at(const char *p)
{
    gunichar c = (guchar)*p < 0x80 ? (gunichar)*p : g_utf8_get_char(p);
    if (c >= 0xFF01 && c <= 0xFF5E)
        return c - 0xFF01 + '!';
    return c == 0x2019 ? '\'' : c == 0x2212 ? '-' : c;
}

static gunichar plain_after(const char *p)
{
    return *p ? plain_at(g_utf8_next_char(p)) : 0;
}

static bool is_han(gunichar c)
{
    return c >= 0x2E80 && g_unichar_get_script(c) == G_UNICODE_SCRIPT_HAN;
}

static bool is_digit(gunichar c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(gunichar c)
{
    if (c < 0x80)
        return g_ascii_isalpha(c);
    return (g_unichar_isalpha(c) || (g_unichar_ismark(c) && c != 0xFE0F)) && !is_han(c);
}

static bool is_among(gunichar c, const char *characters)
{
    return c && g_utf8_strchr(characters, -1, c);
}

/* ---- Reading ---- */

struct reader {
    words *out;
    const uint16_t *simplified;
    const char *at;
    gunichar before;  /* the character before `at`, or 0 */
    unsigned pending; /* flags for the next word */
};

static struct word *last_word(const struct reader *reader)
{
    GArray *list = reader->out->list;
    return list->len ? &g_array_index(list, struct word, list->len - 1) : NULL;
}

static void begin_word(struct reader *reader, unsigned flags)
{
    const struct word *last = last_word(reader);
    if (last && !((last->flags | flags) & WORD_HAN))
        g_string_append_c(reader->out->key, ' ');
    struct word word = {reader->out->key->len, reader->out->key->len, flags | reader->pending};
    g_array_append_val(reader->out->list, word);
    reader->pending = 0;
}

static void skip(struct reader *reader)
{
    reader->before = plain_at(reader->at);
    reader->at = g_utf8_next_char(reader->at);
}

/* Moves past a character, which the last word gains as `c`. */
static void take(struct reader *reader, gunichar c)
{
    GString *key = reader->out->key;
    if (c < 0x80)
        g_string_append_c(key, (char)c);
    else
        g_string_append_unichar(key, c);
    last_word(reader)->end = key->len;
    skip(reader);
}

/* Cuts the last word to `length` bytes, and adds `next` as a word of its own. */
static void split_last(struct reader *reader, size_t length, const char *next)
{
    struct word *last = last_word(reader);
    last->end = g_string_truncate(reader->out->key, last->start + length)->len;
    begin_word(reader, 0);
    last_word(reader)->end = g_string_append(reader->out->key, next)->len;
}

static void expand_contraction(struct reader *reader)
{
    static const struct {
        const char *ending, *word;
        const char *stems; /* NULL for any */
    } ENDINGS[] = {
        {"'t", "not", " can "},
        {"n't", "not", " is are was were do does did has have had could should would "},
        {"not", "not", " can "},
        {"nt", "not", " is are was were do does did has have could should would "},
        {"t", "not", " can "},
        {"'s", "is", " what who where when why how it that there here he she "},
        {"s", "is", " what who where how "},
        {"'s", "'s", NULL},
        {"'re", "are", NULL},
        {"'m", "am", " i "},
        {"'ve", "have", NULL},
        {"'ll", "will", NULL},
    };
    const struct word *last = last_word(reader);
    const char *word = reader->out->key->str + last->start;
    size_t length = last->end - last->start;
    for (size_t i = 0; i < G_N_ELEMENTS(ENDINGS); i++) {
        size_t ending = strlen(ENDINGS[i].ending), stem = length - ending;
        if (length <= ending || memcmp(word + stem, ENDINGS[i].ending, ending) != 0)
            continue;
        char spaced[10] = " ";
        if (stem + 3 <= sizeof spaced)
            ((char *)memcpy(spaced + 1, word, stem))[stem] = ' ';
        if (!ENDINGS[i].stems || (spaced[1] && strstr(ENDINGS[i].stems, spaced))) {
            split_last(reader, stem, ENDINGS[i].word);
            return;
        }
    }
}

static void read_letters(struct reader *reader)
{
    /* After a number, Mb and mW are not MB and MW. */
    const char *p = reader->at;
    const struct word *last = last_word(reader);
    bool is_unit = last && (last->flags & WORD_DIGITS) && !reader->pending &&
                   strchr("mMkKG", p[0]) && p[1] && strchr("bW", p[1]) && !g_ascii_isalpha(p[2]) &&
                   g_ascii_isupper(p[0]) != g_ascii_isupper(p[1]);

    begin_word(reader, g_unichar_isupper(plain_at(p)) ? WORD_CAPITAL : 0);
    for (gunichar c;
         is_letter(c = plain_at(reader->at)) || (c == '\'' && is_letter(plain_after(reader->at)));)
        take(reader, is_unit ? c : c < 0x80 ? (gunichar)g_ascii_tolower(c) : g_unichar_tolower(c));
    expand_contraction(reader);
}

static void read_digits(struct reader *reader)
{
    begin_word(reader, WORD_DIGITS);
    /* A full-width comma parts two numbers. */
    for (gunichar c;
         is_digit(c = plain_at(reader->at)) ||
         ((*reader->at == ',' || c == '.' || c == ':') && is_digit(plain_after(reader->at)));)
        take(reader, c);
}

/* Whether a mark only shapes the sentence. It does not in 5!, 6', .NET, -3 or a - b. */
static bool is_punctuation(const struct reader *reader, gunichar c)
{
    gunichar before = reader->before, after = plain_after(reader->at);
    if (c == '-')
        return is_letter(before) && is_letter(after);
    if (c == '.')
        return (before && before != ' ') || !(is_letter(after) || is_digit(after));
    if (is_among(c, "!'\""))
        return !(is_digit(before) && (guchar)*reader->at < 0x80) && after != '=';
    return is_among(c, "?,;:~`。、…“”‘«»《》「」『』【】¿¡—–·") || g_unichar_isspace(c) ||
           g_unichar_iscntrl(c) || g_unichar_iszerowidth(c);
}

static void read_punctuation(struct reader *reader, gunichar c)
{
    const struct word *last = last_word(reader);
    bool ends_initial =
        c == '.' && last && (last->flags & WORD_CAPITAL) && last->end - last->start <= 2;
    bool joins = c == '.' && is_letter(plain_after(reader->at));
    if (is_among(c, ".?!。\n") && !ends_initial && !joins)
        reader->pending = STARTS;
    else if (is_among(c, ",;:、—"))
        reader->pending |= WORD_STARTS_CLAUSE;
    skip(reader);
}

static void mark_names(words *self)
{
    bool has_lower = false;
    for (size_t i = 0; i < self->list->len; i++)
        has_lower |= !(words_at(self, i)->flags & (WORD_CAPITAL | WORD_DIGITS | WORD_SIGN));
    for (size_t i = 0; has_lower && i < self->list->len; i++) {
        struct word *word = &g_array_index(self->list, struct word, i);
        if ((word->flags & (WORD_CAPITAL | WORD_STARTS_SENTENCE)) == WORD_CAPITAL &&
            !words_is(self, i, "i"))
            word->flags |= WORD_NAME;
    }
}

void words_read(words *self, const uint16_t *simplified, const char *text)
{
    self->key = self->key ? g_string_truncate(self->key, 0) : g_string_new(NULL);
    self->list = self->list ? g_array_set_size(self->list, 0)
                            : g_array_new(FALSE, FALSE, sizeof(struct word));
    g_autofree char *composed =
        g_str_is_ascii(text) ? NULL : g_utf8_normalize(text, -1, G_NORMALIZE_DEFAULT_COMPOSE);
    struct reader reader = {self, simplified, composed ? composed : text, 0, STARTS};
    for (gunichar c; (c = plain_at(reader.at));) {
        if (c == ' ') {
            skip(&reader);
        } else if (is_letter(c)) {
            read_letters(&reader);
        } else if (is_digit(c)) {
            read_digits(&reader);
        } else if (is_han(c)) {
            begin_word(&reader, WORD_HAN);
            take(&reader, c - HAN_FIRST < HAN_COUNT ? simplified[c - HAN_FIRST] : c);
        } else if (is_punctuation(&reader, c)) {
            read_punctuation(&reader, c);
        } else {
            /* A bullet or an asterisk does not take the start of a sentence from its first word. */
            unsigned starts = reader.pending | (c == '(' ? WORD_STARTS_CLAUSE : 0);
            reader.pending = starts;
            begin_word(&reader, WORD_SIGN);
            take(&reader, c);
            reader.pending = c == '(' ? starts & WORD_STARTS_SENTENCE : starts;
        }
    }
    mark_names(self);
}

void words_clear(words *self)
{
    if (self->key)
        g_string_free(g_steal_pointer(&self->key), TRUE);
    g_clear_pointer(&self->list, g_array_unref);
}

char *words_text(const words *self, size_t first, size_t count)
{
    size_t start = words_at(self, first)->start;
    return g_strndup(self->key->str + start, words_at(self, first + count - 1)->end - start);
}

bool words_is(const words *self, size_t index, const char *text)
{
    const struct word *word = index < self->list->len ? words_at(self, index) : NULL;
    return word && word->end - word->start == strlen(text) &&
           memcmp(self->key->str + word->start, text, word->end - word->start) == 0;
}

size_t words_count(const words *self, unsigned flags)
{
    size_t count = 0;
    for (size_t i = 0; i < self->list->len; i++)
        count += (words_at(self, i)->flags & flags) != 0;
    return count;
}
