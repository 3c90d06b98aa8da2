#include "base/cancel.h"

#include <math.h>
#include <stdatomic.h>

#include "base/error.h"

struct ponder_cancel {
    atomic_bool requested;
    double deadline;
    const ponder_cancel *parent;
};

double clock_seconds(void)
{
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}

ponder_cancel *cancel_new_child(const ponder_cancel *parent, double seconds)
{
    ponder_cancel *cancel = g_new0(ponder_cancel, 1);
    cancel->parent = parent;
    cancel->deadline = seconds > 0 ? clock_seconds() + seconds : INFINITY;
    return cancel;
}

ponder_cancel *ponder_cancel_new(void)
{
    return cancel_new_child(NULL, 0);
}

void ponder_cancel_request(ponder_cancel *cancel)
{
    atomic_store(&cancel->requested, true);
}

void ponder_cancel_free(ponder_cancel *cancel)
{
    g_free(cancel);
}

enum cancel_state cancel_state(const ponder_cancel *cancel)
{
    for (; cancel; cancel = cancel->parent) {
        if (atomic_load(&cancel->requested))
            return CANCEL_REQUESTED;
        if (isfinite(cancel->deadline) && clock_seconds() >= cancel->deadline)
            return CANCEL_TIMED_OUT;
    }
    return CANCEL_NONE;
}

bool cancel_check(const ponder_cancel *cancel, ponder_error *err)
{
    enum cancel_state state = cancel_state(cancel);
    if (state == CANCEL_NONE)
        return true;
    return error_set(err, PONDER_ERROR_CANCELLED, "%s",
                     state == CANCEL_REQUESTED ? "interrupted" : "the time limit has passed");
}

bool cancel_sleep(const ponder_cancel *cancel, double seconds, ponder_error *err)
{
    double end = clock_seconds() + seconds;
    while (cancel_check(cancel, err)) {
        double left = end - clock_seconds();
        if (left <= 0)
            return true;
        g_usleep((gulong)(fmin(left, CANCEL_POLL_MS / 1e3) * G_USEC_PER_SEC));
    }
    return false;
}
