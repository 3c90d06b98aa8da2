/* The text of a Markdown file. cmark knows no tables, so their rows stay as they were typed. */
#include <cmark.h>
#include <libxml/HTMLparser.h>
#include <string.h>

#include "knowledge/outline.h"

/* Returns the length of the YAML front matter, and passes on its title. */
static size_t read_front_matter(const char *text, size_t length, outline *out)
{
    if (length < 4 || memcmp(text, "---\n", 4) != 0)
        return 0;
    const char *end = g_strstr_len(text + 3, (gssize)length - 3, "\n---\n");
    g_autofree char *matter = end ? g_strndup(text + 3, end - text - 2) : NULL;
    if (!matter || !g_regex_match_simple("\\A\\n[\\w-]+:", matter, 0, 0))
        return 0;
    g_auto(GStrv) lines = g_strsplit(matter, "\n", -1);
    for (char **line = lines; *line; line++) {
        if (!g_str_has_prefix(*line, "title:"))
            continue;
        char *title = g_strstrip(*line + strlen("title:"));
        size_t size = strlen(title);
        if (size > 1 && strchr("\"'", *title) && title[size - 1] == *title)
            title[size - 1] = '\0', title++;
        outline_title(out, title);
    }
    return end + strlen("\n---\n") - text;
}

/* "<b>" is markup, but the "<String>" of "List<String>" and "<your name>" are text. */
static void add_inline_html(GString *block, const char *tag)
{
    const char *start = tag + 1 + (tag[1] == '/');
    g_autofree char *name = g_strndup(start, strcspn(start, " \t\n/>"));
    if (g_ascii_strcasecmp(name, "br") == 0)
        g_string_append_c(block, ' ');
    else if (*name != '!' && !htmlTagLookup((const xmlChar *)name))
        g_string_append(block, tag);
}

static void flush(GString *block, const char *separator, outline *out)
{
    g_string_append(block, separator);
    outline_text(out, block->str, block->len);
    g_string_truncate(block, 0);
}

static void add_html_block(GString *block, const char *html, outline *out)
{
    flush(block, "", out);
    html_read(html, strlen(html), out);
}

static void enter(cmark_node *node, GString *block, outline *out)
{
    const char *literal = cmark_node_get_literal(node);
    switch (cmark_node_get_type(node)) {
    case CMARK_NODE_TEXT:
    case CMARK_NODE_CODE:
        g_string_append(block, literal);
        break;
    case CMARK_NODE_SOFTBREAK:
    case CMARK_NODE_LINEBREAK:
        g_string_append_c(block, '\n');
        break;
    case CMARK_NODE_CODE_BLOCK:
        flush(g_string_append(block, literal), "\n", out);
        break;
    case CMARK_NODE_HTML_INLINE:
        add_inline_html(block, literal);
        break;
    case CMARK_NODE_HTML_BLOCK:
        add_html_block(block, literal, out);
        break;
    case CMARK_NODE_ITEM:
        flush(block, "- ", out);
        break;
    default:
        break;
    }
}

static void leave(cmark_node *node, GString *block, outline *out)
{
    cmark_node_type type = cmark_node_get_type(node);
    if (type == CMARK_NODE_HEADING) {
        outline_heading(out, cmark_node_get_heading_level(node), block->str);
        g_string_truncate(block, 0);
    } else if (type == CMARK_NODE_PARAGRAPH) {
        bool in_item = cmark_node_get_type(cmark_node_parent(node)) == CMARK_NODE_ITEM;
        flush(block, in_item ? "\n" : "\n\n", out);
    } else if (type == CMARK_NODE_LIST) {
        flush(block, "\n", out);
    } else if (type == CMARK_NODE_LINK) {
        /* Where a link leads may be the very fact that is asked for. */
        const char *url = cmark_node_get_url(node);
        bool in_heading = cmark_node_get_type(cmark_node_parent(node)) == CMARK_NODE_HEADING;
        if (g_str_has_prefix(url, "http") && !g_str_has_suffix(block->str, url) && !in_heading)
            g_string_append_printf(block, " (%s)", url);
    }
}

void markdown_read(const char *markdown, size_t length, outline *out)
{
    size_t skipped = read_front_matter(markdown, length, out);
    cmark_node *root =
        cmark_parse_document(markdown + skipped, length - skipped, CMARK_OPT_DEFAULT);
    cmark_iter *walk = cmark_iter_new(root);
    g_autoptr(GString) block = g_string_new(NULL);
    for (cmark_event_type event; (event = cmark_iter_next(walk)) != CMARK_EVENT_DONE;)
        (event == CMARK_EVENT_ENTER ? enter : leave)(cmark_iter_get_node(walk), block, out);
    cmark_iter_free(walk);
    cmark_node_free(root);
}
