/* ICU, folding and stemming cost microseconds a word, and most words come again. No word spans
 * white space, so the text is first cut there, and each chunk's tokens are remembered. */
#include "knowledge/terms.h"

#include <libstemmer.h>
#include <stdint.h>
#include <string.h>
#include <unicode/ubrk.h>
#include <unicode/uchar.h>
#include <unicode/unorm2.h>
#include <unicode/uscript.h>
#include <unicode/ustring.h>
#include <unicode/utext.h>
#include <unicode/uvernum.h>

#define CHUNK_MAX_BYTES 35
#define CHUNK_MAX_TOKENS 3
/* The cache grows with use: the largest takes 16 MB, and most analyzers see a few pages. */
#define FIRST_CHUNK_SLOTS (1 << 10)
#define MOST_CHUNK_SLOTS (1 << 18)
#define SPANS_AHEAD 32
/* Longer words, such as hashes, are told apart by their start. */
#define WORD_MAX_UNITS 64
/* NFKC makes at most 18 characters of one. */
#define FOLDED_MAX_UNITS (WORD_MAX_UNITS * 18)
#define BLOCK_BYTES 65536

static const char stop_words[] =
    "a about also an and any are as at be been being both but by can could did do does for from "
    "had has have he her him his how i if in into is it its me my of on or our s she should so "
    "such t than that the their them then there these they this those to was we were what when "
    "where which who whom whose why will with would you your "
    "а бы был была были было в во вы где да для до его ее если есть же за и из или их к как какая "
    "какие какое какой когда кто ли мне мы на не но о об он она они от по почему при с со то у "
    "что это я "
    "的 了 是 在 和 与 吗 呢 吧 啊 我 你 什么 怎么 怎样 如何 哪 哪个 哪些 哪里 谁 为什么 多少 什 "
    "么 "
    "の は が を に で と も か です ます";

static const struct {
    UScriptCode script;
    const char *language;
} stemmed[] = {
    {USCRIPT_LATIN, "english"}, {USCRIPT_CYRILLIC, "russian"}, {USCRIPT_GREEK, "greek"},
    {USCRIPT_ARABIC, "arabic"}, {USCRIPT_DEVANAGARI, "hindi"},
};

/* One slot of a direct-mapped cache. */
struct chunk {
    char text[CHUNK_MAX_BYTES];
    uint8_t length, count, flags[CHUNK_MAX_TOKENS];
    struct term *terms[CHUNK_MAX_TOKENS];
};

struct analyzer {
    size_t note_bytes;
    UBreakIterator *breaker;
    UText utext;
    struct sb_stemmer *stemmers[G_N_ELEMENTS(stemmed)];
    GHashTable *stops;
    GHashTable *terms_by_text;
    GPtrArray *terms;
    GPtrArray *blocks; /* hold the terms */
    size_t block_used;
    struct chunk *chunks;
    size_t n_slots;  /* a power of two */
    size_t n_stored; /* chunks, with those that were overwritten since */
};

static void empty_chunks(analyzer *self)
{
    g_free(self->chunks);
    self->chunks = g_new0(struct chunk, FIRST_CHUNK_SLOTS);
    self->n_slots = FIRST_CHUNK_SLOTS;
    self->n_stored = 0;
}

analyzer *analyzer_new(size_t note_bytes)
{
    analyzer *self = g_new0(analyzer, 1);
    UErrorCode status = U_ZERO_ERROR;
    self->note_bytes = note_bytes;
    self->breaker = ubrk_open(UBRK_WORD, "", NULL, 0, &status);
    g_assert(U_SUCCESS(status));
    self->utext = (UText)UTEXT_INITIALIZER;
    for (size_t i = 0; i < G_N_ELEMENTS(stemmed); i++)
        self->stemmers[i] = sb_stemmer_new(stemmed[i].language, NULL);
    self->stops = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char **words = g_strsplit(stop_words, " ", -1);
    for (char **word = words; *word; word++)
        g_hash_table_add(self->stops, *word);
    self->terms_by_text = g_hash_table_new(g_str_hash, g_str_equal);
    self->terms = g_ptr_array_new();
    self->blocks = g_ptr_array_new_with_free_func(g_free);
    empty_chunks(self);
    return self;
}

void analyzer_forget(analyzer *self)
{
    g_hash_table_remove_all(self->terms_by_text);
    g_ptr_array_set_size(self->terms, 0);
    g_ptr_array_set_size(self->blocks, 0);
    empty_chunks(self);
}

