/* The text of a web page, as a reader sees it. */
#include <libxml/HTMLparser.h>
#include <libxml/parserInternals.h>
#include <string.h>

#include "knowledge/outline.h"

/* libxml2 looks through all the open elements for each end tag that closes none. */
#define MAX_DEPTH 10000

struct page {
    outline *out;
    htmlParserCtxtPtr parser;
    GString *block; /* the paragraph, row, heading or title being read */
    size_t depth;
    size_t hidden_from; /* the depth of the element that is being left out, or 0 */
    size_t preformatted, in_heading, in_cell, in_main;
    bool had_main;
};

static bool is_one_of(const xmlChar *name, const char *list)
{
    size_t length = strlen((const char *)name);
    for (const char *p = list; *p; p += strcspn(p, " "), p += *p == ' ')
        if (strncmp(p, (const char *)name, length) == 0 && (p[length] == ' ' || !p[length]))
            return true;
    return false;
}

static int heading_level(const xmlChar *name)
{
    return name[0] == 'h' && name[1] >= '1' && name[1] <= '6' && !name[2] ? name[1] - '0' : 0;
}

static bool has_attribute(const xmlChar **attributes, const char *name, const char *values)
{
    for (; attributes && attributes[0]; attributes += 2) {
        if (strcmp((const char *)attributes[0], name) != 0 || !attributes[1])
            continue;
        g_auto(GStrv) words = g_strsplit((const char *)attributes[1], " ", -1);
        for (char **word = words; *word; word++)
            if (**word && is_one_of((const xmlChar *)*word, values))
                return true;
    }
    return false;
}

/* The classes are those of MediaWiki's edit links, footnotes and link boxes, and Sphinx's pilcrows.
 */
static bool is_furniture(const struct page *page, const xmlChar *name, const xmlChar **attributes)
{
    return is_one_of(name, "script style nav template noscript svg") ||
           (is_one_of(name, "footer") && page->had_main && !page->in_main) ||
           has_attribute(attributes, "role", "navigation") ||
           (is_one_of(name, "sup") && has_attribute(attributes, "class", "reference")) ||
           has_attribute(attributes, "class",
                         "mw-editsection mw-ref mw-references-wrap navbox headerlink");
}

static void add_space(GString *block)
{
    if (block->len > 0 && !g_ascii_isspace(block->str[block->len - 1]))
        g_string_append_c(block, ' ');
}

/* Ends the block with a line end or an empty line. In a heading or a cell, a space stands in. */
static void end_block(struct page *page, const char *separator)
{
    if (page->in_heading || page->in_cell) {
        add_space(page->block);
        return;
    }
    size_t length = strlen(g_strchomp(page->block->str));
    if (length > 0) {
        outline_text(page->out, page->block->str, length);
        outline_text(page->out, separator, strlen(separator));
    }
    g_string_truncate(page->block, 0);
}

static void break_at(struct page *page, const xmlChar *name)
{
    if (is_one_of(name, "br li dt dd tr option caption"))
        end_block(page, "\n");
    else if (is_one_of(name,
                       "p div pre ul ol dl table blockquote section article main aside header "
                       "footer figure figcaption details summary address form fieldset hr"))
        end_block(page, "\n\n");
}

static void start_element(void *data, const xmlChar *name, const xmlChar **attributes)
{
    struct page *page = data;
    if (++page->depth > MAX_DEPTH) {
        outline_refuse(page->out, "has elements nested more than " G_STRINGIFY(
                                      MAX_DEPTH) " deep; add it as plain text");
        xmlStopParser(page->parser);
        return;
    }
    if (!page->hidden_from && is_furniture(page, name, attributes))
        page->hidden_from = page->depth;
    if (page->hidden_from)
        return;
    if (heading_level(name) || is_one_of(name, "title")) {
        /* A heading in a cell shows that the table only lays out the page. */
        page->in_cell = 0;
        end_block(page, "\n\n");
        page->in_heading++;
    } else if (is_one_of(name, "td th")) {
        add_space(page->block);
        g_string_append(page->block, page->block->len ? "| " : "");
        page->in_cell++;
    }
    break_at(page, name);
    page->preformatted += is_one_of(name, "pre");
    page->in_main += is_one_of(name, "main article");
    page->had_main |= page->in_main > 0;
}

static void end_element(void *data, const xmlChar *name)
{
    struct page *page = data;
    bool is_hidden = page->hidden_from != 0;
    if (page->depth-- == page->hidden_from)
        page->hidden_from = 0;
    if (is_hidden)
        return;
    if ((heading_level(name) || is_one_of(name, "title")) && page->in_heading) {
        page->in_heading--;
        if (heading_level(name))
            outline_heading(page->out, heading_level(name), page->block->str);
        else
            outline_title(page->out, page->block->str);
        g_string_truncate(page->block, 0);
    }
    page->in_cell -= page->in_cell && is_one_of(name, "td th");
    break_at(page, name);
    page->preformatted -= page->preformatted && is_one_of(name, "pre");
    page->in_main -= page->in_main && is_one_of(name, "main article");
}

static void add_characters(void *data, const xmlChar *text, int length)
{
    struct page *page = data;
    for (int i = 0; i < length && !page->hidden_from; i++) {
        bool is_no_break_space = text[i] == 0xC2 && i + 1 < length && text[i + 1] == 0xA0;
        if (is_no_break_space || (g_ascii_isspace(text[i]) && !page->preformatted))
            add_space(page->block);
        else
            g_string_append_c(page->block, (char)text[i]);
        i += is_no_break_space;
    }
}

void html_read(const char *html, size_t length, outline *out)
{
    xmlInitParser();
    htmlParserCtxtPtr parser = htmlCreateMemoryParserCtxt(html, (int)length);
    if (!parser)
        return;
    g_autoptr(GString) block = g_string_new(NULL);
    struct page page = {.out = out, .parser = parser, .block = block};
    *parser->sax = (htmlSAXHandler){.startElement = start_element,
                                    .endElement = end_element,
                                    .characters = add_characters,
                                    .ignorableWhitespace = add_characters};
    parser->userData = &page;
    /* Without RECOVER, a "</p>" in a script's string would end the script. */
    htmlCtxtUseOptions(parser, HTML_PARSE_RECOVER | HTML_PARSE_NONET | HTML_PARSE_IGNORE_ENC |
                                   HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING | XML_PARSE_HUGE);
    xmlSwitchEncoding(parser, XML_CHAR_ENCODING_UTF8);
    parser->encoding = xmlStrdup((const xmlChar *)"UTF-8");
    htmlParseDocument(parser);
    htmlFreeParserCtxt(parser);
    page.in_heading = page.in_cell = 0;
    end_block(&page, "\n\n");
}
