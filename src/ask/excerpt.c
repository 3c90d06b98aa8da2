#include "ask/excerpt.h"

#include <string.h>

#include "ask/term_sets.h"
#include "base/sentences.h"

/* Text without full stops, such as a table, is cut into pieces of this size. */
#define SENTENCE_BYTES 600

static void sentence_clear(void *data)
{
    struct sentence *sentence = data;
    g_free(sentence->id);
    g_free(sentence->text);
}

static GArray *sentences_new(void)
{
    GArray *sentences = g_array_new(FALSE, FALSE, sizeof(struct sentence));
    g_array_set_clear_func(sentences, sentence_clear);
    return sentences;
}

static size_t piece_length(const char *text, size_t length)
{
    if (length <= SENTENCE_BYTES)
        return length;
    const char *cut = g_strrstr_len(text, SENTENCE_BYTES, "\n");
    cut = cut && cut > text ? cut : g_strrstr_len(text, SENTENCE_BYTES, " ");
    return (cut && cut > text ? cut : g_utf8_prev_char(text + SENTENCE_BYTES)) - text;
}

static void add_sentences(GArray *sentences, const ponder_hit *hit)
{
    g_autoptr(GArray) ends = sentence_ends(hit->text, strlen(hit->text));
    size_t start = 0;
    for (size_t i = 0; i < ends->len; i++) {
        for (size_t end = g_array_index(ends, size_t, i); start < end;) {
            size_t length = piece_length(hit->text + start, end - start);
            g_autofree char *text = g_strstrip(g_strndup(hit->text + start, length));
            start += length;
            if (!*text)
                continue;
            struct sentence sentence = {g_strdup(hit->id), g_steal_pointer(&text)};
            g_array_append_val(sentences, sentence);
        }
    }
}

/* Each term of the topic has one point to share among the sentences that have it, so that the
 * page's own subject, which is in most of them, decides little. */
static double *score_sentences(analyzer *words, const GArray *sentences, const char *topic)
{
    g_autoptr(GPtrArray) sets = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);
    for (size_t i = 0; i < sentences->len; i++)
        g_ptr_array_add(sets, all_terms(words, sentence_at(sentences, i)->text));

    double *scores = g_new0(double, sentences->len);
    g_autoptr(GArray) tokens = tokens_of(words, topic, strlen(topic));
    for (size_t t = 0; t < tokens->len; t++) {
        if (g_array_index(tokens, struct token, t).flags & TOKEN_STOP)
            continue;
        size_t holders = 0;
        for (size_t i = 0; i < sets->len; i++)
            holders += g_hash_table_contains(sets->pdata[i], term_at(tokens, t));
        for (size_t i = 0; i < sets->len; i++)
            if (g_hash_table_contains(sets->pdata[i], term_at(tokens, t)))
                scores[i] += 1.0 / (double)holders;
    }
    return scores;
}

/* The listed passage matched the search, so its sentences come before the rest of the page; and
 * its first says what the others are about. */
static void favour_listed(const GArray *sentences, const char *id, double *scores)
{
    double bonus = 2;
    for (size_t i = 0; i < sentences->len; i++) {
        if (strcmp(sentence_at(sentences, i)->id, id) == 0) {
            scores[i] += bonus;
            bonus = 1;
        }
    }
}

static bool *pick_best(const GArray *sentences, const double *scores)
{
    bool *kept = g_new0(bool, sentences->len);
    for (size_t room = PAGE_BYTES;;) {
        size_t best = SIZE_MAX;
        for (size_t i = 0; i < sentences->len; i++)
            if (!kept[i] && strlen(sentence_at(sentences, i)->text) < room &&
                (best == SIZE_MAX || scores[i] > scores[best]))
                best = i;
        if (best == SIZE_MAX)
            return kept;
        kept[best] = true;
        room -= strlen(sentence_at(sentences, best)->text) + 1;
    }
}

struct page *page_new(analyzer *words, const ponder_hit *listed, const ponder_hits *passages,
                      const char *topic)
{
    g_autoptr(GArray) all = sentences_new();
    for (size_t i = 0; passages && i < ponder_hits_count(passages); i++)
        add_sentences(all, ponder_hits_get(passages, i));
    if (all->len == 0)
        add_sentences(all, listed);

    g_autofree double *scores = score_sentences(words, all, topic);
    favour_listed(all, listed->id, scores);
    g_autofree bool *kept = pick_best(all, scores);

    GArray *sentences = sentences_new();
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < all->len; i++) {
        if (!kept[i])
            continue;
        struct sentence *sentence = sentence_at(all, i);
        g_string_append_printf(text, "%s%s", text->len > 0 ? " " : "", sentence->text);
        g_array_append_val(sentences, *sentence);
        *sentence = (struct sentence){0};
    }
    struct page *page = g_new(struct page, 1);
    *page =
        (struct page){listed->kind, g_strdup(listed->title), sentences, g_string_free(text, FALSE)};
    return page;
}

void page_free(struct page *page)
{
    if (!page)
        return;
    g_free(page->title);
    g_array_unref(page->sentences);
    g_free(page->text);
    g_free(page);
}
