#include "model/local/draft.h"

#define MIN_MATCH 2
#define MAX_MATCH 16

/* The longest earlier match of the last tokens wins, and of equals the latest. A short match is
 * weak evidence, so a draft is no longer than its match. */
size_t draft_guess(const int32_t *tokens, size_t n, int32_t *draft, size_t limit)
{
    size_t longest = 0, source = 0;
    for (size_t end = n - 1; end > 0 && longest < MAX_MATCH; end--) {
        size_t match = 0;
        while (match < end && match < MAX_MATCH && tokens[end - 1 - match] == tokens[n - 1 - match])
            match++;
        if (match > longest) {
            longest = match;
            source = end;
        }
    }

    size_t count = 0;
    for (; longest >= MIN_MATCH && count < limit && count < longest && source + count < n; count++)
        draft[count] = tokens[source + count];
    return count;
}
