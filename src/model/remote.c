/* A request to a server is blocking code of one or more round trips, so each runs on a thread of
 * its own, which sleeps nearly all the time. A permit for each bounds the requests in flight. */
#include "model/remote.h"

#include <pthread.h>
#include <sys/resource.h>

#include "base/cancel.h"
#include "base/error.h"
#include "model/backend.h"
#include "model/gguf.h"
#include "model/remote_reply.h"
#include "model/remote_text.h"

#define MAX_CONCURRENCY 16384
#define SPARE_DESCRIPTORS 128
#define BUSY_REQUESTS 64
#define STACK_BYTES (1 << 20)

struct remote {
    struct fleet *fleet;
    GAsyncQueue *permits;
    int concurrency;
    gguf_server *child; /* or NULL */
};

/* One call of model_run(). */
struct batch {
    struct remote *remote;
    ponder_cancel *cancel; /* the caller's, which the first failure also fires */
    atomic_bool failed;
    ponder_error error;
};

struct task {
    struct batch *batch;
    const struct request *request;
    struct reply *reply;
    pthread_t thread;
    bool on_thread;
};

static void fail_batch(struct batch *batch, const ponder_error *error)
{
    if (atomic_exchange(&batch->failed, true))
        return;
    batch->error = *error;
    ponder_cancel_request(batch->cancel);
}

static void *run_task(void *data)
{
    struct task *task = data;
    struct batch *batch = task->batch;
    ponder_error error = {0};
    bool ok = (task->request->labels ? remote_score : remote_write)(
        batch->remote->fleet, task->request, task->reply, batch->cancel, &error);
    /* However many round trips it took, so that methods compare alike on every back end. */
    task->reply->usage.calls = ok || task->reply->usage.prompt_tokens > 0;
    if (ok)
        reply_finish(task->reply);
    else
        fail_batch(batch, &error);
    g_async_queue_push(batch->remote->permits, batch->remote);
    return NULL;
}

static bool take_permit(struct batch *batch)
{
    ponder_error error = {0};
    while (cancel_check(batch->cancel, &error))
        if (g_async_queue_timeout_pop(batch->remote->permits, CANCEL_POLL_MS * 1000))
            return true;
    fail_batch(batch, &error);
    return false;
}

/* Samples are separate requests while that is cheap: each then has its own seed, and a server that
 * ignores `n` costs no second round trip. Under load they are one. Returns how many are done. */
static size_t merge_samples(struct batch *batch, const struct request *requests,
                            struct reply *replies, size_t n)
{
    struct remote *remote = batch->remote;
    int64_t spare = g_async_queue_length(remote->permits);
    bool busy = spare < (int64_t)n || remote->concurrency - spare >= BUSY_REQUESTS;
    if (!busy || !remote_are_samples(requests, n) || !take_permit(batch))
        return 0;
    size_t n_done = 0;
    ponder_error error = {0};
    if (!remote_sample(remote->fleet, requests, replies, n, &n_done, batch->cancel, &error))
        fail_batch(batch, &error);
    g_async_queue_push(remote->permits, remote);
    return n_done;
}

static bool run(void *self, const struct request *requests, struct reply *replies, size_t n,
                const ponder_cancel *cancel, ponder_error *err)
{
    g_autoptr(ponder_cancel) own_cancel = cancel_new_child(cancel, 0);
    struct batch batch = {.remote = self, .cancel = own_cancel};
    g_autofree struct task *tasks = g_new0(struct task, n);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);

    for (size_t i = merge_samples(&batch, requests, replies, n); i < n && take_permit(&batch);
         i++) {
        struct task *task = &tasks[i];
        *task = (struct task){.batch = &batch, .request = &requests[i], .reply = &replies[i]};
        task->on_thread =
            i + 1 < n && pthread_create(&task->thread, &attributes, run_task, task) == 0;
        if (!task->on_thread)
            run_task(task);
    }
    for (size_t i = 0; i < n; i++)
        if (tasks[i].on_thread)
            pthread_join(tasks[i].thread, NULL);
    pthread_attr_destroy(&attributes);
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

/* Takes over `fleet` and `child`. */
static ponder_model *wrap(struct fleet *fleet, gguf_server *child, const char *name,
                          const char *identity, const ponder_model_options *options)
{
    struct remote *remote = g_new(struct remote, 1);
    int concurrency = options->concurrency ? options->concurrency : fleet_slots(fleet);
    *remote = (struct remote){fleet, g_async_queue_new(), allowed_concurrency(concurrency), child};
    for (int i = remote->concurrency; i > 0; i--)
        g_async_queue_push(remote->permits, remote);

    size_t reported = fleet_context_tokens(fleet);
    size_t stated = (size_t)options->context_tokens;
    size_t context = reported && stated ? MIN(reported, stated) : MAX(reported, stated);
    return model_new(&REMOTE, remote, name, identity,
                     context ? context : REMOTE_DEFAULT_CONTEXT_TOKENS);
}

ponder_model *remote_open(const ponder_model_options *options, ponder_error *err)
{
    struct fleet *fleet = fleet_open(options, err);
    if (!fleet)
        return NULL;

    /* The first URL stands for all, so that a fleet can grow without losing its recorded replies.
     */
    const struct server *first = fleet_first(fleet);
    g_autofree char *url = http_url_display(options->urls[0]);
    g_autofree char *identity =
        g_strjoin(" ", "remote", url, first->model, first->fingerprint, NULL);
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
