#include "knowledge/curated.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "knowledge/ingest.h"
#include "knowledge/kb.h"

#define DIGEST_DIGITS 16

bool curated_each_pair(db *base, pair_visitor *visit, void *data, ponder_error *err)
{
    sqlite3_stmt *row = db_query(base,
                                 "SELECT id, title, text, url, details, path FROM origins "
                                 "CROSS JOIN entries USING (origin) WHERE kind = 2",
                                 "");
    while (db_row(base, row)) {
        g_autoptr(json_t) details = json_loads(db_text(row, 4), 0, NULL);
        struct entry pair = {.kind = PONDER_PAIRS,
                             .id = db_text(row, 0),
                             .title = db_text(row, 1),
                             .text = db_text(row, 2),
                             .url = (const char *)sqlite3_column_text(row, 3),
                             .details = details,
                             .origin = db_text(row, 5)};
        if (!g_utf8_validate(pair.title, -1, NULL) || !g_utf8_validate(pair.text, -1, NULL))
            db_damaged(base);
        else if (!visit(data, &pair, err))
            return false;
    }
    return db_check(base, err);
}

bool curated_read_pairs(const char *path, pair_visitor *visit, void *data,
                        const struct encoder_request *request, ponder_error *err)
{
    if (!*path || strstr(path, "://"))
        return error_set(err, PONDER_ERROR_INPUT, "name a file for the base: it cannot be a URL");
    struct stat info;
    bool exists = stat(path, &info) == 0;
    g_autofree char *folder = g_path_get_dirname(path);
    if (access(folder, W_OK) != 0 || (exists && access(path, W_OK) != 0))
        return error_set(err, PONDER_ERROR_STORE, "cannot write %s: %s", path, g_strerror(errno));
    if (!exists || (S_ISREG(info.st_mode) && info.st_size == 0))
        return true;
    g_autoptr(db) base = db_open(path, DB_READ, request->cancel, err);
    if (!base)
        return false;
    g_autoptr(encoder) model =
        vectors_exist(base) ? vectors_open_encoder(base, request, err) : NULL;
    return (model || !vectors_exist(base)) && curated_each_pair(base, visit, data, err);
}

static char *digest_of(const char *question, const char *answer)
{
    g_autofree char *both = g_strjoin("\n", question, answer, NULL);
    char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, both, -1);
    digest[DIGEST_DIGITS] = '\0';
    return digest;
}

bool curated_is_replaceable(const struct entry *pair)
{
    const char *stored = json_get_string(pair->details, "digest");
    if (!stored || strcmp(pair->origin, CURATED_ORIGIN) != 0 ||
        !json_get_string(pair->details, "model") ||
        json_is_true(json_object_get(pair->details, "corrected")))
        return false;
    g_autofree char *digest = digest_of(pair->title, pair->text);
    return strcmp(stored, digest) == 0;
}

bool curated_has_origin(const char *path, const char *file)
{
    g_autoptr(db) base = db_open(path, DB_READ, NULL, NULL);
    g_autofree char *origin = ingest_origin(file);
    return base &&
           db_run(base, "SELECT 1 FROM origins JOIN entries USING (origin) WHERE path = ? LIMIT 1",
                  "s", origin);
}

/* ---- Writing ---- */

struct sifting {
    pair_filter *filter;
    void *data;
    json_t *kept;
};

static bool sift(void *data, const struct entry *pair, ponder_error *err)
{
    struct sifting *self = data;
    bool keep = true;
    if (strcmp(pair->origin, CURATED_ORIGIN) != 0)
        return true;
    if (curated_is_replaceable(pair) && !self->filter(self->data, pair, &keep, err))
        return false;
    if (keep)
        json_array_append_new(self->kept, json_pack("{ss ss ss ss* sO*}", "id", pair->id, "title",
                                                    pair->title, "text", pair->text, "url",
                                                    pair->url, "details", pair->details));
    return true;
}

bool curated_begin(struct sink *sink, pair_filter *filter, void *data, ponder_error *err)
{
    g_autoptr(json_t) kept = json_array();
    bool unchanged = false;
    if (!curated_each_pair(kb_sink_base(sink), sift, &(struct sifting){filter, data, kept}, err) ||
        !sink->methods->begin(sink, CURATED_ORIGIN, NULL, &unchanged, err))
        return false;
    for (size_t i = 0; i < json_array_size(kept); i++) {
        const json_t *row = json_array_get(kept, i);
        struct entry pair = {.kind = PONDER_PAIRS,
                             .id = json_get_string(row, "id"),
                             .title = json_get_string(row, "title"),
                             .text = json_get_string(row, "text"),
                             .url = json_get_string(row, "url"),
                             .details = json_object_get(row, "details")};
        if (!sink->methods->put(sink, &pair, err))
            return false;
    }
    return true;
}

bool curated_put(struct sink *sink, const char *question, const char *answer, json_t *details,
                 ponder_error *err)
{
    g_autofree char *digest = digest_of(question, answer), *own = digest_of(question, "");
    g_autofree char *id = g_strconcat(CURATED_ORIGIN "#", own, NULL);
    json_object_set_new(details, "digest", json_string(digest));
    struct entry pair = {
        .kind = PONDER_PAIRS, .id = id, .title = question, .text = answer, .details = details};
    return sink->methods->put(sink, &pair, err);
}

/* ---- Giving way to a person ---- */

struct rivals {
    GHashTable *questions; /* of the pairs from files */
    bool has_any;          /* that a replaceable pair asks too */
};

static char *plain_question(const char *text)
{
    char *plain = g_utf8_casefold(text, -1);
    for (char *end = plain + strlen(plain); end > plain; *end = '\0')
        if (!g_utf8_strchr(" ?.!？。！", -1, g_utf8_get_char(end = g_utf8_prev_char(end))))
            break;
    return plain;
}

static bool note_rival(void *data, const struct entry *pair, ponder_error *err)
{
    (void)err;
    if (strcmp(pair->origin, CURATED_ORIGIN) != 0)
        g_hash_table_add(((struct rivals *)data)->questions, plain_question(pair->title));
    return true;
}

static bool keep_unrivalled(void *data, const struct entry *pair, bool *keep, ponder_error *err)
{
    (void)err;
    struct rivals *self = data;
    const json_t *spellings = json_object_get(pair->details, "spellings");
    *keep = true;
    for (size_t i = 0; i <= json_array_size(spellings); i++) {
        const char *text =
            i == 0 ? pair->title : json_string_value(json_array_get(spellings, i - 1));
        g_autofree char *plain = plain_question(text ? text : "");
        *keep &= !g_hash_table_contains(self->questions, plain);
    }
    self->has_any |= !*keep;
    return true;
}

static bool note_rivalled(void *data, const struct entry *pair, ponder_error *err)
{
    return !curated_is_replaceable(pair) || keep_unrivalled(data, pair, &(bool){true}, err);
}

bool curated_give_way(struct sink *sink, ponder_error *err)
{
    db *base = kb_sink_base(sink);
    if (!db_run(base, "SELECT 1 FROM origins WHERE path = ?", "s", CURATED_ORIGIN))
        return db_check(base, err);
    g_autoptr(GHashTable) questions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct rivals rivals = {questions, false};
    if (!curated_each_pair(base, note_rival, &rivals, err) ||
        !curated_each_pair(base, note_rivalled, &rivals, err))
        return false;
    return !rivals.has_any ||
           (curated_begin(sink, keep_unrivalled, &rivals, err) && sink->methods->end(sink, err));
}
