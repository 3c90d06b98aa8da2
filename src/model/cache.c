/* The cache is a journal with one record per reply:
 *
 *   {"key": SHA-256 of the model and the request, "parts": [{"text", "choice", "cut_off"}],
 *    "probabilities": [...], "usage": {...}, "inserts": [[kept, added, inserted], ...],
 *    "lines": as in lines.h, if their states were wanted}
 *
 * Prompts are not stored. Where two records have one key, the later holds. */
#include "model/cache.h"

#include <string.h>

#include "base/error.h"
#include "base/journal.h"
#include "base/json.h"
#include "base/list.h"
#include "model/backend.h"
#include "model/lines.h"

static const struct journal_format FORMAT = {"ponder-cache", 1, "a reply cache", false};

struct cache {
    ponder_model *inner;
    GMutex lock; /* guards the two below */
    journal *file;
    GHashTable *lines; /* key -> its record, unparsed: a fraction of the memory */
};

/* ---- Keys ---- */

/* Every field is framed, so that no two requests hash the same bytes. */
static void hash_number(GChecksum *sum, uint64_t number)
{
    uint64_t little = GUINT64_TO_LE(number);
    g_checksum_update(sum, (const guchar *)&little, sizeof little);
}

static void hash_real(GChecksum *sum, double real)
{
    uint64_t bits;
    memcpy(&bits, &real, sizeof bits);
    hash_number(sum, bits);
}

static void hash_text(GChecksum *sum, const char *text)
{
    g_checksum_update(sum, (const guchar *)text, (gssize)strlen(text) + 1);
}

static void hash_list(GChecksum *sum, const char *const *list)
{
    hash_number(sum, list_length(list));
    for (; list && *list; list++)
        hash_text(sum, *list);
}

static void hash_segment(GChecksum *sum, const struct segment *segment)
{
    hash_number(sum, segment->kind);
    switch (segment->kind) {
    case SEGMENT_LITERAL:
        hash_text(sum, segment->literal);
        break;
    case SEGMENT_CHOICE:
        hash_list(sum, segment->choices);
        for (size_t i = 0; segment->choices[i]; i++)
            hash_number(sum, segment->ends_reply && segment->ends_reply[i]);
        break;
    case SEGMENT_TEXT:
        hash_list(sum, segment->stops);
        hash_number(sum, segment->max_tokens);
        break;
    }
}

/* Covers all that can change a reply. `affinity` and `n_fixed_messages` change only its speed, and
 * the seed of a greedy request changes nothing. */
static char *request_key(const ponder_model *model, const struct request *request)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    hash_text(sum, model_identity(model));
    hash_number(sum, model_context_tokens(model));
    hash_number(sum, request->n_messages);
    for (size_t i = 0; i < request->n_messages; i++) {
        hash_number(sum, request->messages[i].role);
        hash_text(sum, request->messages[i].text);
    }
    hash_number(sum, request->n_segments);
    for (size_t i = 0; i < request->n_segments; i++)
        hash_segment(sum, &request->segments[i]);
    hash_list(sum, request->labels);
    hash_real(sum, request->temperature);
    hash_real(sum, request->top_p);
    hash_number(sum, request->temperature > 0 ? request->seed : 0);
    hash_number(sum, (request->insert != NULL) + 2 * request->wants_states);
    return g_strdup(g_checksum_get_string(sum));
}

/* ---- Inserted text ----
 *
 * A function cannot be hashed. So the record lists what the request's `insert` was shown and what
 * it said, and a reply is replayed only if today's function says the same. Each text is stored as
 * the bytes kept from the one before and the bytes added, escaped as it may end mid-character. */

struct witness {
    const struct request *request;
    GString *last;
    json_t *inserts;
};

static json_t *escaped(const char *bytes)
{
    g_autofree char *ascii = bytes ? g_strescape(bytes, NULL) : NULL;
    return ascii ? json_string(ascii) : json_null();
}

