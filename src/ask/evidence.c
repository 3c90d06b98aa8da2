#include "ask/evidence.h"

#include <string.h>

#include "base/sentences.h"

/* Text without full stops, such as a table, is cut into pieces of this size. */
#define SENTENCE_BYTES 600

/* The share of a question's key terms that its evidence must have. */
#define LEAST_COVERAGE 0.5
/* A longer answer may put one word in this many its own way. */
#define TERMS_PER_PARAPHRASE 5

/* Terms that share this much of their start are forms of one word. */
#define ROOT_BYTES 5
#define LINK_WORDS 6

/* ---- Terms ---- */

static GArray *tokens_of(analyzer *words, const char *text, size_t length)
{
    GArray *tokens = g_array_new(FALSE, FALSE, sizeof(struct token));
    analyzer_split(words, text, length, tokens);
    /* Chinese is compared by its characters, because its words are cut by context. */
    size_t kept = 0;
    for (size_t i = 0; i < tokens->len; i++)
        if (!(g_array_index(tokens, struct token, i).flags & TOKEN_COMPOUND))
            g_array_index(tokens, struct token, kept++) = g_array_index(tokens, struct token, i);
    return g_array_set_size(tokens, kept);
}

static struct term *term_at(const GArray *tokens, size_t index)
{
    return g_array_index(tokens, struct token, index).term;
}

static GHashTable *add_terms(GHashTable *set, analyzer *words, const char *text, unsigned without)
{
    g_autoptr(GArray) tokens = tokens_of(words, text, strlen(text));
    for (size_t i = 0; i < tokens->len; i++)
        if (!(g_array_index(tokens, struct token, i).flags & without))
            g_hash_table_add(set, term_at(tokens, i));
    return set;
}

static GHashTable *all_terms(analyzer *words, const char *text)
{
    return add_terms(g_hash_table_new(NULL, NULL), words, text, 0);
}

/* The terms that are not stop words, unless there are no others, as in "The Who". */
static GHashTable *key_terms(analyzer *words, const char *text)
{
    GHashTable *set = add_terms(g_hash_table_new(NULL, NULL), words, text, TOKEN_STOP);
    return g_hash_table_size(set) > 0 ? set : add_terms(set, words, text, 0);
}

/* The share of `wanted` that is in `present`. */
static double coverage(GHashTable *wanted, GHashTable *present)
{
    size_t found = 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, wanted);
    for (void *term; g_hash_table_iter_next(&each, &term, NULL);)
        found += g_hash_table_contains(present, term);
    return found > 0 ? (double)found / g_hash_table_size(wanted) : 0;
}

static GArray *name_tokens(analyzer *words, const char *title)
{
    const char *qualifier = strstr(title, " (");
    return tokens_of(words, title, qualifier ? (size_t)(qualifier - title) : strlen(title));
}

static bool name_starts_at(const GArray *tokens, size_t start, const GArray *name)
{
    size_t same = 0;
    while (same < name->len && start + same < tokens->len &&
           term_at(tokens, start + same) == term_at(name, same))
        same++;
    return same > 0 && same == name->len;
}

bool evidence_names(analyzer *words, const char *text, const char *title)
{
    g_autoptr(GArray) name = name_tokens(words, title);
    g_autoptr(GArray) tokens = tokens_of(words, text, strlen(text));
    for (size_t start = 0; start < tokens->len; start++)
        if (name_starts_at(tokens, start, name))
            return true;
    return false;
}

static gboolean has_root_of(void *term, void *value, void *other)
{
    (void)value;
    return strncmp(((struct term *)term)->text, ((struct term *)other)->text, ROOT_BYTES) == 0;
}

