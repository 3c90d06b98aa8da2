/* `kb add` into an OpenSearch index, in the runs that opensearch_index.h describes. */
#include "knowledge/opensearch.h"

#include <string.h>

#include "base/cancel.h"
#include "base/error.h"
#include "knowledge/opensearch_index.h"

#define BULK_BYTES (4 << 20)
#define BULK_ATTEMPTS 6
#define ORIGINS_PER_REQUEST 1000
#define ROLLBACK_SECONDS 10.0

struct writer {
    struct sink base;
    opensearch_index index;
    const ponder_cancel *cancel;
    json_int_t run;    /* 0 until something is to change */
    bool pending;      /* the run is surely still hidden */
    GString *lines;    /* the next bulk request */
    json_int_t n_sent; /* documents in this run */
    char *origin;
    json_int_t position; /* of the next entry in `origin` */
    GPtrArray *replaced; /* origins whose earlier runs go at the commit */
};

static bool send_only(const struct writer *self, struct opensearch_call call,
                      const ponder_cancel *cancel, ponder_error *err)
{
    g_autoptr(json_t) reply = opensearch_send(&self->index, call, cancel, err);
    return reply != NULL;
}

static bool refresh(const struct writer *self, const ponder_cancel *cancel, ponder_error *err)
{
    return send_only(self, (struct opensearch_call){.path = "/_refresh", .slow = true}, cancel,
                     err);
}

/* Takes over `query`. */
static bool delete_matches(const struct writer *self, json_t *query, const ponder_cancel *cancel,
                           ponder_error *err)
{
    struct opensearch_call call = {.path = "/_delete_by_query?conflicts=proceed&refresh=true",
                                   .body = json_pack("{so}", "query", query),
                                   .slow = true};
    return send_only(self, call, cancel, err);
}

/* A script changes the state in one step, however many writers there are. */
static struct opensearch_call update_state(const struct writer *self, const char *script)
{
    return (struct opensearch_call){
        .path = "/_update/" OPENSEARCH_STATE_ID "?retry_on_conflict=20&_source=true",
        .body = json_pack("{s{ss s{sI}} sb s{si s[]}}", "script", "source", script, "params", "run",
                          self->run, "scripted_upsert", true, "upsert", "last", 0, "pending"),
    };
}

static bool start_run(struct writer *self, ponder_error *err)
{
    if (self->run)
        return true;
    struct opensearch_call call =
        update_state(self, "ctx._source.last += 1; ctx._source.pending.add(ctx._source.last)");
    g_autoptr(json_t) reply = opensearch_send(&self->index, call, self->cancel, err);
    if (!reply)
        return false;
    const json_t *state = json_object_get(json_object_get(reply, "get"), "_source");
    self->run = json_integer_value(json_object_get(state, "last"));
    self->pending = self->run > 0;
    return self->pending || error_set(err, PONDER_ERROR_STORE, "%s did not start a run of writes",
                                      self->index.display);
}

static bool end_run(const struct writer *self, const ponder_cancel *cancel, ponder_error *err)
{
    const char *script = "ctx._source.pending.removeIf(run -> run == params.run)";
    return send_only(self, update_state(self, script), cancel, err);
}

/* The error of the first document that a bulk request failed to store, and its status. */
static const json_t *first_rejection(const json_t *reply, json_int_t *status)
{
    const json_t *items = json_object_get(reply, "items");
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_object_get(json_array_get(items, i), "index");
        *status = json_integer_value(json_object_get(item, "status"));
        if (json_object_get(item, "error"))
            return json_object_get(item, "error");
    }
    return NULL;
}

/* Every document has an id of its own, so a busy server can be sent the whole request again. */
static bool flush(struct writer *self, ponder_error *err)
{
    struct opensearch_call call = {
        .path = "/_bulk?filter_path=errors,items.*.error,items.*.status",
        .lines = self->lines->str,
    };
    for (int attempt = 0; self->lines->len > 0; attempt++) {
        g_autoptr(json_t) reply = opensearch_send(&self->index, call, self->cancel, err);
        if (!reply)
            return false;
        if (json_is_false(json_object_get(reply, "errors")))
            break;

        json_int_t status = 0;
        const char *reason = json_get_string(first_rejection(reply, &status), "reason");
        if (!http_is_transient(status) || attempt + 1 == BULK_ATTEMPTS)
            return error_set(err, PONDER_ERROR_STORE, "%s did not store an entry: %s",
                             self->index.display, reason ? reason : "it gave no reason");
        if (!cancel_sleep(self->cancel, http_retry_seconds(&(http_response){0}, attempt), err))
            return false;
    }
    g_string_truncate(self->lines, 0);
    return true;
}

