/* A base is in write-ahead mode only while it is written, so that readers never wait. At rest it
 * is one plain file, which can be copied, or read from a folder that is not writable. */
#include "knowledge/db.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/error.h"
#include "knowledge/schema.h"

#define BUSY_SECONDS 60
#define HEADER_BYTES 100
#define HEADER_APPLICATION_ID 68
#define HEADER_USER_VERSION 60

struct db {
    sqlite3 *handle;
    char *name;
    bool is_writer;
    GHashTable *statements;
    ponder_error failure;
};

static bool failed(const db *self)
{
    return self->failure.status != PONDER_OK;
}

static bool note_result(db *self, int result)
{
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE || failed(self))
        return !failed(self);
    if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB)
        return error_set(&self->failure, PONDER_ERROR_STORE,
                         "%s is damaged; add its files to a new base", self->name);
    if (result == SQLITE_BUSY)
        return error_set(&self->failure, PONDER_ERROR_STORE,
                         "another process is still using %s; try again when it ends", self->name);
    int reason = sqlite3_system_errno(self->handle);
    bool has_reason = reason && (result == SQLITE_IOERR || result == SQLITE_CANTOPEN);
    return error_set(&self->failure, PONDER_ERROR_STORE, "cannot %s %s: %s",
                     self->is_writer ? "write" : "read", self->name,
                     has_reason ? g_strerror(reason) : sqlite3_errmsg(self->handle));
}

static bool execute(db *self, const char *sql)
{
    return !failed(self) && note_result(self, sqlite3_exec(self->handle, sql, NULL, NULL, NULL));
}

/* ---- Opening ---- */

static bool check_identity(const db *self, int64_t application, int64_t version, ponder_error *err)
{
    if (application != SCHEMA_APPLICATION_ID || version < 1)
        return error_set(err, PONDER_ERROR_INPUT,
                         "%s is not a ponder knowledge base; make one with `ponder kb add "
                         "BASE FILE...`",
                         self->name);
    if (version > SCHEMA_VERSION)
        return error_set(err, PONDER_ERROR_STORE,
                         "%s is from a newer ponder (format %" G_GINT64_FORMAT
                         ", this one reads %d); upgrade ponder",
                         self->name, version, SCHEMA_VERSION);
    return true;
}

static int64_t header_field(const unsigned char *header, size_t offset)
{
    uint32_t value = 0;
    memcpy(&value, header + offset, sizeof value);
    return GUINT32_FROM_BE(value);
}

/* Any statement could roll back or checkpoint someone else's database, so the header is read as
 * bytes. It goes through SQLite's descriptor: closing another would drop this process's locks. */
