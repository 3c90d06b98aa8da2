/* The file format of a base. docs/kb.md explains it. */
#pragma once

#define SCHEMA_APPLICATION_ID 0x706F6E64 /* "pond" */
#define SCHEMA_VERSION 1

#define SCHEMA_SQL                                                                                 \
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;"            \
    "CREATE TABLE origins (origin INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, digest TEXT,"    \
    "    via TEXT);"                                                                               \
    "CREATE INDEX origins_by_via ON origins (via);"                                                \
    "CREATE TABLE entries (entry INTEGER PRIMARY KEY AUTOINCREMENT, origin INTEGER NOT NULL,"      \
    "    kind INTEGER NOT NULL, part INTEGER NOT NULL, usual_words INTEGER NOT NULL,"              \
    "    id TEXT NOT NULL, url TEXT, details TEXT, title TEXT NOT NULL, text TEXT NOT NULL);"      \
    "CREATE INDEX entries_by_origin ON entries (origin, kind);"                                    \
    "CREATE TABLE totals (kind INTEGER PRIMARY KEY, entries INTEGER NOT NULL,"                     \
    "    documents INTEGER NOT NULL, words INTEGER NOT NULL);"                                     \
    "INSERT INTO totals VALUES (1, 0, 0, 0), (2, 0, 0, 0);"                                        \
    "CREATE TABLE names (name TEXT NOT NULL, entry INTEGER NOT NULL, PRIMARY KEY (name, entry))"   \
    "    WITHOUT ROWID;"                                                                           \
    "CREATE TABLE terms (term TEXT NOT NULL, kind INTEGER NOT NULL, n0 INTEGER NOT NULL,"          \
    "    n1 INTEGER NOT NULL, n2 INTEGER NOT NULL, n3 INTEGER NOT NULL, PRIMARY KEY (term, kind))" \
    "    WITHOUT ROWID;"                                                                           \
    "CREATE VIRTUAL TABLE postings USING fts5 (tokens, content = '', detail = none,"               \
    "    columnsize = 0, tokenize = \"ascii tokenchars '+#.'\");"                                  \
    "INSERT INTO postings (postings, rank) VALUES ('hashsize', 8000000), ('automerge', 16),"       \
    "    ('crisismerge', 64);"                                                                     \
    "CREATE TABLE vectors (block INTEGER PRIMARY KEY, origin INTEGER NOT NULL,"                    \
    "    kind INTEGER NOT NULL, last_entry INTEGER NOT NULL, entries BLOB NOT NULL,"               \
    "    data BLOB NOT NULL);"                                                                     \
    "CREATE INDEX vectors_by_origin ON vectors (origin, kind, last_entry);"
