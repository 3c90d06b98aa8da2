/* OpenMP and pthreadpool end each loop at a barrier that every thread must reach, so one thread
 * that has lost its processor to another program stalls the rest hundreds of times a token. Here
 * a loop ends when its tasks are done, whoever did them, and nobody spins for long. */
#include "engine/pool.h"

#include <stdatomic.h>
#include <string.h>

#include "base/error.h"
#include "engine/cpus.h"

#define SPIN_MICROSECONDS 100

struct worker {
    /* This thread's tasks: the end in the high half, the next in the low one. One addition claims
     * a task, and the loop cannot end before that task does, so a latecomer is never misled. */
    _Alignas(128) atomic_uint_least64_t range;
    struct pool *pool;
    GThread *thread;
};

/* A number to wait for, first spinning and then asleep. */
struct beacon {
    _Alignas(128) atomic_size_t value;
    atomic_int sleepers;
    GMutex mutex;
    GCond changed;
};

struct pool {
    struct beacon started;  /* loops begun */
    struct beacon finished; /* tasks done, over all loops */
    const struct kernel *kernel;
    struct worker *workers;
    size_t n_threads;
    GMutex turn;
    pool_task *task;
    void *data;
    atomic_bool closing;
};

static void beacon_add(struct beacon *beacon, size_t amount)
{
    atomic_fetch_add(&beacon->value, amount);
    if (atomic_load(&beacon->sleepers) > 0) {
        g_mutex_lock(&beacon->mutex);
        g_cond_broadcast(&beacon->changed);
        g_mutex_unlock(&beacon->mutex);
    }
}

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

static void beacon_wait(struct beacon *beacon, size_t wanted)
{
    gint64 give_up = 0;
    for (unsigned spins = 1; atomic_load(&beacon->value) < wanted; spins++) {
        relax();
        if (spins % 64 != 0)
            continue;
        if (!give_up)
            give_up = g_get_monotonic_time() + SPIN_MICROSECONDS;
        if (g_get_monotonic_time() < give_up)
            continue;

        g_mutex_lock(&beacon->mutex);
        atomic_fetch_add(&beacon->sleepers, 1);
        while (atomic_load(&beacon->value) < wanted)
            g_cond_wait(&beacon->changed, &beacon->mutex);
        atomic_fetch_sub(&beacon->sleepers, 1);
        g_mutex_unlock(&beacon->mutex);
    }
}

/* Does the thread's own tasks, and then whatever the others have left. */
static void work(struct pool *pool, size_t thread)
{
    size_t done = 0;
    for (size_t i = 0; i < pool->n_threads; i++) {
        atomic_uint_least64_t *range = &pool->workers[(thread + i) % pool->n_threads].range;
        for (uint64_t seen = atomic_load(range); (uint32_t)seen < seen >> 32; seen++) {
            seen = atomic_fetch_add(range, 1);
            if ((uint32_t)seen >= seen >> 32)
                break;
            pool->task(pool->data, (uint32_t)seen, thread);
            done++;
        }
    }
    if (done > 0)
        beacon_add(&pool->finished, done);
}

static void *worker_main(void *data)
{
    struct worker *worker = data;
    struct pool *pool = worker->pool;
    for (size_t seen = 0;;) {
        beacon_wait(&pool->started, seen + 1);
        seen = atomic_load(&pool->started.value);
        if (atomic_load(&pool->closing))
            return NULL;
        work(pool, worker - pool->workers);
    }
}

void pool_run(struct pool *pool, size_t n, pool_task *task, void *data)
{
    g_mutex_lock(&pool->turn);
    if (n == 1) {
        task(data, 0, 0);
    } else {
        size_t goal = atomic_load(&pool->finished.value) + n;
        pool->task = task;
        pool->data = data;
        for (size_t i = 0; i < pool->n_threads; i++) {
            uint64_t first = n * i / pool->n_threads, end = n * (i + 1) / pool->n_threads;
            atomic_store(&pool->workers[i].range, end << 32 | first);
        }
        beacon_add(&pool->started, 1);
        work(pool, 0);
        beacon_wait(&pool->finished, goal);
    }
    g_mutex_unlock(&pool->turn);
}

static const struct kernel *choose_kernel(ponder_error *err)
{
    const char *wanted = g_getenv("PONDER_KERNEL");
    g_autoptr(GString) names = g_string_new(NULL);
    const struct kernel *kernel;
    for (size_t i = 0; (kernel = kernel_supported(i)); i++) {
        if (!wanted || !*wanted || strcmp(wanted, kernel->name) == 0)
            return kernel;
        g_string_append_printf(names, " %s", kernel->name);
    }
    error_set(err, PONDER_ERROR_INPUT, "PONDER_KERNEL is \"%s\", but this processor runs only:%s",
              wanted, names->str);
    return NULL;
}

struct pool *pool_new(int threads, ponder_error *err)
{
    if (threads < 0 || threads > POOL_MAX_THREADS) {
        error_set(err, PONDER_ERROR_INPUT, "the number of threads must be from 1 to %d, not %d",
                  POOL_MAX_THREADS, threads);
        return NULL;
    }
    const struct kernel *kernel = choose_kernel(err);
    if (!kernel)
        return NULL;

    g_autoptr(engine_pool) pool = g_aligned_alloc0(1, sizeof *pool, _Alignof(struct pool));
    pool->kernel = kernel;
    pool->n_threads = threads ? (size_t)threads : MIN(cpus_allowed(), POOL_MAX_THREADS);
    pool->workers = g_aligned_alloc0(pool->n_threads, sizeof(struct worker), 128);
    for (size_t i = 1; i < pool->n_threads; i++) {
        g_autoptr(GError) problem = NULL;
        pool->workers[i].pool = pool;
        pool->workers[i].thread =
            g_thread_try_new("ponder-pool", worker_main, &pool->workers[i], &problem);
        if (problem) {
            error_set(err, PONDER_ERROR_MODEL, "%s; ask for fewer threads", problem->message);
            return NULL;
        }
    }
    return g_steal_pointer(&pool);
}

static void beacon_clear(struct beacon *beacon)
{
    g_mutex_clear(&beacon->mutex);
    g_cond_clear(&beacon->changed);
}

void pool_free(struct pool *pool)
{
    if (!pool)
        return;
    atomic_store(&pool->closing, true);
    beacon_add(&pool->started, 1);
    for (size_t i = 1; i < pool->n_threads && pool->workers[i].thread; i++)
        g_thread_join(pool->workers[i].thread);
    beacon_clear(&pool->started);
    beacon_clear(&pool->finished);
    g_mutex_clear(&pool->turn);
    g_aligned_free(pool->workers);
    g_aligned_free(pool);
}

size_t pool_threads(const struct pool *pool)
{
    return pool->n_threads;
}

const struct kernel *pool_kernel(const struct pool *pool)
{
    return pool->kernel;
}
