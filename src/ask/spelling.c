#include "ask/spelling.h"

#include <glib.h>
#include <stdbool.h>

#define SHORTEST_WORD_LETTERS 6

static long letters_before(const gunichar *text, long end)
{
    long n = 0;
    while (n < end && g_unichar_isalpha(text[end - n - 1]))
        n++;
    return n;
}

static long letters_from(const gunichar *text)
{
    long n = 0;
    while (g_unichar_isalpha(text[n]))
        n++;
    return n;
}

static bool is_slip(const gunichar *a, long a_length, const gunichar *b, long b_length)
{
    long head = 0, tail = 0;
    while (head < MIN(a_length, b_length) && a[head] == b[head])
        head++;
    while (head + tail < MIN(a_length, b_length) &&
           a[a_length - tail - 1] == b[b_length - tail - 1])
        tail++;
    long a_differs = a_length - head - tail, b_differs = b_length - head - tail;
    bool exchanged =
        a_differs == 2 && b_differs == 2 && a[head] == b[head + 1] && a[head + 1] == b[head];
    long before = letters_before(b, head);
    return (MAX(a_differs, b_differs) == 1 || exchanged) && before > 0 &&
           letters_from(a + head) > a_differs && letters_from(b + head) > b_differs &&
           before + letters_from(b + head) >= SHORTEST_WORD_LETTERS;
}

char *spelling_near(const char *name, const char *text)
{
    long wanted = 0, length = 0;
    g_autofree gunichar *typed = g_utf8_to_ucs4_fast(name, -1, &wanted);
    g_autofree gunichar *all = g_utf8_to_ucs4_fast(text, -1, &length);
    for (long start = 0; start < length; start++) {
        if (all[start] != typed[0] || (start > 0 && g_unichar_isalnum(all[start - 1])))
            continue;
        for (long n = wanted - 1; n <= MIN(wanted + 1, length - start); n++)
            if (!g_unichar_isalnum(all[start + n]) && is_slip(typed, wanted, all + start, n))
                return g_ucs4_to_utf8(all + start, n, NULL, NULL, NULL);
    }
    return NULL;
}
