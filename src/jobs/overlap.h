/* Scoring a short answer by the words that it shares with the gold one. */
#pragma once

#include <stdbool.h>

struct overlap {
    bool exact;
    double f1;
};

/* EM and F1 as HotpotQA's official script computes them. If the gold answer has Chinese in it,
 * each Chinese character counts as a word and punctuation of every script is dropped. */
struct overlap overlap_score(const char *gold, const char *prediction);

/* Whether the words of `answer` stand in `text`, in a row. */
bool overlap_contains(const char *text, const char *answer);
