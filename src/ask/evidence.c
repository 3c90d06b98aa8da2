#include "ask/evidence.h"

#include <string.h>

#include "ask/term_sets.h"
#include "knowledge/outline.h"

/* The share of a question's key terms that its evidence must have. */
#define LEAST_COVERAGE 0.5
/* These say what kind of answer is wanted, and a page gives one without them. */
#define ASKING_WORDS                                                                               \
    "name date year place birth birthday birthplace death die cause nationality country city "     \
    "located kind type many much same"
/* A longer answer may put one word in this many its own way. */
#define TERMS_PER_PARAPHRASE 5

/* Terms that share this much of their start are forms of one word. */
#define ROOT_BYTES 5
#define LINK_WORDS 6
/* Middle names that a page may add. */
#define NAME_GAP_WORDS 2

/* ---- Names and links ---- */

char *evidence_name_of(const char *title)
{
    const char *last = g_strrstr(title, TITLE_SEPARATOR);
    const char *heading = last ? last + strlen(TITLE_SEPARATOR) : title;
    const char *qualifier = strstr(heading, " (");
    return qualifier ? g_strndup(heading, (size_t)(qualifier - heading)) : g_strdup(heading);
}

static GArray *name_tokens(analyzer *words, const char *title)
{
    g_autofree char *name = evidence_name_of(title);
    return tokens_of(words, name, strlen(name));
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

size_t evidence_link(analyzer *words, const char *own_title, const char *text, const char *title,
                     const char *cue)
{
    g_autoptr(GArray) name = name_tokens(words, title);
    g_autoptr(GArray) tokens = tokens_of(words, text, strlen(text));
    g_autoptr(GHashTable) cues = key_terms(words, cue);
    g_autoptr(GHashTable) own = all_terms(words, own_title);
    remove_terms(cues, own);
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

/* ---- Checking and citing an answer ---- */

bool evidence_is_yes_or_no(const char *answer)
{
    return g_regex_match_simple("^(yes|no|是的?|不是|否)$", answer, G_REGEX_CASELESS, 0);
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

bool evidence_is_negated(const char *text)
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
    return evidence_is_negated(pair->title) != evidence_is_negated(question) &&
           (evidence_is_negated(pair->title) || coverage(asked, stored) >= LEAST_COVERAGE);
}

bool evidence_mentions(analyzer *words, const char *title, const char *text, const char *name)
{
    g_autoptr(GHashTable) wanted = add_terms(g_hash_table_new(NULL, NULL), words, name, TOKEN_STOP);
    g_autoptr(GArray) spelled = tokens_of(words, name, strlen(name));
    g_autofree char *whole = g_strjoin(" ", title, text, NULL);
    g_autoptr(GArray) tokens = tokens_of(words, whole, strlen(whole));
    size_t needed = g_hash_table_size(wanted) - (g_hash_table_size(wanted) > 2);
    g_autoptr(GHashTable) found = g_hash_table_new(NULL, NULL);
    for (size_t start = 0; start < tokens->len && g_hash_table_size(found) < needed; start++) {
        g_hash_table_remove_all(found);
        for (size_t i = start; i < MIN(tokens->len, start + spelled->len + NAME_GAP_WORDS); i++)
            if (g_hash_table_contains(wanted, term_at(tokens, i)))
                g_hash_table_add(found, term_at(tokens, i));
    }
    return g_hash_table_size(found) >= needed;
}

GStrv evidence_matches(const char *pattern, const char *text)
{
    g_autoptr(GStrvBuilder) found = g_strv_builder_new();
    g_autoptr(GRegex) regex = g_regex_new(pattern, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *words = g_match_info_fetch(match, 0);
        g_strv_builder_add(found, words);
    }
    return g_strv_builder_end(found);
}

GStrv evidence_names_in(const char *question)
{
    /* The first word has a capital anyway, and capitals say nothing where every word has one. */
    const char *rest = strchr(question, ' ');
    if (!rest || !g_regex_match_simple(" \\p{Ll}", rest, 0, 0))
        rest = "";
    return evidence_matches("(?!I['’]|I\\b(?! \\p{Lu}))" NAME_WORD "(?: " NAME_WORD ")*", rest);
}

static bool any_mentions(analyzer *words, const GPtrArray *pages, const char *name)
{
    for (size_t i = 0; i < pages->len; i++) {
        const struct page *page = pages->pdata[i];
        if (evidence_mentions(words, page->title, page->text, name))
            return true;
    }
    return false;
}

/* The key terms of a question that a page about it would have. */
static GHashTable *topic_terms(analyzer *words, const char *question)
{
    g_autoptr(GHashTable) asked = key_terms(words, question);
    g_autoptr(GHashTable) asking = all_terms(words, ASKING_WORDS);
    remove_terms(asked, asking);
    return g_hash_table_size(asked) > 0 ? g_steal_pointer(&asked) : key_terms(words, question);
}

bool evidence_covers(analyzer *words, const GPtrArray *pages, const char *question)
{
    g_auto(GStrv) names = evidence_names_in(question);
    for (size_t i = 0; names[i]; i++)
        if (!any_mentions(words, pages, names[i]))
            return false;
    g_autoptr(GHashTable) present = page_terms(words, pages);
    g_autoptr(GHashTable) asked = topic_terms(words, question);
    g_auto(GStrv) years = evidence_matches("\\b(?:1[0-9]|20)[0-9]{2}\\b", question);
    for (size_t i = 0; years[i]; i++)
        if (!any_mentions(words, pages, years[i]))
            return false;
    return coverage(asked, present) >= LEAST_COVERAGE;
}

double evidence_share(analyzer *words, const struct page *page, const char *question)
{
    g_autoptr(GHashTable) asked = topic_terms(words, question);
    g_autoptr(GHashTable) own = add_terms(all_terms(words, page->title), words, page->text, 0);
    return coverage(asked, own);
}

bool evidence_covers_alone(analyzer *words, const struct page *page, const char *question)
{
    g_autoptr(GPtrArray) alone = g_ptr_array_new();
    g_ptr_array_add(alone, (void *)page);
    return evidence_covers(words, alone, question);
}

static bool is_reached(analyzer *words, const struct page *page, const GPtrArray *reached,
                       const char *question)
{
    bool named = evidence_names(words, question, page->title) ||
                 evidence_covers_alone(words, page, question);
    for (size_t i = 0; !named && i < reached->len; i++) {
        const struct page *other = reached->pdata[i];
        named = evidence_names(words, other->text, page->title) ||
                evidence_names(words, page->text, other->title);
    }
    return named;
}

bool evidence_adds(analyzer *words, const struct page *page, const GPtrArray *pages,
                   const char *question)
{
    g_autoptr(GHashTable) lacking = topic_terms(words, question);
    g_autoptr(GHashTable) present = page_terms(words, pages);
    g_autoptr(GHashTable) own = add_terms(all_terms(words, page->title), words, page->text, 0);
    remove_terms(lacking, present);
    return coverage(lacking, own) > 0 || is_reached(words, page, pages, question);
}

void evidence_drop_strays(analyzer *words, GPtrArray *pages, size_t n_kept, const char *question)
{
    g_autoptr(GPtrArray) reached = g_ptr_array_new();
    for (size_t i = 0; i < n_kept; i++)
        g_ptr_array_add(reached, pages->pdata[i]);
    for (size_t i = 0; i < pages->len;) {
        struct page *page = pages->pdata[i++];
        if (!g_ptr_array_find(reached, page, NULL) &&
            (page->kind == PONDER_PAIRS || is_reached(words, page, reached, question))) {
            g_ptr_array_add(reached, page);
            i = 0;
        }
    }
    if (!evidence_covers(words, reached, question))
        return;
    for (size_t i = pages->len; i-- > 0;)
        if (!g_ptr_array_find(reached, pages->pdata[i], NULL))
            g_ptr_array_remove_index(pages, i);
}

bool evidence_supports(analyzer *words, const GPtrArray *pages, const char *answer)
{
    g_autoptr(GHashTable) present = page_terms(words, pages);
    bool verbatim = false;
    for (size_t i = 0; *answer && i < pages->len; i++)
        verbatim = verbatim || strstr(((const struct page *)pages->pdata[i])->text, answer);
    if (evidence_is_yes_or_no(answer))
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

void evidence_quote(GArray *citations, const struct page *page, const struct sentence *sentence)
{
    for (size_t i = 0; i < citations->len; i++) {
        const ponder_citation *known = &g_array_index(citations, ponder_citation, i);
        if (strcmp(known->id, sentence->id) == 0 && strcmp(known->quote, sentence->text) == 0)
            return;
    }
    g_array_append_vals(citations, &(ponder_citation){sentence->id, page->title, sentence->text},
                        1);
}

void evidence_cite(analyzer *words, const GPtrArray *pages, const char *question,
                   const char *answer, GArray *citations)
{
    g_autoptr(GHashTable) asked = key_terms(words, question);
    g_autoptr(GHashTable) said =
        key_terms(words, answer && !evidence_is_yes_or_no(answer) ? answer : "");
    const struct page *holder = find_holder(words, pages, said, asked);

    /* Of a hop we want the sentence that leads on: it has what the question lacks of the title. */
    g_autoptr(GHashTable) link = key_terms(words, holder && answer ? holder->title : "");
    remove_terms(link, asked);

    for (size_t i = 0; holder && i < pages->len; i++) {
        const struct page *page = pages->pdata[i];
        if (answer && page != holder && !is_hop(words, page, holder, question))
            continue;
        double merit = 0;
        const struct sentence *best =
            best_sentence(words, page, page == holder ? said : link, asked, &merit);
        if (best && (answer || merit > 0))
            evidence_quote(citations, page, best);
    }
}
