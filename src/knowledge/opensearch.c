/* Searching an OpenSearch index: one that `kb add` made, or anyone's with a field of text. */
#include <string.h>

#include "base/error.h"
#include "knowledge/opensearch_index.h"
#include "knowledge/source.h"

/* A query may have 1,024 clauses, and each ideograph of three bytes makes four. */
#define QUERY_MAX_BYTES 720
#define MAX_HITS 10000

/* The fields that are read from another program's index, the likeliest first. */
static const char *const TITLE_FIELDS[] = {"title", "question", "name", "subject", NULL};
static const char *const TEXT_FIELDS[] = {"text",         "contents", "content", "body",
                                          "passage_text", "passage",  "answer",  NULL};

struct opensearch {
    ponder_source base;
    opensearch_index index;
    ponder_kind kinds;
    const char *title_field; /* NULL if another program's index has none */
    const char *text_field;
};

/* A field's string, or its array of strings joined. */
static char *field_text(const json_t *document, const char *field)
{
    const json_t *value = field ? json_object_get(document, field) : NULL;
    if (json_is_integer(value))
        return g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    GString *text = g_string_new(json_string_value(value));
    for (size_t i = 0; i < json_array_size(value); i++) {
        const char *part = json_string_value(json_array_get(value, i));
        if (part)
            g_string_append_printf(text, "%s%s", text->len && *part != ' ' ? " " : "", part);
    }
    return g_string_free(text, FALSE);
}

/* Adds a hit of the server's, unless `only_title` is given and it has another. */
static void add_hit(const struct opensearch *self, const json_t *found, const char *only_title,
                    ponder_hits *hits)
{
    const json_t *document = json_object_get(found, "_source");
    g_autofree char *id = field_text(document, "id");
    g_autofree char *title = field_text(document, self->title_field);
    g_autofree char *text = field_text(document, self->text_field);
    ponder_hit hit = {
        .kind = self->kinds,
        .id = *id ? id : json_get_string(found, "_id"),
        .title = self->title_field ? title : json_get_string(found, "_id"),
        .text = text,
        .origin = json_get_string(document, "url"),
        .score = json_number_value(json_object_get(found, "_score")),
    };
    if (self->index.ours) {
        bool pair = g_strcmp0(json_get_string(document, "kind"), "pair") == 0;
        hit.kind = pair ? PONDER_PAIRS : PONDER_PASSAGES;
        hit.origin = hit.origin ? hit.origin : json_get_string(document, "origin");
    }
    hit.origin = hit.origin ? hit.origin : self->index.display;
    if (!only_title || g_strcmp0(hit.title, only_title) == 0)
        hits_add(hits, &hit);
}

static ponder_hits *read_hits(const struct opensearch *self, const json_t *reply,
                              const char *only_title)
{
    ponder_hits *hits = hits_new();
    for (size_t i = 0; i < json_array_size(opensearch_hits(reply)); i++)
        add_hit(self, json_array_get(opensearch_hits(reply), i), only_title, hits);
    return hits;
}

/* Takes over `query`, and `more`, which is NULL or has further members for the request. */
static json_t *run_query(const struct opensearch *self, json_t *query, size_t size, json_t *more,
                         const ponder_cancel *cancel, ponder_error *err)
{
    json_t *body = more ? more : json_object();
    json_object_set_new(body, "query",
                        self->index.ours ? opensearch_committed(&self->index, query) : query);
    json_object_set_new(body, "size", json_integer((json_int_t)MIN(size, MAX_HITS)));
    json_object_set_new(body, "track_total_hits", json_false());
    /* Other fields may be large, as vectors are. */
    json_object_set_new(body, "_source",
                        json_pack("[sssssss*]", "id", "url", "kind", "origin", "position",
                                  self->text_field, self->title_field));

    struct opensearch_call call = {.path = "/_search", .body = body};
    g_autoptr(json_t) reply = opensearch_send(&self->index, call, cancel, err);
    if (reply && !json_is_array(opensearch_hits(reply))) {
        error_set(err, PONDER_ERROR_STORE, "%s answered a search without a list of hits",
                  self->index.display);
        return NULL;
    }
    return g_steal_pointer(&reply);
}

/* Takes over both. */
static json_t *filtered(json_t *query, json_t *filter)
{
    return json_pack("{s{so so}}", "bool", "must", query, "filter", filter);
}

static json_t *of_kinds(ponder_kind kinds)
{
    return json_pack("{s{s[s*s*]}}", "terms", "kind", kinds & PONDER_PASSAGES ? "passage" : NULL,
                     kinds & PONDER_PAIRS ? "pair" : NULL);
}

static ponder_hits *search(ponder_source *source, const char *text, ponder_kind kinds, size_t limit,
                           const ponder_cancel *cancel, ponder_error *err)
{
    struct opensearch *self = (struct opensearch *)source;
    const char *end;
    g_utf8_validate_len(text, MIN(strlen(text), QUERY_MAX_BYTES), &end);
    /* Unlike query_string, multi_match has no syntax. */
    json_t *query =
        json_pack("{s{ss% s[ss*] sf}}", "multi_match", "query", text, (size_t)(end - text),
                  "fields", self->text_field, self->title_field, "tie_breaker", 0.5);
    if (self->index.ours)
        query = filtered(query, of_kinds(kinds));
    g_autoptr(json_t) reply = run_query(self, query, limit, NULL, cancel, err);
    return reply ? read_hits(self, reply, NULL) : NULL;
}