void analyzer_free(analyzer *self)
{
    if (!self)
        return;
    ubrk_close(self->breaker);
    utext_close(&self->utext);
    for (size_t i = 0; i < G_N_ELEMENTS(stemmed); i++)
        sb_stemmer_delete(self->stemmers[i]);
    g_hash_table_unref(self->stops);
    g_hash_table_unref(self->terms_by_text);
    g_ptr_array_unref(self->terms);
    g_ptr_array_unref(self->blocks);
    g_free(self->chunks);
    g_free(self);
}

const GPtrArray *analyzer_terms(const analyzer *self)
{
    return self->terms;
}

const char *analyzer_version(void)
{
    return "1, ICU " U_ICU_VERSION_SHORT;
}

static struct term *intern(analyzer *self, const char *text)
{
    struct term *term = g_hash_table_lookup(self->terms_by_text, text);
    if (term)
        return term;
    size_t length = strlen(text);
    size_t size = (sizeof *term + self->note_bytes + length + 8) & ~(size_t)7;
    if (self->blocks->len == 0 || self->block_used + size > BLOCK_BYTES) {
        g_ptr_array_add(self->blocks, g_malloc0(BLOCK_BYTES));
        self->block_used = 0;
    }
    term = (struct term *)((char *)self->blocks->pdata[self->blocks->len - 1] + self->block_used);
    self->block_used += size;
    term->text = memcpy((char *)term->notes + self->note_bytes, text, length + 1);
    term->length = length;
    g_hash_table_insert(self->terms_by_text, (char *)term->text, term);
    g_ptr_array_add(self->terms, term);
    return term;
}

/* ---- One word ---- */

static UScriptCode script_of(UChar32 c)
{
    UErrorCode status = U_ZERO_ERROR;
    return uscript_getScript(c, &status);
}

/* Whether a mark on `base` is one that people leave off. Those that make й or が are not. */
static bool is_accent(UChar base, UChar mark)
{
    if (u_charType(mark) != U_NON_SPACING_MARK)
        return false;
    UScriptCode script = script_of(base);
    if (script == USCRIPT_CYRILLIC)
        return mark == 0x301 || mark == 0x300 || (mark == 0x308 && base == u'е');
    return script == USCRIPT_LATIN || script == USCRIPT_GREEK || script == USCRIPT_HEBREW;
}

/* The letters whose stroke Unicode does not count as an accent. */
static UChar without_stroke(UChar c)
{
    static const UChar stroked[] = u"øłđħı", plain[] = u"oldhi";
    const UChar *found = c >= 0x80 ? u_strchr(stroked, c) : NULL;
    return found ? plain[found - stroked] : c;
}

static char *fold(const char *word, size_t length)
{
    size_t ascii = 0;
    while (ascii < length && !(word[ascii] & 0x80))
        ascii++;
    if (ascii == length)
        return g_ascii_strdown(word, MIN(length, WORD_MAX_UNITS));

    UChar a[FOLDED_MAX_UNITS], b[FOLDED_MAX_UNITS];
    int32_t n = 0;
    UErrorCode status = U_ZERO_ERROR;
    u_strFromUTF8WithSub(a, FOLDED_MAX_UNITS, &n, word, MIN(length, WORD_MAX_UNITS * 4), ' ', NULL,
                         &status);
    n = unorm2_normalize(unorm2_getNFKCCasefoldInstance(&status), a, MIN(n, WORD_MAX_UNITS), b,
                         FOLDED_MAX_UNITS, &status);
    n = unorm2_normalize(unorm2_getNFDInstance(&status), b, n, a, FOLDED_MAX_UNITS, &status);
    int32_t kept = 0;
    for (int32_t i = 0; i < n && U_SUCCESS(status); i++)
        if (kept == 0 || !is_accent(a[kept - 1], a[i]))
            a[kept++] = without_stroke(a[i]);
    n = unorm2_normalize(unorm2_getNFCInstance(&status), a, kept, b, FOLDED_MAX_UNITS, &status);
    char folded[FOLDED_MAX_UNITS * 3 + 1];
    u_strToUTF8WithSub(folded, sizeof folded, NULL, b, n, ' ', NULL, &status);
    return g_strdup(U_SUCCESS(status) ? folded : "");
}

static void add_token(analyzer *self, const char *folded, unsigned flags, GArray *tokens)
{
    if (g_hash_table_contains(self->stops, folded))
        flags |= TOKEN_STOP;
    g_autofree char *stem = NULL;
    UScriptCode script = script_of((UChar32)g_utf8_get_char(folded));
    for (size_t i = 0; i < G_N_ELEMENTS(stemmed); i++) {
        if (script != stemmed[i].script || !self->stemmers[i] || (flags & TOKEN_STOP))
            continue;
        const sb_symbol *symbols =
            sb_stemmer_stem(self->stemmers[i], (const sb_symbol *)folded, (int)strlen(folded));
        if (symbols && sb_stemmer_length(self->stemmers[i]) > 0)
            stem = g_strndup((const char *)symbols, sb_stemmer_length(self->stemmers[i]));
    }
    struct token token = {intern(self, stem ? stem : folded), flags};
    g_array_append_val(tokens, token);
}

