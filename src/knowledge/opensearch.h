/* An OpenSearch index as the target of `kb add`. Searching one starts at ponder_opensearch_open().
 */
#pragma once

#include "knowledge/entry.h"

/* Opens the index at `url` for writing, and creates it if there is none. `cancel` may be NULL,
 * and must outlive the sink. */
struct sink *opensearch_sink_open(const char *url, const ponder_cancel *cancel, ponder_error *err);

/* Removes what came from `origin`, or from any file under it, and counts those files. */
bool opensearch_remove(const char *url, const char *origin, uint64_t *removed,
                       const ponder_cancel *cancel, ponder_error *err);
