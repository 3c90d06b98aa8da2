/* The turns of the gold teacher. It peeks at the source to choose a call, but a student can only
 * learn what it could have done itself, so no query has a word that the dialogue lacks. */
#include <string.h>

#include "ask/menu.h"
#include "ask/prompts.h"
#include "ask/term_sets.h"
#include "teach/gold.h"

/* A search that has nothing to find makes this many queries before it gives up. */
#define VAIN_QUERIES 2
#define MOST_NAMES 12

/* An analysis says which kind of call is due, and leaves the rest to the call. Each word of it
 * costs the student time in every turn. */
enum move { START, RETRY, FOLLOW, OPEN_FIRST, OPEN_NEXT, SUCCEED, BAD_PAGE, BAD_LIST, GIVE_UP };

static const char *const ANALYSES[][2] = {
    [START] = {"I search first.", "先查问题。"},
    [RETRY] = {"Other words may do.", "换个说法。"},
    [FOLLOW] = {"Something is missing.", "还缺信息。"},
    [OPEN_FIRST] = {"One fits.", "有一项相关。"},
    [OPEN_NEXT] = {"Another is needed.", "还需另一项。"},
    [SUCCEED] = {"That is enough.", "可以回答了。"},
    [BAD_PAGE] = {"This is no help.", "这没有用。"},
    [BAD_LIST] = {"None fits.", "都不相关。"},
    [GIVE_UP] = {"It leads nowhere.", "查不下去了。"},
};

struct turn {
    struct gold *gold;
    const ponder_trace *trace;
    const struct request *request;
    struct reply *reply;
    const struct step *last; /* the last call that stands, or the root */
    size_t menu;             /* the segment that is the choice of a call */
    char *seen;              /* the dialogue, without its instruction and examples */
    GPtrArray *missing;      /* the hops that are not in hand */
};

/* ---- What has happened ---- */

static bool is_tool(const struct step *step, enum tool tool)
{
    return g_strcmp0(step->tool, tool_name(tool)) == 0;
}

static bool is_opening(const struct step *step)
{
    return is_tool(step, TOOL_PAGE) || is_tool(step, TOOL_ANSWER);
}

static bool is_search(const struct step *step)
{
    return is_tool(step, TOOL_ARTICLES) || is_tool(step, TOOL_QUESTIONS);
}

static bool opens(const struct step *step, const ponder_hit *entry)
{
    g_autofree char *label = tools_label(entry);
    return is_opening(step) && strcmp(step->param, label) == 0;
}

static bool opens_hop(const struct turn *turn, const struct step *step)
{
    for (size_t i = 0; i < ponder_hits_count(turn->gold->hops); i++)
        if (opens(step, ponder_hits_get(turn->gold->hops, i)))
            return true;
    return false;
}

static GPtrArray *missing_hops(const struct gold *gold, const ponder_trace *trace)
{
    GPtrArray *missing = g_ptr_array_new();
    for (size_t i = 0; i < ponder_hits_count(gold->hops); i++) {
        const ponder_hit *hop = ponder_hits_get(gold->hops, i);
        bool in_hand = false;
        for (size_t j = 0; !in_hand && j < trace->steps->len; j++)
            in_hand = trace_step(trace, j)->state == STEP_DONE && opens(trace_step(trace, j), hop);
        if (!in_hand)
            g_ptr_array_add(missing, (void *)hop);
    }
    return missing;
}

static bool has_page(const struct turn *turn)
{
    return turn->missing->len < ponder_hits_count(turn->gold->hops);
}

static const struct step *last_search(const struct turn *turn)
{
    const struct step *step = turn->last;
    while (step && !is_search(step))
        step = step->parent;
    return step;
}

static enum tool tool_of(const struct step *search)
{
    return is_tool(search, TOOL_ARTICLES) ? TOOL_ARTICLES : TOOL_QUESTIONS;
}

/* With a NULL `query`, it counts all those of the tool. The search's own look-ups have no text. */
static size_t count_searches(const struct turn *turn, enum tool tool, const char *query)
{
    size_t n = 0;
    for (size_t i = 0; i < turn->trace->steps->len; i++) {
        const struct step *step = trace_step(turn->trace, i);
        n += step->text && is_tool(step, tool) && (!query || strcmp(step->param, query) == 0);
    }
    return n;
}