/* A dictionary cuts Chinese differently in different contexts, so its characters count too. */
static void add_piece(analyzer *self, const char *piece, unsigned flags, GArray *tokens)
{
    bool is_compound = *g_utf8_next_char(piece) != '\0' &&
                       script_of((UChar32)g_utf8_get_char(piece)) == USCRIPT_HAN;
    add_token(self, piece, flags | (is_compound ? TOKEN_COMPOUND : 0), tokens);
    flags |= g_array_index(tokens, struct token, tokens->len - 1).flags & TOKEN_STOP;
    for (const char *p = piece; is_compound && *p; p = g_utf8_next_char(p)) {
        char character[8] = {0};
        g_utf8_strncpy(character, p, 1);
        add_token(self, character, flags, tokens);
    }
}

/* ICU keeps "can't", "node.js" and "max_size" whole; people search for their parts. It also keeps
 * "3.14", "1,000" and "U.S", which become 3.14, 1000 and us. */
static void add_pieces(analyzer *self, const char *folded, const char *suffix, unsigned flags,
                       GArray *tokens)
{
    char piece[FOLDED_MAX_UNITS * 3 + 8];
    size_t length = 0, since_dot = 0;
    for (const char *p = folded;; p = g_utf8_next_char(p)) {
        UChar32 c = (UChar32)g_utf8_get_char(p);
        bool in_number = length > 0 && g_ascii_isdigit(p[-1]) && c && g_ascii_isdigit(p[1]);
        bool in_initials = c == '.' && since_dot == 1 && p[1] && (!p[2] || p[2] == '.');
        if ((U_GET_GC_MASK(c) & (U_GC_L_MASK | U_GC_N_MASK | U_GC_M_MASK)) ||
            (c == '.' && in_number)) {
            length += g_unichar_to_utf8(c, piece + length);
            since_dot++;
            continue;
        }
        since_dot = 0;
        if (in_initials || (c == ',' && in_number))
            continue;
        g_strlcpy(piece + length, c ? "" : suffix, 3);
        if (length > 0)
            add_piece(self, piece, flags, tokens);
        if (!c)
            return;
        length = 0;
    }
}

/* What makes C++ and C# of C: signs that end a word, and do not join two as in "a+b". */
static const char *suffix_after(const char *end, const char *limit)
{
    static const char *const suffixes[] = {"++", "#"};
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes) && g_ascii_isalpha(end[-1]); i++) {
        const char *after = end + strlen(suffixes[i]);
        if (after <= limit && memcmp(end, suffixes[i], after - end) == 0 &&
            (after == limit || !g_ascii_isalpha(*after)))
            return suffixes[i];
    }
    return "";
}

static void add_word(analyzer *self, const char *start, const char *end, const char *limit,
                     GArray *tokens)
{
    UChar32 first = (UChar32)g_utf8_get_char_validated(start, end - start);
    guint before = tokens->len;
    g_autofree char *folded = fold(start, end - start);
    add_pieces(self, folded, suffix_after(end, limit), u_islower(first) ? TOKEN_LOWER : 0, tokens);

    /* "IT" and "WHO" are names. */
    if (tokens->len == before + 1 && end - start > 1 && g_ascii_isupper(end[-1]))
        g_array_index(tokens, struct token, before).flags &= ~TOKEN_STOP;
}

/* ---- Text ---- */

static void start_words(analyzer *self, const char *text, size_t length)
{
    UErrorCode status = U_ZERO_ERROR;
    utext_openUTF8(&self->utext, text, (int64_t)length, &status);
    ubrk_setUText(self->breaker, &self->utext, &status);
}

static bool next_word(analyzer *self, int32_t *start, int32_t *end)
{
    do {
        *start = *end;
        *end = ubrk_next(self->breaker);
    } while (*end != UBRK_DONE && ubrk_getRuleStatus(self->breaker) < UBRK_WORD_NONE_LIMIT);
    return *end != UBRK_DONE;
}

static void split_chunk(analyzer *self, const char *text, size_t length, GArray *tokens)
{
    start_words(self, text, length);
    for (int32_t start = 0, end = 0; next_word(self, &start, &end);) {
        /* Dumps of web pages leave entities such as "&amp;" in their text. */
        bool is_entity = start > 0 && text[start - 1] == '&' && (size_t)end < length &&
                         text[end] == ';' && g_ascii_islower(text[start]);
        if (!is_entity)
            add_word(self, text + start, text + end, text + length, tokens);
    }
}