static char *witness_insert(void *data, const char *text)
{
    struct witness *witness = data;
    char *inserted = witness->request->insert(witness->request->insert_data, text);
    size_t kept = 0;
    while (text[kept] && text[kept] == witness->last->str[kept])
        kept++;
    json_array_append_new(witness->inserts, json_pack("[Ioo]", (json_int_t)kept,
                                                      escaped(text + kept), escaped(inserted)));
    g_string_assign(witness->last, text);
    return inserted;
}

static bool inserts_agree(const struct request *request, const json_t *inserts)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; request->insert && i < json_array_size(inserts); i++) {
        json_int_t kept;
        const char *added;
        json_t *then;
        if (json_unpack(json_array_get(inserts, i), "[Iso]", &kept, &added, &then) != 0)
            return false;
        g_autofree char *bytes = g_strcompress(added);
        g_string_append(g_string_truncate(text, kept), bytes);
        g_autofree char *inserted = request->insert(request->insert_data, text->str);
        g_autoptr(json_t) now = escaped(inserted);
        if (!json_equal(then, now))
            return false;
    }
    return true;
}

/* ---- Records ---- */

static json_t *record_new(const char *key, const struct witness *witness, const struct reply *reply)
{
    json_t *parts = json_array();
    for (const struct part *p = reply->parts; p < reply->parts + reply->n_parts; p++)
        json_array_append_new(parts, json_pack("{ss? sI sb}", "text", p->text, "choice",
                                               (json_int_t)p->choice, "cut_off", p->cut_off));
    json_t *probabilities = json_array();
    for (size_t i = 0; i < list_length(witness->request->labels); i++)
        json_array_append_new(probabilities, json_real(reply->probabilities[i]));
    return json_pack("{ss so so so sO}", "key", key, "parts", parts, "probabilities", probabilities,
                     "usage", json_from_usage(&reply->usage), "inserts", witness->inserts);
}

static size_t choice_of(const json_t *part)
{
    return json_integer_value(json_object_get(part, "choice"));
}

/* A record that was edited out of shape is a miss, since searches trust a reply's shape. */
static bool record_fits(const json_t *record, const struct request *request)
{
    const json_t *parts = json_object_get(record, "parts");
    if (json_array_size(parts) != request->n_segments ||
        json_array_size(json_object_get(record, "probabilities")) != list_length(request->labels))
        return false;

    for (size_t i = 0; i < request->n_segments && !request->labels; i++) {
        const struct segment *segment = &request->segments[i];
        const json_t *part = json_array_get(parts, i);
        if (!json_get_string(part, "text"))
            return false;
        if (segment->kind != SEGMENT_CHOICE)
            continue;
        if (choice_of(part) >= list_length(segment->choices))
            return false;
        if (segment->ends_reply && segment->ends_reply[choice_of(part)])
            break;
    }
    return inserts_agree(request, json_object_get(record, "inserts"));
}

static bool replay(struct cache *cache, const char *key, const struct request *request,
                   struct reply *reply)
{
    g_mutex_lock(&cache->lock);
    g_autofree char *line = g_strdup(g_hash_table_lookup(cache->lines, key));
    g_mutex_unlock(&cache->lock);
    g_autoptr(json_t) record = line ? json_loads(line, 0, NULL) : NULL;
    if (!record || !record_fits(record, request))
        return false;

    const json_t *last = json_array_get(json_object_get(record, "parts"), reply->n_parts - 1);
    const char *text = json_get_string(last, "text");
    if (!lines_from_json(json_object_get(record, "lines"), model_state_size(cache->inner),
                         text ? strlen(text) : 0, reply))
        return false;

    for (size_t i = 0; i < reply->n_parts; i++) {
        const json_t *part = json_array_get(json_object_get(record, "parts"), i);
        reply->parts[i] = (struct part){g_strdup(json_get_string(part, "text")), choice_of(part),
                                        json_is_true(json_object_get(part, "cut_off"))};
    }
    const json_t *probabilities = json_object_get(record, "probabilities");
    for (size_t i = 0; i < json_array_size(probabilities); i++)
        reply->probabilities[i] = json_number_value(json_array_get(probabilities, i));
    reply->usage = json_to_usage(json_object_get(record, "usage"));
    reply_finish(reply);
    return true;
}

