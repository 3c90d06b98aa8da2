/* What a base holds: every entry, or their counts. */
#include "base/cancel.h"
#include "base/error.h"
#include "base/json.h"
#include "knowledge/vectors.h"

static json_t *export_entry(sqlite3_stmt *row)
{
    bool is_pair = sqlite3_column_int(row, 0) == PONDER_PAIRS;
    json_t *entry =
        json_pack("{ss ss ss ss* so* ss}", "id", db_text(row, 1), is_pair ? "question" : "title",
                  db_text(row, 2), is_pair ? "answer" : "text", db_text(row, 3), "url",
                  sqlite3_column_text(row, 4), "details", json_loads(db_text(row, 5), 0, NULL),
                  "added_from", db_text(row, 6));
    if (sqlite3_column_int64(row, 7) > 0)
        json_object_set_new(entry, "part", json_integer(sqlite3_column_int64(row, 7)));
    return entry;
}

bool ponder_kb_export(const char *path, bool (*line)(void *data, const char *json), void *data,
                      const ponder_cancel *cancel, ponder_error *err)
{
    g_autoptr(db) base = db_open(path, DB_READ, cancel, err);
    if (!base)
        return false;
    sqlite3_stmt *row = db_query(base,
                                 "SELECT kind, id, title, text, url, details, path, part "
                                 "FROM entries CROSS JOIN origins USING (origin) ORDER BY entry",
                                 "");
    while (db_row(base, row)) {
        g_autoptr(json_t) entry = export_entry(row);
        g_autofree char *text = json_dumps(entry, 0);
        if (!text)
            db_damaged(base);
        else if (!cancel_check(cancel, err))
            return false;
        else if (!line(data, text))
            return error_set(err, PONDER_ERROR_STORE, "the export of %s could not be written",
                             path);
    }
    return db_check(base, err);
}

bool ponder_kb_read_stats(const char *path, ponder_kb_stats *stats,
                          void (*source)(void *data, const char *name, uint64_t entries),
                          void *data, ponder_error *err)
{
    g_autoptr(db) base = db_open(path, DB_READ, NULL, err);
    if (!base)
        return false;
    db_begin_read(base);
    *stats = (ponder_kb_stats){
        .documents = db_run(base, "SELECT documents FROM totals WHERE kind = 1", ""),
        .passages = db_run(base, "SELECT entries FROM totals WHERE kind = 1", ""),
        .pairs = db_run(base, "SELECT entries FROM totals WHERE kind = 2", ""),
        .vectors = db_run(base, "SELECT sum(length(entries)) / 8 FROM vectors", ""),
        .bytes = db_run(base, "PRAGMA page_count", "") * db_run(base, "PRAGMA page_size", ""),
    };
    g_autofree char *name = stats->vectors ? db_setting(base, "encoder") : NULL;
    g_strlcpy(stats->encoder, name ? name : "", sizeof stats->encoder);

    sqlite3_stmt *row = db_query(base,
                                 "SELECT path, count(*) FROM origins JOIN entries USING (origin) "
                                 "GROUP BY path ORDER BY path",
                                 "");
    for (; db_row(base, row); stats->sources++)
        if (source)
            source(data, db_text(row, 0), sqlite3_column_int64(row, 1));
    return db_end_read(base, err);
}