/* ---- Making a call ---- */

/* The place of a call among those that are offered, or -1. A search has no `param` yet. */
static int find_offer(const struct turn *turn, enum tool tool, const char *param)
{
    g_auto(call_menu) wanted = menu_new();
    menu_add(&wanted, (struct offer){.tool = tool, .param = (char *)param});
    const char *const *choices = turn->request->segments[turn->menu].choices;
    for (int i = 0; choices[i]; i++)
        if (strcmp(choices[i], wanted.choices->pdata[0]) == 0)
            return i;
    return -1;
}

/* These return false, and write nothing, if the call is not offered. */
static bool call(const struct turn *turn, enum move move, enum tool tool, const char *param)
{
    int offer = find_offer(turn, tool, param);
    if (offer < 0)
        return false;
    bool in_chinese = protocol_for(turn->gold->exercise->query) == protocol_for("中文");
    turn->reply->parts[1].text = g_strdup(ANALYSES[move][in_chinese]);
    turn->reply->parts[turn->menu].choice = (size_t)offer;
    return true;
}

static bool open_entry(const struct turn *turn, const ponder_hit *entry)
{
    g_autofree char *label = tools_label(entry);
    return call(turn, has_page(turn) ? OPEN_NEXT : OPEN_FIRST,
                entry->kind == PONDER_PAIRS ? TOOL_ANSWER : TOOL_PAGE, label);
}

static bool search(const struct turn *turn, enum tool tool, const char *query)
{
    enum move move = has_page(turn) ? FOLLOW : count_searches(turn, tool, NULL) ? RETRY : START;
    if (!call(turn, move, tool, NULL))
        return false;
    turn->reply->parts[turn->menu + 1].text = g_strdup(query);
    return true;
}

static bool fail(const struct turn *turn, enum move move)
{
    return call(turn, move, TOOL_FAILED, "Failed");
}

/* What a search would list; nothing, once the source has failed. */
static ponder_hits *peek(const struct turn *turn, enum tool tool, const char *query)
{
    const struct exercise *exercise = turn->gold->exercise;
    ponder_error *err = &turn->gold->error;
    ponder_hits *list = NULL;
    if (err->status == PONDER_OK && tool == TOOL_ARTICLES)
        list = source_titles(exercise->source, query, LIST_LENGTH, exercise->cancel, err);
    else if (err->status == PONDER_OK)
        list = ponder_source_search(exercise->source, query, PONDER_PAIRS, LIST_LENGTH,
                                    exercise->cancel, err);
    return list ? list : hits_new();
}

/* ---- Opening a page ---- */

static bool is_hop_or_looks_it(const struct turn *turn, const ponder_hit *entry)
{
    const struct exercise *exercise = turn->gold->exercise;
    return hops_have(turn->gold->hops, entry->title) ||
           evidence_names(exercise->words, exercise->query, entry->title) ||
           (!match_is_choice(exercise->words, exercise->question) &&
            match_holds(exercise->words, exercise->question, entry->text));
}

/* Opens the entry that the retriever ranks highest among those that do not help. */
static bool take_wrong_turn(const struct turn *turn)
{
    enum wrong_turn when = turn->gold->wrong_turn;
    const struct step *list = last_search(turn);
    if (!list || when == WRONG_TURN_NONE || (when == WRONG_TURN_LAST && turn->missing->len > 1) ||
        (has_page(turn) && turn->missing->len == 0))
        return false;
    g_autoptr(ponder_hits) entries = peek(turn, tool_of(list), list->param);
    for (size_t i = 0; i < ponder_hits_count(entries); i++) {
        const ponder_hit *entry = ponder_hits_get(entries, i);
        if (!is_hop_or_looks_it(turn, entry) && open_entry(turn, entry)) {
            turn->gold->wrong_turn = WRONG_TURN_NONE;
            return true;
        }
    }
    return false;
}

