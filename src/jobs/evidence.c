#include "jobs/evidence.h"

#include <string.h>

#include "jobs/fields.h"

#define MOST_PARTS 9
#define PART_BYTES 1000

static void add_once(json_t *list, const char *text)
{
    if (text && *text && json_array_size(list) <= EVIDENCE_MAX_PASSAGES &&
        !fields_has_text(list, text))
        json_array_append_new(list, json_string(text));
}

static const char *pool_add(struct pool *pool, const char *title, const char *text)
{
    g_autofree char *both = g_strconcat(title, "\n", text, NULL);
    const char *id = g_hash_table_lookup(pool->ids, both);
    if (id)
        return id;
    json_t *number = json_sprintf("%zu", json_array_size(pool->paragraphs));
    json_array_append_new(pool->paragraphs,
                          json_pack("{so ss ss}", "id", number, "title", title, "text", text));
    g_hash_table_insert(pool->ids, g_steal_pointer(&both), (char *)json_string_value(number));
    return json_string_value(number);
}

void evidence_add(struct pool *pool, const char *title, const char *text, struct question *gold_for)
{
    bool keep = pool->paragraphs && text && *text;
    const char *id = keep ? pool_add(pool, title ? title : "", text) : NULL;
    if (gold_for) {
        add_once(gold_for->titles, title);
        add_once(gold_for->ids, id);
    }
}

/* HotpotQA's sentences bring their own leading space, and 2Wiki's do not. */
static char *join_sentences(const json_t *sentences)
{
    GString *text = g_string_new(json_string_value(sentences));
    for (size_t i = 0; i < json_array_size(sentences); i++) {
        const char *sentence = json_string_value(json_array_get(sentences, i));
        if (sentence)
            g_string_append_printf(text, "%s%s", i && *sentence != ' ' ? " " : "", sentence);
    }
    return g_string_free(text, FALSE);
}

/* A table is either rows, [[title, x], ...], or columns, {"title": [...], name: [...]}. */
static const json_t *cell(const json_t *table, size_t row, size_t column, const char *name)
{
    if (json_is_object(table))
        return json_array_get(json_object_get(table, name), row);
    return json_array_get(json_array_get(table, row), column);
}

static const char *title_at(const json_t *table, size_t row)
{
    return json_string_value(cell(table, row, 0, "title"));
}

/* MuSiQue writes "#1" for the answer to the first part, and "Hello Love >> performer" for a
 * relation. 2Wiki has each as a triple, whose last member is the answer. */
static void add_part(struct question *question, const json_t *parts, const json_t *part)
{
    const char *asked =
        json_is_string(part) ? json_string_value(part) : json_get_string(part, "question");
    const char *subject = json_string_value(json_array_get(part, 0));
    const char *relation = json_string_value(json_array_get(part, 1));
    g_autoptr(GString) text = g_string_new(asked);
    if (subject && relation)
        g_string_printf(text, "%s %s", subject, relation);
    for (size_t i = MIN(json_array_size(parts), MOST_PARTS); i > 0; i--) {
        const char *answer = json_get_string(json_array_get(parts, i - 1), "answer");
        g_autofree char *mark = g_strdup_printf("#%zu", i);
        if (answer && text->len < PART_BYTES)
            g_string_replace(text, mark, answer, MOST_PARTS);
    }
    g_string_replace(text, " >> ", " ", 0);
    add_once(question->parts, g_strstrip(text->str));
}

static void read_parts(const json_t *record, struct question *question)
{
    static const char *const NAMES[] = {"decomposition", "question_decomposition", "qa_pairs",
                                        "evidences"};
    for (size_t i = 0; i < G_N_ELEMENTS(NAMES) && json_array_size(question->parts) == 0; i++) {
        const json_t *parts = json_object_get(record, NAMES[i]);
        for (size_t j = 0; j < MIN(json_array_size(parts), MOST_PARTS); j++)
            add_part(question, parts, json_array_get(parts, j));
    }
}

void evidence_read(struct pool *pool, const json_t *record, struct question *question)
{
    read_parts(record, question);
    const json_t *facts = json_object_get(record, "supporting_facts");
    for (size_t i = 0; title_at(facts, i); i++)
        add_once(question->titles, title_at(facts, i));

    /* These titles name whole pages, so they identify the gold passages without ids. */
    const json_t *context = json_object_get(record, "context");
    for (size_t i = 0; pool->paragraphs && title_at(context, i); i++) {
        g_autofree char *text = join_sentences(cell(context, i, 1, "sentences"));
        evidence_add(pool, title_at(context, i), text, NULL);
    }
    if (json_is_string(context))
        evidence_add(pool, json_get_string(record, "title"), json_string_value(context), question);

    const json_t *paragraphs = json_object_get(record, "paragraphs");
    for (size_t i = 0; i < json_array_size(paragraphs); i++) {
        const json_t *paragraph = json_array_get(paragraphs, i);
        bool is_gold = json_is_true(json_object_get(paragraph, "is_supporting"));
        evidence_add(pool, json_get_string(paragraph, "title"),
                     json_get_string(paragraph, "paragraph_text"), is_gold ? question : NULL);
    }
}

size_t evidence_count(const struct question *question)
{
    size_t n_ids = json_array_size(question->ids);
    return n_ids ? n_ids : json_array_size(question->titles);
}

static int index_of(const json_t *list, const char *text, bool (*same)(const char *, const char *))
{
    for (size_t i = 0; i < json_array_size(list); i++)
        if (same(json_string_value(json_array_get(list, i)), text))
            return (int)i;
    return -1;
}

/* A data frame writes the id 12 as 12.0. */
static bool same_id(const char *gold, const char *id)
{
    return g_str_has_prefix(gold, id) &&
           (gold[strlen(id)] == '\0' || strcmp(gold + strlen(id), ".0") == 0);
}

/* HotpotQA spells some titles as "Kenan &amp; Kel", and a wiki does not. */
static bool same_title(const char *gold, const char *title)
{
    g_autoptr(GString) plain = g_string_new(gold);
    g_string_replace(plain, "&quot;", "\"", 0);
    g_string_replace(plain, "&amp;", "&", 0);
    return strcmp(gold, title) == 0 || strcmp(plain->str, title) == 0;
}

int evidence_match(const struct question *question, const char *id, const char *title)
{
    int by_title = index_of(question->titles, title, same_title);
    if (json_array_size(question->ids) == 0)
        return by_title;
    /* Two files in one base may use the same ids, so the title must agree as well. */
    bool title_agrees = by_title >= 0 || json_array_size(question->titles) == 0;
    return title_agrees ? index_of(question->ids, id, same_id) : -1;
}

double evidence_recall(const struct question *question, const json_t *entries, size_t depth)
{
    g_autofree bool *seen = g_new0(bool, evidence_count(question));
    double found = 0;
    for (size_t i = 0; i < MIN(depth, json_array_size(entries)); i++) {
        const json_t *entry = json_array_get(entries, i);
        int gold =
            evidence_match(question, json_get_string(entry, "id"), json_get_string(entry, "title"));
        if (gold >= 0 && !seen[gold]) {
            seen[gold] = true;
            found++;
        }
    }
    return found / (double)evidence_count(question);
}