static json_t *on_page(const char *title)
{
    g_autofree char *key = opensearch_key(title);
    return opensearch_term("page", key);
}

/* Takes over `query`. */
static json_t *in_reading_order(const struct opensearch *self, json_t *query, size_t size,
                                const ponder_cancel *cancel, ponder_error *err)
{
    return run_query(self, query, size, json_pack("{s[ss]}", "sort", "origin", "position"), cancel,
                     err);
}

/* The stretch of an overlong page around one passage, or its start if it has no such passage. */
static json_t *page_around(const struct opensearch *self, const char *title, const char *id,
                           const ponder_cancel *cancel, ponder_error *err)
{
    g_autoptr(json_t) near =
        run_query(self, filtered(on_page(title), opensearch_term("id", id)), 1, NULL, cancel, err);
    if (!near)
        return NULL;
    const json_t *passage = json_object_get(json_array_get(opensearch_hits(near), 0), "_source");
    const char *origin = json_get_string(passage, "origin");
    json_int_t position = json_integer_value(json_object_get(passage, "position"));
    json_t *query = on_page(title);
    if (origin)
        query =
            filtered(query, json_pack("[o {s{s{sI}}}]", opensearch_term("origin", origin), "range",
                                      "position", "gte", position - SOURCE_PAGE_PASSAGES / 2));
    return in_reading_order(self, query, SOURCE_PAGE_PASSAGES, cancel, err);
}

static json_t *own_page(const struct opensearch *self, const char *title, const char *near_id,
                        const ponder_cancel *cancel, ponder_error *err)
{
    g_autoptr(json_t) start =
        in_reading_order(self, on_page(title), SOURCE_PAGE_PASSAGES, cancel, err);
    if (json_array_size(opensearch_hits(start)) == SOURCE_PAGE_PASSAGES && near_id &&
        g_utf8_validate(near_id, -1, NULL))
        return page_around(self, title, near_id, cancel, err);
    return g_steal_pointer(&start);
}

/* Another program's index may hold titles only as words. The shortest that have the phrase rank
 * highest, and equals come in the order in which they were added. */
static json_t *foreign_page(const struct opensearch *self, const char *title,
                            const ponder_cancel *cancel, ponder_error *err)
{
    json_t *query = self->title_field
                        ? json_pack("{s{ss}}", "match_phrase", self->title_field, title)
                        : json_pack("{s{s[s]}}", "ids", "values", title);
    return run_query(self, query, SOURCE_PAGE_PASSAGES, NULL, cancel, err);
}

static ponder_hits *page(ponder_source *source, const char *title, const char *near_id,
                         const ponder_cancel *cancel, ponder_error *err)
{
    struct opensearch *self = (struct opensearch *)source;
    g_autoptr(json_t) reply = self->index.ours ? own_page(self, title, near_id, cancel, err)
                                               : foreign_page(self, title, cancel, err);
    return reply ? read_hits(self, reply, title) : NULL;
}

static bool find_own_kinds(struct opensearch *self, const ponder_cancel *cancel, ponder_error *err)
{
    self->title_field = "title";
    self->text_field = "text";
    for (ponder_kind kind = PONDER_PASSAGES; kind <= PONDER_PAIRS; kind++) {
        g_autoptr(json_t) reply = run_query(self, of_kinds(kind), 1, NULL, cancel, err);
        if (!reply)
            return false;
        if (json_array_size(opensearch_hits(reply)) > 0)
            self->kinds |= kind;
    }
    return true;
}

static const char *first_field(const json_t *fields, const char *const *names)
{
    static const char *const types[] = {"text", "match_only_text", "keyword", NULL};
    for (; *names; names++) {
        const char *type = json_get_string(json_object_get(fields, *names), "type");
        if (type && g_strv_contains(types, type))
            return *names;
    }
    return NULL;
}

static bool find_foreign_fields(struct opensearch *self, const json_t *fields, ponder_error *err)
{
    self->title_field = first_field(fields, TITLE_FIELDS);
    self->text_field = first_field(fields, TEXT_FIELDS);
    bool pairs = g_strcmp0(self->title_field, "question") == 0;
    self->kinds = pairs ? PONDER_PAIRS : PONDER_PASSAGES;
    if (pairs && json_object_get(fields, "answer"))
        self->text_field = "answer";
    if (self->text_field)
        return true;
    g_autofree char *names = g_strjoinv(", ", (char **)TEXT_FIELDS);
    return error_set(err, PONDER_ERROR_INPUT, "%s has no field of text with any of the names %s",
                     self->index.display, names);
}

static ponder_kind kinds_held(ponder_source *source)
{
    return ((struct opensearch *)source)->kinds;
}

static void close_index(ponder_source *source)
{
    opensearch_index_clear(&((struct opensearch *)source)->index);
    g_free(source);
}

ponder_source *ponder_opensearch_open(const char *url, const ponder_cancel *cancel,
                                      ponder_error *err)
{
    static const struct source_methods methods = {
        .kinds = kinds_held, .search = search, .page = page, .close = close_index};
    struct opensearch *self = g_new0(struct opensearch, 1);
    self->base.methods = &methods;
    g_autoptr(ponder_source) source = &self->base;
    if (!opensearch_index_init(&self->index, url, err))
        return NULL;

    g_autoptr(json_t) fields = opensearch_describe(&self->index, false, cancel, err);
    if (!fields)
        return NULL;
    bool ready = self->index.ours ? find_own_kinds(self, cancel, err)
                                  : find_foreign_fields(self, fields, err);
    return ready ? g_steal_pointer(&source) : NULL;
}