static bool check_header(db *self, enum db_mode mode, ponder_error *err)
{
    sqlite3_file *file = NULL;
    sqlite3_int64 size = 0;
    unsigned char header[HEADER_BYTES] = {0};
    sqlite3_file_control(self->handle, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    if (file->pMethods->xFileSize(file, &size) == SQLITE_OK && size == 0 && mode == DB_CREATE)
        return true;
    file->pMethods->xRead(file, header, sizeof header, 0);
    bool is_sqlite = memcmp(header, "SQLite format 3", 16) == 0;
    return check_identity(self, is_sqlite ? header_field(header, HEADER_APPLICATION_ID) : 0,
                          header_field(header, HEADER_USER_VERSION), err);
}

static bool check_version(db *self, ponder_error *err)
{
    int64_t application = db_run(self, "PRAGMA application_id", "");
    int64_t version = db_run(self, "PRAGMA user_version", "");
    return db_check(self, err) && check_identity(self, application, version, err);
}

/* Waits for a lock in steps, because SQLite's own wait cannot be cancelled. */
static bool execute_patiently(db *self, const char *sql, const ponder_cancel *cancel)
{
    double deadline = clock_seconds() + BUSY_SECONDS;
    int result = SQLITE_OK;
    sqlite3_busy_timeout(self->handle, CANCEL_POLL_MS);
    while (!failed(self) &&
           (result = sqlite3_exec(self->handle, sql, NULL, NULL, NULL)) == SQLITE_BUSY &&
           clock_seconds() < deadline)
        cancel_sleep(cancel, 0.01, &self->failure);
    sqlite3_busy_timeout(self->handle, BUSY_SECONDS * 1000);
    return note_result(self, result);
}

static void create_schema(db *self, const ponder_cancel *cancel)
{
    execute(self, "PRAGMA page_size = 16384");
    execute_patiently(self, "BEGIN IMMEDIATE", cancel);
    if (db_run(self, "SELECT count(*) FROM sqlite_schema", "") == 0) {
        g_autofree char *identity =
            g_strdup_printf("PRAGMA application_id = %d; PRAGMA user_version = %d",
                            SCHEMA_APPLICATION_ID, SCHEMA_VERSION);
        execute(self, identity);
        execute(self, SCHEMA_SQL);
    }
    execute(self, "COMMIT");
}

static bool check_path(const char *path, enum db_mode mode, ponder_error *err)
{
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISREG(status.st_mode) ||
               error_set(err, PONDER_ERROR_INPUT, "%s is not a file, so it cannot be a base", path);
    if (errno != ENOENT)
        return error_set(err, PONDER_ERROR_STORE, "cannot open %s: %s", path, g_strerror(errno));
    g_autofree char *folder = g_path_get_dirname(path);
    if (mode == DB_CREATE && access(folder, W_OK) != 0)
        return error_set(err, PONDER_ERROR_STORE, "cannot make %s: %s", path, g_strerror(errno));
    return (mode == DB_CREATE && *path) ||
           error_set(err, PONDER_ERROR_INPUT,
                     "there is no base at \"%s\"; make one with `ponder kb add BASE FILE...`",
                     path);
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

db *db_open(const char *path, enum db_mode mode, const ponder_cancel *cancel, ponder_error *err)
{
    if (!check_path(path, mode, err))
        return NULL;
    g_autoptr(db) self = g_new0(db, 1);
    self->name = g_strdup(path);
    self->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);

    /* With "./" in front, ":memory:" and "file:x" are plain names. A reader too opens the file for
     * writing where it may, to recover it after a writer was killed. */
    g_autofree char *plain = g_strconcat(g_path_is_absolute(path) ? "" : "./", path, NULL);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    int result = sqlite3_open_v2(plain, &self->handle,
                                 flags | (mode == DB_CREATE ? SQLITE_OPEN_CREATE : 0), NULL);
    if (result != SQLITE_OK) {
        error_set(err, PONDER_ERROR_STORE, "cannot open %s: %s", path,
                  g_strerror(sqlite3_system_errno(self->handle)));
        return NULL;
    }
    if (!check_header(self, mode, err))
        return NULL;
    sqlite3_db_config(self->handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(self->handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(self->handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_busy_timeout(self->handle, BUSY_SECONDS * 1000);

    self->is_writer = mode != DB_READ;
    if (mode == DB_CREATE && db_run(self, "PRAGMA page_count", "") == 0)
        create_schema(self, cancel);
    if (!check_version(self, err)) {
        self->is_writer = false;
        return NULL;
    }
    if (mode == DB_READ) {
        execute(self, "PRAGMA query_only = 1; PRAGMA mmap_size = 2147418112");
    } else {
        execute(self, "PRAGMA cache_size = -65536; PRAGMA synchronous = FULL");
        execute_patiently(self, "PRAGMA journal_mode = WAL; BEGIN IMMEDIATE", cancel);
    }
    return db_check(self, err) ? g_steal_pointer(&self) : NULL;
}

static void reset_statements(db *self)
{
    GHashTableIter at;
    void *statement = NULL;
    for (g_hash_table_iter_init(&at, self->statements);
         g_hash_table_iter_next(&at, NULL, &statement);)
        sqlite3_reset(statement);
}

bool db_commit(db *self, ponder_error *err)
{
    reset_statements(self);
    execute(self, "COMMIT");
    return db_check(self, err);
}

void db_close(db *self)
{
    if (!self)
        return;
    g_hash_table_unref(self->statements);
    if (self->is_writer) {
        /* If readers hold the log, these fail harmlessly and the last one to close folds it in. */
        sqlite3_busy_timeout(self->handle, 200);
        sqlite3_exec(self->handle, "ROLLBACK", NULL, NULL, NULL);
        sqlite3_exec(self->handle, "PRAGMA wal_checkpoint(TRUNCATE)", NULL, NULL, NULL);
        sqlite3_exec(self->handle, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL);
    }
    sqlite3_close(self->handle);
    g_free(self->name);
    g_free(self);
}

/* ---- Statements ---- */

void db_begin_read(db *self)
{
    db_run(self, "BEGIN", "");
}

bool db_end_read(db *self, ponder_error *err)
{
    bool ok = db_check(self, err);
    reset_statements(self);
    self->failure.status = PONDER_OK;
    if (!sqlite3_get_autocommit(self->handle))
        db_run(self, "ROLLBACK", "");
    return ok;
}

static sqlite3_stmt *prepare(db *self, const char *sql, const char *types, va_list args)
{
    if (failed(self))
        return NULL;
    sqlite3_stmt *query = g_hash_table_lookup(self->statements, sql);
    if (!query) {
        if (!note_result(self, sqlite3_prepare_v3(self->handle, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                                  &query, NULL)))
            return NULL;
        g_hash_table_insert(self->statements, (char *)sql, query);
    }
    sqlite3_reset(query);
    for (int i = 0; types[i]; i++) {
        int result = SQLITE_OK;
        if (types[i] == 'i') {
            result = sqlite3_bind_int64(query, i + 1, va_arg(args, int64_t));
        } else if (types[i] == 's') {
            result = sqlite3_bind_text(query, i + 1, va_arg(args, const char *), -1, SQLITE_STATIC);
        } else {
            const void *bytes = va_arg(args, const void *);
            result = sqlite3_bind_blob64(query, i + 1, bytes, va_arg(args, size_t), SQLITE_STATIC);
        }
        note_result(self, result);
    }
    return query;
}

sqlite3_stmt *db_query(db *self, const char *sql, const char *types, ...)
{
    va_list args;
    va_start(args, types);
    sqlite3_stmt *query = prepare(self, sql, types, args);
    va_end(args);
    return query;
}

bool db_row(db *self, sqlite3_stmt *query)
{
    if (failed(self))
        return false;
    int result = sqlite3_step(query);
    if (result == SQLITE_ROW)
        return true;
    note_result(self, result);
    sqlite3_reset(query);
    return false;
}

int64_t db_run(db *self, const char *sql, const char *types, ...)
{
    va_list args;
    va_start(args, types);
    sqlite3_stmt *query = prepare(self, sql, types, args);
    va_end(args);
    int64_t value = 0;
    while (db_row(self, query))
        value = sqlite3_column_int64(query, 0);
    return value;
}

int64_t db_last_row_id(db *self)
{
    return sqlite3_last_insert_rowid(self->handle);
}

const char *db_text(sqlite3_stmt *query, int column)
{
    const unsigned char *text = sqlite3_column_text(query, column);
    return text ? (const char *)text : "";
}

char *db_setting(db *self, const char *name)
{
    sqlite3_stmt *query = db_query(self, "SELECT value FROM settings WHERE name = ?", "s", name);
    char *value = db_row(self, query) ? g_strdup(db_text(query, 0)) : NULL;
    sqlite3_reset(query);
    return value;
}

void db_set_setting(db *self, const char *name, const char *value)
{
    db_run(self,
           "INSERT INTO settings VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2 "
           "WHERE value != ?2",
           "ss", name, value);
}

void db_damaged(db *self)
{
    note_result(self, SQLITE_CORRUPT);
}

bool db_check(const db *self, ponder_error *err)
{
    return !failed(self) || error_copy(err, &self->failure);
}

const char *db_name(const db *self)
{
    return self->name;
}
