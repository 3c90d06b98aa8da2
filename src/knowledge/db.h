/* One connection to a base, for one thread at a time.
 *
 * The first failure sticks: every later call does nothing, and db_check() reports it. So a row of
 * statements needs one check, and none can run after SQLite has rolled back on a full disk. */
#pragma once

#include <glib.h>
#include <sqlite3.h>

#include "ponder.h"

typedef struct db db;

enum db_mode { DB_READ, DB_WRITE, DB_CREATE };

/* Refuses a foreign or newer file without touching it. Unless `mode` is DB_READ, it waits for any
 * other writer and begins a transaction, which db_close() rolls back unless db_commit() ended it.
 */
db *db_open(const char *path, enum db_mode mode, const ponder_cancel *cancel, ponder_error *err);

bool db_commit(db *self, ponder_error *err);

void db_close(db *self);

/* Between these two, a reader sees one state of the base. The second also clears its failure. */
void db_begin_read(db *self);
bool db_end_read(db *self, ponder_error *err);

/* `sql` must be a literal: its statement is kept, under its address. `types` has a letter for each
 * parameter: i for int64_t, s for a string or NULL, b for a pointer and a size_t. None is copied.
 */
sqlite3_stmt *db_query(db *self, const char *sql, const char *types, ...);

/* Steps to the next row, or returns false at the end or on a failure. */
bool db_row(db *self, sqlite3_stmt *query);

/* Runs a statement to its end, and returns the first column of its last row, or 0. */
int64_t db_run(db *self, const char *sql, const char *types, ...);

int64_t db_last_row_id(db *self);

/* A column's text, or "" for NULL. */
const char *db_text(sqlite3_stmt *query, int column);

/* A value of the `settings` table, or NULL. */
char *db_setting(db *self, const char *name);
void db_set_setting(db *self, const char *name, const char *value);

/* Records that what was read cannot be right. */
void db_damaged(db *self);

bool db_check(const db *self, ponder_error *err);

/* As db_open() was given it. */
const char *db_name(const db *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(db, db_close)
