/* The gold teacher's readings. It answers only from pages that bear the answer out, and in their
 * spelling, since a student that learns anything else learns to make answers up. */
#include "teach/gold.h"

#include <string.h>

#include "ask/prompts.h"
#include "ask/tools.h"

char *gold_clip(const char *text, size_t max_bytes)
{
    if (strlen(text) <= max_bytes)
        return g_strdup(text);
    const char *space = g_strrstr_len(text, (gssize)max_bytes + 1, " ");
    return g_strndup(text, (space ? space : g_utf8_prev_char(text + max_bytes + 1)) - text);
}

/* ---- The pages of a reading ---- */

/* Takes a line of a reading's prompt apart again. Sets `is_hop` if it is one. */
static struct page *page_of_line(const struct gold *gold, const char *line, bool *is_hop)
{
    const char *end = strstr(line, ": ");
    for (size_t i = 0; i < ponder_hits_count(gold->hops); i++) {
        g_autofree char *label = tools_label(ponder_hits_get(gold->hops, i));
        if (g_str_has_prefix(line, label) && g_str_has_prefix(line + strlen(label), ": ")) {
            end = line + strlen(label);
            *is_hop = true;
        }
    }
    g_autofree char *title = end ? g_strndup(line, end - line) : NULL;
    const ponder_hit entry = {PONDER_PASSAGES, "", title, end ? end + strlen(": ") : NULL, "", 0};
    return end ? page_new(gold->exercise->words, &entry, NULL, gold->exercise->query) : NULL;
}

/* The pages in the prompt that are hops; or all of them, if none is. */
static GPtrArray *read_pages(const struct gold *gold, const struct request *request, size_t *n_hops)
{
    g_autoptr(GPtrArray) hops = g_ptr_array_new_with_free_func((GDestroyNotify)page_free);
    g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func((GDestroyNotify)page_free);
    g_auto(GStrv) lines = g_strsplit(request->messages[request->n_messages - 1].text, "\n", -1);
    for (char **line = lines; *line && **line; line++) {
        bool is_hop = false;
        struct page *page = page_of_line(gold, *line, &is_hop);
        if (page)
            g_ptr_array_add(is_hop ? hops : others, page);
    }
    *n_hops = hops->len;
    return hops->len > 0 ? g_steal_pointer(&hops) : g_steal_pointer(&others);
}

/* ---- The answer and its reason ---- */

/* NULL if the pages do not give it. */
static char *find_answer(const struct gold *gold, const GPtrArray *pages, bool has_all_hops)
{
    const struct question *question = gold->exercise->question;
    analyzer *words = gold->exercise->words;
    const char *as_given = json_string_value(json_array_get(question->answers, 0));
    if (gold->is_in_vain || (match_is_choice(words, question) && !has_all_hops))
        return NULL;
    if (match_verdict(question))
        return g_strdup(match_verdict(question));

    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < pages->len; i++) {
        const struct page *page = pages->pdata[i];
        g_string_append_printf(text, READING_PAGE("%s", "%s"), page->title, page->text);
    }
    char *copy = match_copy(words, question, text->str);
    if (copy)
        return copy;
    return has_all_hops && evidence_supports(words, pages, as_given) ? g_strdup(as_given) : NULL;
}

/* A sentence without its asides, unless one has the answer. */
static char *drop_asides(const char *sentence, const char *answer)
{
    g_autoptr(GRegex) aside = g_regex_new(" ?[(（][^()（）]*[)）]", 0, 0, NULL);
    g_autofree char *plain = g_regex_replace_literal(aside, sentence, -1, 0, "", 0, NULL);
    return strstr(sentence, answer) && !strstr(plain, answer) ? g_strdup(sentence)
                                                              : g_steal_pointer(&plain);
}

/* Drops clauses from the end of a sentence and then words from its start, but never the answer. A
 * student can tell where a clause ends, and cannot count bytes. */
