/* The text of a Word document: its body, then its footnotes and endnotes (ECMA-376, part 1). */
#include <libxml/parser.h>
#include <string.h>

#include "base/cancel.h"
#include "base/error.h"
#include "knowledge/ingest.h"

#define LEVEL_TITLE (-1)
/* Outline levels count from 0, and this one is body text. */
#define OUTLINE_BODY 9

struct word {
    outline *out;
    GHashTable *levels; /* of the styles that make headings, by their id */
    char *style;        /* the one being defined */
    GString *paragraph;
    int level; /* of that paragraph */
    size_t in_text, in_cell, in_properties;
    size_t depth, hidden_from;
};

static bool is(const xmlChar *name, const char *wanted)
{
    return strcmp((const char *)name, wanted) == 0;
}

static char *attribute(const xmlChar **attributes, int count, const char *name)
{
    for (const xmlChar **a = attributes; count-- > 0; a += 5)
        if (is(a[0], name))
            return g_strndup((const char *)a[3], a[4] - a[3]);
    return g_strdup("");
}

static int outline_level(const char *value)
{
    guint64 level = OUTLINE_BODY;
    g_ascii_string_to_unsigned(value, 10, 0, OUTLINE_BODY, &level, NULL);
    return level == OUTLINE_BODY ? 0 : (int)level + 1;
}

/* A style's id is in the language of the Word that saved it, but its name is in English. */
static int level_of_name(const char *name)
{
    if (g_ascii_strncasecmp(name, "heading", 7) == 0)
        return MAX(g_ascii_digit_value(name[7 + (name[7] == ' ')]), 0);
    return g_ascii_strcasecmp(name, "title") == 0 ? LEVEL_TITLE : 0;
}

static void define_style(struct word *word, const xmlChar *name, const char *value)
{
    int level = is(name, "name")         ? level_of_name(value)
                : is(name, "outlineLvl") ? outline_level(value)
                                         : 0;
    if (level && !g_hash_table_contains(word->levels, word->style))
        g_hash_table_insert(word->levels, g_strdup(word->style), GINT_TO_POINTER(level));
}

static void start_element(void *data, const xmlChar *name, const xmlChar *prefix,
                          const xmlChar *uri, int namespace_count, const xmlChar **namespaces,
                          int count, int defaulted, const xmlChar **attributes)
{
    (void)prefix, (void)uri, (void)namespace_count, (void)namespaces, (void)defaulted;
    struct word *word = data;
    word->depth++;
    /* These repeat text that stands elsewhere, or hold what tracked changes have replaced. */
    if (!word->hidden_from &&
        (is(name, "Fallback") || is(name, "moveFrom") || is(name, "pPrChange")))
        word->hidden_from = word->depth;
    if (word->hidden_from)
        return;
    g_autofree char *value = attribute(attributes, count, "val");
    if (is(name, "style")) {
        g_free(word->style);
        word->style = attribute(attributes, count, "styleId");
    } else if (word->style) {
        define_style(word, name, value);
    } else if (is(name, "pStyle")) {
        int level = GPOINTER_TO_INT(g_hash_table_lookup(word->levels, value));
        word->level = level ? level : level_of_name(value);
    } else if (is(name, "outlineLvl")) {
        word->level = outline_level(value);
    } else if (!word->in_properties && (is(name, "tab") || is(name, "br") || is(name, "cr"))) {
        g_string_append_c(word->paragraph, is(name, "tab") ? '\t' : '\n');
    } else if (is(name, "noBreakHyphen")) {
        g_string_append_c(word->paragraph, '-');
    } else if (is(name, "tc") && word->paragraph->len > 0) {
        g_string_append(word->paragraph, "| ");
    }
    word->in_text += is(name, "t");
    word->in_cell += is(name, "tc");
    word->in_properties += is(name, "pPr");
}