size_t evidence_link(analyzer *words, const char *text, const char *title, const char *cue)
{
    g_autoptr(GArray) name = name_tokens(words, title);
    g_autoptr(GArray) tokens = tokens_of(words, text, strlen(text));
    g_autoptr(GHashTable) cues = key_terms(words, cue);
    size_t nearest = SIZE_MAX;
    for (size_t start = 0; start < tokens->len; start++) {
        if (!name_starts_at(tokens, start, name))
            continue;
        for (size_t back = 1; back <= MIN(start, LINK_WORDS); back++)
            if (g_hash_table_find(cues, has_root_of, term_at(tokens, start - back)))
                nearest = MIN(nearest, back);
    }
    return nearest;
}

bool evidence_is_part(analyzer *words, const char *stored, const char *question, const char *text)
{
    g_autoptr(GHashTable) wanted = key_terms(words, stored);
    g_autoptr(GHashTable) present = all_terms(words, question);
    return coverage(wanted, present) >= LEAST_COVERAGE &&
           coverage(wanted, add_terms(present, words, text, 0)) == 1;
}

/* ---- Cutting a page down ---- */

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

static struct sentence *sentence_at(const GArray *sentences, size_t index)
{
    return &g_array_index(sentences, struct sentence, index);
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

/* ---- Checking and citing an answer ---- */

static bool is_yes_or_no(const char *answer)
{
    return g_regex_match_simple("^(yes|no|是的?|不是|否)$", answer, G_REGEX_CASELESS, 0);
}

static bool is_number(const struct term *term)
{
    return strpbrk(term->text, "0123456789") != NULL;
}

static bool has_other_number(GHashTable *wanted, GHashTable *present)
{
    GHashTableIter each;
    g_hash_table_iter_init(&each, wanted);
    for (void *term; g_hash_table_iter_next(&each, &term, NULL);)
        if (is_number(term) && !g_hash_table_contains(present, term))
            return true;
    return false;
}

static GHashTable *page_terms(analyzer *words, const GPtrArray *pages)
{
    GHashTable *present = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < pages->len; i++) {
        const struct page *page = pages->pdata[i];
        add_terms(add_terms(present, words, page->title, 0), words, page->text, 0);
    }
    return present;
}

/* Whether a token is a number or may be part of a name. The first word has a capital anyway. */
static bool is_particular(const GArray *tokens, size_t index)
{
    const struct token *token = &g_array_index(tokens, struct token, index);
    return is_number(token->term) || (index > 0 && !(token->flags & (TOKEN_STOP | TOKEN_LOWER)));
}

static bool is_negated(const char *text)
{
    return g_regex_match_simple("\\b(not|no|never|cannot|without|non)\\b|n['’]t\\b|[不没无未非]",
                                text, G_REGEX_CASELESS, 0);
}

/* Adds the terms that a pair's answer has and its question lacks: two stored questions may share
 * a wrong name, and must not vouch for one another. */
static void add_news(GHashTable *set, analyzer *words, const struct page *pair)
{
    g_autoptr(GHashTable) asked = all_terms(words, pair->title);
    g_autoptr(GArray) tokens = tokens_of(words, pair->text, strlen(pair->text));
    for (size_t i = 0; i < tokens->len; i++)
        if (!g_hash_table_contains(asked, term_at(tokens, i)))
            g_hash_table_add(set, term_at(tokens, i));
}

bool evidence_differs(analyzer *words, const struct page *pair, const GPtrArray *pages,
                      const char *question)
{
    g_autoptr(GHashTable) known = all_terms(words, question);
    for (size_t i = 0; i < pages->len; i++) {
        const struct page *page = pages->pdata[i];
        if (page->kind == PONDER_PASSAGES)
            add_terms(add_terms(known, words, page->title, 0), words, page->text, 0);
        else if (page != pair)
            add_news(known, words, page);
    }
    g_autoptr(GArray) tokens = tokens_of(words, pair->title, strlen(pair->title));
    for (size_t i = 0; i < tokens->len; i++)
        if (is_particular(tokens, i) && !g_hash_table_contains(known, term_at(tokens, i)))
            return true;

    g_autoptr(GHashTable) asked = key_terms(words, question);
    g_autoptr(GHashTable) stored = all_terms(words, pair->title);
    return is_negated(pair->title) != is_negated(question) &&
           (is_negated(pair->title) || coverage(asked, stored) >= LEAST_COVERAGE);
}

