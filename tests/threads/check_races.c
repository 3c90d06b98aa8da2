/* check_races locked|unlocked: a pool's threads add to one number. ThreadSanitizer must report a
 * race without the lock, and none with it. */
#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>

#define N_TASKS 4

struct sum {
    bool is_locked;
    GMutex lock;
    atomic_int n_started;
    int total;
};

static void add(void *task, void *data)
{
    struct sum *sum = data;
    /* Each task is to have a thread of its own. A relaxed count orders nothing. */
    atomic_fetch_add_explicit(&sum->n_started, 1, memory_order_relaxed);
    while (atomic_load_explicit(&sum->n_started, memory_order_relaxed) < N_TASKS)
        g_usleep(1000);
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held =
        sum->is_locked ? g_mutex_locker_new(&sum->lock) : NULL;
    sum->total += *(const int *)task;
}

int main(int argc, char **argv)
{
    struct sum sum = {.is_locked = argc > 1 && g_str_equal(argv[1], "locked")};
    GThreadPool *pool = g_thread_pool_new(add, &sum, -1, FALSE, NULL);
    int terms[N_TASKS];
    for (int i = 0; i < N_TASKS; i++) {
        terms[i] = 1;
        g_thread_pool_push(pool, &terms[i], NULL);
    }
    g_thread_pool_free(pool, FALSE, TRUE);
    return sum.total != N_TASKS;
}