/* A hop that the question names goes first, and otherwise the one that is listed first. */
static bool open_hop(const struct turn *turn)
{
    const struct exercise *exercise = turn->gold->exercise;
    const ponder_hit *best = NULL;
    int best_rank = G_MAXINT;
    for (size_t i = 0; i < turn->missing->len; i++) {
        const ponder_hit *hop = turn->missing->pdata[i];
        g_autofree char *label = tools_label(hop);
        int rank = find_offer(turn, hop->kind == PONDER_PAIRS ? TOOL_ANSWER : TOOL_PAGE, label);
        if (rank >= 0 && !evidence_names(exercise->words, exercise->query, hop->title))
            rank += G_MAXINT / 2;
        if (rank >= 0 && rank < best_rank) {
            best = hop;
            best_rank = rank;
        }
    }
    return best && open_entry(turn, best);
}

/* ---- Searching ---- */

static void add_query(const struct turn *turn, GPtrArray *queries, const char *text)
{
    analyzer *words = turn->gold->exercise->words;
    g_autoptr(GHashTable) wanted = key_terms(words, text);
    g_autoptr(GHashTable) seen = all_terms(words, turn->seen);
    size_t max_bytes = turn->request->segments[turn->menu + 1].max_tokens * TEACHER_BYTES_PER_TOKEN;
    g_autofree char *line = prompt_quote(text, SIZE_MAX);
    if (coverage(wanted, seen) == 1)
        g_ptr_array_add(queries, gold_clip(line, max_bytes));
}

/* The key words of the question that no page in hand has. */
static char *words_still_asked(const struct turn *turn)
{
    analyzer *words = turn->gold->exercise->words;
    g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
    for (const struct step *step = turn->last; step; step = step->parent)
        if (is_opening(step))
            add_terms(add_terms(found, words, step->param, 0), words, step->result, 0);
    g_auto(GStrv) asked = terms_key_words(turn->gold->exercise->query);
    GString *rest = g_string_new(NULL);
    for (char **word = asked; *word; word++) {
        g_autoptr(GHashTable) terms = all_terms(words, *word);
        if (coverage(terms, found) < 1)
            g_string_append_printf(rest, " %s", *word);
    }
    return g_string_free(rest, FALSE);
}

/* Adds each name in `text` that `known` lacks, with `rest` after it. */
static void add_names(const struct turn *turn, GPtrArray *queries, const char *text,
                      const char *known, const char *rest)
{
    analyzer *words = turn->gold->exercise->words;
    g_autoptr(GHashTable) old = all_terms(words, known);
    g_autoptr(GRegex) regex = g_regex_new(NAME_WORD "(?: " NAME_WORD ")*", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(regex, text, 0, &match);
    for (int n = 0; n < MOST_NAMES && g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 0);
        g_autoptr(GHashTable) terms =
            add_terms(g_hash_table_new(NULL, NULL), words, name, TOKEN_STOP);
        if (g_hash_table_size(terms) == 0 || coverage(terms, old) > 0)
            continue;
        g_autofree char *query = g_strconcat(name, rest, NULL);
        add_query(turn, queries, query);
        n++;
    }
}

/* The queries that a student could think of, the plainest first. */
static GPtrArray *list_queries(const struct turn *turn)
{
    const struct exercise *exercise = turn->gold->exercise;
    GPtrArray *queries = g_ptr_array_new_with_free_func(g_free);
    add_query(turn, queries, exercise->query);
    for (size_t i = 0; i < turn->missing->len; i++) {
        const ponder_hit *hop = turn->missing->pdata[i];
        g_autofree char *name = g_strndup(hop->title, strcspn(hop->title, "(（"));
        if (hop->kind == PONDER_PASSAGES && evidence_names(exercise->words, turn->seen, name))
            add_query(turn, queries, name);
    }
    for (size_t i = 0; i < json_array_size(exercise->question->parts); i++)
        add_query(turn, queries, json_string_value(json_array_get(exercise->question->parts, i)));

    g_autofree char *rest = words_still_asked(turn);
    if (is_opening(turn->last))
        add_names(turn, queries, turn->last->result, exercise->query, rest);
    add_names(turn, queries, exercise->query, "", "");
    add_query(turn, queries, rest);
    return queries;
}

static bool lists_hop(const struct turn *turn, enum tool tool, const char *query)
{
    g_autoptr(ponder_hits) list = peek(turn, tool, query);
    for (size_t i = 0; i < turn->missing->len; i++)
        if (hops_have(list, ((const ponder_hit *)turn->missing->pdata[i])->title))
            return true;
    return false;
}

