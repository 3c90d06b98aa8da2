/* Reading the questions and answers out of a log, in any of its layouts. */
#pragma once

#include "ponder.h"

/* One question as it was asked. Neither text has white space at its ends. */
struct turn {
    const char *question; /* not empty */
    const char *answer;   /* "" if it got none */
    uint32_t count;       /* how many times: more than 1 only in a table that has counted them */
};

typedef bool turn_visitor(void *data, const struct turn *turn, ponder_error *err);

/* Fails if the file holds no question at all. */
bool turns_read(const char *path, const ponder_log_options *options, turn_visitor *visit,
                void *data, ponder_error *err);
