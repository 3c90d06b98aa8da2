/* The dates and quantities that stand in a page. */
#pragma once

#include "ask/evidence.h"

struct value {
    char *text; /* as it is written, with its unit */
    const struct page *page;
    const struct sentence *sentence;
    size_t start, end; /* in the sentence */

    int year, month, day; /* of a date; 0 where it is not given */
    double amount;        /* of a quantity */
    int decimals;
    char *unit; /* the word after a quantity, or "" */
};

/* A new, empty array of struct value. */
GArray *values_new(void);

static inline const struct value *value_at(const GArray *values, size_t index)
{
    return &g_array_index(values, struct value, index);
}

/* Append those of a page in reading order. A page with a year before Christ gives no dates, and a
 * number whose separators could be read in two ways is left out. */
void values_add_dates(GArray *values, const struct page *page);
void values_add_quantities(GArray *values, const struct page *page);

bool values_is_date(const char *text);

/* Negative if `a` is earlier, and 0 if they agree as far as both are given. */
int dates_compare(const struct value *a, const struct value *b);

/* The text of a named group; "" if it took no part in the match. */
char *match_group(const GMatchInfo *match, const char *name);
