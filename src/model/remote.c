/* A request to a server is blocking code of one or more round trips, so each runs on a pooled
 * thread, which sleeps nearly all the time. A permit for each bounds the requests in flight.
 *
 * Samples of one prompt are separate requests, never one with `n`: servers differ on it, and only a
 * seed for each sample makes a run the same at any load. */
#include "model/remote.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/error.h"
#include "model/backend.h"
#include "model/gguf.h"
#include "model/remote_reply.h"
#include "model/remote_text.h"

#define MAX_CONCURRENCY 16384
#define SPARE_DESCRIPTORS 128
#define USUAL_DESCRIPTORS 512

struct remote {
    struct fleet *fleet;
    GAsyncQueue *permits;
    GThreadPool *threads;
    gguf_server *child; /* or NULL */
};

/* One call of model_run(). */
struct batch {
    ponder_cancel *cancel; /* the caller's, which the first failure also fires */
    GAsyncQueue *ended;    /* of tasks */
    atomic_bool failed;
    ponder_error error;
};

struct task {
    struct batch *batch;
    const struct request *request;
    struct reply *reply;
};

static void fail_batch(struct batch *batch, const ponder_error *error)
{
    if (atomic_exchange(&batch->failed, true))
        return;
    batch->error = *error;
    ponder_cancel_request(batch->cancel);
}

static void run_task(void *data, void *self)
{
    struct remote *remote = self;
    struct task *task = data;
    struct batch *batch = task->batch;
    ponder_error error = {0};
    bool ok = (task->request->labels ? remote_score : remote_write)(
        remote->fleet, task->request, task->reply, batch->cancel, &error);
    /* However many round trips it took, so that methods compare alike on every back end. */
    task->reply->usage.calls = ok || task->reply->usage.prompt_tokens > 0;
    if (ok)
        reply_finish(task->reply);
    else
        fail_batch(batch, &error);
    g_async_queue_push(remote->permits, remote);

    /* The batch may be gone as soon as it hears of this. */
    g_autoptr(GAsyncQueue) ended = g_async_queue_ref(batch->ended);
    g_async_queue_push(ended, task);
}

static bool take_permit(struct remote *remote, struct batch *batch)
{
    ponder_error error = {0};
    while (cancel_check(batch->cancel, &error))
        if (g_async_queue_timeout_pop(remote->permits, CANCEL_POLL_MS * 1000))
            return true;
    fail_batch(batch, &error);
    return false;
}

static bool run(void *self, const struct request *requests, struct reply *replies, size_t n,
                const ponder_cancel *cancel, ponder_error *err)
{
    g_autoptr(ponder_cancel) own_cancel = cancel_new_child(cancel, 0);
    g_autoptr(GAsyncQueue) ended = g_async_queue_new();
    struct batch batch = {.cancel = own_cancel, .ended = ended};
    struct remote *remote = self;
    g_autofree struct task *tasks = g_new(struct task, n);
    size_t started = 0;
    for (; started < n && take_permit(remote, &batch); started++) {
        tasks[started] = (struct task){&batch, &requests[started], &replies[started]};
        if (started + 1 < n)
            g_thread_pool_push(remote->threads, &tasks[started], NULL);
        else
            run_task(&tasks[started], remote);
    }
    while (started--)
        g_async_queue_pop(ended);
    return !batch.failed || error_copy(err, &batch.error);
}

static size_t count_tokens(void *self, const struct message *messages, size_t n)
{
    (void)self;
    return remote_estimate_prompt(messages, n);
}

static void close_remote(void *self)
{
    struct remote *remote = self;
    g_thread_pool_free(remote->threads, FALSE, TRUE);
    fleet_close(remote->fleet);
    gguf_stop(remote->child);
    g_async_queue_unref(remote->permits);
    g_free(remote);
}

static const struct backend REMOTE = {
    .run = run, .count_tokens = count_tokens, .close = close_remote};

struct fleet *remote_fleet(const ponder_model *model)
{
    return model->backend == &REMOTE ? ((struct remote *)model->self)->fleet : NULL;
}

/* Each request in flight holds a socket. */
static int allowed_concurrency(int wanted)
{
    struct rlimit files;
    rlim_t most = MAX_CONCURRENCY;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        most = MIN(most, MAX(files.rlim_cur / 2,
                             MAX(files.rlim_cur, SPARE_DESCRIPTORS) - SPARE_DESCRIPTORS));
    return MIN(wanted, (int)most);
}

/* Linux stops all of a process's threads that want a socket, for some milliseconds, each time that
 * it doubles their table of descriptors. Grown before there are threads, it costs nothing. */
static void reserve_descriptors(int concurrency)
{
    int highest = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC,
                        allowed_concurrency(MAX(concurrency, USUAL_DESCRIPTORS)));
    if (highest >= 0)
        close(highest);
}

/* Takes over `fleet` and `child`. */
static ponder_model *wrap(struct fleet *fleet, gguf_server *child, const char *name,
                          const char *identity, const ponder_model_options *options)
{
    struct remote *remote = g_new(struct remote, 1);
    int concurrency = options->concurrency ? options->concurrency : fleet_slots(fleet);
    *remote = (struct remote){.fleet = fleet,
                              .permits = g_async_queue_new(),
                              .threads = g_thread_pool_new(run_task, remote, -1, FALSE, NULL),
                              .child = child};
    for (int i = allowed_concurrency(concurrency); i > 0; i--)
        g_async_queue_push(remote->permits, remote);

    size_t reported = fleet_context_tokens(fleet);
    size_t stated = (size_t)options->context_tokens;
    size_t context = reported && stated ? MIN(reported, stated) : MAX(reported, stated);
    return model_new(&REMOTE, remote, name, identity,
                     context ? context : REMOTE_DEFAULT_CONTEXT_TOKENS);
}

ponder_model *remote_open(const ponder_model_options *options, ponder_error *err)
{
    reserve_descriptors(options->concurrency);
    struct fleet *fleet = fleet_open(options, err);
    if (!fleet)
        return NULL;

    /* The first URL stands for all, so that a fleet can grow and keep its recorded replies. */
    const struct server *first = fleet_first(fleet);
    g_autofree char *identity =
        g_strjoin(" ", "remote", fleet_name(fleet), first->model, first->fingerprint, NULL);
    return wrap(fleet, NULL, first->model, identity, options);
}

ponder_model *remote_open_gguf(const ponder_model_options *options, ponder_error *err)
{
    gguf_server *child = gguf_start(options, err);
    if (!child)
        return NULL;
    ponder_model_options served = *options;
    served.name = NULL;
    served.urls = (const char *[]){child->url, NULL};
    served.api_key = child->api_key;
    served.concurrency = 0;
    struct fleet *fleet = fleet_open(&served, err);
    if (fleet)
        return wrap(fleet, child, options->name, child->identity, &served);
    gguf_stop(child);
    return NULL;
}
