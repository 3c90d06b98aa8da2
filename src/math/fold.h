/* Respelling Unicode's variant forms, so that the lexer meets each thing in one spelling. */
#pragma once

#include <glib.h>

struct folded {
    GString *text;   /* valid UTF-8 */
    GArray *origins; /* for each byte and for the end, its offset in the source; NULL if the same */
};

/* Full-width forms, odd spaces and dashes become ASCII, and "x²" and "½" become LaTeX. */
struct folded fold(const char *source, size_t length);

/* The offset in the source of an offset in the folded text. */
int fold_origin(const struct folded *folded, size_t offset);

void fold_clear(struct folded *folded);