bool evidence_covers(analyzer *words, const GPtrArray *pages, const char *question)
{
    g_autoptr(GHashTable) present = page_terms(words, pages);
    g_autoptr(GHashTable) asked = key_terms(words, question);
    return coverage(asked, present) >= LEAST_COVERAGE;
}

bool evidence_supports(analyzer *words, const GPtrArray *pages, const char *answer)
{
    g_autoptr(GHashTable) present = page_terms(words, pages);
    bool verbatim = false;
    for (size_t i = 0; *answer && i < pages->len; i++)
        verbatim = verbatim || strstr(((const struct page *)pages->pdata[i])->text, answer);
    if (is_yes_or_no(answer))
        return true;

    g_autoptr(GHashTable) said = key_terms(words, answer);
    if (g_hash_table_size(said) == 0)
        return verbatim; /* a symbol, such as € */
    return coverage(said, present) >= 1 - 1.0 / TERMS_PER_PARAPHRASE &&
           !has_other_number(said, present);
}

/* Whether the question names `page`, or it and the answer's page name one another. */
static bool is_hop(analyzer *words, const struct page *page, const struct page *holder,
                   const char *question)
{
    return evidence_names(words, question, page->title) ||
           evidence_names(words, page->text, holder->title) ||
           evidence_names(words, holder->text, page->title);
}

/* The sentence of a page with most of `first`, and among those with most of `second`. `merit`
 * grows with both. */
static const struct sentence *best_sentence(analyzer *words, const struct page *page,
                                            GHashTable *first, GHashTable *second, double *merit)
{
    const struct sentence *best = NULL;
    *merit = -1;
    for (size_t i = 0; i < page->sentences->len; i++) {
        const struct sentence *sentence = sentence_at(page->sentences, i);
        g_autoptr(GHashTable) present = all_terms(words, sentence->text);
        double score = 4 * coverage(first, present) + coverage(second, present);
        if (score > *merit) {
            best = sentence;
            *merit = score;
        }
    }
    return best;
}

/* The page with the sentence that best states the answer. */
static const struct page *find_holder(analyzer *words, const GPtrArray *pages, GHashTable *said,
                                      GHashTable *asked)
{
    const struct page *holder = NULL;
    double best = -1;
    for (size_t i = 0; i < pages->len; i++) {
        double merit = 0;
        best_sentence(words, pages->pdata[i], said, asked, &merit);
        if (merit > best) {
            holder = pages->pdata[i];
            best = merit;
        }
    }
    return holder;
}

static gboolean is_in(void *term, void *value, void *set)
{
    (void)value;
    return g_hash_table_contains(set, term);
}

void evidence_cite(analyzer *words, const GPtrArray *pages, const char *question,
                   const char *answer, GArray *citations)
{
    g_autoptr(GHashTable) asked = key_terms(words, question);
    g_autoptr(GHashTable) said = key_terms(words, answer && !is_yes_or_no(answer) ? answer : "");
    const struct page *holder = find_holder(words, pages, said, asked);

    /* Of a hop we want the sentence that leads on: it has what the question lacks of the title. */
    g_autoptr(GHashTable) link = key_terms(words, holder && answer ? holder->title : "");
    g_hash_table_foreach_remove(link, is_in, asked);

    for (size_t i = 0; holder && i < pages->len; i++) {
        const struct page *page = pages->pdata[i];
        if (answer && page != holder && !is_hop(words, page, holder, question))
            continue;
        double merit = 0;
        const struct sentence *best =
            best_sentence(words, page, page == holder ? said : link, asked, &merit);
        if (best && (answer || merit > 0))
            g_array_append_vals(citations, &(ponder_citation){best->id, page->title, best->text},
                                1);
    }
}
