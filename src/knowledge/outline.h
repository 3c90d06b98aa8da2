/* Turning a document's headings and text into titled passages.
 *
 * A reader of some format calls outline_heading() and outline_text() in reading order. Each
 * passage lies within one section, ends at a paragraph or a sentence, and is titled with the
 * headings above it: "Backup guide > Restoring". */
#pragma once

#include <glib.h>

#include "ponder.h"

#define TITLE_SEPARATOR " > "

typedef struct outline outline;

typedef bool (*passage_handler)(void *data, const char *title, const char *text, ponder_error *err);

/* `name` titles what stands under no first-level heading, unless outline_title() is called. */
outline *outline_new(const char *name, passage_handler handler, void *data);

/* The document's own title. It leads every passage's, unless the first-level heading is part of it.
 */
void outline_title(outline *self, const char *title);

/* Starts a section at `level`, from 1. */
void outline_heading(outline *self, int level, const char *heading);

/* Appends whole UTF-8 characters. An empty line separates paragraphs. */
void outline_text(outline *self, const char *text, size_t length);

/* Fails the document, for a `reason` that follows its title in the message. */
void outline_refuse(outline *self, const char *reason);

/* Whether it or the handler has failed, after which the calls above do nothing. */
bool outline_failed(const outline *self);

/* Hands over the last passage. Fails with the first error, if there was one. */
bool outline_finish(outline *self, ponder_error *err);

void outline_free(outline *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(outline, outline_free)

/* ---- Formats in memory, as valid UTF-8. Broken markup is no error. ---- */

/* Leaves out scripts, styles and navigation. */
void html_read(const char *html, size_t length, outline *out);

void markdown_read(const char *markdown, size_t length, outline *out);
