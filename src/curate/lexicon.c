#include "curate/lexicon.h"

#include <string.h>

#define PHRASE_MAX_WORDS 7
#define PHRASE_MAX_BYTES 48

struct lexicon {
    uint16_t *simplified;
    GHashTable *senses; /* form -> struct sense */
    GStringChunk *strings;
    GRegex *cues[CUE_COUNT];
};

static void add_entry(lexicon *self, enum sense_kind kind, const char *entry)
{
    const char *equals = strchr(entry, '=');
    g_auto(GStrv) forms = g_strsplit(equals ? equals + 1 : entry, "|", -1);
    g_autofree char *name = equals ? g_strndup(entry, equals - entry) : g_strdup(forms[0]);
    for (char **form = forms; *form; form++) {
        struct sense sense = {kind,
                              g_string_chunk_insert_const(self->strings, *name ? name : *form)};
        if (!g_hash_table_contains(self->senses, *form))
            g_hash_table_insert(self->senses, g_string_chunk_insert_const(self->strings, *form),
                                g_memdup2(&sense, sizeof sense));
    }
}

lexicon *lexicon_new(void)
{
    lexicon *self = g_new0(lexicon, 1);
    self->simplified = simplified_table_new();
    self->senses = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    self->strings = g_string_chunk_new(1 << 14);
    for (enum sense_kind kind = 0; kind <= SENSE_WORD; kind++)
        for (const char *const *entry = LEXICON_SENSES[kind]; *entry; entry++)
            add_entry(self, kind, *entry);
    for (enum cue cue = 0; cue < CUE_COUNT; cue++) {
        self->cues[cue] = g_regex_new(LEXICON_CUES[cue], 0, 0, NULL);
        g_assert(self->cues[cue]);
    }
    return self;
}

void lexicon_free(lexicon *self)
{
    if (!self)
        return;
    for (enum cue cue = 0; cue < CUE_COUNT; cue++)
        g_regex_unref(self->cues[cue]);
    g_hash_table_unref(self->senses);
    g_string_chunk_free(self->strings);
    g_free(self->simplified);
    g_free(self);
}

void lexicon_words(const lexicon *self, const char *text, words *out)
{
    words_read(out, self->simplified, text);
}

/* A plural has the sense of its word. Any other form of a known word is at least an ordinary one.
 */
static const struct sense *sense_without_ending(const lexicon *self, const char *form)
{
    static const struct sense INFLECTED = {SENSE_WORD, ""};
    static const char *const ENDINGS[][2] = {{"s", ""},   {"es", ""},  {"ies", "y"}, {"ed", ""},
                                             {"ed", "e"}, {"ing", ""}, {"ing", "e"}};
    for (size_t i = 0; i < G_N_ELEMENTS(ENDINGS); i++) {
        size_t stem = strlen(form) - strlen(ENDINGS[i][0]);
        if (!g_str_has_suffix(form, ENDINGS[i][0]) || stem < 3)
            continue;
        char plain[PHRASE_MAX_BYTES];
        g_snprintf(plain, sizeof plain, "%.*s%s", (int)stem, form, ENDINGS[i][1]);
        const struct sense *sense = g_hash_table_lookup(self->senses, plain);
        if (sense && (sense->kind == SENSE_TOPIC || sense->kind == SENSE_SYNONYM ||
                      sense->kind == SENSE_WORD))
            return g_str_has_suffix(form, "s") ? sense : &INFLECTED;
    }
    return NULL;
}

const struct sense *lexicon_sense(const lexicon *self, const char *form)
{
    const struct sense *sense = g_hash_table_lookup(self->senses, form);
    return sense ? sense : sense_without_ending(self, form);
}

static const struct sense *sense_of(const lexicon *self, const words *text, size_t first,
                                    size_t count)
{
    char form[PHRASE_MAX_BYTES];
    size_t start = words_at(text, first)->start;
    size_t length = words_at(text, first + count - 1)->end - start;
    if (length >= sizeof form)
        return NULL;
    g_strlcpy(form, text->key->str + start, length + 1);
    const struct sense *sense = lexicon_sense(self, form);

    /* "Will" and "The Who" are names, but "May" is as much a date as "may" is not. */
    for (size_t i = first; sense && i < first + count; i++)
        if ((words_at(text, i)->flags & WORD_NAME) && sense->kind != SENSE_DATE)
            return NULL;
    return sense;
}

GArray *lexicon_phrases(const lexicon *self, const words *text)
{
    GArray *phrases = g_array_new(FALSE, FALSE, sizeof(struct phrase));
    for (size_t first = 0; first < text->list->len;) {
        struct phrase phrase = {.first = first, .count = 1};
        while (phrase.count < PHRASE_MAX_WORDS && first + phrase.count < text->list->len &&
               !(words_at(text, first + phrase.count)->flags & WORD_STARTS_CLAUSE))
            phrase.count++;
        while (!(phrase.sense = sense_of(self, text, first, phrase.count)) && phrase.count > 1)
            phrase.count--;
        g_array_append_val(phrases, phrase);
        first += phrase.count;
    }
    return phrases;
}

char *phrase_term(const words *text, const struct phrase *phrase)
{
    static const char *const ENDINGS[] = {"ing", "ed", "es", "s", "e"};
    bool is_named = phrase->sense && phrase->sense->kind != SENSE_WORD;
    char *term = is_named ? g_strndup(phrase->sense->name, strcspn(phrase->sense->name, " "))
                          : words_text(text, phrase->first, phrase->count);
    if (g_unichar_get_script(g_utf8_get_char(term)) == G_UNICODE_SCRIPT_LATIN) {
        g_autofree char *accented = term;
        term = g_str_to_ascii(accented, "C");
    }
    size_t length = strlen(term);
    for (size_t i = 0; i < G_N_ELEMENTS(ENDINGS) && !is_named; i++) {
        if (length >= strlen(ENDINGS[i]) + 3 && g_str_has_suffix(term, ENDINGS[i])) {
            term[length - strlen(ENDINGS[i])] = '\0';
            break;
        }
    }
    return term;
}

bool phrase_has_substance(const struct phrase *phrase)
{
    if (phrase_is(phrase, SENSE_TOPIC))
        return strcmp(phrase->sense->name, "past") != 0 &&
               !g_str_has_prefix(phrase->sense->name, "whether") &&
               !g_str_has_prefix(phrase->sense->name, "able");
    return !phrase_is(phrase, SENSE_LIGHT) && !phrase_is(phrase, SENSE_ASKS) &&
           !phrase_is(phrase, SENSE_FILLER);
}

size_t lexicon_find(const lexicon *self, enum cue cue, const words *text, size_t from)
{
    if (from >= text->list->len)
        return CUE_ABSENT;
    size_t offset = words_at(text, from)->start;
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(self->cues[cue], text->key->str + offset, 0, &match);
         g_match_info_matches(match); g_match_info_next(match, NULL)) {
        int start = 0, end = 0;
        g_match_info_fetch_pos(match, 0, &start, &end);
        while (from + 1 < text->list->len && words_at(text, from)->end <= offset + start)
            from++;
        bool is_name = false;
        for (size_t i = from; i < text->list->len && words_at(text, i)->start < offset + end; i++)
            is_name |= (words_at(text, i)->flags & WORD_NAME) != 0;
        if (!is_name)
            return from;
    }
    return CUE_ABSENT;
}

char *lexicon_without(const lexicon *self, enum cue cue, const words *text)
{
    char *rest = g_regex_replace_literal(self->cues[cue], text->key->str, -1, 0, "", 0, NULL);
    return rest ? rest : g_strdup(text->key->str);
}