/* A stretch of text between white space, and the slot where it may be remembered. */
struct span {
    const char *text;
    size_t length;
    struct chunk *chunk;
};

static uint64_t hash_byte(uint64_t hash, unsigned char byte)
{
    return hash * 257 + byte;
}

static struct chunk *slot_of(const analyzer *self, uint64_t hash)
{
    return &self->chunks[(hash * 0x9E3779B97F4A7C15U >> 40) & (self->n_slots - 1)];
}

static void grow_chunks(analyzer *self)
{
    g_autofree struct chunk *old = self->chunks;
    const struct chunk *end = old + self->n_slots;
    self->n_slots *= 4;
    self->chunks = g_new0(struct chunk, self->n_slots);
    for (const struct chunk *chunk = old; chunk < end; chunk++) {
        uint64_t hash = 0;
        for (size_t i = 0; i < chunk->length; i++)
            hash = hash_byte(hash, chunk->text[i]);
        if (chunk->length > 0)
            *slot_of(self, hash) = *chunk;
    }
}

static void add_chunk(analyzer *self, const struct span *span, GArray *tokens)
{
    struct chunk *chunk = span->chunk;
    if (chunk->length == span->length && memcmp(chunk->text, span->text, span->length) == 0) {
        for (size_t i = 0; i < chunk->count; i++) {
            __builtin_prefetch(chunk->terms[i]);
            g_array_append_vals(tokens, &(struct token){chunk->terms[i], chunk->flags[i]}, 1);
        }
        return;
    }
    guint first = tokens->len;
    split_chunk(self, span->text, span->length, tokens);
    if (span->length > sizeof chunk->text || tokens->len - first > CHUNK_MAX_TOKENS)
        return;
    memcpy(chunk->text, span->text, span->length);
    self->n_stored++;
    chunk->length = span->length;
    chunk->count = tokens->len - first;
    for (size_t i = 0; i < chunk->count; i++) {
        const struct token *token = &g_array_index(tokens, struct token, first + i);
        chunk->terms[i] = token->term;
        chunk->flags[i] = token->flags;
    }
}

/* Text copied from a terminal has codes such as ESC [ 3 2 m right against its words. */
static const unsigned char *skip_blank(const unsigned char *p, const unsigned char *end)
{
    if (end - p < 3 || p[0] != '\033' || p[1] != '[')
        return p + (p < end);
    for (p += 2; p < end && (g_ascii_isdigit(*p) || *p == ';');)
        p++;
    return p + (p < end && *p == 'm');
}

/* The cache is larger than the processor's, so a row of slots is fetched before any is read. */
void analyzer_split(analyzer *self, const char *text, size_t length, GArray *tokens)
{
    const unsigned char *p = (const unsigned char *)text, *end = p + length;
    while (p < end) {
        if (self->n_stored > self->n_slots / 2 && self->n_slots < MOST_CHUNK_SLOTS)
            grow_chunks(self);
        struct span spans[SPANS_AHEAD];
        size_t count = 0;
        for (; p < end && count < SPANS_AHEAD; p = skip_blank(p, end)) {
            const unsigned char *start = p;
            uint64_t hash = 0;
            for (; p<end && * p> ' '; p++)
                hash = hash_byte(hash, *p);
            struct chunk *chunk = slot_of(self, hash);
            __builtin_prefetch(chunk);
            __builtin_prefetch(&chunk->terms[CHUNK_MAX_TOKENS - 1]);
            spans[count] = (struct span){(const char *)start, p - start, chunk};
            count += p > start;
        }
        for (size_t i = 0; i < count; i++)
            add_chunk(self, &spans[i], tokens);
    }
}

char **terms_key_words(const char *text)
{
    g_autoptr(analyzer) self = analyzer_new(0);
    g_autoptr(GArray) tokens = g_array_new(FALSE, FALSE, sizeof(struct token));
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    g_autoptr(GStrvBuilder) keys = g_strv_builder_new();
    bool has_keys = false;
    const char *limit = text + strlen(text);
    start_words(self, text, limit - text);
    for (int32_t start = 0, end = 0; next_word(self, &start, &end);) {
        g_array_set_size(tokens, 0);
        add_word(self, text + start, text + end, limit, tokens);
        g_autofree char *word =
            g_strndup(text + start, end - start + strlen(suffix_after(text + end, limit)));
        g_strv_builder_add(all, word);
        if (tokens->len > 0 && !(g_array_index(tokens, struct token, 0).flags & TOKEN_STOP))
            g_strv_builder_add(keys, word), has_keys = true;
    }
    return g_strv_builder_end(has_keys ? keys : all);
}
