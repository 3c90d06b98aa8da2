/* Continuous batching. One thread owns the transformer and the pages; at each pass it takes rows
 * from all the replies under way, whoever asked for them. */
#pragma once

#include "engine/kv_disk.h"
#include "engine/transformer.h"
#include "model/local/writer.h"

struct scheduler;

/* All of it must outlive the scheduler. */
struct scheduler_parts {
    struct transformer *transformer;
    struct pool *pool;
    struct kv_cache *cache;
    struct kv_disk disk;
    size_t width;
    size_t vocabulary;
    size_t context;
};

struct assignment {
    struct writer *writer;
    ponder_usage *usage; /* gets the count of cached tokens */
    size_t fixed_tokens; /* the start of the prompt that may be kept on disk */
    bool may_guess;      /* whether to check drafts; the reply is the same either way */
};

struct scheduler *scheduler_new(struct scheduler_parts parts);

/* No call may be running. */
void scheduler_free(struct scheduler *scheduler);

/* Blocks until every writer is done, one fails, or the call is cancelled. For any thread. */
bool scheduler_run(struct scheduler *scheduler, const struct assignment *assignments, size_t n,
                   const ponder_cancel *cancel, ponder_error *err);
