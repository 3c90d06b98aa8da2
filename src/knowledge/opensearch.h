/* An OpenSearch index as the target of `kb add`. Searching one starts at ponder_opensearch_open(). */
#pragma once

#include "knowledge/entry.h"

/* Opens the index at `url` for writing, and creates it if there is none. `cancel` may be NULL,
 * and must outlive the sink. */
struct sink *opensearch_sink_open(const char *url, const ponder_cancel *cancel, ponder_error *err);
