/* Counters for Prometheus. Any number of threads may use them. */
#pragma once

#include "server/gate.h"

struct metrics;

struct metrics *metrics_new(void);
void metrics_free(struct metrics *metrics);

/* `route` must be one of a few fixed strings, never a client's text. `usage` is NULL unless the
 * request was given to the model. */
void metrics_count(struct metrics *metrics, const char *route, unsigned status, double seconds,
                   const ponder_usage *usage);

char *metrics_text(struct metrics *metrics, struct gate *gate);