static void end_paragraph(struct word *word, const char *separator)
{
    char *text = g_strchomp(word->paragraph->str);
    if (word->level == LEVEL_TITLE) {
        outline_title(word->out, text);
    } else if (word->level > 0) {
        outline_heading(word->out, word->level, text);
    } else if (*text) {
        outline_text(word->out, text, strlen(text));
        outline_text(word->out, separator, strlen(separator));
    }
    g_string_truncate(word->paragraph, 0);
}

static void end_element(void *data, const xmlChar *name, const xmlChar *prefix, const xmlChar *uri)
{
    (void)prefix, (void)uri;
    struct word *word = data;
    bool is_hidden = word->hidden_from != 0;
    if (word->depth-- == word->hidden_from)
        word->hidden_from = 0;
    if (is_hidden)
        return;
    word->in_text -= is(name, "t");
    word->in_cell -= is(name, "tc");
    word->in_properties -= is(name, "pPr");
    if (is(name, "style"))
        g_clear_pointer(&word->style, g_free);
    else if (is(name, "p") && word->in_cell)
        g_string_append_c(word->paragraph, ' ');
    else if (is(name, "p") || (is(name, "tr") && !word->in_cell))
        end_paragraph(word, is(name, "p") ? "\n\n" : "\n");
    if (is(name, "p"))
        word->level = 0;
}

static void add_characters(void *data, const xmlChar *text, int length)
{
    struct word *word = data;
    if (word->in_text && !word->hidden_from)
        g_string_append_len(word->paragraph, (const char *)text, length);
}

static void ignore_error(void *data, xmlErrorPtr problem)
{
    (void)data, (void)problem;
}

/* The handler has no way to resolve an entity, so none is expanded and no file is opened. */
static bool parse_part(input *zip, struct word *word, ponder_error *err)
{
    xmlSAXHandler handler = {.initialized = XML_SAX2_MAGIC,
                             .startElementNs = start_element,
                             .endElementNs = end_element,
                             .characters = add_characters,
                             .serror = (xmlStructuredErrorFunc)ignore_error};
    g_autoptr(GBytes) xml = input_bytes(zip, DOCUMENT_MAX_BYTES, err);
    if (!xml)
        return false;
    xmlInitParser();
    if (xmlSAXUserParseMemory(&handler, word, g_bytes_get_data(xml, NULL),
                              (int)g_bytes_get_size(xml)) != 0)
        return error_set(err, PONDER_ERROR_INPUT, "%s is damaged", input_name(zip));
    return true;
}

/* Parses the part whose name starts with `part`. A zip's members come in any order. */
static bool read_part(GBytes *file, const char *name, const char *part, struct word *word,
                      bool *found, ponder_error *err)
{
    struct input_options options = {.name = name, .is_container = true};
    g_autoptr(input) zip =
        input_open_memory(g_bytes_get_data(file, NULL), g_bytes_get_size(file), &options, err);
    while (zip && input_next(zip, found, err)) {
        if (!*found)
            return true;
        if (g_str_has_prefix(input_name(zip) + strlen(name), part))
            return parse_part(zip, word, err);
    }
    return false;
}

bool docx_read(input *in, outline *out, const ponder_cancel *cancel, ponder_error *err)
{
    static const char *const parts[] = {"/word/styles.xml", "/word/document", "/word/footnotes.xml",
                                        "/word/endnotes.xml"};
    g_autoptr(GBytes) file = input_bytes(in, DOCUMENT_MAX_BYTES, err);
    g_autoptr(GHashTable) levels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) paragraph = g_string_new(NULL);
    for (size_t i = 0; file && i < G_N_ELEMENTS(parts); i++) {
        struct word word = {.out = out, .levels = levels, .paragraph = paragraph};
        bool found = false, ok = read_part(file, input_name(in), parts[i], &word, &found, err);
        g_free(word.style);
        if (!ok || !cancel_check(cancel, err))
            return false;
        if (!found && i == 1)
            return error_set(err, PONDER_ERROR_INPUT,
                             "%s is not a Word document, or has a password; save it again as DOCX",
                             input_name(in));
    }
    return file != NULL;
}
