/* A question, a line feed, and an answer: the rules of curating take any text. */
#include "fuzz.h"

#include "curate/claim.h"
#include "curate/gist.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static lexicon *known;
    known = known ? known : lexicon_new();
    g_autofree char *text = g_utf8_make_valid((const char *)data, (gssize)size);
    g_autofree char *asked = g_strndup(text, strcspn(text, "\n"));
    g_auto(words) read = {0};
    lexicon_words(known, asked, &read);
    gist_fault(known, asked, &read);
    g_autofree char *gist = gist_new(known, NULL, &read);
    g_auto(context) question = context_new(known, asked, gist);
    g_autoptr(claim) a = claim_new(&question, text + strlen(asked));
    g_autoptr(claim) b = claim_new(&question, text);
    g_assert_true(claims_compare(&question, a, b) == claims_compare(&question, b, a));
    return 0;
}
