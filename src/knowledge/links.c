/* Following links: how a second hop is found without a model.
 *
 * A text links to a passage by naming its title. A name's worth v, from 0 to 1, is its summed IDF
 * over ln N. A passage that the query names gains in proportion to v. One that a top passage names
 * moves towards that passage's score: further if v is high, and if it has the terms of the query
 * that the naming passage lacks. Names are looked up at search time, so links are never stale. */
#include <string.h>

#include "knowledge/ranking.h"

#define QUERY_GAIN 0.9
#define NAMING_PASSAGES 3
#define PULL_BASE 0.5
#define PULL_PER_MISSING_TERMS 2
#define PULL_MAX 0.99
/* Each further passage of one name gets this share of the gain of the one before it. */
#define SAME_NAME_DECAY 0.6
/* How many passages of one name are read, besides those that are candidates already. */
#define PASSAGES_PER_NAME 6
#define NAME_MIN_WORTH 0.1
/* A name in lower case is often just a word. */
#define LOWER_CASE_WORTH 0.5

struct mention {
    char *name;
    double worth;
};

static void mention_clear(void *data)
{
    g_free(((struct mention *)data)->name);
}

enum match { MATCH_NONE, MATCH_START, MATCH_WHOLE };

/* A space sorts before any character of a term, so the next name in order settles it. */
static enum match match_name(db *base, const GString *name)
{
    sqlite3_stmt *row =
        db_query(base, "SELECT name FROM names WHERE name >= ? LIMIT 1", "s", name->str);
    const char *next = db_row(base, row) ? db_text(row, 0) : "";
    if (strncmp(next, name->str, name->len) != 0)
        return MATCH_NONE;
    return !next[name->len] ? MATCH_WHOLE : next[name->len] == ' ' ? MATCH_START : MATCH_NONE;
}

/* How many of the tokens make the longest name that starts with the first, or 0. */
static size_t longest_name(db *base, const struct token *tokens, size_t count, GString *name)
{
    struct term_notes *first = term_notes(tokens[0].term);
    if (first->name == NAME_BEGINS_NONE)
        return 0;
    size_t longest = 0, bytes = 0;
    g_string_truncate(name, 0);
    for (size_t i = 0; i < count; i++) {
        if (tokens[i].flags & TOKEN_COMPOUND)
            continue;
        g_string_append(i > 0 ? g_string_append_c(name, ' ') : name, tokens[i].term->text);
        enum match match = match_name(base, name);
        if (i == 0)
            first->name = match == MATCH_NONE ? NAME_BEGINS_NONE : NAME_BEGINS;
        if (match == MATCH_NONE)
            break;
        if (match == MATCH_WHOLE)
            longest = i + 1, bytes = name->len;
    }
    g_string_truncate(name, bytes);
    return longest;
}

static double worth_of(ranking *self, const struct token *tokens, size_t count)
{
    double sum = 0;
    bool is_lower = true;
    for (size_t i = 0; i < count; i++) {
        if (!(tokens[i].flags & (TOKEN_STOP | TOKEN_COMPOUND)))
            sum += ranking_idf(self, tokens[i].term);
        is_lower &= (tokens[i].flags & TOKEN_LOWER) != 0;
    }
    return fmin(1, sum / log(self->entries + 1)) * (is_lower ? LOWER_CASE_WORTH : 1);
}

static GArray *find_mentions(ranking *self, const GArray *all, size_t from)
{
    GArray *mentions = g_array_new(FALSE, FALSE, sizeof(struct mention));
    g_array_set_clear_func(mentions, mention_clear);
    g_autoptr(GString) name = g_string_new(NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = from, length = 0; i < all->len; i += MAX(length, 1)) {
        const struct token *tokens = &g_array_index(all, struct token, i);
        length = tokens->flags & TOKEN_COMPOUND
                     ? 0
                     : longest_name(self->searcher->base, tokens, all->len - i, name);
        double worth = length ? worth_of(self, tokens, length) : 0;
        if (worth < NAME_MIN_WORTH || g_hash_table_contains(seen, name->str))
            continue;
        struct mention mention = {g_strdup(name->str), worth};
        g_hash_table_add(seen, mention.name);
        g_array_append_val(mentions, mention);
    }
    return mentions;
}

