#include "base/sentences.h"

#include <stdbool.h>
#include <unicode/ubrk.h>
#include <unicode/utext.h>

/* ICU knows "Mr." but takes the initial in "John F. Kennedy" for the end of a sentence. */
static bool ends_with_initial(const char *text, size_t end)
{
    return end >= 3 && text[end - 1] == ' ' && text[end - 2] == '.' &&
           g_ascii_isupper(text[end - 3]) &&
           (end == 3 || text[end - 4] == ' ' || text[end - 4] == '.');
}

GArray *sentence_ends(const char *text, size_t length)
{
    g_autofree char *line = g_strdelimit(g_strndup(text, length), "\n", ' ');
    UErrorCode status = U_ZERO_ERROR;
    UBreakIterator *breaker = ubrk_open(UBRK_SENTENCE, "en@ss=standard", NULL, 0, &status);
    UText utext = UTEXT_INITIALIZER;
    utext_openUTF8(&utext, line, -1, &status);
    ubrk_setUText(breaker, &utext, &status);
    g_assert(U_SUCCESS(status));

    GArray *ends = g_array_new(FALSE, FALSE, sizeof(size_t));
    for (int32_t at; (at = ubrk_next(breaker)) != UBRK_DONE;) {
        size_t end = at;
        if (!line[end] || !ends_with_initial(line, end))
            g_array_append_val(ends, end);
    }
    ubrk_close(breaker);
    utext_close(&utext);
    return ends;
}
