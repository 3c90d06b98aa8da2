/* Tells ThreadSanitizer what GLib's synchronising calls put in order. On Linux they rest on futexes
 * in a library that it has not instrumented, so all that they guard would look like a race.
 *
 * The build reads the WRAP lines, and has the linker send those calls here. Threads need nothing:
 * GLib starts and joins them through pthreads. */
#include <glib.h>

#define WRAP(name) __typeof__(name) __real_##name, __wrap_##name

/* The sanitizer's own interface. What came before a release of an address comes before what
 * follows a later acquire of it. */
void __tsan_acquire(void *address);
void __tsan_release(void *address);
void AnnotateIgnoreWritesBegin(const char *file, int line);
void AnnotateIgnoreWritesEnd(const char *file, int line);

/* It does see the allocations of GLib's own lists and caches, though not the locks around them. */
#define UNSEEN(statement)                                                                          \
    do {                                                                                           \
        AnnotateIgnoreWritesBegin(__FILE__, __LINE__);                                             \
        statement;                                                                                 \
        AnnotateIgnoreWritesEnd(__FILE__, __LINE__);                                               \
    } while (0)

/* ---- Locks ---- */

WRAP(g_mutex_lock);
void __wrap_g_mutex_lock(GMutex *mutex)
{
    __real_g_mutex_lock(mutex);
    __tsan_acquire(mutex);
}

WRAP(g_mutex_trylock);
gboolean __wrap_g_mutex_trylock(GMutex *mutex)
{
    gboolean taken = __real_g_mutex_trylock(mutex);
    if (taken)
        __tsan_acquire(mutex);
    return taken;
}

WRAP(g_mutex_unlock);
void __wrap_g_mutex_unlock(GMutex *mutex)
{
    __tsan_release(mutex);
    __real_g_mutex_unlock(mutex);
}

WRAP(g_cond_wait);
void __wrap_g_cond_wait(GCond *condition, GMutex *mutex)
{
    __tsan_release(mutex);
    __real_g_cond_wait(condition, mutex);
    __tsan_acquire(mutex);
}

WRAP(g_cond_wait_until);
gboolean __wrap_g_cond_wait_until(GCond *condition, GMutex *mutex, gint64 deadline)
{
    __tsan_release(mutex);
    gboolean in_time = __real_g_cond_wait_until(condition, mutex, deadline);
    __tsan_acquire(mutex);
    return in_time;
}

/* ---- What is made on first use ---- */

WRAP(g_once_init_enter);
gboolean __wrap_g_once_init_enter(volatile void *place)
{
    gboolean is_first;
    UNSEEN(is_first = __real_g_once_init_enter(place));
    __tsan_acquire((void *)place);
    return is_first;
}

WRAP(g_once_init_leave);
void __wrap_g_once_init_leave(volatile void *place, gsize value)
{
    __tsan_release((void *)place);
    UNSEEN(__real_g_once_init_leave(place, value));
}

WRAP(g_strerror);
const char *__wrap_g_strerror(int number)
{
    const char *text;
    UNSEEN(text = __real_g_strerror(number));
    return text;
}

/* ---- Queues. A push comes before the pop of the same item. ---- */

static void *popped(void *item)
{
    if (item)
        __tsan_acquire(item);
    return item;
}

WRAP(g_async_queue_push);
void __wrap_g_async_queue_push(GAsyncQueue *queue, void *item)
{
    __tsan_release(item);
    UNSEEN(__real_g_async_queue_push(queue, item));
}

WRAP(g_async_queue_push_front);
void __wrap_g_async_queue_push_front(GAsyncQueue *queue, void *item)
{
    __tsan_release(item);
    UNSEEN(__real_g_async_queue_push_front(queue, item));
}

WRAP(g_async_queue_pop);
void *__wrap_g_async_queue_pop(GAsyncQueue *queue)
{
    return popped(__real_g_async_queue_pop(queue));
}

WRAP(g_async_queue_try_pop);
void *__wrap_g_async_queue_try_pop(GAsyncQueue *queue)
{
    return popped(__real_g_async_queue_try_pop(queue));
}

WRAP(g_async_queue_timeout_pop);
void *__wrap_g_async_queue_timeout_pop(GAsyncQueue *queue, guint64 microseconds)
{
    return popped(__real_g_async_queue_timeout_pop(queue, microseconds));
}

/* ---- Pools of threads. A push comes before its task, and every task before the pool's end. ----
 */

struct pool_work {
    GFunc run;
    void *data;
};

static void run_task(void *task, void *data)
{
    __tsan_acquire(task);
    struct pool_work *work = data;
    work->run(task, work->data);
    __tsan_release(work);
}

WRAP(g_thread_pool_new);
GThreadPool *__wrap_g_thread_pool_new(GFunc run, void *data, int most, gboolean exclusive,
                                      GError **problem)
{
    struct pool_work *work = g_memdup2(&(struct pool_work){run, data}, sizeof *work);
    GThreadPool *pool;
    UNSEEN(pool = __real_g_thread_pool_new(run_task, work, most, exclusive, problem));
    return pool;
}

WRAP(g_thread_pool_push);
gboolean __wrap_g_thread_pool_push(GThreadPool *pool, void *task, GError **problem)
{
    __tsan_release(task);
    gboolean ok;
    UNSEEN(ok = __real_g_thread_pool_push(pool, task, problem));
    return ok;
}

WRAP(g_thread_pool_free);
void __wrap_g_thread_pool_free(GThreadPool *pool, gboolean at_once, gboolean waits)
{
    g_assert_true(waits);
    struct pool_work *work;
    UNSEEN(work = pool->user_data; __real_g_thread_pool_free(pool, at_once, waits));
    __tsan_acquire(work);
    g_free(work);
}
