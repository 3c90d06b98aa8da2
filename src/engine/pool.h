/* The threads that share out the engine's loops, and the kernel that they run. */
#pragma once

#include <glib.h>

#include "engine/kernels.h"
#include "ponder.h"

#define POOL_MAX_THREADS 1024

typedef struct pool engine_pool;

/* `thread` is below pool_threads(), and no two running tasks have the same. */
typedef void pool_task(void *data, size_t task, size_t thread);

/* `threads` counts the caller's own; 0 means as many as the process may use. The kernel is the
 * fastest one, unless the environment's PONDER_KERNEL names another. */
struct pool *pool_new(int threads, ponder_error *err);
void pool_free(struct pool *pool);

size_t pool_threads(const struct pool *pool);
const struct kernel *pool_kernel(const struct pool *pool);

/* Runs tasks 0 to n - 1 and returns when all are done. A thread takes neighbouring tasks in order.
 * Callers on several threads take turns; a task may not call this. */
void pool_run(struct pool *pool, size_t n, pool_task *task, void *data);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(engine_pool, pool_free)
