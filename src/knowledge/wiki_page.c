#include "knowledge/wiki_page.h"

#include <string.h>

#include "knowledge/outline.h"

/* MediaWiki allows 255 bytes after a namespace. */
#define TITLE_MAX_BYTES 512
#define MAX_HEADING_LEVEL 6

#define PARSE_PARAMETERS                                                                           \
    "action=parse&prop=text&disableeditsection=1&disabletoc=1&disablelimitreport=1"

struct collector {
    const json_t *page;
    ponder_hits *passages;
};

json_t *wiki_reply_pages(const json_t *reply)
{
    return json_object_get(json_object_get(reply, "query"), "pages");
}

bool wiki_page_exists(const json_t *page)
{
    return json_get_string(page, "title") &&
           json_integer_value(json_object_get(page, "pageid")) > 0;
}

static bool collect(void *data, const char *headings, const char *text, ponder_error *err)
{
    (void)err;
    struct collector *collector = data;
    /* A section that held only footnotes comes as its heading alone. */
    if (g_str_has_suffix(headings, text))
        return true;

    const char *title = json_get_string(collector->page, "title");
    g_autofree char *id =
        g_strdup_printf("%s#%zu", title, ponder_hits_count(collector->passages) + 1);
    g_autofree char *headed = g_strconcat(headings, *headings ? "\n" : "", text, NULL);
    hits_add(collector->passages, &(ponder_hit){
                                      .kind = PONDER_PASSAGES,
                                      .id = id,
                                      .title = title,
                                      .text = headed,
                                      .origin = json_get_string(collector->page, "fullurl"),
                                  });
    return true;
}

/* An extract has a paragraph to a line, and headings as in "== History ==". */
static void extract_read(const char *extract, size_t length, outline *out)
{
    for (const char *line = extract; line < extract + length;) {
        size_t n = strcspn(line, "\n");
        size_t level = strspn(line, "=");
        if (level > 0 && level <= MAX_HEADING_LEVEL && n > 2 * level &&
            strspn(line + n - level, "=") == level) {
            g_autofree char *heading = g_strndup(line + level, n - 2 * level);
            outline_heading(out, (int)level, heading);
        } else if (n > 0) {
            outline_text(out, line, n);
            outline_text(out, "\n\n", 2);
        }
        line += n + (line[n] != '\0');
    }
}

static ponder_hits *split(const json_t *page, const char *text,
                          void (*read)(const char *text, size_t length, outline *out))
{
    struct collector collector = {page, hits_new()};
    g_autoptr(outline) out = outline_new("", collect, &collector);
    if (text)
        read(text, strlen(text), out);
    outline_finish(out, NULL);
    return collector.passages;
}

ponder_hits *wiki_extract_passages(const json_t *page)
{
    return split(page, json_get_string(page, "extract"), extract_read);
}

/* No title holds these. The API would read a bar or U+001F as separating titles, and would cut
 * "C#" to "C", which is another page. */
static bool could_be_title(const char *title)
{
    return *title && strlen(title) <= TITLE_MAX_BYTES && !strpbrk(title, "|#\x1f");
}

ponder_hits *wiki_read_page(wiki_api *api, const char *title, const ponder_cancel *cancel,
                            ponder_error *err)
{
    if (!could_be_title(title))
        return hits_new();
    g_autoptr(json_t) reply =
        wiki_api_get(api, WIKI_PAGE_PROPERTIES, "titles", title, NULL, cancel, err);
    if (!reply)
        return NULL;
    const json_t *page = json_array_get(wiki_reply_pages(reply), 0);
    if (!wiki_page_exists(page))
        return hits_new();
    g_autoptr(ponder_hits) passages = wiki_extract_passages(page);
    if (ponder_hits_count(passages) > 0)
        return g_steal_pointer(&passages);

    /* The wiki lacks TextExtracts, or the page is all tables, which an extract leaves out. */
    g_autoptr(json_t) parsed = wiki_api_get(
        api, PARSE_PARAMETERS, "page", json_get_string(page, "title"), "missingtitle", cancel, err);
    if (!parsed)
        return NULL;
    return split(page, json_get_string(json_object_get(parsed, "parse"), "text"), html_read);
}
