#include "ask/tools.h"

#include <string.h>

#include "ask/chain.h"
#include "ask/prompts.h"

#define LABEL_BYTES 200

const char *tool_name(enum tool tool)
{
    static const char *const NAMES[] = {
        [TOOL_QUESTIONS] = "QuestionRetriever",
        [TOOL_ARTICLES] = "ArticleRetriever",
        [TOOL_ANSWER] = "AnswerRetriever",
        [TOOL_PAGE] = "PageRetriever",
        [TOOL_SUCCESS] = "Finish",
        [TOOL_FAILED] = "Finish",
    };
    return NAMES[tool];
}

static void call_free(void *data)
{
    struct call *call = data;
    ponder_hits_free(call->list);
    page_free(call->page);
    g_free(call);
}

struct tools tools_start(ponder_source *source, const ponder_cancel *cancel)
{
    return (struct tools){
        .source = source,
        .cancel = cancel,
        .words = analyzer_new(0),
        .calls = g_ptr_array_new_with_free_func(call_free),
        .retrieved = g_array_new(FALSE, FALSE, sizeof(ponder_retrieved)),
        .strings = g_string_chunk_new(1024),
    };
}

void tools_clear(struct tools *tools)
{
    analyzer_free(tools->words);
    g_ptr_array_unref(tools->calls);
    g_array_unref(tools->retrieved);
    g_string_chunk_free(tools->strings);
}

char *tools_label(const ponder_hit *entry)
{
    g_autofree char *label = prompt_quote(entry->title, LABEL_BYTES);
    return *label ? g_steal_pointer(&label) : prompt_quote(entry->id, LABEL_BYTES);
}

/* Two joined sources may use the same id, so the title counts too. */
static ponder_retrieved *find_retrieved(const GArray *retrieved, const char *id, const char *title)
{
    for (size_t i = 0; i < retrieved->len; i++) {
        ponder_retrieved *known = &g_array_index(retrieved, ponder_retrieved, i);
        if (strcmp(known->id, id) == 0 && strcmp(known->title, title) == 0)
            return known;
    }
    return NULL;
}

static void note(struct tools *tools, struct step *step, const char *id, const char *title,
                 bool read)
{
    if (!g_ptr_array_find_with_equal_func(step->entries, id, g_str_equal, NULL))
        g_ptr_array_add(step->entries, g_strdup(id));

    ponder_retrieved *known = find_retrieved(tools->retrieved, id, title);
    if (known) {
        known->read = known->read || read;
        return;
    }
    ponder_retrieved entry = {g_string_chunk_insert(tools->strings, id),
                              g_string_chunk_insert(tools->strings, title), read};
    g_array_append_val(tools->retrieved, entry);
}

static struct page *read_page(struct tools *tools, const ponder_hit *entry,
                              const ponder_hits *passages, const char *topic, struct step *step)
{
    struct page *page = page_new(tools->words, entry, passages, topic);
    note(tools, step, entry->id, entry->title, true);
    for (size_t i = 0; i < page->sentences->len; i++)
        note(tools, step, g_array_index(page->sentences, struct sentence, i).id, page->title, true);
    return page;
}

static char *format_list(const ponder_hits *hits)
{
    GString *list = g_string_new("[");
    for (size_t i = 0; i < ponder_hits_count(hits); i++) {
        g_autofree char *label = tools_label(ponder_hits_get(hits, i));
        g_string_append_printf(list, "%s\"%s\"", i > 0 ? ", " : "", label);
    }
    return g_string_free(g_string_append_c(list, ']'), FALSE);
}

static struct call *add_call(struct tools *tools, struct call call)
{
    struct call *kept = g_memdup2(&call, sizeof call);
    g_ptr_array_add(tools->calls, kept);
    return kept;
}

struct call *tools_search(struct tools *tools, enum tool tool, const char *query, struct step *step,
                          ponder_error *err)
{
    ponder_hits *list = tool == TOOL_ARTICLES
                            ? source_titles(tools->source, query, LIST_LENGTH, tools->cancel, err)
                            : ponder_source_search(tools->source, query, PONDER_PAIRS, LIST_LENGTH,
                                                   tools->cancel, err);
    if (!list)
        return NULL;
    for (size_t i = 0; i < ponder_hits_count(list); i++)
        note(tools, step, ponder_hits_get(list, i)->id, ponder_hits_get(list, i)->title, false);
    step->result = format_list(list);
    tools->searched |= tool == TOOL_ARTICLES ? PONDER_PASSAGES : PONDER_PAIRS;
    return add_call(tools, (struct call){.tool = tool, .step = step, .list = list});
}