/* The first query is the question, as anyone's would be, whether or not it finds a hop. */
static bool search_with(const struct turn *turn, enum tool tool, const GPtrArray *queries)
{
    size_t made = count_searches(turn, tool, NULL);
    bool in_vain = turn->gold->is_in_vain;
    if (find_offer(turn, tool, NULL) < 0 || (in_vain && made >= VAIN_QUERIES))
        return false;
    for (size_t i = 0; i < queries->len; i++)
        if (count_searches(turn, tool, queries->pdata[i]) == 0 &&
            (in_vain || (made == 0 && !has_page(turn)) || lists_hop(turn, tool, queries->pdata[i])))
            return search(turn, tool, queries->pdata[i]);
    return false;
}

static bool search_for_hop(const struct turn *turn)
{
    g_autoptr(GPtrArray) queries = list_queries(turn);
    const ponder_hit *hop = turn->missing->len > 0 ? turn->missing->pdata[0] : NULL;
    bool pairs_first = hop && hop->kind == PONDER_PAIRS;
    return search_with(turn, pairs_first ? TOOL_QUESTIONS : TOOL_ARTICLES, queries) ||
           search_with(turn, pairs_first ? TOOL_ARTICLES : TOOL_QUESTIONS, queries);
}

/* ---- The turn ---- */

/* Whether the pages in hand have enough of the question's words for a model to be asked. */
static bool look_like_evidence(const struct turn *turn)
{
    const struct exercise *exercise = turn->gold->exercise;
    g_autoptr(GPtrArray) pages = g_ptr_array_new_with_free_func((GDestroyNotify)page_free);
    for (const struct step *step = turn->last; step; step = step->parent) {
        const ponder_hit entry = {PONDER_PASSAGES, "", step->param, step->result, "", 0};
        if (is_opening(step))
            g_ptr_array_add(pages, page_new(exercise->words, &entry, NULL, exercise->query));
    }
    return evidence_covers(exercise->words, pages, exercise->query);
}

/* A repeated query has the pages read. That is how a search in vain comes to a reading with no
 * answer, without which the student would never learn to say so. */
static bool provoke_reading(const struct turn *turn)
{
    for (size_t i = 0; i < turn->trace->steps->len; i++)
        if (trace_step(turn->trace, i)->kind == STEP_READING)
            return false;
    const struct step *list = last_search(turn);
    return turn->gold->is_in_vain && is_opening(turn->last) && list && look_like_evidence(turn) &&
           search(turn, tool_of(list), list->param);
}

/* Returns false if the call is not one to learn. */
static bool choose(const struct turn *turn)
{
    if (is_opening(turn->last) && !opens_hop(turn, turn->last)) {
        if (provoke_reading(turn))
            return false;
        if (fail(turn, BAD_PAGE))
            return true;
    }
    if (take_wrong_turn(turn))
        return false;
    if (open_hop(turn) || (is_search(turn->last) && fail(turn, BAD_LIST)))
        return true;
    if ((turn->missing->len > 0 || !has_page(turn)) && search_for_hop(turn))
        return true;
    if (provoke_reading(turn))
        return false;
    /* A hop that no query lists may yet be a lead. */
    if (!turn->gold->is_in_vain && has_page(turn) && call(turn, SUCCEED, TOOL_SUCCESS, "Success"))
        return true;
    return fail(turn, GIVE_UP);
}

static char *dialogue_of(const struct request *request)
{
    GString *text = g_string_new(NULL);
    for (size_t i = request->n_fixed_messages; i < request->n_messages; i++)
        if (request->messages[i].role == ROLE_USER)
            g_string_append_printf(text, "%s\n", request->messages[i].text);
    return g_string_free(text, FALSE);
}

bool gold_take_turn(struct gold *gold, const ponder_trace *trace, const struct request *request,
                    struct reply *reply)
{
    g_autofree char *seen = dialogue_of(request);
    g_autoptr(GPtrArray) missing = missing_hops(gold, trace);
    struct turn turn = {gold, trace, request, reply, .seen = seen, .missing = missing};
    turn.last = trace_step(trace, trace->steps->len - 1)->parent;
    while (request->segments[turn.menu].kind != SEGMENT_CHOICE)
        turn.menu++;
    return choose(&turn);
}
