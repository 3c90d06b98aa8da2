/* What a question asks, whatever its wording. */
#pragma once

#include "curate/lexicon.h"

/* The question without its light words, and with one name for each set of synonyms. Every other
 * word stays, in its order, so equal gists agree in each name, number, date and negation, and in
 * who does what to whom. `synonyms`, which may be NULL, maps more words to the one that stands for
 * them. */
char *gist_new(const lexicon *known, GHashTable *synonyms, const words *question);

/* Whether a gist has this kind of question or topic, such as "who" or "whether". */
bool gist_asks(const char *gist, const char *name);

/* Why the question cannot have a reliable answer as it is written, or NULL. */
const char *gist_fault(const lexicon *known, const char *text, const words *question);

/* A longer text is a task of someone's own, such as a page to correct, and is never asked twice. */
#define QUESTION_MAX_BYTES 1000

/* Follows the start of such a text, which is all that is kept of it. */
#define TOO_LONG_MARK " [and much more]"

/* Stands in a logged message for a picture or a file. */
#define ATTACHMENT_MARK "[attachment]"