struct call *tools_open(struct tools *tools, const ponder_hit *entry, const char *topic,
                        struct step *step, ponder_error *err)
{
    enum tool tool = entry->kind == PONDER_PAIRS ? TOOL_ANSWER : TOOL_PAGE;
    g_autoptr(ponder_hits) passages =
        tool == TOOL_PAGE ? source_page(tools->source, entry->title, entry->id, tools->cancel, err)
                          : NULL;
    if (tool == TOOL_PAGE && !passages)
        return NULL;
    struct page *page = read_page(tools, entry, passages, topic, step);
    step->result = prompt_quote(page->text, PAGE_BYTES);
    return add_call(tools, (struct call){.tool = tool, .step = step, .entry = entry, .page = page});
}

GPtrArray *tools_retrieve(struct tools *tools, const char *question, struct step *step,
                          ponder_error *err)
{
    g_autoptr(ponder_hits) hits = ponder_source_search(tools->source, question, PONDER_ANY_KIND,
                                                       LIST_LENGTH, tools->cancel, err);
    if (!hits)
        return NULL;
    g_autoptr(GArray) listed = g_array_new(FALSE, FALSE, sizeof(struct listed));
    for (size_t i = 0; i < ponder_hits_count(hits); i++) {
        note(tools, step, ponder_hits_get(hits, i)->id, ponder_hits_get(hits, i)->title, false);
        listed_add(listed, ponder_hits_get(hits, i), i);
    }
    g_autoptr(GPtrArray) chain = chain_select(tools->words, question, listed);
    GPtrArray *pages = g_ptr_array_new();
    for (size_t i = 0; i < chain->len; i++) {
        struct page *page = read_page(tools, chain->pdata[i], NULL, question, step);
        add_call(tools, (struct call){.tool = TOOL_PAGE, .step = step, .page = page});
        g_ptr_array_add(pages, page);
    }
    step->result = format_list(hits);
    return pages;
}

ponder_citation tools_take_pair(struct tools *tools, const ponder_hit *pair, struct step *step)
{
    step->tool = g_strdup(tool_name(TOOL_ANSWER));
    step->param = tools_label(pair);
    step->result = prompt_quote(pair->text, PAGE_BYTES);
    note(tools, step, pair->id, pair->title, true);
    return (ponder_citation){g_string_chunk_insert(tools->strings, pair->id),
                             g_string_chunk_insert(tools->strings, pair->title),
                             g_string_chunk_insert(tools->strings, pair->text)};
}

static char *letters_of(const char *query)
{
    g_autofree char *folded = g_utf8_casefold(query, -1);
    GString *letters = g_string_new(NULL);
    for (const char *p = folded; *p; p = g_utf8_next_char(p))
        if (g_unichar_isalnum(g_utf8_get_char(p)))
            g_string_append_unichar(letters, g_utf8_get_char(p));
    return g_string_free(letters, FALSE);
}

struct call *tools_find_search(const struct tools *tools, enum tool tool, const char *query)
{
    g_autofree char *letters = letters_of(query);
    for (size_t i = tools->calls->len; i-- > 0;) {
        struct call *call = tools->calls->pdata[i];
        g_autofree char *earlier = letters_of(call->step->param);
        if (call->tool == tool && strcmp(letters, earlier) == 0)
            return call;
    }
    return NULL;
}

struct call *tools_find_page(const struct tools *tools, const ponder_hit *entry)
{
    for (size_t i = tools->calls->len; i-- > 0;) {
        struct call *call = tools->calls->pdata[i];
        if (call->entry && strcmp(call->entry->id, entry->id) == 0 &&
            strcmp(call->entry->title, entry->title) == 0)
            return call;
    }
    return NULL;
}

bool tools_read(const struct tools *tools, const ponder_hit *entry)
{
    const ponder_retrieved *known = find_retrieved(tools->retrieved, entry->id, entry->title);
    return known && known->read;
}

void tools_merge_retrieved(const struct tools *tools, GArray *retrieved)
{
    for (size_t i = 0; i < tools->retrieved->len; i++) {
        const ponder_retrieved *entry = &g_array_index(tools->retrieved, ponder_retrieved, i);
        ponder_retrieved *known = find_retrieved(retrieved, entry->id, entry->title);
        if (known)
            known->read = known->read || entry->read;
        else
            g_array_append_vals(retrieved, entry, 1);
    }
}
