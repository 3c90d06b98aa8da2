/* What the tests of the record reader and the knowledge base share. */
#pragma once

#include "base/json.h"
#include "knowledge/source.h"
#include "support/test.h"

/* The rows of tests/data/kb/expected.jsonl must all hold, with `embed` as the value of --embed. */
void assert_saved_files_are_found(void **state, const char *embed);

/* Writes an archive in the scratch folder and returns its path. `members` is names and contents in
 * turn, ending with NULL. The name's ending chooses the format: .zip, .docx, .tar or .tar.bz2; or
 * .gz, .bz2, .xz or .zst for one member that is only compressed. A content "@name" stands for that
 * scratch file. */
char *scratch_pack(void **state, const char *name, const char *const *members);

/* Makes "base" in the scratch folder a copy of one that the first release wrote. */
void base_of_format_1(void **state);

/* These work on the base "base" in the scratch folder, with no vectors, and fail the test if the
 * library fails. */

/* Adds a scratch file or folder. Its notes, one a line, go to `notes` unless that is NULL. */
ponder_kb_changes base_add(void **state, const char *name, GString *notes);

/* Writes the file first. */
ponder_kb_changes base_add_text(void **state, const char *name, const char *text);

/* The add must fail with an input error; returns its message. */
char *base_add_error(void **state, const char *name);

/* Every entry as "title = text", one after another with " | " between them. */
char *base_contents(void **state);

/* The titles of the hits, with " | " between them. */
char *base_search(void **state, const char *query, size_t limit);

/* The same for any list, which it releases. */
char *titles_of(ponder_hits *hits);

/* Compares and releases a string. */
#define assert_text(made, expected) check_text(made, expected, __FILE__, __LINE__)
void check_text(char *made, const char *expected, const char *file, int line);