static char *shorten(const char *sentence, const char *answer, size_t max_bytes)
{
    g_autofree char *text = drop_asides(sentence, answer);
    char *found = strstr(text, answer);
    char *kept_to = found ? found + strlen(answer) : text;
    for (char *comma; strlen(text) > max_bytes && (comma = g_strrstr(kept_to, ", "));)
        g_strlcpy(comma, ".", sizeof ".");
    const char *start = text;
    while (found && start < found && (size_t)(kept_to - start) >= max_bytes)
        start = g_utf8_next_char(start);
    const char *word = start > text ? memchr(start, ' ', found - start) : NULL;
    return gold_clip(word ? word + 1 : start, max_bytes);
}

/* The sentence with the answer; or where it takes a comparison, one from each page. */
static char *give_reason(const struct gold *gold, const GPtrArray *pages, const char *answer,
                         size_t max_bytes)
{
    const struct exercise *exercise = gold->exercise;
    g_autoptr(GArray) quotes = g_array_new(FALSE, FALSE, sizeof(ponder_citation));
    bool compares = match_is_choice(exercise->words, exercise->question);
    evidence_cite(exercise->words, pages, exercise->query, compares ? NULL : answer, quotes);
    for (size_t i = 0; !compares && i < quotes->len; i++) {
        const char *quote = g_array_index(quotes, ponder_citation, i).quote;
        if (strstr(quote, answer) || i + 1 == quotes->len)
            return shorten(quote, answer, max_bytes);
    }
    GString *facts = g_string_new(NULL);
    for (size_t i = 0; i < quotes->len; i++) {
        g_autofree char *fact = shorten(g_array_index(quotes, ponder_citation, i).quote, "",
                                        max_bytes / quotes->len - 1);
        g_string_append_printf(facts, "%s%s", i > 0 ? " " : "", fact);
    }
    return g_string_free(facts, FALSE);
}

static void read_answer(const struct gold *gold, const struct request *request, struct reply *reply)
{
    size_t n_hops = 0;
    g_autoptr(GPtrArray) pages = read_pages(gold, request, &n_hops);
    g_autofree char *answer = find_answer(gold, pages, n_hops >= ponder_hits_count(gold->hops));
    const struct protocol *protocol = protocol_for(gold->exercise->query);
    for (size_t i = 1; i < request->n_segments; i++) {
        const struct segment *segment = &request->segments[i];
        if (segment->kind != SEGMENT_TEXT)
            continue;
        size_t max_bytes = segment->max_tokens * TEACHER_BYTES_PER_TOKEN;
        if (g_str_has_suffix(segment[-1].literal, ANSWER_LABEL))
            reply->parts[i].text = g_strdup(answer ? answer : protocol->no_answer);
        else
            reply->parts[i].text = answer ? give_reason(gold, pages, answer, max_bytes)
                                          : g_strdup(protocol->not_found);
    }
}

/* The guess is a number with a digit for each choice. */
static void pick_values(struct gold *gold, const struct request *request, struct reply *reply)
{
    size_t n_guesses = 1;
    for (size_t i = 0; i < request->n_segments; i++) {
        if (request->segments[i].kind != SEGMENT_CHOICE)
            continue;
        size_t n_choices = g_strv_length((char **)request->segments[i].choices);
        /* The last choice is that the value is missing. */
        reply->parts[i].choice =
            gold->is_in_vain ? n_choices - 1 : gold->guess / n_guesses % (n_choices - 1);
        n_guesses *= gold->is_in_vain ? 1 : n_choices - 1;
    }
    gold->has_more_guesses |= gold->guess + 1 < n_guesses;
}

static bool reply_to(void *data, const ponder_trace *trace, const struct request *request,
                     struct reply *reply)
{
    const char *label = request->segments[0].literal;
    if (g_strcmp0(label, ANALYSIS_LABEL) == 0)
        return gold_take_turn(data, trace, request, reply);
    if (g_strcmp0(label, FIRST_VALUE_LABEL) == 0)
        pick_values(data, request, reply);
    else
        read_answer(data, request, reply);
    return true;
}

struct teacher gold_teacher(struct gold *gold)
{
    return (struct teacher){.reply = reply_to, .data = gold};
}
