#include "server/gate.h"

#include "base/cancel.h"
#include "base/error.h"

void gate_init(struct gate *gate, const struct limits *limits)
{
    *gate = (struct gate){.parallel = (guint)limits->parallel, .queue = (guint)limits->queue};
    g_mutex_init(&gate->lock);
}

void gate_clear(struct gate *gate)
{
    g_mutex_clear(&gate->lock);
}

bool gate_enter(struct gate *gate, struct ticket *ticket, ponder_error *err)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gate->lock);
    bool is_free = gate->running < gate->parallel;
    if (!is_free && gate->waiting.length >= gate->queue)
        return error_set(err, PONDER_ERROR_MODEL,
                         "the queue is full, with %u running and %u waiting; try again later",
                         gate->running, gate->waiting.length);

    *ticket = (struct ticket){.gate = gate, .link.data = ticket, .running = is_free};
    g_cond_init(&ticket->called);
    if (is_free)
        gate->running++;
    else
        g_queue_push_tail_link(&gate->waiting, &ticket->link);
    return true;
}

bool gate_wait(struct ticket *ticket, const ponder_cancel *cancel, ponder_error *err)
{
    if (!ticket->gate)
        return true;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ticket->gate->lock);
    while (cancel_check(cancel, err)) {
        if (ticket->running)
            return true;
        g_cond_wait_until(&ticket->called, &ticket->gate->lock,
                          g_get_monotonic_time() + CANCEL_POLL_MS * G_TIME_SPAN_MILLISECOND);
    }
    return false;
}

void gate_leave(struct ticket *ticket)
{
    struct gate *gate = g_steal_pointer(&ticket->gate);
    if (!gate)
        return;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gate->lock);
    if (!ticket->running) {
        g_queue_unlink(&gate->waiting, &ticket->link);
    } else if (gate->waiting.length == 0) {
        gate->running--;
    } else {
        struct ticket *next = g_queue_pop_head_link(&gate->waiting)->data;
        next->running = true;
        g_cond_signal(&next->called);
    }
    g_cond_clear(&ticket->called);
}

void gate_count(struct gate *gate, guint *running, guint *waiting)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&gate->lock);
    *running = gate->running;
    *waiting = gate->waiting.length;
}
