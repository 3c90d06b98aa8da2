#include "curate/vocabulary.h"

#include <string.h>

#define LETTERS_MIN 3
#define LETTERS_MAX 24
/* Shorter words have too many real neighbours: plant and planet, house and horse. */
#define LONG_LETTERS 7
/* How many of the commonest words may have slips, and synonyms. */
#define RIGHT_WORDS 50000
#define SYNONYM_WORDS 3000
#define SYNONYM_NEARNESS 0.93

struct entry {
    uint64_t count;             /* in the questions */
    uint32_t as_name, as_plain; /* the times that its spelling showed it to be either */
    bool is_real;               /* an answer has it */
    const struct entry *right;  /* if it is a slip */
    char text[];
};

struct vocabulary {
    const lexicon *known;
    GHashTable *entries; /* text -> struct entry */
    bool has_slips;
};

vocabulary *vocabulary_new(const lexicon *known)
{
    vocabulary *self = g_new0(vocabulary, 1);
    self->known = known;
    self->entries = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    return self;
}

void vocabulary_free(vocabulary *self)
{
    if (self)
        g_hash_table_unref(self->entries);
    g_free(self);
}

/* ---- Seeing words ---- */

/* Returns false unless the word is of a fit length, and all of English letters. */
static bool copy_word(const char *start, size_t length, char out[LETTERS_MAX + 1])
{
    if (length < LETTERS_MIN || length > LETTERS_MAX)
        return false;
    for (size_t i = 0; i < length; i++)
        if (!g_ascii_islower(out[i] = start[i]))
            return false;
    out[length] = '\0';
    return true;
}

static struct entry *entry_for(vocabulary *self, const words *text, size_t index)
{
    char word[LETTERS_MAX + 1];
    const struct word *place = words_at(text, index);
    size_t length = place->end - place->start;
    if (!copy_word(text->key->str + place->start, length, word))
        return NULL;
    struct entry *entry = g_hash_table_lookup(self->entries, word);
    if (!entry) {
        entry = g_malloc0(sizeof *entry + length + 1);
        g_hash_table_insert(self->entries, memcpy(entry->text, word, length), entry);
    }
    return entry;
}

static bool is_any(const words *text, size_t index, const char *const *list)
{
    while (*list && !words_is(text, index, *list))
        list++;
    return *list != NULL;
}

/* Other languages have numbers, months and negations of their own, which must not be touched. */
static bool is_english(const words *text)
{
    static const char *const COMMON[] = {"the", "is", "of", "how", "what", "you", "my", "to", NULL};
    for (size_t i = 0; i < text->list->len; i++)
        if (is_any(text, i, COMMON))
            return true;
    return false;
}

/* Many people type names in lower case, so that proves a word ordinary only if its writer uses
 * capitals for other names, or the grammar leaves no room for one. */
static void see(vocabulary *self, const words *text, uint64_t count, bool is_answer)
{
    static const char *const BEFORE_PLAIN[] = {"i", "we", "my", "your", "our", "a", "an", NULL};
    bool in_english = is_english(text);
    bool is_careful = words_count(text, is_answer ? WORD_CAPITAL : WORD_NAME) > 0;
    for (size_t i = 0; i < text->list->len; i++) {
        struct entry *entry = entry_for(self, text, i);
        unsigned flags = words_at(text, i)->flags;
        if (!entry)
            continue;
        entry->count += count;
        entry->is_real |= is_answer;
        entry->as_name += (flags & WORD_NAME) != 0;
        entry->as_plain += in_english && !(flags & WORD_CAPITAL) &&
                           (is_careful || (i > 0 && is_any(text, i - 1, BEFORE_PLAIN)));
    }
}

void vocabulary_see_question(vocabulary *self, const words *question, uint64_t count)
{
    see(self, question, count, false);
}

void vocabulary_see_answer(vocabulary *self, const words *answer)
{
    see(self, answer, 0, true);
}

