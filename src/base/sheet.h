/* Writing a CSV file for a spreadsheet, in which text stays text. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Without this mark, Excel reads the file in the system's code page. */
#define SHEET_START "\xEF\xBB\xBF"
#define SHEET_ROW_END "\r\n"

/* A text that a spreadsheet would take for a formula, a number or a date gets an apostrophe in
 * front. The sheet must be empty or end with a cell or a row. */
void sheet_add_text(GString *sheet, const char *text);
void sheet_add_number(GString *sheet, uint64_t number);
void sheet_end_row(GString *sheet);

/* The text of a cell of such a file, without that apostrophe. It points into `cell`. */
const char *sheet_text_of(const char *cell);

/* Whether a cell is what a spreadsheet makes of text that it misreads: #NAME?, 4-Mar or Mar-04. */
bool sheet_has_changed(const char *cell);