/* The passages that bear a name. If they are many, the first few and those that are candidates. */
static GPtrArray *named_passages(ranking *self, const char *name)
{
    db *base = self->searcher->base;
    GPtrArray *named = g_ptr_array_new();
    int64_t last = 0;
    sqlite3_stmt *row = db_query(base, "SELECT entry FROM names WHERE name = ?", "s", name);
    while (named->len < PASSAGES_PER_NAME && db_row(base, row)) {
        struct candidate *candidate = ranking_candidate(self, last = sqlite3_column_int64(row, 0));
        if (candidate)
            g_ptr_array_add(named, candidate);
    }
    bool has_more = named->len == PASSAGES_PER_NAME && db_row(base, row);
    for (size_t i = 0; has_more && i < self->candidates->len; i++) {
        struct candidate *candidate = self->candidates->pdata[i];
        if (candidate->entry > last && candidate->words > 0 &&
            db_run(base, "SELECT 1 FROM names WHERE name = ? AND entry = ?", "si", name,
                   candidate->entry))
            g_ptr_array_add(named, candidate);
    }
    return named;
}

/* The scaled BM25 of `candidate` on the terms that `naming`, unless it is NULL, lacks. */
static double missing_terms(const ranking *self, const struct candidate *naming,
                            const struct candidate *candidate)
{
    double sum = 0;
    for (size_t i = 0; i < self->terms->len; i++)
        sum += naming && naming->by_term[i] > 0 ? 0 : candidate->by_term[i];
    return sum / self->best_bm25;
}

struct viewpoint {
    const ranking *ranking;
    const struct candidate *naming;
};

static int most_useful_first(const void *a, const void *b, void *data)
{
    const struct viewpoint *view = data;
    double first = missing_terms(view->ranking, view->naming, *(struct candidate *const *)a);
    double second = missing_terms(view->ranking, view->naming, *(struct candidate *const *)b);
    return (first < second) - (first > second);
}

/* `naming` is NULL for the query itself. */
static void follow(ranking *self, const struct candidate *naming, const struct mention *mention)
{
    g_autoptr(GPtrArray) named = named_passages(self, mention->name);
    g_ptr_array_sort_with_data(named, most_useful_first, &(struct viewpoint){self, naming});
    for (size_t i = 0; i < named->len; i++) {
        double worth = mention->worth * pow(SAME_NAME_DECAY, (double)i);
        struct candidate *target = named->pdata[i];
        if (!naming) {
            target->named = fmax(target->named, QUERY_GAIN * worth);
            target->score = target->words + target->named;
        } else if (strcmp(target->title, naming->title) != 0) {
            double reason =
                PULL_BASE + PULL_PER_MISSING_TERMS * missing_terms(self, naming, target);
            double own = target->words + target->named;
            double pulled =
                own + fmin(PULL_MAX, worth * reason) * (naming->words + naming->named - own);
            target->score = fmax(target->score, pulled);
        }
    }
}

static void follow_all(ranking *self, const struct candidate *naming)
{
    g_autoptr(GArray) mentions =
        naming ? find_mentions(self, naming->text.tokens, naming->text.in_title)
               : find_mentions(self, self->query, 0);
    for (size_t i = 0; i < mentions->len; i++)
        follow(self, naming, &g_array_index(mentions, struct mention, i));
}

void ranking_follow_links(ranking *self)
{
    follow_all(self, NULL);
    ranking_sort(self);
    size_t count = MIN(self->candidates->len, NAMING_PASSAGES);
    for (size_t i = 0; i < count; i++)
        follow_all(self, self->candidates->pdata[i]);
}
