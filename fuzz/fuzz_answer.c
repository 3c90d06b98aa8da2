/* The input is a gold answer, a tab, and a text. */
#include "fuzz.h"

static void check_steps(const char *text)
{
    ponder_false_steps *steps = ponder_false_steps_find(text, NULL);
    for (size_t i = 0; steps && i < steps->count; i++) {
        const ponder_false_step *step = &steps->items[i];
        g_assert_true(step->start <= step->result_start && step->result_start <= step->end);
        g_assert_true(step->end <= strlen(text) && *step->value);
    }
    ponder_false_steps_free(steps);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *gold = g_strndup(size ? (const char *)data : "", size);
    char *tab = strchr(gold, '\t');
    const char *text = tab ? tab + 1 : gold;
    if (tab)
        *tab = '\0';

    ponder_check(gold, text, NULL);
    g_assert_true(ponder_answer_same(gold, text) == ponder_answer_same(text, gold));
    g_autofree char *answer = ponder_answer_find(text);
    g_assert_true(!answer || !g_utf8_validate(text, -1, NULL) || g_utf8_validate(answer, -1, NULL));
    check_steps(text);
    return 0;
}