static bool is_ordinary(const vocabulary *self, const struct entry *entry)
{
    const struct sense *sense = lexicon_sense(self->known, entry->text);
    if (sense)
        return sense->kind != SENSE_NUMBER && sense->kind != SENSE_DATE &&
               sense->kind != SENSE_NEGATION;
    return entry->as_plain > 20 * (uint64_t)entry->as_name;
}

bool vocabulary_is_ordinary(const vocabulary *self, const char *word)
{
    const struct entry *entry = g_hash_table_lookup(self->entries, word);
    return entry && is_ordinary(self, entry);
}

static int compare_entries(const void *a, const void *b)
{
    const struct entry *first = *(struct entry *const *)a, *second = *(struct entry *const *)b;
    if (first->count != second->count)
        return first->count > second->count ? -1 : 1;
    return strcmp(first->text, second->text);
}

/* The ordinary words of the questions, the commonest first. */
static GPtrArray *ordinary_words(const vocabulary *self)
{
    GPtrArray *list = g_ptr_array_new();
    GHashTableIter at;
    void *value = NULL;
    for (g_hash_table_iter_init(&at, self->entries); g_hash_table_iter_next(&at, NULL, &value);) {
        const struct entry *entry = value;
        if (entry->count > 0 && !entry->right && is_ordinary(self, entry))
            g_ptr_array_add(list, value);
    }
    g_ptr_array_sort(list, compare_entries);
    return list;
}

/* ---- Slips ---- */

/* Whether one slip of the fingers turns `right` into `typed`, of a kind that seldom makes another
 * word. A change at either end does (export, exports), and so does one letter for another. */
static bool is_slip(const char *typed, const char *right, bool is_listed)
{
    size_t typed_length = strlen(typed), right_length = strlen(right), at = 0;
    while (typed[at] && typed[at] == right[at])
        at++;
    if (typed_length == right_length)
        return typed[at] && typed[at] == right[at + 1] && typed[at + 1] == right[at] &&
               strcmp(typed + at + 2, right + at + 2) == 0 &&
               (is_listed || (right_length >= 5 && at > 0));
    const char *longer = typed_length > right_length ? typed : right;
    const char *shorter = longer == typed ? right : typed;
    if (at == 0 || strcmp(longer + at + 1, shorter + at) != 0)
        return false;
    bool is_doubled = longer[at] == longer[at - 1];
    return is_doubled ? right_length >= 5 : right_length >= LONG_LETTERS && shorter[at];
}

/* Writes the word without its letter `gap`; with the whole of it if `gap` is its length. */
static void leave_out(const char *word, size_t gap, char out[LETTERS_MAX + 1])
{
    g_strlcpy(out, word, gap + 1);
    g_strlcat(out, word[gap] ? word + gap + 1 : "", LETTERS_MAX + 1);
}

/* Two words that are one slip apart become equal when each loses at most one letter. */
static GHashTable *index_by_gaps(const GPtrArray *list)
{
    GHashTable *index =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    for (size_t i = 0; i < list->len; i++) {
        const struct entry *entry = list->pdata[i];
        for (size_t gap = 0; gap <= strlen(entry->text); gap++) {
            char rest[LETTERS_MAX + 1];
            leave_out(entry->text, gap, rest);
            GPtrArray *near = g_hash_table_lookup(index, rest);
            if (!near)
                g_hash_table_insert(index, g_strdup(rest), near = g_ptr_array_new());
            g_ptr_array_add(near, list->pdata[i]);
        }
    }
    return index;
}

static const struct entry *find_right(const vocabulary *self, GHashTable *index,
                                      const struct entry *typed)
{
    const struct entry *best = NULL;
    for (size_t gap = 0; gap <= strlen(typed->text); gap++) {
        char rest[LETTERS_MAX + 1];
        leave_out(typed->text, gap, rest);
        const GPtrArray *near = g_hash_table_lookup(index, rest);
        for (size_t i = 0; near && i < near->len; i++) {
            const struct entry *right = near->pdata[i];
            bool is_listed = lexicon_sense(self->known, right->text) != NULL;
            if (right->count >= typed->count * (is_listed ? 1 : 3) &&
                (!best || compare_entries(&right, &best) < 0) &&
                is_slip(typed->text, right->text, is_listed))
                best = right;
        }
    }
    return best;
}

