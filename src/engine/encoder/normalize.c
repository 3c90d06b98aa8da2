#include "engine/encoder/normalize.h"

#include <glib.h>
#include <string.h>
#include <unicode/ubrk.h>
#include <unicode/uchar.h>
#include <unicode/utext.h>

#define REPLACEMENT_CHARACTER 0xFFFD
#define CAPITAL_I_WITH_DOT 0x130
#define COMBINING_DOT_ABOVE 0x307

/* A grapheme this long or longer is replaced a character at a time. */
#define WHOLE_GRAPHEME_BYTES 6

/* The ranges are the reference's own, gaps included. */
static bool is_ideograph(gunichar c)
{
    static const gunichar ranges[][2] = {
        {0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},   {0x20000, 0x2A6DF},
        {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF}, {0x2F800, 0x2FA1F},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(ranges) && c >= ranges[i][0]; i++)
        if (c <= ranges[i][1])
            return true;
    return false;
}

static bool is_noise(gunichar c)
{
    if (c == '\t' || c == '\n' || c == '\r')
        return false;
    return c == REPLACEMENT_CHARACTER ||
           (U_GET_GC_MASK(c) & (U_GC_CC_MASK | U_GC_CF_MASK | U_GC_CO_MASK));
}

char *normalize_bert(const struct bert_normalizer *options, const char *text)
{
    g_autofree char *decomposed =
        options->strip_accents ? g_utf8_normalize(text, -1, G_NORMALIZE_NFD) : NULL;
    GString *out = g_string_sized_new(strlen(text));
    for (const char *p = decomposed ? decomposed : text; *p; p = g_utf8_next_char(p)) {
        gunichar c = g_utf8_get_char(p);
        if ((options->clean_text && is_noise(c)) ||
            (options->strip_accents && u_charType(c) == U_NON_SPACING_MARK))
            continue;

        bool apart = options->space_chinese && is_ideograph(c);
        if (apart)
            g_string_append_c(out, ' ');
        g_string_append_unichar(out, options->lowercase ? (gunichar)u_tolower(c) : c);
        if (options->lowercase && c == CAPITAL_I_WITH_DOT)
            g_string_append_unichar(out, COMBINING_DOT_ABOVE);
        if (apart)
            g_string_append_c(out, ' ');
    }
    return g_string_free(out, FALSE);
}

static uint32_t read_u32(const uint8_t *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return GUINT32_FROM_LE(value);
}

bool charsmap_read(struct charsmap *map, const uint8_t *bytes, size_t size)
{
    if (size < 4)
        return false;
    size_t trie_bytes = read_u32(bytes);
    if (trie_bytes < 4 || trie_bytes >= size - 4 || bytes[size - 1] != '\0')
        return false;
    *map = (struct charsmap){bytes + 4, trie_bytes / 4, (const char *)bytes + 4 + trie_bytes,
                             size - 4 - trie_bytes};
    return true;
}

/* A unit of the trie holds its byte in the low eight bits, a flag for "a key ends here" in bit 8,
 * and above those the offset of its children, times 256 if bit 9 is set. A leaf has the top bit
 * set, and its value below that. Whatever lies outside the trie is a leaf that points nowhere. */
#define UNIT_LEAF 0x80000000U
#define UNIT_ENDS_KEY 0x100U

static uint32_t unit_at(const struct charsmap *map, size_t index)
{
    return index < map->n_units ? read_u32(map->trie + 4 * index) : UINT32_MAX;
}

static size_t children_offset(uint32_t unit)
{
    return (size_t)(unit >> 10) << (unit & 0x200 ? 8 : 0);
}

/* The replacement for the shortest key that `text` begins with, or NULL. */
static const char *replacement_for(const struct charsmap *map, const char *text, size_t length)
{
    size_t node = children_offset(unit_at(map, 0));
    for (size_t i = 0; i < length; i++) {
        uint8_t byte = (uint8_t)text[i];
        uint32_t unit = unit_at(map, node ^ byte);
        if ((unit & (UNIT_LEAF | 0xFF)) != byte)
            return NULL;
        node ^= byte ^ children_offset(unit);
        if (unit & UNIT_ENDS_KEY) {
            size_t at = unit_at(map, node) & ~UNIT_LEAF;
            return at < map->strings_bytes ? map->strings + at : NULL;
        }
    }
    return NULL;
}

static void append_grapheme(const struct charsmap *map, const char *start, size_t length,
                            GString *out)
{
    const char *whole = length < WHOLE_GRAPHEME_BYTES ? replacement_for(map, start, length) : NULL;
    if (whole) {
        g_string_append(out, whole);
        return;
    }
    for (const char *p = start; p < start + length; p = g_utf8_next_char(p)) {
        size_t bytes = (size_t)(g_utf8_next_char(p) - p);
        const char *replacement = replacement_for(map, p, bytes);
        g_string_append_len(out, replacement ? replacement : p, replacement ? -1 : (gssize)bytes);
    }
}

char *normalize_charsmap(const struct charsmap *map, const char *text)
{
    UErrorCode status = U_ZERO_ERROR;
    UText source = UTEXT_INITIALIZER;
    utext_openUTF8(&source, text, -1, &status);
    UBreakIterator *graphemes = ubrk_open(UBRK_CHARACTER, "", NULL, 0, &status);
    ubrk_setUText(graphemes, &source, &status);
    g_assert(U_SUCCESS(status)); /* only memory can run out here */

    g_autoptr(GString) out = g_string_sized_new(strlen(text));
    for (int32_t start = 0, end; (end = ubrk_next(graphemes)) != UBRK_DONE; start = end)
        append_grapheme(map, text + start, (size_t)(end - start), out);
    ubrk_close(graphemes);
    utext_close(&source);
    /* The replacements come from the model's file, and nothing vouches for them. */
    return g_utf8_make_valid(out->str, (gssize)out->len);
}