static bool remember(void *data, json_t *record, const char *line, ponder_error *err)
{
    const char *key = json_get_string(record, "key");
    if (!key)
        return error_set(err, PONDER_ERROR_STORE, "this is not a reply; delete the line");
    g_hash_table_replace(data, g_strdup(key), g_strdup(line));
    return true;
}

/* Takes in what was written since the last time, here or by another process. */
static bool catch_up(struct cache *cache, ponder_error *err)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&cache->lock);
    return journal_read(cache->file, remember, cache->lines, err);
}

static bool store(struct cache *cache, const struct witness *witness, const struct reply *reply,
                  ponder_error *err)
{
    g_autofree char *key = request_key(cache->inner, witness->request);
    g_autoptr(json_t) record = record_new(key, witness, reply);
    if (reply->n_lines > 0)
        json_object_set_new(record, "lines", lines_to_json(reply, model_state_size(cache->inner)));
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&cache->lock);
    return journal_append(cache->file, record, err);
}

/* ---- The back end ---- */

/* Runs the requests at `misses` as one batch. Replies that finished are stored even if the batch
 * then failed or was cancelled: they are paid for. */
static bool ask_inner(struct cache *cache, const struct request *requests, struct reply *replies,
                      const size_t *misses, size_t n, const ponder_cancel *cancel,
                      ponder_error *err)
{
    g_autofree struct request *batch = g_new(struct request, n);
    g_autofree struct reply *fresh = g_new(struct reply, n);
    g_autofree struct witness *witnesses = g_new(struct witness, n);
    for (size_t i = 0; i < n; i++) {
        batch[i] = requests[misses[i]];
        witnesses[i] = (struct witness){&requests[misses[i]], g_string_new(NULL), json_array()};
        if (batch[i].insert) {
            batch[i].insert = witness_insert;
            batch[i].insert_data = &witnesses[i];
        }
    }

    bool ran = model_run(cache->inner, batch, fresh, n, cancel, err);
    bool stored = true;
    for (size_t i = 0; i < n; i++) {
        if (stored && fresh[i].text)
            stored = store(cache, &witnesses[i], &fresh[i], err);
        reply_clear(&replies[misses[i]]);
        replies[misses[i]] = fresh[i];
        g_string_free(witnesses[i].last, TRUE);
        json_decref(witnesses[i].inserts);
    }
    return ran && stored;
}

static bool cache_run(void *self, const struct request *requests, struct reply *replies, size_t n,
                      const ponder_cancel *cancel, ponder_error *err)
{
    struct cache *cache = self;
    if (!catch_up(cache, err))
        return false;

    g_autofree size_t *misses = g_new(size_t, n);
    size_t n_misses = 0;
    for (size_t i = 0; i < n; i++) {
        g_autofree char *key = request_key(cache->inner, &requests[i]);
        if (!replay(cache, key, &requests[i], &replies[i]))
            misses[n_misses++] = i;
    }
    return n_misses == 0 || ask_inner(cache, requests, replies, misses, n_misses, cancel, err);
}

static size_t cache_count_tokens(void *self, const struct message *messages, size_t n)
{
    const struct cache *cache = self;
    return model_count_tokens(cache->inner, messages, n);
}

static void cache_close(void *self)
{
    struct cache *cache = self;
    ponder_model_close(cache->inner);
    journal_close(cache->file);
    g_hash_table_unref(cache->lines);
    g_mutex_clear(&cache->lock);
    g_free(cache);
}

ponder_model *cache_open(ponder_model *inner, const char *path, ponder_error *err)
{
    static const struct backend backend = {
        .run = cache_run, .count_tokens = cache_count_tokens, .close = cache_close};
    struct cache *cache = g_new(struct cache, 1);
    *cache = (struct cache){
        .inner = inner,
        .file = journal_open(path, &FORMAT, NULL, err),
        .lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    g_mutex_init(&cache->lock);
    if (!cache->file || !catch_up(cache, err)) {
        cache_close(cache);
        return NULL;
    }
    return model_wrap(&backend, cache, inner);
}
