/* A gist reads "<kinds and topics, sorted> | <the other words, in order>". */
#include "curate/gist.h"

#include <string.h>

typedef struct {
    GPtrArray *loose; /* the names that may stand anywhere */
    GString *ordered;
    GString *run;    /* the words since the last light one */
    GString *owners; /* "Tom's wife" waits here to become "wife Tom" */
    bool has_what, starts_with_verb;
} builder;

static void builder_clear(builder *self)
{
    g_ptr_array_unref(self->loose);
    g_string_free(self->ordered, TRUE);
    g_string_free(self->run, TRUE);
    g_string_free(self->owners, TRUE);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(builder, builder_clear)

static bool is_one_of(const char *word, const char *spaced_list)
{
    g_autofree char *spaced = g_strconcat(" ", word, " ", NULL);
    return strstr(spaced_list, spaced) != NULL;
}

static bool has_loose(const builder *self, const char *name)
{
    return g_ptr_array_find_with_equal_func(self->loose, name, g_str_equal, NULL);
}

static void add_loose(builder *self, const char *names)
{
    g_auto(GStrv) list = g_strsplit(names, " ", -1);
    for (char **name = list; *name; name++)
        if (!has_loose(self, *name))
            g_ptr_array_add(self->loose, g_strdup(*name));
}

static void end_run(builder *self)
{
    g_string_append(g_string_append(self->ordered, self->run->str), self->owners->str);
    g_string_truncate(self->run, 0);
    g_string_truncate(self->owners, 0);
}

/* Some words are light only by their place: the "in" of "the longest river in Spain" but not of
 * "what is in tea", the "my" of "how do I reset my password", and "do" unless it comes last. */
static bool is_light(const builder *self, const struct phrase *phrase, const char *word, bool last)
{
    if (strcmp(word, "in") == 0 && phrase->sense)
        return self->run->len > 0 && !last;
    if (phrase->sense && is_one_of(word, " my 我 "))
        return has_loose(self, "howto");
    return phrase_is(phrase, SENSE_LIGHT) && !(last && is_one_of(word, " do a an am "));
}

static void add_phrase(builder *self, GHashTable *synonyms, const struct phrase *phrase,
                       const char *word, bool last)
{
    bool is_first = !self->has_what && !self->loose->len && !self->ordered->len && !self->run->len;
    self->starts_with_verb |= is_first && is_one_of(word, " is are am was were do does did can "
                                                          "could will would should has have ");
    self->starts_with_verb |= is_first && phrase->sense &&
                              strcmp(phrase->sense->name, "able") == 0 && g_str_is_ascii(word);
    self->has_what |= phrase->sense && strcmp(phrase->sense->name, "what") == 0;

    if (strcmp(word, "'s") == 0) {
        g_string_prepend(self->owners, self->run->str);
        g_string_truncate(self->run, 0);
    } else if (is_light(self, phrase, word, last)) {
        end_run(self);
    } else if (phrase_is(phrase, SENSE_ASKS) || phrase_is(phrase, SENSE_TOPIC)) {
        add_loose(self, phrase->sense->name);
        end_run(self);
    } else {
        const char *name = synonyms ? g_hash_table_lookup(synonyms, word) : NULL;
        if (!name && phrase->sense && *phrase->sense->name && !phrase_is(phrase, SENSE_LIGHT))
            name = phrase->sense->name;
        g_string_append_printf(self->run, " %s", name ? name : word);
    }
}

/* Chinese asks for a yes or a no by saying the verb twice: 会不会, 有没有. */
static bool starts_either_way(const words *question, const struct phrase *phrase, const char *word)
{
    size_t at = phrase->first;
    return phrase->count == 1 && (words_at(question, at)->flags & WORD_HAN) &&
           (words_is(question, at + 1, "不") || words_is(question, at + 1, "没")) &&
           words_is(question, at + 2, word);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

char *gist_new(const lexicon *known, GHashTable *synonyms, const words *question)
{
    g_auto(builder) self = {g_ptr_array_new_with_free_func(g_free),
                            g_string_new(NULL),
                            g_string_new(NULL),
                            g_string_new(NULL),
                            false,
                            false};
    g_autoptr(GArray) phrases = lexicon_phrases(known, question);
    bool has_other_kind = false;
    for (size_t i = 0; i < phrases->len; i++) {
        const struct phrase *phrase = &g_array_index(phrases, struct phrase, i);
        g_autofree char *word = words_text(question, phrase->first, phrase->count);
        has_other_kind |=
            phrase_is(phrase, SENSE_ASKS) && strcmp(phrase->sense->name, "whether") != 0;
        add_phrase(&self, synonyms, phrase, word, i + 1 == phrases->len);
        if (starts_either_way(question, phrase, word)) {
            add_loose(&self, "whether");
            while (i + 1 < phrases->len &&
                   g_array_index(phrases, struct phrase, i + 1).first <= phrase->first + 2)
                i++;
        }
    }
    end_run(&self);

    /* "Do you know who …?" and 你知道…是谁吗 do not ask for a yes. */
    guint place = 0;
    if (self.starts_with_verb)
        add_loose(&self, "whether");
    else if ((has_other_kind || self.has_what) &&
             g_ptr_array_find_with_equal_func(self.loose, "whether", g_str_equal, &place))
        g_ptr_array_remove_index(self.loose, place);

    g_ptr_array_sort(self.loose, compare_names);
    GString *gist = g_string_new(" ");
    for (size_t i = 0; i < self.loose->len; i++)
        g_string_append_printf(gist, "%s ", (const char *)self.loose->pdata[i]);
    g_autofree char *wording = lexicon_has(known, CUE_ABOUT_WORDS, question)
                                   ? lexicon_without(known, CUE_ASKS_MEANING, question)
                                   : NULL;
    g_string_append_printf(gist, "|%s%s", wording ? " " : "",
                           wording ? wording : self.ordered->str);
    return g_string_free(gist, FALSE);
}

bool gist_asks(const char *gist, const char *name)
{
    g_autofree char *loose = g_strndup(gist, strcspn(gist, "|"));
    return is_one_of(name, loose);
}

/* ---- Faults ---- */

/* How much is said before word `end`, in halves of a word: a Chinese character is one half. */
static size_t substance(const GArray *phrases, const words *question, size_t end)
{
    size_t halves = 0;
    for (size_t i = 0; i < phrases->len; i++) {
        const struct phrase *phrase = &g_array_index(phrases, struct phrase, i);
        unsigned flags = words_at(question, phrase->first)->flags;
        if (phrase->first >= end || !phrase_has_substance(phrase))
            continue;
        halves += (flags & WORD_HAN) && phrase->count == 1 ? 1 : 2;
    }
    return halves;
}

static bool points_outside(const lexicon *known, const GArray *phrases, const words *question)
{
    size_t pointer = lexicon_find(known, CUE_POINTER, question, 0);
    /* A long question may go on to describe "this actor". */
    size_t said = substance(phrases, question, SIZE_MAX);
    if (pointer != CUE_ABSENT && substance(phrases, question, pointer) == 0 && said <= 16)
        return true;
    bool says_little = said <= 4 && words_count(question, WORD_NAME) == 0;
    return says_little && (pointer != CUE_ABSENT || lexicon_has(known, CUE_WEAK_POINTER, question));
}

/* An e-mail address, or as many digits as a telephone, a card or an identity number has. */
static bool is_personal(const words *question)
{
    bool has_sum = words_count(question, WORD_SIGN) > 0;
    for (size_t i = 0; i < question->list->len; i++) {
        const struct word *word = words_at(question, i);
        if (!has_sum && strspn(question->key->str + word->start, "0123456789") >= 11)
            return true;
    }
    return false;
}

static bool has_address(const char *text)
{
    for (const char *at = strchr(text, '@'); at; at = strchr(at + 1, '@')) {
        const char *dot = at + 1 + strcspn(at + 1, ". ");
        if (at > text && g_ascii_isalnum(at[-1]) && g_ascii_isalpha(at[1]) && *dot == '.' &&
            g_ascii_isalpha(dot[1]))
            return true;
    }
    return false;
}

const char *gist_fault(const lexicon *known, const char *text, const words *question)
{
    size_t count = question->list->len;
    if (g_str_has_suffix(text, TOO_LONG_MARK))
        return "too long";
    if (strstr(text, ATTACHMENT_MARK))
        return "unclear: it is about an attachment";
    if (words_count(question, WORD_SIGN) == count || lexicon_has(known, CUE_CHATTER, question))
        return "not a question";
    if (has_address(text) || is_personal(question))
        return "personal: it holds an address or a long number";

    g_autoptr(GArray) phrases = lexicon_phrases(known, question);
    if (lexicon_has(known, CUE_FOLLOWS_UP, question) || points_outside(known, phrases, question))
        return "unclear: it refers to something that it does not name";
    if (lexicon_has(known, CUE_GARBLED, question) ||
        (count <= 4 && lexicon_has(known, CUE_KEYSTROKES, question)))
        return "ungrammatical";
    /* Some scripts put no spaces between their words. */
    bool is_one_word = count == 1 && (guchar)*question->key->str < 0xE0;
    bool asks_of_us = lexicon_has(known, CUE_OWN_AFFAIRS, question) && count > 2;
    if (is_one_word || (count <= 2 && words_count(question, WORD_HAN) == count) ||
        (substance(phrases, question, SIZE_MAX) == 0 && !asks_of_us))
        return "unclear: it does not say what is asked";
    return lexicon_has(known, CUE_MOMENT, question) ? "its answer changes from day to day" : NULL;
}