/* Takes over `fields`. */
static bool write_document(struct writer *self, json_t *fields, ponder_error *err)
{
    g_autoptr(json_t) document = fields;
    json_object_set_new(document, "origin", json_string(self->origin));
    json_object_set_new(document, "run", json_integer(self->run));
    g_autofree char *line = json_dumps(document, JSON_COMPACT);
    g_string_append_printf(self->lines,
                           "{\"index\":{\"_id\":\"%" JSON_INTEGER_FORMAT "-%" JSON_INTEGER_FORMAT
                           "\"}}\n%s\n",
                           self->run, self->n_sent++, line);
    return self->lines->len < BULK_BYTES || flush(self, err);
}

/* A search of the origins' own documents that `filter`, which it takes over, lets through. */
static json_t *find_origins(const struct writer *self, json_t *filter, const char *after,
                            ponder_error *err)
{
    json_t *query =
        json_pack("{s{s[oo]}}", "bool", "filter", opensearch_term("kind", "origin"), filter);
    json_t *body = json_pack("{so si s[s]}", "query", opensearch_committed(&self->index, query),
                             "size", ORIGINS_PER_REQUEST, "sort", "origin");
    if (after)
        json_object_set_new(body, "search_after", json_pack("[s]", after));
    struct opensearch_call call = {.path = "/_search", .body = body};
    return opensearch_send(&self->index, call, self->cancel, err);
}

static const char *hit_field(const json_t *reply, size_t i, const char *field)
{
    const json_t *hit = json_array_get(opensearch_hits(reply), i);
    return json_get_string(json_object_get(hit, "_source"), field);
}

static bool check_path(const char *path, ponder_error *err)
{
    return g_utf8_validate(path, -1, NULL) ||
           error_set(err, PONDER_ERROR_INPUT, "OpenSearch needs the name %s to be UTF-8", path);
}

static bool begin(struct sink *sink, const char *origin, const char *digest, bool *unchanged,
                  ponder_error *err)
{
    struct writer *self = (struct writer *)sink;
    if (!check_path(origin, err))
        return false;
    g_autoptr(json_t) held = find_origins(self, opensearch_term("origin", origin), NULL, err);
    if (!held)
        return false;
    /* Two digests mean that a commit was cut short, which adding again repairs. */
    *unchanged = digest && json_array_size(opensearch_hits(held)) == 1 &&
                 g_strcmp0(hit_field(held, 0, "digest"), digest) == 0;
    if (*unchanged)
        return true;

    g_free(self->origin);
    self->origin = g_strdup(origin);
    self->position = 0;
    g_ptr_array_add(self->replaced, g_strdup(origin));
    return start_run(self, err) &&
           write_document(self, json_pack("{ss ss*}", "kind", "origin", "digest", digest), err);
}

static bool put(struct sink *sink, const struct entry *entry, ponder_error *err)
{
    struct writer *self = (struct writer *)sink;
    bool pair = entry->kind == PONDER_PAIRS;
    g_autofree char *page = pair ? NULL : opensearch_key(entry->title);
    json_t *fields = json_pack("{ss ss* ss ss ss* ss* sI sO*}", "kind", pair ? "pair" : "passage",
                               "id", entry->id, "title", entry->title, "text", entry->text, "page",
                               page, "url", entry->url ? entry->url : entry->origin, "position",
                               self->position++, "details", entry->details);
    return write_document(self, fields, err);
}

static bool end(struct sink *sink, ponder_error *err)
{
    return cancel_check(((struct writer *)sink)->cancel, err);
}

/* Marks for the commit to delete the origins that match `filter`, which it takes over, and, unless
 * `kept` is NULL, are gone. */
static bool drop_origins(struct writer *self, json_t *filter, GHashTable *kept, uint64_t *removed,
                         ponder_error *err)
{
    g_autoptr(json_t) query = filter;
    g_autofree char *last = NULL;
    for (size_t n = ORIGINS_PER_REQUEST; n == ORIGINS_PER_REQUEST;) {
        g_autoptr(json_t) held = find_origins(self, json_incref(query), last, err);
        if (!held)
            return false;
        n = json_array_size(opensearch_hits(held));
        for (size_t i = 0; i < n; i++) {
            const char *origin = hit_field(held, i, "origin");
            if (!origin || g_strcmp0(origin, last) == 0)
                continue;
            g_free(last);
            last = g_strdup(origin);
            if (kept && !origin_is_gone(origin, kept))
                continue;
            g_ptr_array_add(self->replaced, g_strdup(origin));
            ++*removed;
        }
    }
    return self->replaced->len == 0 || start_run(self, err);
}