void vocabulary_settle(vocabulary *self)
{
    g_autoptr(GPtrArray) list = ordinary_words(self);
    g_ptr_array_set_size(list, (int)MIN(list->len, RIGHT_WORDS));
    g_autoptr(GHashTable) index = index_by_gaps(list);
    GHashTableIter at;
    void *value = NULL;
    for (g_hash_table_iter_init(&at, self->entries); g_hash_table_iter_next(&at, NULL, &value);) {
        struct entry *entry = value;
        if (!entry->is_real && !entry->as_name && !lexicon_sense(self->known, entry->text))
            entry->right = find_right(self, index, entry);
        self->has_slips |= entry->right != NULL;
    }
}

char *vocabulary_correct(const vocabulary *self, const char *key)
{
    GString *corrected = NULL;
    const char *copied = key;
    for (const char *p = key; self->has_slips && *p; p += *p == ' ') {
        char word[LETTERS_MAX + 1];
        size_t length = strcspn(p, " ");
        const struct entry *entry =
            copy_word(p, length, word) ? g_hash_table_lookup(self->entries, word) : NULL;
        if (entry && entry->right) {
            corrected = corrected ? corrected : g_string_new(NULL);
            g_string_append(g_string_append_len(corrected, copied, p - copied), entry->right->text);
            copied = p + length;
        }
        p += length;
    }
    return corrected ? g_string_free(g_string_append(corrected, copied), FALSE) : NULL;
}

/* ---- Synonyms ---- */

/* An encoder knows a rare word only by its pieces, and so takes sulfate for sulfite and install
 * for reinstall. Of words that are spelled alike, only a plural is trusted. */
static bool may_be_synonyms(const char *a, const char *b)
{
    const char *longer = strlen(a) > strlen(b) ? a : b, *shorter = longer == a ? b : a;
    if (g_str_has_prefix(longer, shorter) && strcmp(longer + strlen(shorter), "s") == 0)
        return true;
    for (const char *p = shorter; p[1] && p[2]; p++)
        if (strstr(longer, (char[]){p[0], p[1], p[2], '\0'}))
            return false;
    return true;
}

GHashTable *vocabulary_synonyms(const vocabulary *self, const struct meaning *meaning,
                                const ponder_cancel *cancel, ponder_error *err)
{
    g_autoptr(GPtrArray) list = ordinary_words(self);
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    for (size_t i = 0; i < list->len && texts->len < SYNONYM_WORDS; i++) {
        struct entry *entry = list->pdata[i];
        const struct sense *sense = lexicon_sense(self->known, entry->text);
        if (!sense || sense->kind == SENSE_SYNONYM || sense->kind == SENSE_WORD)
            g_ptr_array_add(texts, entry->text);
    }
    g_auto(embedded) vectors = {0};
    if (!embedded_fill(&vectors, meaning, texts, cancel, err))
        return NULL;

    GHashTable *synonyms = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < texts->len; i++) {
        const struct sense *own = lexicon_sense(self->known, texts->pdata[i]);
        for (size_t j = 0; j < i && (!own || own->kind == SENSE_WORD); j++) {
            if (embedded_nearness(&vectors, i, j) < SYNONYM_NEARNESS ||
                g_hash_table_contains(synonyms, texts->pdata[j]) ||
                !may_be_synonyms(texts->pdata[i], texts->pdata[j]))
                continue;
            const struct sense *sense = lexicon_sense(self->known, texts->pdata[j]);
            g_hash_table_insert(synonyms, texts->pdata[i],
                                sense && *sense->name ? (char *)sense->name : texts->pdata[j]);
            break;
        }
    }
    return synonyms;
}