static bool prune(struct sink *sink, const char *folder, GHashTable *kept, uint64_t *removed,
                  ponder_error *err)
{
    return check_path(folder, err) &&
           drop_origins((struct writer *)sink, json_pack("{s{ss}}", "prefix", "origin", folder),
                        kept, removed, err);
}

/* Deletes what earlier runs wrote for some of the replaced origins. Their digests go last, so that
 * an origin is never taken for unchanged while old entries remain. */
static bool delete_earlier(const struct writer *self, size_t first, ponder_error *err)
{
    g_autoptr(json_t) origins = json_array();
    for (size_t i = first; i < MIN(self->replaced->len, first + ORIGINS_PER_REQUEST); i++)
        json_array_append_new(origins, json_string(self->replaced->pdata[i]));
    g_autoptr(json_t) earlier = json_pack("[{s{sO}} {s{s{sI}}}]", "terms", "origin", origins,
                                          "range", "run", "lt", self->run);
    return delete_matches(self,
                          json_pack("{s{sO so}}", "bool", "filter", earlier, "must_not",
                                    opensearch_term("kind", "origin")),
                          self->cancel, err) &&
           delete_matches(self, json_pack("{s{sO}}", "bool", "filter", earlier), self->cancel, err);
}

static bool commit(struct sink *sink, ponder_error *err)
{
    struct writer *self = (struct writer *)sink;
    if (!self->run)
        return true;
    if (!flush(self, err) || !refresh(self, self->cancel, err))
        return false;

    self->pending = false;
    bool done = end_run(self, self->cancel, err);
    for (size_t first = 0; done && first < self->replaced->len; first += ORIGINS_PER_REQUEST)
        done = delete_earlier(self, first, err);
    return done || error_prefix(err, "old and new entries may both be there until you add again");
}

/* Only space is at stake: what stays is hidden, and goes when its origin is next added. */
static void roll_back(const struct writer *self)
{
    g_autoptr(ponder_cancel) limit = cancel_new_child(NULL, ROLLBACK_SECONDS);
    if (refresh(self, limit, NULL))
        delete_matches(self, json_pack("{s{sI}}", "term", "run", self->run), limit, NULL);
}

static void close_writer(struct sink *sink)
{
    struct writer *self = (struct writer *)sink;
    if (self->pending)
        roll_back(self);
    opensearch_index_clear(&self->index);
    g_string_free(self->lines, TRUE);
    g_free(self->origin);
    g_ptr_array_unref(self->replaced);
    g_free(self);
}

static bool connect_writer(struct writer *self, const char *url, bool create, ponder_error *err)
{
    if (!opensearch_index_init(&self->index, url, err))
        return false;
    g_autoptr(json_t) fields = opensearch_describe(&self->index, create, self->cancel, err);
    return fields && (self->index.ours ||
                      error_set(err, PONDER_ERROR_STORE,
                                "%s was not made by ponder, which only reads it; name a new index",
                                self->index.display));
}

static struct sink *open_writer(const char *url, bool create, const ponder_cancel *cancel,
                                ponder_error *err)
{
    static const struct sink_methods methods = {.begin = begin,
                                                .put = put,
                                                .end = end,
                                                .prune = prune,
                                                .commit = commit,
                                                .close = close_writer};
    struct writer *self = g_new0(struct writer, 1);
    self->base.methods = &methods;
    self->cancel = cancel;
    self->lines = g_string_new(NULL);
    self->replaced = g_ptr_array_new_with_free_func(g_free);
    if (connect_writer(self, url, create, err))
        return &self->base;
    close_writer(&self->base);
    return NULL;
}

struct sink *opensearch_sink_open(const char *url, const ponder_cancel *cancel, ponder_error *err)
{
    return open_writer(url, true, cancel, err);
}

bool opensearch_remove(const char *url, const char *origin, uint64_t *removed,
                       const ponder_cancel *cancel, ponder_error *err)
{
    struct sink *out = check_path(origin, err) ? open_writer(url, false, cancel, err) : NULL;
    if (!out)
        return false;
    g_autofree char *folder = g_build_filename(origin, "/", NULL);
    bool done =
        drop_origins((struct writer *)out, opensearch_term("origin", origin), NULL, removed, err) &&
        prune(out, folder, NULL, removed, err) && commit(out, err);
    close_writer(out);
    return done;
}
